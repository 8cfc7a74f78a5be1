//! The stream handling of all three analyzers, with every method.

use crate::audio::{RATE, load_sentence, load_two_sentences, to_sample_count};
use crate::harness::{ANALYZERS, OutputItem, TestHarness, create_pool, list_analyzers, list_methods, to_bytes};
use gst::prelude::*;
use gst::{ClockTime, EventType};
use gstspeechseg::message::Finding;

fn load_first_sentence() -> Vec<f32> {
    load_two_sentences()[..to_sample_count(5.0)].to_vec()
}

#[test]
fn results_are_independent_of_buffer_sizes() {
    let signal = load_first_sentence();
    for (description, seed) in list_analyzers().iter().zip(1..) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (rate, channels) = [(RATE, 1), (44_100, 2), (8000, 3)][seed as usize % 3];
        let frames: Vec<_> = signal.iter().map(|&x| to_bytes(&[x, -0.5 * x, 0.0][..channels])).collect();
        let unsplit =
            TestHarness::new(description).set_format("F32LE", rate, channels).push_bytes(&frames.concat()).finish();
        let (mut harness, mut rest) = (TestHarness::new(description), &frames[..]);
        harness.set_format("F32LE", rate, channels);
        while !rest.is_empty() {
            let max_length = 1 << rng.u32(0..13);
            let piece = rest.split_off(..rng.usize(0..=max_length).min(rest.len())).unwrap();
            harness.push_bytes(&piece.concat());
        }
        assert_ne!(unsplit.collect_results(), Default::default(), "{description}");
        assert!(unsplit.collect_results() == harness.finish().collect_results(), "{description}");
    }
}

#[test]
fn every_format_gives_the_same_results_and_passes_in_the_same_memory() {
    type Encode = fn(f32) -> Vec<u8>;
    let formats: [(&str, Encode); 4] = [
        ("S16LE", |x| ((x * 32768.0) as i16).to_le_bytes().into()),
        ("S32LE", |x| ((x * 2_147_483_648.0) as i32).to_le_bytes().into()),
        ("F32LE", |x| x.to_le_bytes().into()),
        ("F64LE", |x| f64::from(x).to_le_bytes().into()),
    ];
    let signal = load_sentence(0);
    for description in ANALYZERS {
        let expected = TestHarness::run(description, &signal).collect_results();
        for (format, encode) in formats {
            let bytes: Vec<_> = signal.iter().flat_map(|&x| encode(x)).collect();
            let mut harness = TestHarness::new(description);
            let input = harness.set_format(format, RATE, 1).buffer(&bytes);
            harness.inner.push(input.clone()).unwrap();
            let output = harness.finish();
            assert!(output.collect_results() == expected && output.bytes() == bytes, "{description}, {format}");
            let memory = input.map_readable().unwrap().as_ptr_range();
            assert!(output.buffers().all(|buffer| memory.contains(&buffer.map_readable().unwrap().as_ptr())));
        }
    }
}

#[test]
fn no_buffer_is_queued_longer_than_the_reported_latency() {
    let limited = "vadfilter max-speech-duration=2000000000".to_owned();
    for description in list_analyzers().iter().chain([&limited]) {
        let (mut harness, mut sent) = (TestHarness::new(description), ClockTime::ZERO);
        let reported_latency = harness.inner.query_latency().unwrap();
        for chunk in load_first_sentence().chunks(320) {
            let output = harness.push(chunk, 320).take();
            sent = output.buffers().last().map_or(sent, |last| last.pts().unwrap() + last.duration().unwrap());
            assert!(harness.now() - sent <= harness.inner.query_latency().unwrap(), "{description}");
        }
        let latency = harness.inner.query_latency().unwrap();
        assert!(latency.mseconds().is_multiple_of(20) && latency - reported_latency < 20.mseconds(), "{description}");
    }
}

#[test]
fn latency_increase_posts_a_message() {
    let mut harness = TestHarness::new("vadfilter");
    let mut messages_after_a_push = |change: &dyn Fn(&TestHarness)| {
        change(&harness);
        harness.push(&[0.0; 320], 160).bus.iter_filtered(&[gst::MessageType::Latency]).count()
    };
    assert_eq!(messages_after_a_push(&|_| ()), 1);
    assert_eq!(messages_after_a_push(&|_| ()), 0);
    assert_eq!(messages_after_a_push(&|harness| harness.element("vadfilter").set_property("pre-roll", 1.seconds())), 1);
}

