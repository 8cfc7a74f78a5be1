//! `align-metas=false`.

use crate::audio::{RATE, load_two_sentences};
use crate::fixture::PipelineFixture;
use crate::harness::{ANALYZERS, TestHarness, to_bytes};
use gst::ClockTime;
use gstspeechseg::meta::ChannelActivity;

#[test]
fn buffers_pass_immediately_and_messages_come_at_the_same_time() {
    for description in ANALYZERS {
        let mut aligned = TestHarness::new(description);
        let mut unaligned = TestHarness::new(&format!("{description} align-metas=false"));
        assert_eq!(unaligned.inner.query_latency(), Some(ClockTime::ZERO));
        for chunk in load_two_sentences().chunks(320) {
            let output = unaligned.push(chunk, 320).take();
            assert_eq!(output.buffers().count(), 1, "{description}");
            assert!(output.bytes() == to_bytes(chunk), "{description}");
            assert!(output.messages == aligned.push(chunk, 320).take().messages, "{description}");
        }
        assert_eq!(unaligned.inner.query_latency(), Some(ClockTime::ZERO));
        assert!(unaligned.finish().messages == aligned.finish().messages, "{description}");
    }
}

#[test]
fn metas_describe_consecutive_ranges_and_list_the_edges() {
    let output = TestHarness::new("vadfilter align-metas=false").push(&load_two_sentences(), RATE as usize).finish();
    let mut end = ClockTime::ZERO;
    let mut edge_times = Vec::new();
    for (buffer, meta) in output.buffers().zip(output.metas::<ChannelActivity>()) {
        assert_eq!(meta.activity.extent.timestamp, end);
        end += meta.activity.extent.duration;
        assert!(buffer.pts().unwrap() < end);
        let edges = meta.edges.unwrap();
        assert_eq!(meta.activity.segment_start, !edges.starts.is_empty());
        assert_eq!(meta.segment_end, !edges.ends.is_empty());
        edge_times.extend(edges.starts.iter().chain(&edges.ends).map(|time| time.seconds_f64()));
    }
    edge_times.sort_by(f64::total_cmp);
    assert_eq!(edge_times, output.segments().iter().flat_map(|span| [span.start, span.end]).collect::<Vec<_>>());
}

#[test]
fn sink_writes_the_same_files_for_every_combination() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let resampler = "audioresample ! audio/x-raw,rate=44100";
    for name in ["a.json", "a.scores", "a.npy"] {
        let expected = fixture.write_file(&format!("{resampler} ! vadfilter ! phonesegmenter ! hfccextract"), name);
        for [vad, phones, features] in [[false; 3], [false, true, true], [true, false, false]] {
            let elements = format!(
                "{resampler} ! vadfilter align-metas={vad} ! phonesegmenter align-metas={phones} ! hfccextract align-metas={features}"
            );
            assert!(fixture.write_file(&elements, name) == expected, "{name}: {elements}");
        }
    }
}

#[test]
fn aligned_phonesegmenter_reports_the_delay_of_an_unaligned_vadfilter() {
    let query_latency =
        |description| TestHarness::new(description).push(&[0.0; 320], 320).inner.query_latency().unwrap();
    assert!(
        query_latency("vadfilter align-metas=false ! phonesegmenter")
            >= query_latency("vadfilter") + query_latency("phonesegmenter") - 40 * ClockTime::MSECOND
    );
}
