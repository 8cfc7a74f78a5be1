//! Converts frame scores and class probabilities to boundaries and the classes of the intervals between them.

use super::network::CLASS_COUNT;
use crate::phones::class::PhoneClass;
use crate::phones::detector::Boundary;
use crate::phones::frame_grid::FrameGrid;
use crate::phones::peaks::{BoundaryMerger, PeakPicker};
use crate::phones::settings::Settings;
use std::collections::VecDeque;

/// The minimum score of a boundary at the default sensitivity. `evaluation/calibrate_phones.py` sets it.
const THRESHOLD: f64 = 0.273;
/// The aligner that labeled the training speech puts boundaries this much earlier than phoneticians do.
/// `evaluation/calibrate_phones.py` sets it.
const OFFSET_SAMPLES: u64 = 40;
const GRID: FrameGrid = FrameGrid { length: FrameGrid::AUDITORY.length + 2 * OFFSET_SAMPLES, ..FrameGrid::AUDITORY };
/// An interval is classified from at most this many frames at its start.
const CLASS_WINDOW_FRAMES: usize = 14;
/// The frames after a boundary whose scores still belong to that boundary's peak.
const PEAK_RADIUS_FRAMES: usize = 4;
/// Another class starts an interval without a peak if it is more probable than not in this many consecutive frames.
const CLASS_CHANGE_FRAMES: usize = 6;
/// To end a pause without a peak, that class needs this higher probability.
const ONSET_PROBABILITY: f32 = 0.8;
/// Where speech fades out without a peak, the pause starts when its probability exceeds this.
const DECAY_PROBABILITY: f32 = 0.2;
/// The minimum distance from a class change to the adjacent boundaries.
const CLASS_CHANGE_MARGIN_SAMPLES: u64 = 5 * GRID.hop;

#[derive(Clone, Copy)]
struct Frame {
    score: f32,
    /// Indexed by `PhoneClass`.
    classes: [f32; CLASS_COUNT + 1],
}

/// Decodes each frame a fixed number of frames after it arrives, when the boundaries up to it are final.
pub struct Decoder {
    threshold: f32,
    split_stops: bool,
    peaks: PeakPicker,
    merger: BoundaryMerger,
    lag_frames: usize,
    /// The frames that are not decoded yet, and the index of the first of them.
    frames: VecDeque<Frame>,
    frame_index: u64,
    /// The unsmoothed score of the frame before the latest.
    previous_score: Option<f32>,
    /// The merged peaks that are not decoded yet.
    candidates: Vec<Boundary>,
    /// The start and the class of the current interval.
    interval: Option<(u64, PhoneClass)>,
    /// The class of the first interval of each run, and of the interval after each boundary.
    pub classes: VecDeque<PhoneClass>,
}

impl Decoder {
    pub fn new(settings: &Settings) -> Self {
        let peaks = PeakPicker::new(GRID, settings.alpha);
        let merger = BoundaryMerger::new(settings.min_samples());
        Self {
            threshold: (THRESHOLD * settings.threshold_scale()) as f32,
            split_stops: settings.split_stops,
            lag_frames: (peaks.delay_samples() + merger.min_distance).div_ceil(GRID.hop) as usize,
            peaks,
            merger,
            frames: VecDeque::new(),
            frame_index: 0,
            previous_score: None,
            candidates: Vec::new(),
            interval: None,
            classes: VecDeque::new(),
        }
    }

    /// The maximum by which the final boundaries lag the center of the latest frame.
    pub fn delay_samples(&self) -> u64 {
        ((self.lag_frames as u64 + 1) * GRID.hop).saturating_sub(OFFSET_SAMPLES)
    }

    /// Adds a frame's boundary score, from 0 to about 1, and the network's class probabilities.
    pub fn push(&mut self, score: f32, probabilities: [f32; CLASS_COUNT], boundaries: &mut Vec<Boundary>) {
        self.smooth_latest_score(score);
        let mut classes = [0.0; _];
        classes[..CLASS_COUNT].copy_from_slice(&probabilities);
        if !self.split_stops {
            let closure = std::mem::take(&mut classes[PhoneClass::Closure as usize]);
            let release = std::mem::take(&mut classes[PhoneClass::Release as usize]);
            classes[PhoneClass::Stop as usize] = closure + release;
        }
        self.frames.push_back(Frame { score, classes });
        if self.frames.len() >= CLASS_WINDOW_FRAMES {
            self.start_first_interval();
        }
        if self.frames.len() > self.lag_frames {
            self.decode_frame(boundaries);
        }
    }

