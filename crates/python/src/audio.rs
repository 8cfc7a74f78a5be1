//! Reads NumPy arrays of shape (frames, channels), with any strides, without holding the GIL.

use crate::options::convert_settings_error;
use bytemuck::Pod;
use numpy::ndarray::{ArrayView2, Axis};
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use speechseg_engine::input::{Downmix, SampleFormat};

/// Floating-point samples above this are taken as evidence of an integer scale. It is 30 dB above full scale.
const MAX_FLOAT_MAGNITUDE: f32 = 32.0;

/// A borrowed array.
pub enum AudioArray<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    S16(PyReadonlyArray2<'py, i16>),
    F64(PyReadonlyArray2<'py, f64>),
    S32(PyReadonlyArray2<'py, i32>),
}

/// The samples of an [`AudioArray`], which can be read without the GIL.
#[derive(Clone, Copy)]
pub enum Audio<'a> {
    F32(ArrayView2<'a, f32>),
    S16(ArrayView2<'a, i16>),
    F64(ArrayView2<'a, f64>),
    S32(ArrayView2<'a, i32>),
}

impl<'py> AudioArray<'py> {
    pub fn new(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(array) = array.cast::<PyArray2<f32>>() {
            Self::F32(array.try_readonly()?)
        } else if let Ok(array) = array.cast::<PyArray2<i16>>() {
            Self::S16(array.try_readonly()?)
        } else if let Ok(array) = array.cast::<PyArray2<f64>>() {
            Self::F64(array.try_readonly()?)
        } else {
            Self::S32(array.cast::<PyArray2<i32>>()?.try_readonly()?)
        })
    }

    pub fn view(&self) -> Audio<'_> {
        match self {
            Self::F32(array) => Audio::F32(array.as_array()),
            Self::S16(array) => Audio::S16(array.as_array()),
            Self::F64(array) => Audio::F64(array.as_array()),
            Self::S32(array) => Audio::S32(array.as_array()),
        }
    }
}

impl Audio<'_> {
    pub fn format(self) -> SampleFormat {
        match self {
            Self::F32(_) => SampleFormat::F32,
            Self::S16(_) => SampleFormat::S16,
            Self::F64(_) => SampleFormat::F64,
            Self::S32(_) => SampleFormat::S32,
        }
    }

    /// The number of frames and of channels.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::F32(view) => view.dim(),
            Self::S16(view) => view.dim(),
            Self::F64(view) => view.dim(),
            Self::S32(view) => view.dim(),
        }
    }

    /// Returns an error that names `argument` if floating-point samples are on an integer scale.
    pub fn check_scale(self, argument: &str) -> PyResult<()> {
        let sample = match self {
            Self::F32(view) => find_oversized_sample(view, |sample| sample),
            Self::F64(view) => find_oversized_sample(view, |sample| sample as f32),
            Self::S16(_) | Self::S32(_) => None,
        };
        match sample {
            Some(sample) => Err(PyValueError::new_err(format!(
                "{argument} has the floating-point sample {sample}; expected full scale at 1.0. Divide 16-bit values by \
                 32768, or pass them as int16"
            ))),
            None => Ok(()),
        }
    }

    /// Calls `consume` with the interleaved bytes of each `batch_frames` frames.
    pub fn read_batches(self, batch_frames: usize, consume: impl FnMut(&[u8])) {
        match self {
            Self::F32(view) => read_view(view, batch_frames, consume),
            Self::S16(view) => read_view(view, batch_frames, consume),
            Self::F64(view) => read_view(view, batch_frames, consume),
            Self::S32(view) => read_view(view, batch_frames, consume),
        }
    }

    /// Calls `consume` with batches of the downmix, or of one `channel`, of a complete signal.
    pub fn read_mono(
        self,
        rate: u32,
        channel: Option<usize>,
        batch_frames: usize,
        mut consume: impl FnMut(&[f32]),
    ) -> PyResult<()> {
        self.check_scale("audio")?;
        let mut downmix = Downmix::new(self.format(), rate, self.shape().1, channel).map_err(convert_settings_error)?;
        let mut mono = Vec::new();
        self.read_batches(batch_frames, |bytes| {
            downmix.push(bytes, &mut mono);
            consume(&mono);
            mono.clear();
        });
        downmix.drain(&mut mono);
        consume(&mono);
        Ok(())
    }
}

fn find_oversized_sample<T: Copy>(view: ArrayView2<T>, to_f32: impl Fn(T) -> f32) -> Option<f32> {
    let is_oversized = |sample: f32| (sample.abs() > MAX_FLOAT_MAGNITUDE) & (sample.abs() < f32::INFINITY);
    // Without an early exit, this pass is vectorized.
    if !view.fold(false, |any, &sample| any | is_oversized(to_f32(sample))) {
        return None;
    }
    view.iter().map(|&sample| to_f32(sample)).find(|&sample| is_oversized(sample))
}

fn read_view<T: Pod>(view: ArrayView2<T>, batch_frames: usize, mut consume: impl FnMut(&[u8])) {
    for batch in view.axis_chunks_iter(Axis(0), batch_frames) {
        if let Some(samples) = batch.as_slice() {
            consume(bytemuck::cast_slice(samples));
            continue;
        }
        let channel_count = batch.ncols();
        let mut interleaved = vec![T::zeroed(); batch.len()];
        for (channel, samples) in batch.columns().into_iter().enumerate() {
            for (frame, &sample) in interleaved.chunks_exact_mut(channel_count).zip(samples) {
                frame[channel] = sample;
            }
        }
        consume(bytemuck::cast_slice(&interleaved));
    }
}
