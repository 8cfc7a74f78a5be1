use super::*;
use crate::testing::{generate_noise, split_randomly};
use std::f64::consts::TAU;
use std::time::Duration;
use strum::VariantArray;

/// A chirp over pseudo-random noise, on which Voicebox gave the values below.
fn generate_check_signal() -> Vec<f32> {
    let sample = |t: u64| {
        let seconds = t as f64 / 16000.0;
        0.5 * (TAU * (200.0 + 15000.0 * seconds) * seconds).sin() + 0.1 * ((t * t % 1009) as f64 / 1009.0 - 0.5)
    };
    (0..3200).map(|t| sample(t) as f32).collect()
}

fn extract(settings: &Settings, pieces: &[&[f32]]) -> Vec<Vec<f32>> {
    let mut cepstra = Cepstra::new(settings, 16000).unwrap();
    let mut values = Vec::new();
    for piece in pieces {
        values.extend(cepstra.push(piece));
    }
    values.extend(cepstra.finish());
    values.chunks(cepstra.columns()).map(<[f32]>::to_vec).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance), "{actual:?}\n{expected:?}");
}

fn get_voicebox_settings() -> Settings {
    Settings { filterbank: Filterbank::Mel, energy: Energy::C0, fft_size: 320, ..Settings::default() }
}

#[test]
#[rustfmt::skip]
fn mfccs_and_deltas_match_voicebox() {
    let rows = extract(&Settings { deltas: 2, ..get_voicebox_settings() }, &[&generate_check_signal()]);
    assert_eq!(rows.len(), 19);
    assert_close(&rows[0][..13], &[
        9.09851, 1.00637, 2.82433, -1.69077, -3.88957, -3.57744, -2.07939, -0.80596, -0.00364, 0.31181, 0.09770, -0.21578, -0.43873,
    ], 1e-4);
    assert_close(&rows[10], &[
        5.53053, -5.85241, -0.18292, 0.59675, -2.38848, -0.07545, 1.35350, -2.27346, 1.60059, 0.46020, -1.39576, 1.50782, -0.64379,
        -0.12529, -0.14889, 0.43350, -0.24797, -0.32841, 0.61727, -0.38332, -0.14409, 0.27508, -0.17729, 0.04663, -0.05562, 0.07979,
        0.05876, 0.10267, -0.05828, -0.04881, 0.25536, 0.01414, -0.25720, 0.26054, -0.07916, -0.09817, 0.01133, -0.00015, 0.06186,
    ], 1e-4);
}

#[test]
#[rustfmt::skip]
fn hfccs_match_the_check_values() {
    let row = |e_factor| extract(&Settings { filterbank: Filterbank::Hfcc, e_factor, ..get_voicebox_settings() }, &[&generate_check_signal()]).remove(10);
    assert_close(&row(1.0), &[
        1.41592, -7.71656, -0.37862, 0.13625, -2.88328, 0.53861, 0.57957, -2.16602, 2.16718, -0.76950, -0.82057, 1.20610, -1.69927,
    ], 1e-4);
    assert_close(&row(5.0), &[
        12.48908, -8.89026, 2.19814, -0.37273, -2.01680, 0.71686, -0.22453, -0.61994, 0.05886, 0.27923, -0.45779, 0.05270, 0.18292,
    ], 1e-4);
}

#[test]
#[rustfmt::skip]
fn empty_filters_give_the_floor_as_in_voicebox() {
    // Voicebox's floor follows the largest magnitude, and equals ours when that is 1.
    let spec = crate::dsp::BandSpec::power(
        crate::dsp::Window::SymmetricHamming.compute_weights(32), 16, 32, crate::dsp::Filter::single_bins(32)[1..16].to_vec(),
    );
    let peak = crate::dsp::BandAnalyzer::new(spec).compute(199, &generate_check_signal()).iter().copied().fold(0.0, f32::max).sqrt();
    let signal: Vec<_> = generate_check_signal().iter().map(|x| x / peak).collect();
    let (frame_length, frame_step) = (Duration::from_millis(2), Duration::from_millis(1));
    let mut row = extract(&Settings { frame_length, frame_step, fft_size: 32, ..get_voicebox_settings() }, &[&signal]).remove(100);
    row[0] += 29f32.sqrt() * peak.ln();
    assert_close(&row, &[
        -42.41119, -35.86106, -10.00308, 0.60983, -9.02455, -5.25626, 3.02333, -4.23904, -2.33207, 5.25041, 8.29209, 6.90511, 2.35818,
    ], 1e-3);
}

#[test]
fn gain_changes_only_the_energy_column() {
    for &convention in Convention::VARIANTS {
        let settings = Settings { energy: Energy::Log, output: Output::Cepstra, ..Settings::of(convention) };
        let [loud, quiet] = [0.5, 0.005].map(|gain| extract(&settings, &[&generate_noise(1, 4000, gain)]).remove(3));
        assert_close(&loud[1..], &quiet[1..], 2e-3);
        assert_close(&[loud[0] - quiet[0]], &[1e4f32.ln()], 1e-3);
    }
}

