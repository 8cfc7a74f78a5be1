//! Per-channel detection with crosstalk.

use crate::audio::*;
use speechseg_engine::time::duration_of;
use speechseg_engine::vad::{Edge, MultichannelVad, Settings};
use std::ops::Range;

const SECONDS: f64 = 36.0;

/// Two parties who take turns and interrupt each other, each with its own line noise.
fn generate_call(levels: [f32; 2]) -> [Vec<f32>; 2] {
    let starts = [[0.5, 10.0, 15.0, 23.5, 32.0], [5.0, 8.2, 13.2, 21.5, 26.0]];
    let utterances = [load_sentences(), load_phrases()];
    std::array::from_fn(|party| {
        let mut signal = generate_noise(party as u64, to_samples(SECONDS), 1e-4);
        for (utterance, start) in utterances[party].iter().zip(starts[party]) {
            add_utterance(&mut signal, utterance, start, levels[party]);
        }
        signal
    })
}

fn add_crosstalk(target: &mut [f32], source: &[f32], gain_db: f32, delay_seconds: f64) {
    let gain = 10f32.powf(gain_db / 20.0);
    for (sum, sample) in target[to_samples(delay_seconds)..].iter_mut().zip(source) {
        *sum += gain * sample;
    }
}

fn interleave(channels: &[Vec<f32>]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|index| channels.iter().map(move |channel| channel[index])).collect()
}

fn detect_edges(channels: &[Vec<f32>], rate: u32, push_frames: usize) -> (Vec<(usize, Edge)>, MultichannelVad) {
    let mut vad = MultichannelVad::new(&Settings::default(), rate, channels.len());
    let mut frame_count = 0;
    for samples in interleave(channels).chunks(push_frames * channels.len()) {
        vad.push(samples);
        frame_count += (samples.len() / channels.len()) as u64;
        assert!(duration_of(frame_count - vad.decided(), rate) <= vad.delay());
    }
    vad.finish();
    (vad.take_edges().collect(), vad)
}

fn select_segments(edges: &[(usize, Edge)], channel: usize) -> Vec<Range<u64>> {
    edges.iter().filter(|edge| edge.0 == channel).filter_map(|edge| get_segment(edge.1.clone())).collect()
}

/// Asserts that each of the `mixed` channels agrees on 95 % of the frames with its party alone.
#[track_caller]
fn assert_parties_are_separated(mixed: &[Vec<f32>], parties: &[Vec<f32>], description: &str) -> MultichannelVad {
    let (edges, vad) = detect_edges(mixed, RATE, 4096);
    for (channel, party) in parties.iter().enumerate() {
        let actual = select_segments(&edges, channel);
        let expected = detect_segments(&Settings::default(), party);
        let agreement = compute_agreement(&actual, &expected, party.len());
        assert!(agreement >= 0.95, "{description}, channel {channel}: {agreement}\n{actual:?}\n{expected:?}");
    }
    vad
}

#[test]
fn crosstalk_is_rejected_and_overlap_is_kept() {
    for levels in [[0.05, 0.05], [0.1, 0.01], [0.01, 0.1]] {
        let parties = generate_call(levels);
        let expected_overlap = detect_edges(&parties, RATE, 4096).1.talk_time().overlap_length();
        assert!(expected_overlap > to_samples(4.0) as u64);
        for (gain_db, delay) in [(-20.0, 0.0), (-20.0, 0.1), (-30.0, 0.037), (-45.0, 0.004)] {
            let mut mixed = parties.clone();
            add_crosstalk(&mut mixed[0], &parties[1], gain_db, delay);
            add_crosstalk(&mut mixed[1], &parties[0], gain_db, delay);
            let description = format!("levels {levels:?}, {gain_db} dB, {delay} s");
            let overlap = assert_parties_are_separated(&mixed, &parties, &description).talk_time().overlap_length();
            assert!(overlap.abs_diff(expected_overlap) < expected_overlap / 5, "{description}: overlap {overlap}");
        }
    }
}

