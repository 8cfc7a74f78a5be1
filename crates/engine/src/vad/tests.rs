use super::*;
use crate::testing::{generate_noise, generate_tone, split_randomly};
use strum::VariantArray;

/// Runs a detector to the end of the stream, and checks its reported delay after each push.
fn run_vad(settings: &Settings, rate: u32, buffers: &[&[f32]]) -> (Vec<Score>, Vec<Edge>) {
    let mut vad = Vad::new(settings, rate);
    let mut sample_count = 0;
    for buffer in buffers {
        vad.push(buffer);
        sample_count += buffer.len() as u64;
        assert!(duration_of(sample_count - vad.decided(), rate) <= vad.delay(), "{settings:?} exceeds its delay");
    }
    vad.finish();
    (vad.take_scores().collect(), vad.take_edges().collect())
}

fn compute_scores(method: Method, signal: &[f32]) -> Vec<Score> {
    run_vad(&Settings::of(method), 8000, &[signal]).0
}

/// Returns the fraction of the frames that start in `span` whose probability is above 0.7.
fn compute_speech_fraction(scores: &[Score], span: Range<u64>) -> f32 {
    let selected: Vec<_> = scores.iter().filter(|score| span.contains(&score.span.start)).collect();
    selected.iter().filter(|score| score.probability > 0.7).count() as f32 / selected.len() as f32
}

/// Four seconds of low noise, with a loud pulse train from 3 s to 3.5 s.
fn generate_pulses_in_noise(rate: u32) -> Vec<f32> {
    let second = rate as usize;
    let mut signal = generate_noise(1, 4 * second, 0.003);
    for (sample, tone) in signal[3 * second..].iter_mut().zip(generate_tone(140.0, rate, second / 2, 1.0)) {
        *sample += 0.3 * tone.powi(9);
    }
    signal
}

#[test]
fn results_are_independent_of_buffer_sizes() {
    for &method in Method::VARIANTS {
        let settings = Settings::of(method);
        for rate in [1000, 6000, 8000, 16000, 44100, 384_000] {
            let signal = generate_pulses_in_noise(rate);
            let buffers = split_randomly(rate.into(), &signal);
            assert_eq!(run_vad(&settings, rate, &buffers), run_vad(&settings, rate, &[&signal]));
        }
    }
}

#[test]
fn each_method_scores_its_own_frames() {
    for (method, expected_count, expected_second_span) in [
        (Method::Neural, 63, 128..256),
        (Method::Sohn, 99, 120..200),
        (Method::G729b, 100, 40..120),
        (Method::Amr1, 50, 120..280),
        (Method::Amr2, 50, 160..320),
    ] {
        let scores = compute_scores(method, &generate_noise(1, 8000, 0.1));
        assert_eq!(scores.len(), expected_count, "{method:?}");
        assert_eq!(scores[1].span, expected_second_span, "{method:?}");
    }
}

#[test]
fn classic_methods_adapt_to_noise_and_detect_a_louder_signal() {
    for method in [Method::Sohn, Method::G729b, Method::Amr1, Method::Amr2] {
        let scores = compute_scores(method, &generate_pulses_in_noise(8000));
        assert!(compute_speech_fraction(&scores, 20_000..23_800) < 0.15, "{method:?}");
        assert!(compute_speech_fraction(&scores, 24_200..27_800) > 0.95, "{method:?}");
    }
}

#[test]
fn extreme_samples_give_valid_probabilities_and_no_lasting_state() {
    let generate_square_wave = |amplitude: f32| [[amplitude; 20], [-amplitude; 20]].as_flattened().repeat(400);
    let extremes = [generate_square_wave(1.0), generate_square_wave(f32::MAX), vec![f32::NAN; 100]].concat();
    let signal = [vec![0.0; 16_000], extremes, vec![0.0; 80_000]].concat();
    let end = signal.len() as u64;
    for &method in Method::VARIANTS {
        let scores = compute_scores(method, &signal);
        assert!(scores.iter().all(|score| (0.0..=1.0).contains(&score.probability)), "{method:?}");
        assert_eq!(compute_speech_fraction(&scores, 8000..15_000), 0.0, "{method:?} in the leading silence");
        assert_eq!(compute_speech_fraction(&scores, end - 8000..end), 0.0, "{method:?} in the trailing silence");
        assert!(scores.last().unwrap().probability < 0.5, "{method:?}");
    }
}

#[test]
fn draining_keeps_scores_in_order_and_out_of_gaps() {
    let signal = generate_pulses_in_noise(44100);
    for &method in Method::VARIANTS {
        let mut vad = Vad::new(&Settings::of(method), 44100);
        let mut buffer_start = 0;
        let mut previous_end = 0;
        for (buffer, gap_sample_count) in split_randomly(5, &signal).into_iter().zip([0, 900, 30_000].iter().cycle()) {
            vad.push(buffer);
            vad.drain(*gap_sample_count);
            let buffer_end = buffer_start + buffer.len() as u64;
            for Score { span, .. } in vad.take_scores() {
                assert!(span.start >= previous_end.max(buffer_start), "{method:?}");
                assert!(span.end <= buffer_end, "{method:?}");
                previous_end = span.end;
            }
            assert!(vad.decided() >= buffer_end);
            buffer_start = buffer_end + gap_sample_count;
        }
    }
}

#[test]
fn suppressed_frames_are_not_speech() {
    let mut vad = Vad::new(&Settings::of(Method::G729b), 8000);
    vad.suppress(23_000..26_000);
    vad.push(&generate_pulses_in_noise(8000));
    vad.finish();
    let scores: Vec<_> = vad.take_scores().collect();
    assert_eq!(compute_speech_fraction(&scores, 23_000..25_900), 0.0);
    assert!(compute_speech_fraction(&scores, 26_000..27_800) > 0.95);
}

fn create_barge_in_settings() -> Settings {
    Settings { min_speech: Duration::from_millis(20), ..Settings::default() }
}

#[test]
fn early_output_has_less_delay_and_is_independent_of_buffer_sizes() {
    let settings = create_barge_in_settings();
    assert_eq!(Vad::new(&Settings::default(), 16_000).delay(), Duration::from_millis(510));
    assert_eq!(Vad::new(&settings, 16_000).delay(), Duration::from_millis(308));
    let signal = generate_pulses_in_noise(16_000);
    assert_eq!(run_vad(&settings, 16_000, &split_randomly(1, &signal)), run_vad(&settings, 16_000, &[&signal]));
}

#[test]
fn switching_outputs_scores_each_frame_once() {
    let signal = generate_pulses_in_noise(16_000);
    let settings = [Settings::default(), create_barge_in_settings()];
    let [late_scores, early_scores] = settings.each_ref().map(|settings| run_vad(settings, 16_000, &[&signal]).0);

    let mut vad = Vad::new(&settings[0], 16_000);
    for (buffer, settings) in signal.chunks(7000).zip(settings.iter().cycle()) {
        vad.adjust(settings);
        vad.push(buffer);
    }
    vad.finish();
    let scores: Vec<_> = vad.take_scores().collect();
    assert_eq!(scores.len(), late_scores.len());
    assert_ne!(scores, late_scores);
    assert_ne!(scores, early_scores);
    for (index, score) in scores.iter().enumerate() {
        assert!(*score == late_scores[index] || *score == early_scores[index], "frame {index}");
    }
}
