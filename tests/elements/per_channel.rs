//! `vadfilter per-channel=true`.

use crate::audio::{RATE, generate_noise, load_sentence, to_sample_count};
use crate::fixture::PipelineFixture;
use crate::harness::{CapturedOutput, TestHarness, compute_frame_agreement, to_bytes};
use gstspeechseg::message::{ChannelSummary, Finding, Message};
use gstspeechseg::meta::{ChannelActivity, Meta};
use speechseg_engine::vad::{Edge, MultichannelVad, Settings};
use std::ops::Range;

const SECONDS: f64 = 11.0;

/// Two parties. The second starts while the first still speaks, and the first speaks again later.
fn create_parties() -> [Vec<f32>; 2] {
    let turns: [&[(f64, usize)]; 2] = [&[(0.5, 0), (7.5, 0)], &[(2.5, 1)]];
    [0, 1].map(|channel| {
        let mut signal = generate_noise(channel as u64, SECONDS, 0.001);
        for &(start, sentence_index) in turns[channel] {
            for (sample, speech) in signal[to_sample_count(start)..].iter_mut().zip(load_sentence(sentence_index)) {
                *sample += speech;
            }
        }
        signal
    })
}

/// Interleaves the parties, with crosstalk at -24 dB and a delay of 30 ms.
fn create_call() -> Vec<f32> {
    let parties = create_parties();
    let get_crosstalk =
        |channel: usize, index: usize| index.checked_sub(480).map_or(0.0, |index| 0.063 * parties[1 - channel][index]);
    (0..parties[0].len())
        .flat_map(|index| [0, 1].map(|channel| parties[channel][index] + get_crosstalk(channel, index)))
        .collect()
}

fn run_call(elements: &str, buffer_frame_count: usize) -> CapturedOutput {
    let mut harness = TestHarness::new(&format!("vadfilter per-channel=true {elements}"));
    harness.set_format("F32LE", RATE, 2).push(&create_call(), 2 * buffer_frame_count).finish()
}

/// Returns each channel's segments from the messages, and the summary.
fn collect_segments() -> ([Vec<Range<f64>>; 2], ChannelSummary) {
    let mut harness = TestHarness::new("vadfilter per-channel=true");
    harness.set_format("F32LE", RATE, 2).push(&create_call(), 2000).event(gst::event::Eos::new());
    let mut segments = [Vec::new(), Vec::new()];
    let mut summary = None;
    for message in harness.bus.iter() {
        summary = summary.or(ChannelSummary::parse(&message));
        if let Some(Message { at, finding: Finding::SpeechEnd { duration } }) = Message::parse(&message) {
            let channel = Message::parse_channel(&message).unwrap() as usize;
            segments[channel].push((at.timestamp - duration).seconds_f64()..at.timestamp.seconds_f64());
        }
    }
    (segments, summary.unwrap())
}

fn is_speech_at(segments: &[Range<f64>], frame_index: usize) -> bool {
    segments.iter().any(|segment| segment.contains(&((frame_index as f64 + 0.5) / f64::from(RATE))))
}

#[test]
fn messages_have_the_segments_and_talk_times_of_the_engine() {
    let (segments, summary) = collect_segments();
    let mut detector = MultichannelVad::new(&Settings::default(), RATE, 2);
    detector.push(&create_call());
    detector.finish();
    let mut expected = [Vec::new(), Vec::new()];
    for (channel, edge) in detector.take_edges() {
        if let Edge::End(span) = edge {
            expected[channel].push(span.start as usize..span.end as usize);
        }
    }
    for channel in 0..2 {
        let actual = segments[channel].iter().map(|span| to_sample_count(span.start)..to_sample_count(span.end));
        assert_eq!(actual.collect::<Vec<_>>(), expected[channel]);
        let talk_time: f64 = segments[channel].iter().map(|segment| segment.end - segment.start).sum();
        assert!((summary.talk_times[channel].seconds_f64() - talk_time).abs() < 1e-6);
    }
    let is_overlap = |&index: &usize| segments.iter().all(|segments| is_speech_at(segments, index));
    let overlap_sample_count = (0..to_sample_count(SECONDS)).filter(is_overlap).count();
    assert!(overlap_sample_count > to_sample_count(0.5), "{segments:?}");
    assert_eq!(to_sample_count(summary.overlap.seconds_f64()), overlap_sample_count);
}

