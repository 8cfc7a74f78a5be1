//! Long runs, which `make soak` starts one at a time.

use crate::audio::{RATE, load_two_sentences, to_sample_count};
use crate::harness::{self, TestHarness, list_methods, to_bytes};
use gst::ClockTime;
use gst::prelude::*;
use gstspeechseg::message::Finding;
use std::collections::BTreeMap;
use std::time::Duration;

const ALL: &str = "vadfilter ! phonesegmenter ! hfccextract";

fn read_resident_kilobytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

/// Repeats one minute of audio for `hours`. Each minute of the last hour must have the results of a minute in the first
/// hour, and the memory must not grow. The minutes differ, because the noise windows of `sohn` do not divide a minute.
fn assert_no_drift(description: &str, hours: u64) {
    let (mut harness, minute) = (TestHarness::new(description), to_bytes(&load_two_sentences().repeat(6)));
    let (mut first_hour_times, mut memory) = (Vec::new(), 0);
    for number in 0..hours * 60 {
        let output = minute.chunks(4 * RATE as usize).fold(&mut harness, TestHarness::push_bytes).take();
        // The harness keeps a queue of its own of every event.
        while harness.inner.try_pull_event().is_some() {}
        let times: Vec<_> =
            output.messages.iter().map(|message| message.at.timestamp + 1.minutes() - number.minutes()).collect();
        if number < 60 {
            first_hour_times.push(times);
            memory = read_resident_kilobytes();
        } else if number / 60 == hours - 1 {
            assert!(!times.is_empty() && first_hour_times.contains(&times), "{description}: {times:?}");
        }
    }
    let growth = read_resident_kilobytes().saturating_sub(memory);
    println!("{description}: {growth} kB of growth in {hours} hours");
    assert!(growth < 1000, "{description}");
}

#[test]
#[ignore = "`make soak` runs it"]
fn results_and_memory_are_stable_for_100_hours() {
    assert_no_drift(ALL, 100);
}

#[test]
#[ignore = "`make soak` runs it"]
fn no_detector_drifts_in_ten_hours() {
    list_methods("vadfilter").iter().for_each(|description| assert_no_drift(description, 10));
}

/// Updates `alive` with the objects that were created and freed since the previous call.
fn count_objects(tracer: &gst::Tracer, alive: &mut BTreeMap<String, i64>) {
    let activity = tracer.emit_by_name::<gst::Structure>("activity-get-checkpoint", &[]);
    for (list, change) in [("objects-created-list", 1), ("objects-removed-list", -1)] {
        for object in activity.get::<gst::List>(list).unwrap().iter() {
            *alive.entry(object.get::<gst::Structure>().unwrap().get("type-name").unwrap()).or_default() += change;
        }
    }
}

/// Stops a third of the runs immediately, a third during the stream, and a third at EOS.
fn cycle_states_100_times(description: &str) {
    let pipeline = gst::parse::launch(description).unwrap();
    for awaited in [None, Some(gst::MessageType::Element), Some(gst::MessageType::Eos)].iter().cycle().take(100) {
        pipeline.set_state(gst::State::Playing).unwrap();
        awaited.iter().for_each(|&kind| _ = pipeline.bus().unwrap().timed_pop_filtered(1.minutes(), &[kind]).unwrap());
        pipeline.set_state(gst::State::Null).unwrap();
    }
}

/// `make soak` runs this under the leak tracer and valgrind.
#[test]
#[ignore = "`make soak` runs it"]
fn repeated_starts_and_stops_do_not_leak() {
    harness::init();
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(
        directory.path().join("in"),
        to_bytes(&load_two_sentences()[to_sample_count(0.7)..to_sample_count(1.7)]),
    )
    .unwrap();
    let description = format!(
        "filesrc location={0}/in ! rawaudioparse pcm-format=f32le sample-rate=16000 num-channels=1 \
        ! {ALL} ! speechsegsink location={0}/out.json",
        directory.path().display()
    );
    let tracer = gst::active_tracers().into_iter().find(|tracer| tracer.type_().name() == "GstLeaksTracer");
    let (tracer, mut alive) = (tracer.expect("`make soak` sets GST_TRACERS=leaks"), BTreeMap::new());
    // The first hundred also load plugins and classes, which stay.
    cycle_states_100_times(&description);
    tracer.emit_by_name::<()>("activity-start-tracking", &[]);
    (0..10).for_each(|_| cycle_states_100_times(&description));
    // A streaming thread releases its pipeline shortly after it has stopped.
    let all_freed = (0..100).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        count_objects(&tracer, &mut alive);
        alive.values().all(|&count| count <= 0)
    });
    assert!(all_freed && alive.contains_key("GstBuffer"), "{alive:?}");
}

#[test]
#[ignore = "`make soak` runs it, since a busy machine would fail it"]
fn forty_live_pipelines_drop_no_buffer() {
    harness::init();
    let description = format!(
        "audiotestsrc is-live=true num-buffers=1000 samplesperbuffer=960 wave=pink-noise ! audio/x-raw,rate=48000,channels=2 \
        ! {} ! fakesink name=out sync=true max-lateness=20000000",
        ALL.replace("vadfilter", "vadfilter threshold=0")
    );
    let pipelines = [(); 40].map(|()| gst::parse::launch(&description).unwrap());
    let outputs = std::thread::scope(|scope| {
        let threads = pipelines.each_ref().map(|pipeline| scope.spawn(|| crate::live::collect_messages(pipeline)));
        threads.map(|thread| thread.join().unwrap())
    });
    for (pipeline, output) in pipelines.iter().zip(outputs) {
        let sink = pipeline.downcast_ref::<gst::Bin>().unwrap().by_name("out").unwrap();
        assert_eq!(sink.property::<gst::Structure>("stats").get::<u64>("dropped"), Ok(0));
        let is_complete = |finding: &Finding| matches!(finding, Finding::SpeechSummary { duration, .. } if *duration == ClockTime::from_seconds(20));
        assert!(output.messages.iter().any(|message| is_complete(&message.finding)));
        pipeline.set_state(gst::State::Null).unwrap();
    }
}