#[test]
fn discontinuities_drain() {
    let interruptions: [fn(&mut TestHarness) -> &mut TestHarness; 4] = [
        |harness| harness.skip_with_discont(20.mseconds()).push_bytes(&[]),
        |harness| harness.gap(20.mseconds()),
        |harness| harness.set_format("S16LE", RATE, 2),
        |harness| harness.event(gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new())),
    ];
    let signal = &load_two_sentences()[..to_sample_count(2.0)];
    for description in ANALYZERS {
        for interrupt in interruptions {
            assert!(
                interrupt(TestHarness::new(description).push(signal, 700)).take().bytes() == to_bytes(signal),
                "{description}"
            );
        }
    }
}

#[test]
fn serialized_events_preserve_order() {
    for description in ANALYZERS {
        let marker = gst::event::CustomDownstream::new(gst::Structure::new_empty("marker"));
        let output =
            TestHarness::new(description).push(&[0.0; 8000], 800).event(marker).push(&[0.0; 8000], 800).finish();
        let is_marker = |item: &&OutputItem| matches!(item, OutputItem::Event(event) if event.type_() == EventType::CustomDownstream);
        let before = output.items.iter().take_while(|item| !is_marker(item));
        assert_eq!(before.filter(|item| matches!(item, OutputItem::Buffer(_))).count(), 10, "{description}");
    }
}

#[test]
fn flush_and_new_stream_reset_the_analysis() {
    let restarts: [fn(&mut TestHarness) -> &mut TestHarness; 2] = [
        |harness| harness.flush(),
        |harness| {
            let segment = gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new());
            harness.event(gst::event::StreamStart::new("second")).rewind().event(segment)
        },
    ];
    for description in list_analyzers() {
        let fresh = TestHarness::run(&description, &load_sentence(0)).collect_results();
        for restart in restarts {
            let mut harness = TestHarness::new(&description);
            // This also checks that the open segment is closed.
            restart(harness.push(&load_sentence(1)[..to_sample_count(2.0)], 1000)).take().segments();
            assert!(harness.push(&load_sentence(0), 1000).finish().collect_results() == fresh, "{description}");
        }
    }
}

#[test]
fn buffers_without_timestamps_are_timed_by_their_samples() {
    for description in ANALYZERS {
        let mut harness = TestHarness::new(description);
        for chunk in load_first_sentence().chunks(1000) {
            harness.inner.push(gst::Buffer::from_slice(to_bytes(chunk))).unwrap();
        }
        assert!(
            harness.finish().collect_results()
                == TestHarness::run(description, &load_first_sentence()).collect_results(),
            "{description}"
        );
    }
}

#[test]
fn times_are_exact_after_a_rate_change_and_a_gap_of_four_billion_samples() {
    for description in list_methods("vadfilter").iter().chain(&list_methods("phonesegmenter")) {
        let (mut harness, gap) = (TestHarness::new(description), 300_000.seconds());
        harness
            .set_format("F32LE", 8000, 1)
            .push(&[0.0; 8000], 800)
            .set_format("F32LE", RATE, 1)
            .skip_with_discont(gap);
        let output = harness.push(&load_first_sentence(), 1000).finish();
        let times = |output: &crate::harness::CapturedOutput| {
            [output.boundaries(), output.segments().iter().map(|s| s.end).collect()].concat()
        };
        let (actual, expected) = (times(&output), times(&TestHarness::run(description, &load_first_sentence())));
        assert!(actual.len() == expected.len() && !actual.is_empty(), "{description}");
        assert!(
            actual.iter().zip(expected).all(|(actual, expected)| (actual - expected - 300_001.0).abs() < 1e-6),
            "{description}"
        );
    }
}

#[test]
fn messages_carry_stream_time_and_running_time() {
    let mut segment = gst::FormattedSegment::<ClockTime>::new();
    segment.set_time(100.seconds());
    segment.set_base(7.seconds());
    for description in ANALYZERS {
        let output = TestHarness::new(description)
            .event(gst::event::Segment::new(&segment))
            .push(&load_sentence(0), 1000)
            .finish();
        assert!(!output.messages.is_empty());
        for at in output.messages.iter().map(|message| message.at) {
            assert_eq!(
                (at.stream_time, at.running_time),
                (Some(at.timestamp + 100.seconds()), Some(at.timestamp + 7.seconds()))
            );
        }
        assert_eq!(TestHarness::run(&format!("{description} post-messages=false"), &load_sentence(0)).messages, []);
    }
}

#[test]
fn non_finite_samples_are_analyzed_as_silence() {
    let non_finite_samples = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-42].repeat(2000);
    for description in list_analyzers() {
        let [actual, expected] = [non_finite_samples.clone(), vec![0.0; 8000]]
            .map(|lead| TestHarness::run(&description, &[lead, load_sentence(0)].concat()));
        assert!(actual.collect_results() == expected.collect_results(), "{description}");
        let overloaded =
            TestHarness::run(&description, &[[f32::MAX, f32::MIN, 0.0].repeat(2000), load_sentence(0)].concat());
        assert!(overloaded.collect_results().1.iter().all(|value| value.is_finite()), "{description}");
    }
}

