//! Converts the segmenter's boundaries to messages and metas.

use crate::analyzer::{Analysis, Context, Timing};
use crate::message::Finding;
use crate::meta::{PhoneBoundaries, PhoneIntervals};
use speechseg_engine::SettingsError;
use speechseg_engine::phones::{IntervalStart, PhoneClass, Segmenter, Settings};
use std::collections::VecDeque;
use std::ops::Range;

pub struct PhoneAnalysis {
    segmenter: Segmenter,
    /// The interval starts that are not in a meta yet.
    pending_starts: VecDeque<IntervalStart>,
    /// The class at the end of the latest meta, or `None` if the method does not classify.
    current_class: Option<PhoneClass>,
}

impl PhoneAnalysis {
    pub fn new(settings: &Settings, rate: u32) -> Result<Self, SettingsError> {
        let current_class = settings.method.has_classes().then_some(PhoneClass::Pause);
        Ok(Self { segmenter: Segmenter::new(settings, rate)?, pending_starts: VecDeque::new(), current_class })
    }

    fn collect_boundaries(&mut self, context: &mut Context) {
        for start in self.segmenter.take_interval_starts() {
            if let Some(strength) = start.strength {
                let at = context.timeline.get_moment(start.position, None);
                context.post_extended_message(at, Finding::PhoneBoundary { strength: strength.into() }, |fields| {
                    fields.set_if_some("class", start.class.map(<&str>::from));
                });
            }
            self.pending_starts.push_back(start);
        }
    }
}

impl Analysis for PhoneAnalysis {
    fn timing(&self) -> Timing {
        Timing::new(self.segmenter.delay(), self.segmenter.batch_samples())
    }

    fn push(&mut self, samples: &[f32], context: &mut Context) {
        self.segmenter.push(samples);
        self.collect_boundaries(context);
    }

    fn drain(&mut self, gap_sample_count: u64, context: &mut Context) {
        self.segmenter.drain(gap_sample_count);
        self.collect_boundaries(context);
    }

    fn finalized_position(&self) -> u64 {
        self.segmenter.decided()
    }

    fn write_results(
        &mut self,
        span: Range<u64>,
        _is_last: bool,
        buffer: Option<&mut gst::BufferRef>,
        context: &mut Context,
    ) {
        let is_initial = |start: &mut IntervalStart| start.strength.is_none() && start.position <= span.start;
        while let Some(start) = self.pending_starts.pop_front_if(is_initial) {
            self.current_class = start.class;
        }
        let extent = context.timeline.get_extent(&span);
        let boundaries = PhoneBoundaries { extent, times: Vec::new(), strengths: Vec::new() };
        let mut intervals = PhoneIntervals { boundaries, initial_class: self.current_class, classes: Vec::new() };
        while let Some(start) = self.pending_starts.pop_front_if(|start| start.position < span.end) {
            self.current_class = start.class;
            if let Some(strength) = start.strength {
                intervals.boundaries.times.push(context.timeline.get_time(start.position));
                intervals.boundaries.strengths.push(strength);
                intervals.classes.extend(start.class);
            }
        }
        context.write_meta(intervals, buffer);
    }
}