    /// Decodes the remaining frames. The next push starts another run.
    pub fn finish_run(&mut self, boundaries: &mut Vec<Boundary>) {
        self.smooth_latest_score(self.frames.back().map_or(0.0, |frame| frame.score));
        self.merger.emit_final(u64::MAX, &mut self.candidates);
        while !self.frames.is_empty() {
            self.start_first_interval();
            self.decode_frame(boundaries);
        }
        self.peaks.restart();
        self.frame_index = 0;
        self.previous_score = None;
        self.interval = None;
    }

    /// Smooths the latest frame's score with those of its neighbors, and picks the peaks. The network computes two
    /// frames per step, and their scores alternate slightly.
    fn smooth_latest_score(&mut self, next_score: f32) {
        let Some(frame) = self.frames.back_mut() else { return };
        let previous_score = self.previous_score.replace(frame.score).unwrap_or(frame.score);
        frame.score = 0.5 * frame.score + 0.25 * (previous_score + next_score);
        if let Some(peak) = self.peaks.push(frame.score).filter(|peak| peak.strength > self.threshold) {
            self.merger.add(Boundary { strength: peak.strength.min(1.0), ..peak });
        }
        self.merger.emit_final(self.peaks.finalized_position(), &mut self.candidates);
    }

    fn start_first_interval(&mut self) {
        if self.interval.is_none() {
            self.start_interval(0, self.classify_interval());
        }
    }

    fn start_interval(&mut self, position: u64, class: PhoneClass) {
        self.interval = Some((position, class));
        self.classes.push_back(class);
    }

    /// Removes the oldest frame, and emits the boundary at it, if any.
    fn decode_frame(&mut self, boundaries: &mut Vec<Boundary>) {
        let position = GRID.center(self.frame_index);
        let (start, current_class) = self.interval.expect("the first interval has started");
        let change = if self.candidates.first().is_some_and(|peak| peak.position <= position) {
            Some((self.candidates.remove(0), self.classify_interval()))
        } else {
            let boundary = Boundary { position, strength: self.frames[0].score.min(1.0) };
            self.detect_class_change(position, start, current_class).map(|class| (boundary, class))
        };
        if let Some((boundary, class)) = change
            && (start == 0 || boundary.position >= start + self.merger.min_distance)
            && (class != PhoneClass::Pause || current_class != PhoneClass::Pause)
        {
            boundaries.push(boundary);
            self.start_interval(boundary.position, class);
        }
        self.frames.pop_front();
        self.frame_index += 1;
    }

    /// Detects a gradual transition at the oldest frame, such as that from an approximant to a vowel, which has no peak.
    fn detect_class_change(&self, position: u64, start: u64, current_class: PhoneClass) -> Option<PhoneClass> {
        if position < start + CLASS_CHANGE_MARGIN_SAMPLES {
            return None;
        }
        let is_decay = current_class != PhoneClass::Pause && self.is_decay_into_pause();
        let class = if is_decay { PhoneClass::Pause } else { self.find_stable_class(current_class)? };
        // A peak locates the edge of a pause better than the classes do, so it has priority over a longer distance.
        let is_pause_edge = class == PhoneClass::Pause || current_class == PhoneClass::Pause;
        let margin = if is_pause_edge { 2 * CLASS_CHANGE_MARGIN_SAMPLES } else { CLASS_CHANGE_MARGIN_SAMPLES };
        self.candidates.first().is_none_or(|peak| peak.position > position + margin).then_some(class)
    }

    /// Whether a pause is possible in the whole class window, and probable at its end.
    fn is_decay_into_pause(&self) -> bool {
        let mut probabilities = self.frames.iter().map(|frame| frame.classes[PhoneClass::Pause as usize]);
        probabilities.by_ref().take(CLASS_WINDOW_FRAMES - 1).all(|probability| probability > DECAY_PROBABILITY)
            && probabilities.next().is_some_and(|probability| probability > 0.5)
    }