#[test]
fn crosstalk_of_the_first_word_is_rejected() {
    for (index, sentence) in load_sentences().iter().enumerate() {
        for noise_rms in [2e-4, 4e-4, 6e-4, 1e-3] {
            let mut party = generate_noise(1, to_samples(8.0), noise_rms);
            add_utterance(&mut party, sentence, 0.5, 0.05);
            let mut listener = generate_noise(2, party.len(), noise_rms);
            add_crosstalk(&mut listener, &party, -24.0, 0.03);
            let (edges, _) = detect_edges(&[party, listener], RATE, 4096);
            assert_eq!(select_segments(&edges, 1), [], "sentence {index}, noise {noise_rms}");
        }
    }
}

#[test]
fn reverberant_crosstalk_is_rejected() {
    let parties = generate_call([0.05, 0.05]);
    let mut mixed = parties.clone();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let delay = 0.25 * rng.f64();
        let gain_db = -32.0 - 150.0 * delay as f32;
        add_crosstalk(&mut mixed[0], &parties[1], gain_db, 0.01 + delay);
        add_crosstalk(&mut mixed[1], &parties[0], gain_db, 0.01 + delay);
    }
    assert_parties_are_separated(&mixed, &parties, "reverberation");
}

#[test]
fn attenuated_or_delayed_copy_is_not_speech() {
    let [party, _] = generate_call([0.05; 2]);
    let silence = vec![0.0; party.len()];
    for (gain_db, delay) in [(-6.0, 0.0), (0.0, 0.05), (-30.0, 0.1)] {
        let mut copy = silence.clone();
        add_crosstalk(&mut copy, &party, gain_db, delay);
        let (edges, _) = detect_edges(&[copy, party.clone()], RATE, 4096);
        assert_eq!(select_segments(&edges, 0), [], "{gain_db} dB, {delay} s");
        assert_eq!(select_segments(&edges, 1), detect_segments(&Settings::default(), &party));
    }
}

#[test]
fn independent_and_identical_channels_equal_mono_detection() {
    let [first, second] = generate_call([0.1, 0.01]);
    let channels = [first.clone(), second, first];
    let (edges, vad) = detect_edges(&channels, RATE, 4096);
    for (channel, signal) in channels.iter().enumerate() {
        let expected = detect_segments(&Settings::default(), signal);
        assert_eq!(select_segments(&edges, channel), expected, "channel {channel}");
        assert_eq!(
            vad.talk_time().talk_length(channel),
            expected.iter().map(|span| span.end - span.start).sum::<u64>()
        );
    }
}

#[test]
fn eight_channels_are_separated() {
    let utterances = [load_sentences(), load_phrases()].concat();
    let create_party = |party: usize| {
        let mut signal = generate_noise(party as u64, to_samples(SECONDS), 1e-4);
        add_utterance(&mut signal, &utterances[party], 0.3 + 4.5 * party as f64, 0.05);
        signal
    };
    let parties: Vec<_> = (0..8).map(create_party).collect();
    let mut mixed = parties.clone();
    for (target, signal) in mixed.iter_mut().enumerate() {
        for source in (0..8).filter(|&source| source != target) {
            add_crosstalk(signal, &parties[source], -20.0 - source as f32, 0.013 * source.abs_diff(target) as f64);
        }
    }
    assert_parties_are_separated(&mixed, &parties, "eight channels");
}

#[test]
fn edges_and_their_order_are_independent_of_push_sizes() {
    let parties = generate_call([0.05; 2]);
    let mut mixed = parties.clone();
    add_crosstalk(&mut mixed[1], &parties[0], -20.0, 0.03);
    for rate in [RATE, 22_050] {
        let expected = detect_edges(&mixed, rate, 1 << 20).0;
        assert_eq!(detect_edges(&mixed, rate, 77).0, expected);
    }
}

#[test]
fn crosstalk_is_rejected_across_gaps() {
    let [party, _] = generate_call([0.05; 2]);
    let mut copy = generate_noise(9, party.len(), 1e-4);
    add_crosstalk(&mut copy, &party, -20.0, 0.02);
    let mut vad = MultichannelVad::new(&Settings::default(), RATE, 2);
    let mut position = 0;
    for samples in interleave(&[party, copy]).chunks(2 * 30_001) {
        vad.push(samples);
        vad.drain(320);
        position += samples.len() as u64 / 2;
        assert!(vad.decided() >= position);
        position += 320;
    }
    vad.finish();
    assert!(vad.talk_time().talk_length(0) > to_samples(22.0) as u64);
    assert_eq!(vad.talk_time().talk_length(1), 0);
}
