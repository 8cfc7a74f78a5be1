//! Seeded property tests with random stream operations and boundary property values.

use crate::audio::{RATE, load_two_sentences, to_sample_count};
use crate::harness::{ANALYZERS, CapturedOutput, OutputItem, TestHarness, list_analyzers, list_methods, to_bytes};
use fastrand::Rng;
use gst::ClockTime;
use gst::prelude::*;
use gstspeechseg::message::Finding;
use gstspeechseg::meta::{ChannelActivity, Meta};

/// Returns the minimum and the maximum of a numeric property, or all values of another.
fn get_boundary_values(spec: &glib::ParamSpec) -> Vec<glib::Value> {
    if let Some(spec) = spec.downcast_ref::<glib::ParamSpecUInt64>() {
        vec![spec.minimum().into(), spec.maximum().into()]
    } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecUInt>() {
        vec![spec.minimum().into(), spec.maximum().into()]
    } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecInt>() {
        vec![spec.minimum().into(), spec.maximum().into()]
    } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecDouble>() {
        vec![spec.minimum().into(), spec.maximum().into()]
    } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecEnum>() {
        let class = spec.enum_class();
        class.values().iter().map(|value| value.to_value(&class)).collect()
    } else {
        vec![false.into(), true.into()]
    }
}

fn get_factory_name(description: &str) -> &str {
    description.split(' ').next().unwrap()
}

#[test]
fn boundary_property_values_work_or_are_rejected_by_name() {
    let signal = to_bytes(&load_two_sentences()[to_sample_count(0.8)..to_sample_count(2.3)]);
    for description in list_analyzers() {
        let element = TestHarness::new(&description).element(get_factory_name(&description));
        for spec in element.list_properties().iter().filter(|spec| spec.owner_type() == element.type_()) {
            for value in get_boundary_values(spec) {
                let (mut harness, case) =
                    (TestHarness::new(&description), format!("{description} {}={value:?}", spec.name()));
                harness.element(get_factory_name(&description)).set_property_from_value(spec.name(), &value);
                let buffer = harness.buffer(&signal);
                if harness.inner.push(buffer).is_ok() {
                    let output = harness.finish();
                    assert!(output.collect_results().1.iter().all(|value| value.is_finite()), "{case}");
                    assert!(spec.name() == "mode" || output.bytes() == signal, "{case}");
                } else {
                    let error = harness.pop_error();
                    assert!(error.contains(spec.name()), "{case}: {error}");
                }
            }
        }
    }
}

/// Sets a property other than `mode` to a random value that is valid at every rate.
fn set_random_property(element: &gst::Element, rng: &mut Rng) {
    let millis = |rng: &mut Rng, maximum| (rng.u64(..maximum) * 1_000_000).to_string();
    let choose_enum = |rng: &mut Rng, name| {
        let values = element.find_property(name).map(|spec| get_boundary_values(&spec)).unwrap_or_default();
        rng.choice(values).map(|value| value.serialize().unwrap().to_string()).unwrap_or_default()
    };
    let is_per_channel = element.has_property("per-channel") && element.property("per-channel");
    let choices = [
        ("method", choose_enum(rng, "method")),
        ("threshold", rng.f64().to_string()),
        ("pre-roll", millis(rng, 500)),
        ("post-roll", millis(rng, 500)),
        ("min-speech-duration", millis(rng, 300)),
        ("min-silence-duration", millis(rng, 600)),
        ("max-speech-duration", millis(rng, 2000)),
        ("sensitivity", rng.f64().to_string()),
        ("curve", choose_enum(rng, "curve")),
        ("deltas", rng.u8(..3).to_string()),
        ("convention", choose_enum(rng, "convention")),
        ("channel", if is_per_channel { -1 } else { rng.i8(-1..1) }.to_string()),
    ];
    let (name, value) =
        rng.choice(choices.iter().filter(|choice| element.has_property(choice.0)).collect::<Vec<_>>()).unwrap();
    element.set_property_from_str(name, value);
}

/// Applies random gaps, events, property changes and buffers. Returns the input buffers.
fn apply_random_operations(harness: &mut TestHarness, element: &gst::Element, rng: &mut Rng) -> Vec<gst::Buffer> {
    let (signal, mut sent) = (load_two_sentences(), Vec::new());
    let mut at = rng.usize(..signal.len());
    for _ in 0..120 {
        match rng.u8(..24) {
            0 => _ = harness.skip_with_discont(rng.u64(..500).mseconds()),
            1 => _ = harness.gap(rng.u64(..500).mseconds()),
            2 => _ = harness.set_format("F32LE", rng.choice([8000, RATE, RATE, 44_100]).unwrap(), 1),
            3 => _ = harness.event(gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new())),
            4 | 5 => set_random_property(element, rng),
            _ => {
                let max_length = 1 << rng.u32(6..14);
                let piece: Vec<_> = signal.iter().cycle().skip(at).take(rng.usize(..max_length)).copied().collect();
                at += piece.len();
                sent.push(harness.buffer(&to_bytes(&piece)));
                harness.inner.push(sent.last().unwrap().clone()).unwrap();
            }
        }
    }
    sent
}

