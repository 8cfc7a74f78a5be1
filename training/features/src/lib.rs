//! The engine's feature extraction as a C library, which `training/engine.py` loads.

#![expect(unsafe_code, reason = "C passes its arrays as pointers")]

use speechseg_engine::training;

/// Receives `value_count` values in rows of `column_count`. The values are valid until it returns.
type ResultCallback = extern "C" fn(values: *const f32, value_count: usize, column_count: usize);

/// Passes the features of 16 kHz audio to `callback`: the phone network's if `for_phones`, else the detector's.
///
/// # Safety
///
/// `samples` points to `sample_count` initialized values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn compute_features(
    for_phones: bool,
    samples: *const f32,
    sample_count: usize,
    callback: ResultCallback,
) {
    // SAFETY: the caller guarantees that the array is valid.
    let samples = unsafe { std::slice::from_raw_parts(samples, sample_count) };
    let (values, column_count) =
        if for_phones { training::phone_features(samples) } else { training::detector_features(samples) };
    callback(values.as_ptr(), values.len(), column_count);
}
