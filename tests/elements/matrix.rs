//! Each analyzer must finish in every pipeline in which `identity` does.

use crate::audio::{generate_low_noise, load_sentence, load_two_sentences};
use crate::fixture::{
    FFMPEG_INPUT, PipelineFixture, SOURCE, SOX_INPUT, TIMEOUT, get_element, play_to_end, play_until_eos, preroll,
};
use crate::harness::{TestHarness, create_pool};
use gst::prelude::*;

const ELEMENTS: &[&str] = &[
    "identity",
    "vadfilter ! phonesegmenter ! hfccextract",
    "vadfilter align-metas=false ! phonesegmenter align-metas=false ! hfccextract align-metas=false",
    "vadfilter mode=mute fade-duration=10000000",
    "vadfilter mode=drop",
    "vadfilter mode=drop squash=true ! phonesegmenter",
    "vadfilter mode=segment",
    "vadfilter per-channel=true mode=drop",
];

/// `#` stands for the elements under test. With their defaults, `flacenc` and `filesink` would exhaust the pool.
const TOPOLOGIES: &[&str] = &[
    "# ! wavenc ! filesink buffer-mode=unbuffered location=@/out",
    "# ! audioconvert ! opusenc ! oggmux ! filesink buffer-mode=unbuffered location=@/out",
    "tee name=t ! queue ! fakesink t. ! queue ! # ! fakesink",
    "tee name=t ! queue ! fakesink t. ! queue ! # ! audioconvert ! flacenc blocksize=1024 ! filesink buffer-mode=unbuffered location=@/out",
    "# ! tee name=t ! queue ! audioconvert ! flacenc blocksize=1024 ! filesink buffer-mode=unbuffered location=@/out t. ! queue ! fakesink",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    File,
    /// Its buffers last 512 ms.
    TelephoneFile,
    PooledFile,
    SeekedFile,
    Live,
    PooledLive,
}

/// Both pauses are longer than a default `queue`.
fn create_signal() -> Vec<f32> {
    [generate_low_noise(3.0), load_sentence(0), generate_low_noise(2.01)].concat()
}

/// Copies each buffer that leaves `element` into a buffer of a pool of 16, as a capture source has.
fn install_pool(element: &gst::Element) -> gst::BufferPool {
    let pool = create_pool(640, 16);
    let probe_pool = pool.clone();
    element.src_pads()[0].add_probe(gst::PadProbeType::BUFFER, move |_, info| {
        let Ok(mut pooled) = probe_pool.acquire_buffer(None) else { return gst::PadProbeReturn::Drop };
        let buffer = info.buffer().unwrap();
        buffer.copy_into(pooled.make_mut(), gst::BufferCopyFlags::TIMESTAMPS, ..).unwrap();
        pooled.make_mut().copy_from_slice(0, &buffer.map_readable().unwrap()).unwrap();
        info.data = Some(gst::PadProbeData::Buffer(pooled));
        gst::PadProbeReturn::Ok
    });
    pool
}

fn run_case(fixture: &PipelineFixture, source: Source, downstream: &str) -> Result<(), String> {
    let live = "appsrc name=live is-live=true format=time caps=audio/x-raw,format=F32LE,rate=16000,channels=1,layout=interleaved";
    let upstream = match source {
        Source::File | Source::SeekedFile | Source::PooledFile => SOURCE,
        Source::TelephoneFile => "filesrc location=@/telephone.wav ! wavparse ! mulawdec",
        Source::Live | Source::PooledLive => live,
    };
    let has_pool = matches!(source, Source::PooledFile | Source::PooledLive);
    let splitter = if has_pool { "audiobuffersplit name=split output-buffer-duration=1/100 !" } else { "" };
    let pipeline = fixture.create_pipeline(&format!("{upstream} ! {splitter} {downstream}"));
    let pool = has_pool.then(|| install_pool(&get_element(&pipeline, "split")));
    if source == Source::SeekedFile {
        preroll(&pipeline);
        // Encoders and muxers do not forward seeks.
        let parser =
            pipeline.downcast_ref::<gst::Bin>().unwrap().iterate_all_by_element_factory_name("rawaudioparse").next();
        parser.unwrap().unwrap().seek_simple(gst::SeekFlags::FLUSH | gst::SeekFlags::ACCURATE, 1.seconds()).unwrap();
    }
    if upstream == live {
        let appsrc = get_element(&pipeline, "live").downcast::<gst_app::AppSrc>().unwrap();
        pipeline.set_state(gst::State::Playing).unwrap();
        for (bytes, index) in fixture.read("in").chunks(6400).zip(0..) {
            let mut buffer = gst::Buffer::from_slice(bytes.to_vec());
            buffer.make_mut().set_pts(index * 100.mseconds());
            appsrc.push_buffer(buffer).unwrap();
        }
        appsrc.end_of_stream().unwrap();
    }
    let result = play_until_eos(&pipeline);
    if let Some(pool) = pool {
        pool.set_active(false).unwrap();
    }
    pipeline.set_state(gst::State::Null).unwrap();
    result
}

