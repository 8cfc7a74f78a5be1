use super::*;
use crate::testing::{generate_noise, generate_spectral_steps, split_randomly};
use strum::VariantArray;

pub fn find_boundaries(settings: &Settings, rate: u32, pieces: &[&[f32]]) -> Vec<Boundary> {
    let mut segmenter = Segmenter::new(settings, rate).unwrap();
    let mut boundaries = Vec::<Boundary>::new();
    for piece in pieces.iter().map(Some).chain([None]) {
        let finalized_position = segmenter.decided();
        match piece {
            Some(piece) => segmenter.push(piece),
            None => segmenter.drain(0),
        }
        for boundary in segmenter.take_boundaries() {
            assert!(boundary.position >= finalized_position, "{settings:?} exceeds its stated delay");
            assert!(boundaries.last().is_none_or(|last| last.position < boundary.position), "{settings:?}");
            assert!((0.0..=1.0).contains(&boundary.strength), "{settings:?}");
            boundaries.push(boundary);
        }
    }
    boundaries
}

fn list_methods() -> impl Iterator<Item = Settings> {
    Method::VARIANTS.iter().copied().map(Settings::of)
}

fn list_curves(method: Method) -> impl Iterator<Item = Settings> {
    Curve::VARIANTS.iter().map(move |&curve| Settings { curve, ..Settings::of(method) })
}

#[test]
fn every_method_and_curve_finds_spectral_steps() {
    let (signal, changes) = generate_spectral_steps(40);
    for settings in list_methods().chain(list_curves(Method::DacDec3)) {
        let boundaries = find_boundaries(&settings, RATE, &[&signal]);
        let hits =
            changes.iter().filter(|&&change| boundaries.iter().any(|b| b.position.abs_diff(change) <= 320)).count();
        assert!(hits >= 33, "{hits} hits: {settings:?}");
        assert!(boundaries.len() <= 80, "{} boundaries: {settings:?}", boundaries.len());
    }
}

#[test]
fn results_are_independent_of_push_sizes() {
    let signal =
        [generate_spectral_steps(25).0, generate_noise(1, 30_000, 1e-3), generate_spectral_steps(10).0].concat();
    for settings in list_methods().chain(list_curves(Method::TwoStage)).chain(list_curves(Method::DistBic)) {
        for rate in [6000, RATE, 22_050, 384_000] {
            let expected = find_boundaries(&settings, rate, &[&signal]);
            assert_eq!(
                expected,
                find_boundaries(&settings, rate, &split_randomly(rate.into(), &signal)),
                "{settings:?}"
            );
            assert_eq!(
                expected,
                find_boundaries(&settings, rate, &signal.chunks(61).collect::<Vec<_>>()),
                "{settings:?}"
            );
        }
    }
}

#[test]
fn digital_silence_has_no_boundaries() {
    for settings in list_methods().chain(list_curves(Method::Svf)) {
        assert_eq!(find_boundaries(&settings, RATE, &[&[0.0; 40_000]]), [], "{settings:?}");
    }
}

#[test]
fn higher_sensitivity_gives_more_boundaries() {
    let signal: Vec<_> =
        generate_spectral_steps(40).0.iter().zip(generate_noise(1, 70_000, 0.2)).map(|(a, b)| a + b).collect();
    for settings in list_methods() {
        let count =
            |sensitivity| find_boundaries(&Settings { sensitivity, ..settings.clone() }, RATE, &[&signal]).len();
        assert!(count(0.0) < count(1.0), "{settings:?}");
    }
}

#[test]
fn boundaries_lie_inside_their_run() {
    let signal = generate_spectral_steps(60).0;
    for settings in list_methods() {
        let mut segmenter = Segmenter::new(&settings, 8000).unwrap();
        let mut start = 0;
        for piece in split_randomly(7, &signal) {
            segmenter.push(piece);
            segmenter.drain(500);
            let end = start + piece.len() as u64;
            assert!(segmenter.take_boundaries().all(|boundary| start < boundary.position && boundary.position < end));
            start = end + 500;
        }
    }
}

#[test]
fn errors_name_the_stage() {
    let mut settings = Settings::of(Method::DistBic);
    settings.first.frame_step = Duration::from_nanos(1);
    assert_eq!(Segmenter::new(&settings, RATE).err().unwrap().parameter(), "first-frame-step");
    settings.second.frame_length = Duration::from_secs(60);
    assert_eq!(Segmenter::new(&settings, RATE).err().unwrap().parameter(), "second-frame-length");
}

fn find_interval_starts(settings: &Settings, pieces: &[&[f32]]) -> Vec<IntervalStart> {
    let mut segmenter = Segmenter::new(settings, RATE).unwrap();
    let mut starts = Vec::new();
    for piece in pieces {
        let finalized_position = segmenter.decided();
        segmenter.push(piece);
        starts.extend(segmenter.take_interval_starts().inspect(|start| assert!(start.position >= finalized_position)));
    }
    segmenter.drain(0);
    starts.extend(segmenter.take_interval_starts());
    starts
}

#[test]
fn only_twostage_classifies_and_it_classifies_every_interval() {
    let signal = generate_spectral_steps(20).0;
    for settings in list_methods() {
        let starts = find_interval_starts(&settings, &[&signal]);
        let is_classifier = settings.method == Method::TwoStage;
        assert!(starts.iter().all(|start| start.class.is_some() == is_classifier), "{settings:?}");
        assert_eq!(starts[0].position == 0, is_classifier, "{settings:?}");
        assert_eq!(starts, find_interval_starts(&settings, &signal.chunks(7).collect::<Vec<_>>()), "{settings:?}");
    }
}

#[test]
fn digital_silence_is_one_pause() {
    let expected = IntervalStart { position: 0, strength: None, class: Some(PhoneClass::Pause) };
    assert_eq!(find_interval_starts(&Settings::default(), &[&[0.0; 40_000]]), [expected]);
}