    /// Returns the class that the oldest frames agree on, unless it is `current_class`.
    fn find_stable_class(&self, current_class: PhoneClass) -> Option<PhoneClass> {
        let min_probability = if current_class == PhoneClass::Pause { ONSET_PROBABILITY } else { 0.5 };
        let index = self.frames[0].classes.iter().position(|&probability| probability > min_probability)?;
        let is_stable = || {
            self.frames.len() >= CLASS_CHANGE_FRAMES
                && self.frames.iter().take(CLASS_CHANGE_FRAMES).all(|frame| frame.classes[index] > min_probability)
        };
        (index != current_class as usize && is_stable()).then(|| convert_to_class(index))
    }

    /// Classifies the interval that starts at the oldest frame. Each frame is weighted by the probability that the
    /// interval has not ended before it.
    fn classify_interval(&self) -> PhoneClass {
        let mut totals = [0.0; CLASS_COUNT + 1];
        let mut weight = 1.0;
        for (index, frame) in self.frames.iter().take(CLASS_WINDOW_FRAMES).enumerate() {
            if index >= PEAK_RADIUS_FRAMES {
                weight *= 1.0 - frame.score.min(1.0);
            }
            // The first frames overlap the previous phone.
            let onset_weight = (0.1 + index as f32 / 3.0).min(1.0);
            for (total, probability) in totals.iter_mut().zip(frame.classes) {
                *total += weight * onset_weight * probability;
            }
        }
        convert_to_class((0..totals.len()).max_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or_default())
    }
}

fn convert_to_class(index: usize) -> PhoneClass {
    PhoneClass::from_repr(index as u8).expect("a frame has one probability for each class")
}

#[cfg(test)]
mod tests {
    use super::*;
    use PhoneClass::{Closure, Nasal, Pause, Release, Stop, Vowel};

    /// Each interval has 30 frames, and the given score at its first frame.
    fn decode(settings: &Settings, intervals: &[(f32, PhoneClass)]) -> (Vec<u64>, Vec<PhoneClass>) {
        let mut decoder = Decoder::new(settings);
        let mut boundaries = Vec::new();
        for &(score, class) in intervals {
            let classes = std::array::from_fn(|index| f32::from(index == class as usize));
            for index in 0..30 {
                decoder.push(if index == 0 { score } else { 0.0 }, classes, &mut boundaries);
            }
        }
        decoder.finish_run(&mut boundaries);
        let frame_indices = boundaries.iter().map(|boundary| (boundary.position - GRID.center(0)) / GRID.hop);
        (frame_indices.collect(), decoder.classes.into())
    }

    #[test]
    fn each_interval_gets_the_class_of_its_frames() {
        let actual = decode(&Settings::default(), &[(0.0, Nasal), (0.9, Vowel), (0.9, Closure), (0.9, Release)]);
        assert_eq!(actual, (vec![30, 60, 90], vec![Nasal, Vowel, Closure, Release]));
    }

    #[test]
    fn closure_and_release_are_a_stop_unless_stops_are_split() {
        let settings = Settings { split_stops: false, ..Settings::default() };
        let actual = decode(&settings, &[(0.0, Vowel), (0.9, Closure), (0.0, Release)]);
        assert_eq!(actual, (vec![30], vec![Vowel, Stop]));
    }

    #[test]
    fn peak_inside_a_pause_is_not_a_boundary() {
        assert_eq!(decode(&Settings::default(), &[(0.0, Pause), (0.9, Pause)]), (vec![], vec![Pause]));
    }

    #[test]
    fn class_change_needs_no_peak() {
        assert_eq!(decode(&Settings::default(), &[(0.0, Nasal), (0.0, Vowel)]), (vec![30], vec![Nasal, Vowel]));
    }

    #[test]
    fn edges_of_a_pause_need_no_peak() {
        let actual = decode(&Settings::default(), &[(0.0, Pause), (0.0, Vowel), (0.0, Pause)]);
        assert_eq!(actual, (vec![30, 60], vec![Pause, Vowel, Pause]));
    }
}
