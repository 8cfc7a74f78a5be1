use super::*;

/// Drives a smoother at 1 kHz, so that positions are milliseconds.
struct TestStream(Smoother);

impl TestStream {
    fn new() -> Self {
        Self::with_max_speech(0)
    }

    fn with_max_speech(max_speech_ms: u64) -> Self {
        let settings = Settings {
            min_speech: Duration::from_millis(100),
            pre_roll: Duration::from_millis(150),
            post_roll: Duration::from_millis(200),
            max_speech: Duration::from_millis(max_speech_ms),
            ..Settings::default()
        };
        Self(Smoother::new(SmootherConfig::new(&settings, 1000)))
    }

    /// Appends runs of (milliseconds, probability) in 10 ms frames, and checks the delay and the edges after each.
    fn push_runs(mut self, runs: &[(u64, f32)]) -> Self {
        for &(duration_ms, probability) in runs {
            for _ in 0..duration_ms / 10 {
                let smoother = &mut self.0;
                let edge_count = smoother.edges.len();
                let finalized_position = smoother.finalized_position;
                smoother.push_frame(smoother.position..smoother.position + 10, probability, || 1.0);
                for edge in &smoother.edges[edge_count..] {
                    let (Edge::Start(position) | Edge::End(Range { end: position, .. })) = edge;
                    assert!(*position >= finalized_position, "{edge:?} is before {finalized_position}");
                }
                let lag = smoother.position.saturating_sub(smoother.finalized_position.max(smoother.gap_end));
                assert!(lag <= smoother.config.delay_samples());
            }
        }
        self
    }

    fn push_gap(mut self, duration_ms: u64) -> Self {
        self.0.push_gap(self.0.position, duration_ms);
        self
    }

    fn into_segments(mut self) -> Vec<(u64, u64)> {
        self.0.finish(self.0.position);
        let to_segment = |pair: &[Edge]| match pair {
            [Edge::Start(start), Edge::End(span)] if *start == span.start => (span.start, span.end),
            _ => panic!("edges out of order: {pair:?}"),
        };
        self.0.edges.chunks(2).map(to_segment).collect()
    }
}

fn find_segments(runs: &[(u64, f32)]) -> Vec<(u64, u64)> {
    TestStream::new().push_runs(runs).into_segments()
}

fn find_segments_of_3_seconds(runs: &[(u64, f32)]) -> Vec<(u64, u64)> {
    TestStream::with_max_speech(3000).push_runs(runs).into_segments()
}

#[test]
fn padding_surrounds_speech_and_is_clipped_to_the_stream() {
    assert_eq!(find_segments(&[(1000, 0.0), (500, 1.0), (1000, 0.0)]), [(850, 1700)]);
    assert_eq!(find_segments(&[(500, 1.0)]), [(0, 500)]);
}

#[test]
fn runs_below_the_minimum_durations_are_ignored() {
    assert_eq!(find_segments(&[(1000, 0.0), (90, 1.0), (1000, 0.0)]), []);
    assert_eq!(find_segments(&[(500, 1.0), (290, 0.0), (500, 1.0)]), [(0, 1290)]);
    assert_eq!(find_segments(&[(500, 1.0), (300, 0.0), (500, 1.0)]), [(0, 700), (700, 1300)]);
}

#[test]
fn speech_continues_down_to_the_offset_threshold() {
    assert_eq!(find_segments(&[(1000, 0.4), (100, 0.6), (1000, 0.4), (1000, 0.3)]), [(850, 2300)]);
}

#[test]
fn max_speech_adds_no_delay() {
    let unlimited_delay = TestStream::new().0.config.delay_samples();
    assert_eq!(TestStream::with_max_speech(30_000).0.config.delay_samples(), unlimited_delay);
}

#[test]
fn long_segment_is_split_at_a_weak_frame_of_its_last_second() {
    let runs = [(1500, 1.0), (10, 0.4), (990, 1.0), (10, 0.6), (1490, 1.0)];
    assert_eq!(find_segments_of_3_seconds(&runs), [(0, 2505), (2505, 4000)]);
}

#[test]
fn shallow_dip_is_passed_over_when_a_deeper_one_is_likely() {
    let runs = [(1700, 1.0), (10, 0.4), (390, 1.0), (10, 0.9), (490, 1.0), (10, 0.5), (1390, 1.0)];
    assert_eq!(find_segments_of_3_seconds(&runs), [(0, 2605), (2605, 4000)]);
}

#[test]
fn long_segment_is_split_in_a_pause() {
    let runs = [(1700, 1.0), (100, 0.0), (300, 1.0), (290, 0.1), (1610, 1.0)];
    assert_eq!(find_segments_of_3_seconds(&runs), [(0, 2385), (2385, 4000)]);
}

#[test]
fn post_roll_is_clipped_to_max_speech() {
    assert_eq!(find_segments_of_3_seconds(&[(2900, 1.0), (1000, 0.0)]), [(0, 3000)]);
}

#[test]
fn gap_counts_as_a_pause_of_its_duration() {
    let speech = [(500, 1.0)];
    let find_around_gap = |gap_ms| TestStream::new().push_runs(&speech).push_gap(gap_ms).push_runs(&speech);
    assert_eq!(find_around_gap(40).into_segments(), [(0, 1040)]);
    assert_eq!(find_around_gap(1000).into_segments(), [(0, 700), (1500, 2000)]);

    let mut stream = TestStream::new().push_runs(&speech);
    for _ in 0..5 {
        stream = stream.push_gap(200);
    }
    assert_eq!(stream.push_runs(&speech).into_segments(), [(0, 700), (1500, 2000)]);
}

#[test]
fn hangover_after_a_long_gap_opens_no_segment() {
    let find_after_gap = |probability_before| {
        let stream = TestStream::new().push_runs(&[(500, probability_before)]).push_gap(1000);
        stream.push_runs(&[(150, 1.0), (500, 0.0)]).into_segments()
    };
    assert_eq!(find_after_gap(1.0), [(0, 700)]);
    assert_eq!(find_after_gap(0.0), [(1500, 1850)]);
}

#[test]
fn short_gap_keeps_the_start_of_a_word() {
    let stream = TestStream::new().push_runs(&[(1000, 0.0), (50, 1.0)]).push_gap(20).push_runs(&[(200, 1.0)]);
    assert_eq!(stream.into_segments(), [(850, 1270)]);
}

#[test]
fn random_streams_give_ordered_segments_within_max_speech() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let max_speech_ms = rng.u64(100..3000);
        let mut stream = TestStream::with_max_speech(max_speech_ms);
        for _ in 0..60 {
            stream = match rng.u8(..4) {
                0 => stream.push_gap(rng.u64(..400)),
                _ => stream.push_runs(&[(rng.u64(..600), rng.f32())]),
            };
        }
        let segments = stream.into_segments();
        assert!(segments.iter().all(|&(start, end)| start < end), "seed {seed}");
        assert!(segments.iter().all(|&(start, end)| end - start <= max_speech_ms), "seed {seed}");
        assert!(segments.is_sorted_by(|a, b| a.1 <= b.0), "seed {seed}");
    }
}
