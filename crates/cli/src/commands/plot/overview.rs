//! A recording with the elements' results: waveform, spectrogram, speech probability and spectral change.

use super::canvas::{BackgroundImage, COLORS, Drawing};
use super::panel::Panel;
use crate::pipeline::recording::{AnalysisResults, Recording};
use plotters::coord::Shift;
use plotters::prelude::*;
use speechseg_engine::inspect;
use speechseg_eval::activity::compute_speech_spans;
use speechseg_eval::phones::list_reference_boundaries;
use speechseg_formats::Label;
use std::ops::Range;

/// The spectrogram shows this many decibels below its maximum.
const DYNAMIC_RANGE_DB: f32 = 65.0;
/// A lower limit of that maximum, so that silence is white.
const MIN_PEAK_LEVEL_DB: f32 = -60.0;
const MAX_FREQUENCY_HZ: u32 = 8000;
/// The pixel rows between the four panels.
const PANEL_BREAKPOINTS: [u32; 3] = [150, 410, 570];
const RESULT_COLOR: RGBColor = COLORS[1];
const REFERENCE_COLOR: RGBColor = COLORS[2];

pub struct Overview {
    pub recording: Recording,
    /// In seconds.
    pub time_range: Range<f64>,
    pub vad_results: AnalysisResults,
    pub phone_results: AnalysisResults,
    pub change_curve: Vec<(f64, f32)>,
    pub reference_speech: Vec<Label>,
    pub reference_phones: Vec<Label>,
}

impl Overview {
    fn visible_samples(&self) -> &[f32] {
        let [start, end] =
            [self.time_range.start, self.time_range.end].map(|time| self.recording.sample_index_at(time));
        &self.recording.samples[start..end]
    }

    fn draw_waveform<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<(), B> {
        let peak = f64::from(self.visible_samples().iter().map(|sample| sample.abs()).fold(1e-4, f32::max));
        let times = (0..).map(|index| self.time_range.start + f64::from(index) / f64::from(self.recording.rate));
        let mut panel = Panel::new(area, "waveform", &self.time_range, -peak..peak)?;
        panel.draw_curve(times.zip(self.visible_samples().iter().copied()))
    }

    fn draw_spectrogram<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<BackgroundImage, B> {
        let rate = self.recording.rate;
        let max_hz = MAX_FREQUENCY_HZ.min(rate / 2);
        let kilohertz = 0.0..f64::from(max_hz) / 1000.0;
        let mut panel = Panel::new(area, "kHz", &self.time_range, kilohertz.clone())?;
        panel.draw_markers(&self.phone_results.boundaries, kilohertz, "", RESULT_COLOR)?;

        let (width, height) = panel.size();
        let columns = inspect::spectrogram(self.visible_samples(), rate, width as usize, height as usize, max_hz);
        let peak_level = columns.iter().flatten().copied().fold(MIN_PEAK_LEVEL_DB, f32::max);
        let mut pixels = Vec::new();
        for row in (0..height as usize).rev() {
            pixels.extend(columns.iter().map(|column| (255.0 * (peak_level - column[row]) / DYNAMIC_RANGE_DB) as u8));
        }
        Ok(BackgroundImage { position: panel.position(), size: panel.size(), pixels })
    }

    fn draw_speech_probability<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<(), B> {
        let mut panel = Panel::new(area, "speech probability", &self.time_range, -0.12..1.05)?;
        panel.draw_spans(&self.vad_results.speech, 0.0..1.05, "segments", RESULT_COLOR.mix(0.2))?;
        if !self.reference_speech.is_empty() {
            let spans = compute_speech_spans(&self.reference_speech);
            panel.draw_spans(&spans, -0.12..-0.02, "reference", REFERENCE_COLOR.mix(1.0))?;
        }
        panel
            .draw_curve(self.vad_results.scores.iter().map(|(span, score)| (span.start.midpoint(span.end), *score)))?;
        panel.draw_legend()
    }

    fn draw_spectral_change<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<(), B> {
        let visible_points = self.change_curve.iter().filter(|(time, _)| self.time_range.contains(time));
        let curve_top = 1.05 * f64::from(visible_points.map(|(_, value)| *value).fold(0.1, f32::max));
        let top = if self.phone_results.phone_labels.is_empty() { curve_top } else { 1.9 * curve_top };
        let bottom = -0.3 * top;
        let mut panel = Panel::new(area, "spectral change", &self.time_range, bottom..top)?;
        panel.draw_markers(&self.phone_results.boundaries, 0.0..top, "boundaries", RESULT_COLOR)?;
        panel.draw_markers(
            &list_reference_boundaries(&self.reference_phones),
            bottom..0.0,
            "reference",
            REFERENCE_COLOR,
        )?;
        panel.draw_interval_labels(&self.phone_results.phone_labels, curve_top)?;
        panel.draw_curve(self.change_curve.iter().copied())?;
        panel.draw_legend()
    }
}

impl Drawing for Overview {
    const SIZE: (u32, u32) = (1400, 800);

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<Option<BackgroundImage>, B> {
        let areas = area.split_by_breakpoints([0u32; 0], PANEL_BREAKPOINTS);
        self.draw_waveform(&areas[0])?;
        let spectrogram = self.draw_spectrogram(&areas[1])?;
        self.draw_speech_probability(&areas[2])?;
        self.draw_spectral_change(&areas[3])?;
        Ok(Some(spectrogram))
    }
}