#[test]
fn channel_is_selected_or_rejected_if_missing() {
    let stereo: Vec<_> = load_sentence(0).iter().flat_map(|&x| [0.0, x]).collect();
    let segments = |channel| {
        TestHarness::new(&format!("vadfilter channel={channel}"))
            .set_format("F32LE", RATE, 2)
            .push(&stereo, 1000)
            .finish()
            .segments()
    };
    assert_eq!([0, 1].map(|channel| segments(channel).len()), [0, 1]);

    assert!(TestHarness::new("hfccextract channel=1").push_expecting_error().contains("channel is 1"));
}

#[test]
fn bus_handler_may_read_and_set_properties() {
    for description in ANALYZERS {
        let mut harness = TestHarness::new(description);
        harness.bus.set_sync_handler(|_, message| {
            if let Some(element) = message.src().filter(|source| source.has_property("channel")) {
                element.set_property("channel", element.property::<i32>("channel"));
            }
            gst::BusSyncReply::Pass
        });
        let output = harness.push(&load_sentence(0), 1000).finish();
        assert!(output.messages.iter().any(|message| !matches!(message.finding, Finding::SpeechSummary { .. })));
    }
}

#[test]
fn samples_past_the_segment_end_are_passed_but_not_analyzed() {
    let mut segment = gst::FormattedSegment::<ClockTime>::new();
    segment.set_stop(2010.mseconds());
    let signal = load_two_sentences();
    for description in ANALYZERS {
        let mut harness = TestHarness::new(description);
        let output = harness.event(gst::event::Segment::new(&segment)).push(&signal, 1000).finish();
        assert!(output.bytes() == to_bytes(&signal), "{description}");
        let expected = TestHarness::run(description, &signal[..to_sample_count(2.01)]);
        assert!(output.read_results() == expected.read_results(), "{description}");
    }
}

#[test]
fn reverse_playback_and_byte_segments_are_errors() {
    let mut reverse = gst::FormattedSegment::<ClockTime>::new();
    reverse.set_rate(-1.0);
    reverse.set_stop(10.seconds());
    for description in ANALYZERS {
        let byte_segment = gst::event::Segment::new(&gst::FormattedSegment::<gst::format::Bytes>::new());
        for (event, cause) in [(gst::event::Segment::new(&reverse), "reverse"), (byte_segment, "format=time")] {
            let error = TestHarness::new(description).event(event).push_expecting_error();
            assert!(error.contains(cause), "{description}: {error}");
        }
    }
}

#[test]
fn buffers_return_to_a_limited_pool_immediately() {
    let signal = load_first_sentence();
    for (description, uses_parent_meta) in ANALYZERS.into_iter().flat_map(|name| [(name, false), (name, true)]) {
        let mut harness = TestHarness::new(description);
        let pool = create_pool(640, 1);
        let no_wait = gst::BufferPoolAcquireParams::with_flags(gst::BufferPoolAcquireFlags::DONTWAIT);
        for chunk in signal.chunks(160) {
            let mut buffer = pool.acquire_buffer(Some(&no_wait)).expect("the analyzer has returned the buffer");
            buffer.make_mut().copy_from_slice(0, &to_bytes(chunk)).unwrap();
            if uses_parent_meta {
                let parent = std::mem::replace(&mut buffer, gst::Buffer::from_slice(to_bytes(chunk)));
                gst::ParentBufferMeta::add(buffer.make_mut(), &parent);
            }
            harness.inner.push(buffer).unwrap();
        }
        assert!(harness.finish().bytes() == to_bytes(&signal), "{description}");
    }
}

#[test]
fn changed_default_emits_notify() {
    let harness = TestHarness::new("vadfilter");
    let element = harness.element("vadfilter");
    let (sender, receiver) = std::sync::mpsc::channel();
    element.connect_notify(Some("threshold"), move |element, _| {
        sender.send(element.property::<f64>("threshold")).unwrap()
    });
    element.set_property_from_str("method", "sohn");
    assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [0.7]);
}

#[test]
fn metadata_names_the_messages_and_the_meta() {
    crate::harness::init();
    for (name, message, meta) in [
        ("vadfilter", "speech-start", "SpeechActivityMeta"),
        ("phonesegmenter", "phone-boundary", "PhoneBoundaryMeta"),
        ("hfccextract", "cepstra", "CepstraMeta"),
    ] {
        let factory = gst::ElementFactory::find(name).unwrap();
        assert!(factory.metadata("messages").unwrap().contains(message));
        assert!(factory.metadata("meta").unwrap().contains(meta));
    }
}
