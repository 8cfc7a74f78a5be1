//! The input of the benchmarks.

use std::f32::consts::TAU;

/// Initializes GStreamer and the plugin, and returns the arguments that follow `cargo bench --`.
pub fn initialize() -> Vec<String> {
    gst::init().expect("GStreamer initializes");
    gstspeechseg::plugin_register_static().expect("the plugin registers");
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

pub fn create_caps(rate: usize, channel_count: usize) -> gst::Caps {
    let builder = gst_audio::AudioCapsBuilder::new_interleaved().format(gst_audio::AUDIO_FORMAT_S16);
    builder.rate(rate as i32).channels(channel_count as i32).fallback_channel_mask().build()
}

/// Synthesizes four syllables per second with varying pitch and formants, and a pause in every fourth second.
pub fn synthesize_speech(seconds: usize, rate: usize) -> Vec<i16> {
    let mut rng = fastrand::Rng::with_seed(1);
    let syllable_length = rate / 4;
    let mut signal = Vec::with_capacity(seconds * rate);
    for syllable in 0..seconds * 4 {
        let pitch = 100.0 + 60.0 * rng.f32();
        let formants = [300.0 + 500.0 * rng.f32(), 900.0 + 1400.0 * rng.f32(), 2600.0];
        let compute_gain =
            |hz: f32| formants.iter().map(|formant| 1.0 / (1.0 + ((hz - formant) / 90.0).powi(2))).sum::<f32>();
        let harmonics: Vec<_> = (1..24).map(|number| (number as f32, compute_gain(number as f32 * pitch))).collect();
        let amplitude = if syllable % 16 < 12 { 2000.0 } else { 0.0 };
        for index in 0..syllable_length {
            let time = index as f32 / rate as f32;
            let phase = TAU * pitch * time * (1.0 - 0.3 * time);
            let voiced: f32 = harmonics.iter().map(|(number, gain)| gain * (number * phase).sin()).sum();
            let envelope = (TAU * 2.0 * time).sin();
            signal.push((amplitude * envelope * voiced) as i16 + rng.i16(-30..30));
        }
    }
    signal
}

/// Copies `signal` to each channel at a different gain, and splits it into timestamped buffers.
pub fn create_buffers(signal: &[i16], rate: usize, channel_count: usize, buffer_ms: usize) -> Vec<gst::Buffer> {
    let create_buffer = |(samples, index): (&[i16], u64)| {
        let interleaved =
            samples.iter().flat_map(|sample| (1..=channel_count as i16).map(move |divisor| sample / divisor));
        let mut buffer = gst::Buffer::from_mut_slice(interleaved.flat_map(i16::to_ne_bytes).collect::<Vec<_>>());
        buffer.make_mut().set_pts(gst::ClockTime::from_mseconds(index * buffer_ms as u64));
        buffer
    };
    signal.chunks(rate * buffer_ms / 1000).zip(0..).map(create_buffer).collect()
}