fn assert_finishes_behind(source: Source) {
    let fixture = PipelineFixture::new(&create_signal());
    fixture.run_shell(&format!("{SOX_INPUT} -r 8000 -e mu-law telephone.wav"));
    for topology in TOPOLOGIES {
        // An encoder that writes a file cannot restart after a flush, with `identity` either.
        if source == Source::SeekedFile && topology.contains("enc") {
            continue;
        }
        for elements in ELEMENTS {
            let downstream = topology.replace('#', elements);
            assert_eq!(run_case(&fixture, source, &downstream), Ok(()), "{source:?}: {downstream}");
            assert!(!topology.contains("@/out") || fixture.read("out").len() > 5000, "{source:?}: {downstream}");
        }
    }
}

#[test]
fn pipelines_finish_behind_a_file() {
    assert_finishes_behind(Source::File);
    assert_finishes_behind(Source::TelephoneFile);
}

#[test]
fn pipelines_finish_after_a_seek() {
    assert_finishes_behind(Source::SeekedFile);
}

#[test]
fn pipelines_finish_behind_a_live_source() {
    assert_finishes_behind(Source::Live);
}

#[test]
fn pipelines_finish_behind_a_pool() {
    assert_finishes_behind(Source::PooledLive);
    let fixture = PipelineFixture::new(&create_signal());
    for elements in ELEMENTS {
        assert_eq!(run_case(&fixture, Source::PooledFile, &format!("{elements} ! fakesink")), Ok(()), "{elements}");
    }
}

#[test]
fn remux_with_video_finishes_with_all_the_speech() {
    let signal = create_signal();
    let fixture = PipelineFixture::new(&signal);
    fixture
        .run_shell(&format!("{FFMPEG_INPUT} -f lavfi -i testsrc=d=8:s=32x32:r=25 -ar 48000 -pix_fmt yuv420p in.mp4"));
    let expected = TestHarness::run("vadfilter", &signal).segments().remove(0);
    for (video, audio, muxer) in [
        ("h264parse", "lamemp3enc", "mp4mux"),
        ("h264parse", "opusenc", "matroskamux"),
        ("avdec_h264 ! theoraenc", "vorbisenc", "oggmux"),
    ] {
        for elements in ELEMENTS {
            // The video must wait for a whole speech segment.
            let video_queue = if elements.contains("mode=segment") { "queue max-size-time=0" } else { "queue" };
            let description = format!(
                "filesrc location=@/in.mp4 ! qtdemux name=d d.video_0 ! {video_queue} ! {video} ! {muxer} name=m ! filesink location=@/out \
                d.audio_0 ! queue ! avdec_aac ! audioconvert ! {elements} ! audioconvert ! {audio} ! m."
            );
            assert_eq!(play_to_end(&fixture.create_pipeline(&description)), Ok(()), "{description}");
            let bytes = fixture.run_shell("ffmpeg -nostdin -v error -i out -vn -ar 16000 -f f32le -");
            let decoded: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            let actual = TestHarness::run("vadfilter", &decoded).segments();
            assert_eq!(actual.len(), 1, "{description}");
            assert!((actual[0].start - expected.start).abs() < 0.3, "{description}: {actual:?}");
            assert!((actual[0].end - expected.end).abs() < 0.3, "{description}: {actual:?}");
        }
    }
}

#[test]
fn three_analyzers_fit_beside_the_long_frames_of_low_rate_codecs() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    fixture.run_shell(&format!("{FFMPEG_INPUT} -f lavfi -i testsrc=d=10:s=32x32:r=25 -pix_fmt yuv420p in.mp4"));
    let video = "d.video_0 ! queue ! h264parse ! mp4mux name=m ! filesink location=@/out";
    let audio = "d.audio_0 ! queue ! avdec_aac ! audioconvert ! vadfilter ! phonesegmenter ! hfccextract ! audioconvert ! lamemp3enc ! m.";
    assert_eq!(fixture.run(&format!("filesrc location=@/in.mp4 ! qtdemux name=d {video} {audio}")), Ok(()));
}

#[test]
fn pipeline_pauses_and_resumes_while_an_encoder_gets_only_gaps() {
    let fixture = PipelineFixture::new(&[]);
    let source = "audiotestsrc wave=silence ! audio/x-raw,format=S16LE,rate=16000,channels=1";
    let branches = "tee name=t ! queue ! flacenc ! fakesink t. ! queue ! fakesink sync=true";
    let pipeline = fixture.create_pipeline(&format!("{source} ! vadfilter mode=drop ! {branches}"));
    for state in [gst::State::Playing, gst::State::Paused, gst::State::Playing] {
        pipeline.set_state(state).unwrap();
        assert_eq!(pipeline.state(TIMEOUT).1, state);
    }
    pipeline.set_state(gst::State::Null).unwrap();
}
