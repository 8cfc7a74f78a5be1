//! The engines give finite, ordered results for any samples and gaps.

#![no_main]

use speechseg_engine::{cepstra, phones, vad};
use strum::VariantArray;

/// Samples, their repeat count, and the length of the gap after them.
type Block = (Vec<f32>, u8, Option<u16>);

fn select_item<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}

fn run_vad(choice: u8, rate: u32, blocks: impl Iterator<Item = (Vec<f32>, Option<u16>)>) {
    let mut vad = vad::Vad::new(&vad::Settings::of(select_item(vad::Method::VARIANTS, choice)), rate);
    for (samples, gap) in blocks {
        vad.push(&samples);
        if let Some(gap) = gap {
            vad.drain(gap.into());
        }
    }
    vad.finish();
    let scores: Vec<_> = vad.take_scores().collect();
    assert!(scores.iter().all(|score| (0.0..=1.0).contains(&score.probability)));
    assert!(scores.is_sorted_by(|a, b| a.span.end <= b.span.start));
    assert!(vad.take_edges().count().is_multiple_of(2));
}

fn run_segmenter(choice: u8, rate: u32, blocks: impl Iterator<Item = (Vec<f32>, Option<u16>)>) {
    let curve = select_item(phones::Curve::VARIANTS, choice / 8);
    let settings = phones::Settings { curve, ..phones::Settings::of(select_item(phones::Method::VARIANTS, choice)) };
    let mut segmenter = phones::Segmenter::new(&settings, rate).unwrap();
    for (samples, gap) in blocks {
        segmenter.push(&samples);
        if let Some(gap) = gap {
            segmenter.drain(gap.into());
        }
    }
    segmenter.drain(0);
    let boundaries: Vec<_> = segmenter.take_boundaries().collect();
    assert!(boundaries.iter().all(|boundary| (0.0..=1.0).contains(&boundary.strength)));
    assert!(boundaries.is_sorted_by(|a, b| a.position < b.position));
}

fn run_cepstra(choice: u8, rate: u32, blocks: impl Iterator<Item = (Vec<f32>, Option<u16>)>) {
    let defaults = cepstra::Settings::of(select_item(cepstra::Convention::VARIANTS, choice));
    let settings = cepstra::Settings { deltas: u32::from(choice / 4 % 3), normalize: choice > 127, ..defaults };
    let mut cepstra = cepstra::Cepstra::new(&settings, rate).unwrap();
    for (samples, gap) in blocks {
        assert!(cepstra.push(&samples).iter().all(|value| value.is_finite()));
        assert!(gap.is_none() || cepstra.finish().iter().all(|value| value.is_finite()));
    }
}

libfuzzer_sys::fuzz_target!(|input: ([u8; 3], Vec<Block>)| {
    let ([engine, choice, rate], blocks) = input;
    let rate = select_item(&[8000, 16_000, 11_025, 48_000], rate);
    let blocks = blocks.into_iter().take(8).map(|(samples, repeats, gap)| (samples.repeat(repeats.into()), gap));
    select_item(&[run_vad, run_segmenter, run_cepstra], engine)(choice, rate, blocks);
});
