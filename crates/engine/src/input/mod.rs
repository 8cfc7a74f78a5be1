//! From interleaved bytes to the mono signal that the analyses take.

mod downmix;
mod resample;
mod samples;

pub use downmix::Downmix;
pub use resample::Resampler;
pub use samples::SampleFormat;
pub(crate) use samples::sanitize_samples;
