//! Each detector's hit rates against the SNR (Winebarger, chapter 2, section 4).

use super::canvas::{BackgroundImage, COLORS, Drawing, FONT};
use crate::commands::mix::SNR_DIRECTORY_PREFIX;
use crate::corpus::labeled::{LabelOptions, LabeledRecording, list_labeled_recordings};
use crate::output::format_table;
use crate::pipeline::element_config::ElementConfig;
use crate::pipeline::property::list_properties;
use crate::pipeline::recording::{LoadOptions, Recording};
use anyhow::{Context, Result, ensure};
use gst::prelude::*;
use plotters::coord::Shift;
use plotters::prelude::*;
use rayon::prelude::*;
use speechseg_eval::activity::{FrameCounts, compute_speech_spans};
use speechseg_formats::{Label, TierKind};
use std::path::Path;

/// An SNR in dB, with the recordings at that SNR.
pub type SnrCorpus = (f64, Vec<LabeledRecording>);

pub struct Robustness {
    methods: Vec<String>,
    /// Each SNR in ascending order, with each method's counts.
    rows: Vec<(f64, Vec<FrameCounts>)>,
}

/// Lists the subdirectories that `mix` wrote, in ascending order of SNR.
pub fn list_snr_corpora(directory: &Path) -> Result<Vec<SnrCorpus>> {
    let mut corpora = Vec::new();
    for entry in std::fs::read_dir(directory).with_context(|| directory.display().to_string())?.flatten() {
        let snr =
            entry.file_name().to_str().and_then(|name| name.strip_prefix(SNR_DIRECTORY_PREFIX)?.parse::<f64>().ok());
        if let Some(snr) = snr.filter(|snr| snr.is_finite()) {
            corpora.push((snr, list_labeled_recordings(&entry.path(), TierKind::Speech)?));
        }
    }
    ensure!(
        corpora.len() > 1,
        "the directory {} has {} subdirectories such as {SNR_DIRECTORY_PREFIX}10; expected at least 2, as `speechseg mix` \
         writes them for several SNRs",
        directory.display(),
        corpora.len()
    );
    corpora.sort_by(|(first, _), (second, _)| first.total_cmp(second));
    Ok(corpora)
}

/// Counts a detector's frame decisions, before they are smoothed into segments.
fn count_frame_decisions(recording: &Recording, labels: &[Label], detector: &ElementConfig) -> Result<FrameCounts> {
    let threshold = detector.build()?.property::<f64>("threshold") as f32;
    let scores = recording.analyze(detector)?.scores.into_iter();
    let detected: Vec<_> = scores.filter(|(_, score)| *score >= threshold).map(|(span, _)| span).collect();
    Ok(FrameCounts::from_spans(&compute_speech_spans(labels), &detected, recording.duration_seconds()))
}

fn list_methods(detector: &ElementConfig) -> Vec<String> {
    if let Some(method) = detector.get("method") {
        return vec![method.into()];
    }
    let properties = list_properties(detector.factory);
    properties.iter().find(|property| property.name() == "method").expect("vadfilter has a method").choices()
}

impl Robustness {
    /// Measures the detector's method or, if none is set, every method.
    pub fn measure(
        corpora: &[SnrCorpus],
        detector: &ElementConfig,
        load_options: &LoadOptions,
        label_options: &LabelOptions,
    ) -> Result<Self> {
        let methods = list_methods(detector);
        let detectors: Vec<_> = methods.iter().map(|method| detector.clone().with("method", method)).collect();
        let count_recording = |files: &LabeledRecording| -> Result<Vec<FrameCounts>> {
            let (recording, labels) = files.load(load_options, label_options)?;
            detectors.iter().map(|detector| count_frame_decisions(&recording, &labels, detector)).collect()
        };
        let create_totals = || vec![FrameCounts::default(); methods.len()];
        let add_counts = |totals: Vec<FrameCounts>, counts: Vec<FrameCounts>| {
            Ok(totals.into_iter().zip(counts).map(|(total, count)| total + count).collect())
        };
        let mut rows = Vec::new();
        for (snr, recordings) in corpora {
            rows.push((*snr, recordings.par_iter().map(count_recording).try_reduce(create_totals, add_counts)?));
        }
        Ok(Self { methods, rows })
    }

    pub fn format_table(&self) -> String {
        let format_rate = |rate: Option<f64>| rate.map_or_else(|| "-".into(), |rate| format!("{:.0}", 100.0 * rate));
        let format_counts =
            |counts: &FrameCounts| format!("{}/{}", format_rate(counts.hr0()), format_rate(counts.hr1()));
        let mut rows = vec![[vec!["HR0/HR1 in %".to_owned()], self.methods.clone()].concat()];
        for (snr, counts) in &self.rows {
            rows.push([format!("{snr} dB")].into_iter().chain(counts.iter().map(format_counts)).collect());
        }
        format_table(&rows)
    }

    fn draw_rates<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        name: &str,
        get_rate: fn(&FrameCounts) -> Option<f64>,
    ) -> DrawResult<(), B> {
        let snr_range = self.rows[0].0..self.rows[self.rows.len() - 1].0;
        let mut builder = ChartBuilder::on(area);
        builder.margin(14).x_label_area_size(42).y_label_area_size(56);
        let mut chart = builder.build_cartesian_2d(snr_range, 0.0..100.0)?;
        let format_tick = |value: &f64| format!("{value:.0}");
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1));
        mesh.x_label_formatter(&format_tick).y_label_formatter(&format_tick);
        mesh.x_desc("SNR (dB)").y_desc(name).label_style((FONT, 15)).draw()?;
        for ((index, method), color) in self.methods.iter().enumerate().zip(COLORS.iter().cycle()) {
            let style = color.stroke_width(2);
            let points = self.rows.iter().filter_map(|(snr, counts)| Some((*snr, 100.0 * get_rate(&counts[index])?)));
            let series = chart.draw_series(LineSeries::new(points, style))?;
            series.label(method).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerRight).background_style(WHITE).label_font((FONT, 15)).draw()
    }
}

impl Drawing for Robustness {
    const SIZE: (u32, u32) = (1100, 440);

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<Option<BackgroundImage>, B> {
        let areas = area.split_evenly((1, 2));
        self.draw_rates(&areas[0], "HR0: non-speech rejected (%)", FrameCounts::hr0)?;
        self.draw_rates(&areas[1], "HR1: speech found (%)", FrameCounts::hr1)?;
        Ok(None)
    }
}
