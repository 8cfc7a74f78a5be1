//! `vadfilter`'s modes, metas and messages.

use crate::audio::{generate_low_noise, load_sentence, load_two_sentences, to_sample_count};
use crate::harness::{CapturedOutput, OutputItem, TestHarness, to_bytes};
use gst::prelude::*;
use gst::{BufferFlags, ClockTime, EventView};
use gst_audio::AudioLevelMeta;
use gstspeechseg::message::Finding;
use gstspeechseg::meta::SpeechActivity;

pub fn extract_speech(signal: &[f32], output: &CapturedOutput) -> Vec<f32> {
    output
        .segments()
        .iter()
        .flat_map(|segment| &signal[to_sample_count(segment.start)..to_sample_count(segment.end)])
        .copied()
        .collect()
}

/// Returns a letter for each run of similar items: `g` for GAPs, `D` for a buffer with DISCONT, `b` for others.
pub fn format_pattern(output: &CapturedOutput) -> String {
    let letter = |item: &OutputItem| match item {
        OutputItem::Buffer(buffer) => Some(if buffer.flags().contains(BufferFlags::DISCONT) { 'D' } else { 'b' }),
        OutputItem::Event(event) => (event.type_() == gst::EventType::Gap).then_some('g'),
    };
    let mut letters: Vec<_> = output.items.iter().filter_map(letter).collect();
    letters.dedup();
    letters.into_iter().collect()
}

fn list_gaps(output: &CapturedOutput) -> Vec<(ClockTime, Option<ClockTime>)> {
    let gap = |item: &OutputItem| match item {
        OutputItem::Event(event) => {
            if let EventView::Gap(gap) = event.view() {
                Some(gap.get())
            } else {
                None
            }
        }
        OutputItem::Buffer(_) => None,
    };
    output.items.iter().filter_map(gap).collect()
}

#[test]
fn two_sentences_give_two_segments_and_a_summary() {
    let output = TestHarness::run("vadfilter", &load_two_sentences());
    let segments = output.segments();
    assert_eq!(segments.len(), 2);
    for (segment, (start, end)) in segments.iter().zip([(1.2, 3.8), (5.7, 8.55)]) {
        assert!(
            (start - 0.4..start).contains(&segment.start) && (end..end + 0.6).contains(&segment.end),
            "{segments:?}"
        );
    }
    let Finding::SpeechSummary { segments: 2, speech_duration, duration } = output.messages[4].finding else {
        panic!("{output:?}")
    };
    assert_eq!(
        (to_sample_count(speech_duration.seconds_f64()), duration),
        (extract_speech(&load_two_sentences(), &output).len(), 10.seconds())
    );
}

#[test]
fn marked_buffers_are_split_at_the_edges_and_carry_their_own_scores() {
    let output = TestHarness::run("vadfilter", &load_two_sentences());
    let (segments, mut next_frame) = (output.segments(), ClockTime::ZERO);
    for (buffer, meta) in output.buffers().zip(output.metas::<SpeechActivity>()) {
        let span = meta.extent.original();
        assert_eq!((buffer.pts(), buffer.duration()), (Some(span.start), Some(meta.extent.duration)));
        for time in [span.start, span.end - 1.useconds()] {
            assert_eq!(meta.speech, segments.iter().any(|segment| segment.contains(&time.seconds_f64())));
        }
        assert_eq!(meta.segment_start, segments.iter().any(|segment| segment.start == span.start.seconds_f64()));
        assert_eq!(buffer.meta::<AudioLevelMeta>().unwrap().voice_activity(), meta.speech);
        for edges in meta.score_edges.windows(2) {
            assert!(span.contains(&edges[0]) && std::mem::replace(&mut next_frame, edges[1]) == edges[0]);
        }
    }
    assert_eq!(next_frame, 10.seconds());
}

#[test]
fn level_meta_from_upstream_is_updated() {
    let mut harness = TestHarness::new("vadfilter");
    let mut buffer = harness.buffer(&to_bytes(&generate_low_noise(1.0)));
    AudioLevelMeta::add(buffer.make_mut(), 33, true);
    harness.inner.push(buffer).unwrap();
    let output = harness.push(&generate_low_noise(1.0), 16_000).finish();
    let levels = output.buffers().flat_map(|buffer| buffer.iter_meta::<AudioLevelMeta>());
    assert_eq!(
        levels.map(|meta| (meta.level(), meta.voice_activity())).collect::<Vec<_>>(),
        [(33, false), (62, false)]
    );
}