#[test]
fn each_channel_has_the_segments_of_its_own_party() {
    let (segments, _) = collect_segments();
    for (channel, party) in create_parties().iter().enumerate() {
        let expected = TestHarness::run("vadfilter", party).segments();
        assert!(compute_frame_agreement(&segments[channel], &expected, SECONDS) >= 0.95, "{segments:?}");
    }
}

#[test]
fn buffers_have_a_meta_for_the_union_and_one_for_each_channel() {
    let (segments, _) = collect_segments();
    for buffer in run_call("", 1000).buffers() {
        let metas = ChannelActivity::list_from_buffer(buffer);
        let frame_index = to_sample_count(buffer.pts().unwrap().seconds_f64());
        let [first, second] = segments.each_ref().map(|segments| is_speech_at(segments, frame_index));
        let actual: Vec<_> = metas.iter().map(|meta| (meta.channel, meta.activity.speech)).collect();
        assert_eq!(actual, [(None, first || second), (Some(0), first), (Some(1), second)]);
    }
}

#[test]
fn mute_acts_per_channel_and_drop_on_the_union() {
    let (segments, _) = collect_segments();
    let mut muted = Vec::new();
    let mut kept = Vec::new();
    for (frame_index, frame) in create_call().chunks(2).enumerate() {
        let is_speech = segments.each_ref().map(|segments| is_speech_at(segments, frame_index));
        muted.extend([0, 1].map(|channel| if is_speech[channel] { frame[channel] } else { 0.0 }));
        if is_speech.contains(&true) {
            kept.extend_from_slice(frame);
        }
    }
    assert!(run_call("mode=mute", 1000).bytes() == to_bytes(&muted));
    assert!(run_call("mode=drop", 1000).bytes() == to_bytes(&kept));
    assert!(run_call("mode=drop squash=true", 1000).bytes() == to_bytes(&kept));
}

#[test]
fn results_are_independent_of_buffer_sizes_and_modes() {
    let expected = run_call("", 1000);
    for (elements, buffer_frame_count) in [("", 77), ("", 200_000), ("align-metas=false", 5000), ("mode=drop", 160)] {
        let actual = run_call(elements, buffer_frame_count);
        assert_eq!(actual.messages, expected.messages, "{elements}, {buffer_frame_count}");
        assert!(actual.read_results() == expected.read_results(), "{elements}, {buffer_frame_count}");
    }
    assert!(
        run_call("mode=mute fade-duration=10000000", 77).bytes()
            == run_call("mode=mute fade-duration=10000000", 5000).bytes()
    );
}

#[test]
fn sink_names_each_of_eight_channels() {
    // Channels 2 and 7 have the parties, and the others are silent.
    let [first, second] = create_parties();
    let frames = first.into_iter().zip(second).map(|(first, second)| [0.0, 0.0, first, 0.0, 0.0, 0.0, 0.0, second]);
    let signal: Vec<_> = frames.flatten().collect();
    let fixture = PipelineFixture::new(&signal);
    let source = "filesrc location=@/in ! rawaudioparse pcm-format=f32le sample-rate=16000 num-channels=8";
    let sinks =
        ["rttm", "TextGrid", "json"].map(|extension| format!("t. ! speechsegsink location=@/a.{extension}")).join(" ");
    fixture.run(&format!("{source} ! vadfilter per-channel=true ! tee name=t {sinks}")).unwrap();
    let rttm = fixture.read_text("a.rttm");
    assert_eq!([rttm.lines().count(), rttm.matches("channel2").count(), rttm.matches("channel7").count()], [3, 2, 1]);
    assert_eq!(fixture.read_text("a.TextGrid").matches("name = \"channel").count(), 8);
    assert!(fixture.read_text("a.json").contains("overlap"));
}