fn assert_in_order(output: &CapturedOutput, case: &str) {
    let events = output.messages.iter().filter(|message| !matches!(message.finding, Finding::SpeechSummary { .. }));
    // Timestamps are rounded to a nanosecond anew at each discontinuity.
    assert!(events.map(|message| message.at.timestamp).is_sorted_by(|a, b| *a <= *b + 1.useconds()), "{case}");
    assert!(output.buffers().map(|buffer| buffer.pts()).is_sorted_by(|a, b| *a <= b.opt_add(1.useconds())), "{case}");
    assert!(output.segments().iter().all(|segment| segment.start <= segment.end), "{case}");
}

fn concatenate_bytes(buffers: &[gst::Buffer]) -> Vec<u8> {
    buffers.iter().flat_map(|buffer| buffer.map_readable().unwrap().to_vec()).collect()
}

#[test]
fn mark_mode_passes_every_sample_for_random_operations() {
    for (description, seed) in list_analyzers().iter().map(String::as_str).chain(ANALYZERS).cycle().zip(0..54) {
        let (mut harness, mut rng, case) =
            (TestHarness::new(description), Rng::with_seed(seed), format!("{description}, seed {seed}"));
        let element = harness.element(get_factory_name(description));
        let sent = apply_random_operations(&mut harness, &element, &mut rng);
        let flushed = harness.flush().take();
        assert_in_order(&flushed, &case);
        assert!(concatenate_bytes(&sent).starts_with(&flushed.bytes()), "{case}");
        let sent = apply_random_operations(&mut harness, &element, &mut rng);
        let ended = harness.finish();
        assert_in_order(&ended, &case);
        assert!(concatenate_bytes(&sent) == ended.bytes(), "{case}");
    }
}

#[test]
fn drop_mode_passes_exactly_the_speech_for_random_operations() {
    for (description, seed) in list_methods("vadfilter").iter().cycle().zip(0..100) {
        let description = format!("{description} mode=drop squash={}", seed % 2 == 0);
        let (mut harness, case) = (TestHarness::new(&description), format!("{description}, seed {seed}"));
        let element = harness.element("vadfilter");
        let sent = apply_random_operations(&mut harness, &element, &mut Rng::with_seed(seed));
        let (output, mut expected) = (harness.finish(), Vec::<u8>::new());
        assert_in_order(&output, &case);
        let segments = output.segments();
        for buffer in &sent {
            let (start, map) = (buffer.pts().unwrap().seconds_f64(), buffer.map_readable().unwrap());
            let step = buffer.duration().unwrap().seconds_f64() / (map.len() / 4) as f64;
            let inside = |i: usize| segments.iter().any(|segment| segment.contains(&(start + (i as f64 + 0.5) * step)));
            expected.extend(map.chunks(4).enumerate().filter(|sample| inside(sample.0)).flat_map(|sample| sample.1));
        }
        assert!(output.bytes() == expected, "{case}: {} bytes, not {}", output.bytes().len(), expected.len());
    }
}

fn run_random_operations(description: &str, seed: u64) -> (Vec<gst::Buffer>, CapturedOutput) {
    let mut harness = TestHarness::new(description);
    let element = harness.element(get_factory_name(description));
    let sent = apply_random_operations(&mut harness, &element, &mut Rng::with_seed(seed));
    (sent, harness.finish())
}

#[test]
fn unaligned_results_equal_aligned_results_for_random_operations() {
    for (description, seed) in ANALYZERS.iter().chain(&["vadfilter per-channel=true"]).cycle().zip(0..24) {
        let (_, aligned) = run_random_operations(description, seed);
        let (sent, unaligned) = run_random_operations(&format!("{description} align-metas=false"), seed);
        let case = format!("{description}, seed {seed}");
        assert_eq!(unaligned.buffers().count(), sent.len(), "{case}");
        assert!(unaligned.messages == aligned.messages, "{case}");
        assert!(unaligned.read_results() == aligned.read_results(), "{case}");
    }
}

#[test]
fn every_segment_gets_one_start_flag_and_one_end_flag_for_random_operations() {
    let modes = [
        "mark",
        "mute fade-duration=20000000",
        "drop fade-duration=5000000",
        "segment",
        "segment squash=true",
        "drop squash=true per-channel=true",
    ];
    for (mode, seed) in modes.iter().cycle().zip(0..40) {
        let (_, output) = run_random_operations(&format!("vadfilter mode={mode}"), seed);
        let case = format!("mode={mode}, seed {seed}");
        assert_in_order(&output, &case);
        let mut is_open = false;
        for item in &output.items {
            let meta = match item {
                OutputItem::Buffer(buffer) => ChannelActivity::from_buffer(buffer),
                OutputItem::Event(event) => event.structure().and_then(ChannelActivity::read),
            };
            let Some(meta) = meta else { continue };
            assert!(!(meta.activity.segment_start && is_open), "{case}: two starts");
            is_open |= meta.activity.segment_start;
            assert!(!meta.segment_end || is_open, "{case}: an end without a start");
            is_open &= !meta.segment_end;
        }
        assert!(!is_open, "{case}: no end");
    }
}