#[test]
fn mute_mode_zeroes_non_speech_without_changing_shared_memory() {
    let (mut harness, bytes) = (TestHarness::new("vadfilter mode=mute"), to_bytes(&load_two_sentences()));
    let input = harness.buffer(&bytes);
    harness.inner.push(input.clone()).unwrap();
    let output = harness.finish();
    let mut expected = vec![0.0; load_two_sentences().len()];
    for span in output.segments().iter().map(|segment| to_sample_count(segment.start)..to_sample_count(segment.end)) {
        expected[span.clone()].copy_from_slice(&load_two_sentences()[span]);
    }
    assert!(output.bytes() == to_bytes(&expected) && *input.map_readable().unwrap() == *bytes);
    assert_eq!(
        output.buffers().map(|buffer| buffer.flags().contains(BufferFlags::GAP)).collect::<Vec<_>>(),
        [true, false, true, false, true]
    );
}

#[test]
fn drop_mode_keeps_timestamps_and_replaces_non_speech_with_gaps() {
    let signal = [generate_low_noise(30.0), load_two_sentences()].concat();
    let output = TestHarness::run("vadfilter mode=drop", &signal);
    assert!(output.bytes() == to_bytes(&extract_speech(&signal, &output)));
    assert_eq!(format_pattern(&output), "gDbgDbg");
    assert!((30.7..31.2).contains(&output.buffers().next().unwrap().pts().unwrap().seconds_f64()));
    let mut spans =
        [list_gaps(&output), output.buffers().map(|buffer| (buffer.pts().unwrap(), buffer.duration())).collect()]
            .concat();
    spans.sort();
    assert!(
        spans.windows(2).all(|pair| pair[0].0 + pair[0].1.unwrap() == pair[1].0 && pair[0].1 < Some(100.mseconds()))
    );
}

#[test]
fn squash_removes_gaps_and_reports_the_original_times() {
    let (output, plain) = (
        TestHarness::run("vadfilter mode=drop squash=true", &load_two_sentences()),
        TestHarness::run("vadfilter mode=drop", &load_two_sentences()),
    );
    assert_eq!((output.segments(), format_pattern(&output)), (plain.segments(), format_pattern(&plain)));
    let mut next = ClockTime::ZERO;
    for ((buffer, meta), original) in output.buffers().zip(output.metas::<SpeechActivity>()).zip(plain.buffers()) {
        assert_eq!((buffer.pts(), Some(meta.extent.original_timestamp)), (Some(next), original.pts()));
        next += buffer.duration().unwrap();
    }
    let times: Vec<_> = output.messages.iter().map(|message| message.at.timestamp).collect();
    assert_eq!(times, [ClockTime::ZERO, times[1], times[1], next, next]);
    assert!(list_gaps(&output).iter().all(|gap| times.contains(&gap.0) && gap.1.is_none()));
}

#[test]
fn only_a_long_gap_ends_a_segment() {
    let (talk, middle) = (load_two_sentences(), to_sample_count(2.5));
    for (gap, count, expected) in [(40, 2, "gDbDbgDbg"), (2000, 3, "gDbgDbgDbg")] {
        let mut harness = TestHarness::new("vadfilter mode=drop");
        let output = harness.push(&talk[..middle], 320).gap(gap.mseconds()).push(&talk[middle..], 320).finish();
        assert_eq!((output.segments().len(), format_pattern(&output).as_str()), (count, expected));
    }
}

#[test]
fn max_speech_duration_cuts_between_words_without_loss() {
    let trimmed = |index: usize| load_sentence(index % 5).split_last_chunk::<3000>().unwrap().0[3000..].to_vec();
    let signal: Vec<_> = (0..15).flat_map(trimmed).collect();
    let output = TestHarness::run(
        "vadfilter mode=drop max-speech-duration=30000000000 min-silence-duration=1000000000",
        &signal,
    );
    let segments = output.segments();
    assert!(output.bytes() == to_bytes(&signal));
    assert_eq!(format_pattern(&output), "bgDbgDb");
    let power = |signal: &[f32]| signal.iter().map(|x| x * x).sum::<f32>() / signal.len() as f32;
    for segment in &segments[..2] {
        assert!((29.0..=30.0).contains(&(segment.end - segment.start)), "{segments:?}");
        assert!(
            power(&signal[to_sample_count(segment.end - 0.005)..to_sample_count(segment.end + 0.005)])
                < 0.05 * power(&signal)
        );
    }
}