#[test]
fn results_are_finite_and_independent_of_push_sizes() {
    let signal = [vec![0.0; 5000], generate_noise(1, 20_000, 0.3), vec![0.0; 5000]].concat();
    for &convention in Convention::VARIANTS {
        for frame_step in [3, 50].map(Duration::from_millis) {
            let settings =
                Settings { deltas: 2, normalize: true, pre_emphasis: 0.9, frame_step, ..Settings::of(convention) };
            let expected = extract(&settings, &[&signal]);
            assert!(expected.iter().flatten().all(|value| value.is_finite()));
            assert_eq!(extract(&settings, &split_randomly(3, &signal)), expected);
        }
    }
}

#[test]
fn rows_arrive_within_the_stated_delay_at_any_rate() {
    for &convention in Convention::VARIANTS {
        for rate in [6000, 16_000, 22_050, 384_000] {
            let settings = Settings { deltas: 2, ..Settings::of(convention) };
            let mut cepstra = Cepstra::new(&settings, rate).unwrap();
            assert_eq!(cepstra.columns(), settings.columns() as usize);
            let mut row_count = 0;
            for sample_count in (7..rate as u64).step_by(7) {
                row_count += (cepstra.push(&[0.1; 7]).len() / cepstra.columns()) as u64;
                let lag = sample_count.saturating_sub(cepstra.row_offset(row_count));
                assert!(lag <= cepstra.delay_samples() as u64, "{convention:?} at {rate} Hz");
                assert!(row_count <= cepstra.count_rows_before(sample_count), "{convention:?} at {rate} Hz");
            }
        }
    }
}

#[test]
fn two_pass_clamp_equals_the_in_memory_result() {
    let signal = [generate_noise(1, 9000, 1e-6), generate_noise(2, 9000, 0.9)].concat();
    for convention in [Convention::Librosa, Convention::Whisper] {
        for (&output, deltas) in Output::VARIANTS.iter().flat_map(|output| [(output, 0), (output, 2)]) {
            let settings = Settings { deltas, energy: Energy::Log, ..Settings::of_output(convention, output) };
            let mut cepstra = Cepstra::new(&settings, 16_000).unwrap();
            let spec = ClampSpec::from_bytes(&cepstra.clamp_spec().unwrap().to_bytes()).unwrap();
            let mut unclamped = Vec::new();
            for piece in split_randomly(1, &signal) {
                let row_count = cepstra.push(piece).len() / cepstra.columns();
                assert_eq!(cepstra.unclamped_rows().len(), row_count * spec.unclamped_columns());
                unclamped.extend_from_slice(cepstra.unclamped_rows());
            }
            cepstra.finish();
            unclamped.extend_from_slice(cepstra.unclamped_rows());

            let mut clamp = WholeSignalClamp::new(spec);
            clamp.measure(&unclamped);
            let mut actual = clamp.push(&unclamped).to_vec();
            actual.extend(clamp.finish());
            assert_eq!(actual, compute_features(&settings, 16_000, &signal).unwrap());
            assert_ne!(actual, extract(&settings, &[&signal]).concat());
        }
    }
}

#[test]
fn signals_shorter_than_a_frame_or_a_delta_window_give_finite_rows() {
    for &convention in Convention::VARIANTS {
        for length in [0, 1, 2, 159, 160, 200, 201, 600, 1100, 4000] {
            let settings = Settings { deltas: 2, ..Settings::of(convention) };
            let values = compute_features(&settings, 16_000, &generate_noise(1, length, 0.3)).unwrap();
            assert!(values.iter().all(|value| value.is_finite()), "{convention:?}, {length} samples");
            if convention == Convention::Whisper {
                assert_eq!(values.len(), length / 160 * 240);
            }
        }
    }
}

#[test]
fn normalized_columns_have_zero_mean_and_unit_variance() {
    let rows = extract(&Settings { normalize: true, ..Settings::default() }, &[&generate_noise(1, 320_000, 0.3)]);
    let compute_moment = |order| rows.iter().map(|row| row[0].powi(order)).sum::<f32>() / rows.len() as f32;
    assert_close(&[compute_moment(1), compute_moment(2)], &[0.0, 1.0], 0.1);
}

#[test]
fn errors_name_the_invalid_parameter() {
    let base = Settings::default;
    for (settings, parameter) in [
        (Settings { coefficients: 29, ..base() }, "coefficients"),
        (Settings { filters: 0, ..base() }, "filters"),
        (Settings { fft_size: 256, ..base() }, "fft-size"),
        (Settings { max_frequency: 9000.0, ..base() }, "max-frequency"),
        (Settings { min_frequency: 8000.0, ..base() }, "min-frequency"),
        (Settings { e_factor: 40.0, ..base() }, "e-factor"),
        (Settings { pre_emphasis: f64::NAN, ..base() }, "pre-emphasis"),
        (Settings { delta_window: 0, ..base() }, "delta-window"),
        (Settings { frame_step: Duration::from_nanos(1), ..base() }, "frame-step"),
        (Settings { frame_length: Duration::from_secs(60), ..base() }, "frame-length"),
    ] {
        assert_eq!(Cepstra::new(&settings, 16_000).err().unwrap().parameter(), parameter);
    }
}
