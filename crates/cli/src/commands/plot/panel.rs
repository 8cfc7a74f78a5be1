//! One chart of values against time.

use super::canvas::{COLORS, FONT};
use plotters::coord::{Shift, types::RangedCoordf64};
use plotters::prelude::*;
use std::ops::Range;

/// More lines than this would hide the rest of a panel.
const MAX_LINE_COUNT: usize = 400;
/// The font size of interval labels, in pixels.
const LABEL_SIZE: u32 = 13;

/// The extremes of the points in one column of pixels.
struct PixelColumn {
    time: f64,
    minimum: f32,
    maximum: f32,
}

pub struct Panel<'a, B: DrawingBackend> {
    chart: ChartContext<'a, B, Cartesian2d<RangedCoordf64, RangedCoordf64>>,
    time_range: Range<f64>,
}

impl<'a, B: DrawingBackend + 'a> Panel<'a, B> {
    /// Draws the axes.
    pub fn new(
        area: &'a DrawingArea<B, Shift>,
        name: &str,
        time_range: &Range<f64>,
        value_range: Range<f64>,
    ) -> DrawResult<Self, B> {
        let mut builder = ChartBuilder::on(area);
        builder.margin(6).margin_right(20).x_label_area_size(24).y_label_area_size(64);
        let mut chart = builder.build_cartesian_2d(time_range.clone(), value_range)?;
        let format_time = |time: &f64| format!("{} s", (time * 1000.0).round() / 1000.0);
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().y_labels(4).y_desc(name).x_label_formatter(&format_time).label_style((FONT, 14)).draw()?;
        Ok(Self { chart, time_range: time_range.clone() })
    }

    /// The top left corner of the plotting area, in pixels.
    pub fn position(&self) -> (u32, u32) {
        let (left, top) = self.chart.plotting_area().get_base_pixel();
        (left as u32, top as u32)
    }

    /// The size of the plotting area, in pixels.
    pub fn size(&self) -> (u32, u32) {
        self.chart.plotting_area().dim_in_pixel()
    }

    /// Draws a line through the minimum and the maximum of each column of pixels.
    pub fn draw_curve(&mut self, points: impl Iterator<Item = (f64, f32)>) -> DrawResult<(), B> {
        let seconds_per_pixel = (self.time_range.end - self.time_range.start) / f64::from(self.size().0);
        let mut columns: Vec<PixelColumn> = Vec::new();
        for (time, value) in points.filter(|(time, _)| self.time_range.contains(time)) {
            match columns.last_mut() {
                Some(column) if time - column.time < seconds_per_pixel => {
                    column.minimum = column.minimum.min(value);
                    column.maximum = column.maximum.max(value);
                }
                _ => columns.push(PixelColumn { time, minimum: value, maximum: value }),
            }
        }
        let line =
            columns.iter().flat_map(|column| [column.minimum, column.maximum].map(|value| (column.time, value.into())));
        self.chart.draw_series(LineSeries::new(line, COLORS[0])).map(drop)
    }

    /// Draws a rectangle of the vertical extent `values` for each span.
    pub fn draw_spans(
        &mut self,
        spans: &[Range<f64>],
        values: Range<f64>,
        name: &str,
        color: RGBAColor,
    ) -> DrawResult<(), B> {
        let clipped = spans.iter().map(|span| span.start.max(self.time_range.start)..span.end.min(self.time_range.end));
        let create_rectangle =
            |span: Range<f64>| Rectangle::new([(span.start, values.start), (span.end, values.end)], color.filled());
        let series = self.chart.draw_series(clipped.filter(|span| !span.is_empty()).map(create_rectangle))?;
        series.label(name).legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 16, y + 5)], color.filled()));
        Ok(())
    }

    /// Draws a line of the vertical extent `values` at each time.
    pub fn draw_markers(
        &mut self,
        times: &[f64],
        values: Range<f64>,
        name: &str,
        color: RGBColor,
    ) -> DrawResult<(), B> {
        let visible: Vec<_> = times.iter().copied().filter(|time| self.time_range.contains(time)).collect();
        if (1..=MAX_LINE_COUNT).contains(&visible.len()) {
            let create_line = |time| PathElement::new([(time, values.start), (time, values.end)], color);
            let series = self.chart.draw_series(visible.into_iter().map(create_line))?;
            series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], color));
        }
        Ok(())
    }

    /// Writes each label vertically, in the middle of the interval that lasts from its start to the next label's.
    /// An interval that is narrower than the text is not labeled.
    pub fn draw_interval_labels(&mut self, labels: &[(f64, &str)], value: f64) -> DrawResult<(), B> {
        let seconds_per_pixel = (self.time_range.end - self.time_range.start) / f64::from(self.size().0);
        let font = (FONT, LABEL_SIZE).into_font().transform(FontTransform::Rotate270);
        let ends = labels.iter().skip(1).map(|(start, _)| *start).chain([f64::INFINITY]);
        for (&(start, label), end) in labels.iter().zip(ends) {
            let visible = start.max(self.time_range.start)..end.min(self.time_range.end);
            if visible.end - visible.start >= f64::from(LABEL_SIZE) * 0.8 * seconds_per_pixel {
                let left = visible.start.midpoint(visible.end) - f64::from(LABEL_SIZE) * 0.5 * seconds_per_pixel;
                self.chart.plotting_area().draw(&Text::new(label, (left, value), font.clone()))?;
            }
        }
        Ok(())
    }

    pub fn draw_legend(&mut self) -> DrawResult<(), B> {
        let mut legend = self.chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE.mix(0.85)).label_font((FONT, 14)).draw()
    }
}