#[test]
fn speech_start_is_posted_within_280_ms_of_the_onset() {
    // The sentence's first word begins 0.22 s into its file.
    let signal = [generate_low_noise(1.0), load_sentence(0)[to_sample_count(0.22)..].to_vec()].concat();
    for (description, deadline) in [("vadfilter", 1.28), ("vadfilter min-speech-duration=20000000", 1.15)] {
        assert_eq!(
            TestHarness::new(description).push(&signal[..to_sample_count(deadline)], 160).take().messages.len(),
            1,
            "{description}"
        );
    }
}

#[test]
fn threshold_follows_the_method_until_it_is_set() {
    let threshold =
        |options| TestHarness::new(&format!("vadfilter {options}")).element("vadfilter").property::<f64>("threshold");
    assert_eq!(["", "method=sohn", "threshold=0.5 method=sohn"].map(threshold), [0.5, 0.7, 0.5]);
}

#[test]
fn stream_without_audio_has_a_summary() {
    let (speech_duration, duration) = Default::default();
    assert_eq!(
        TestHarness::run("vadfilter", &[]).messages[0].finding,
        Finding::SpeechSummary { segments: 0, speech_duration, duration }
    );
}

#[test]
fn drop_mode_returns_not_linked_on_silence() {
    crate::harness::init();
    for description in ["vadfilter mode=drop", "vadfilter mode=drop ! audioconvert"] {
        let source = "audiotestsrc wave=silence ! audio/x-raw,format=F32LE,rate=16000,channels=1";
        let pipeline = gst::parse::launch(&format!("{source} ! {description}")).unwrap();
        let error = crate::fixture::play_to_end(&pipeline).unwrap_err();
        assert!(error.contains("not-linked"), "{description}: {error}");
    }
}

#[test]
fn drop_mode_pushes_no_empty_buffer_for_audio_without_speech() {
    assert_eq!(TestHarness::run("vadfilter mode=drop", &generate_low_noise(2.0)).buffers().count(), 0);
}

#[test]
fn squash_gives_contiguous_running_times_across_segments_and_streams() {
    let signal = load_two_sentences();
    for is_new_stream in [false, true] {
        let mut segment = gst::FormattedSegment::<ClockTime>::new();
        segment.set_base(10.seconds());
        let mut harness = TestHarness::new("vadfilter mode=drop squash=true");
        harness.push(&signal, 1000).rewind();
        if is_new_stream {
            harness.event(gst::event::StreamStart::new("second"));
        } else {
            // A non-flushing seek to 5 s.
            segment.set_start(5.seconds());
            segment.set_time(5.seconds());
            harness.skip_with_discont(5.seconds());
        }
        let start = to_sample_count(segment.start().unwrap().seconds_f64());
        let output = harness.event(gst::event::Segment::new(&segment)).push(&signal[start..], 1000).finish();

        let mut running_time = ClockTime::ZERO;
        for item in &output.items {
            match item {
                OutputItem::Event(event) => {
                    if let EventView::Segment(event) = event.view() {
                        segment = event.segment().clone().downcast().unwrap();
                    }
                }
                OutputItem::Buffer(buffer) => {
                    assert_eq!(segment.to_running_time(buffer.pts()), Some(running_time));
                    running_time += buffer.duration().unwrap();
                }
            }
        }
        assert_eq!(output.segments().len(), if is_new_stream { 4 } else { 3 });
        assert!(output.bytes() == to_bytes(&extract_speech(&signal, &output)));
    }
}

#[test]
fn invalid_property_combinations_are_rejected_by_name() {
    for options in [
        "align-metas=false mode=mute",
        "align-metas=false mode=drop",
        "align-metas=false mode=segment",
        "per-channel=true mode=segment",
        "per-channel=true channel=0",
    ] {
        let error = TestHarness::new(&format!("vadfilter {options}")).push_expecting_error();
        assert!(
            options.split(' ').all(|option| error.contains(option.split('=').next().unwrap())),
            "{options}: {error}"
        );
    }
}
