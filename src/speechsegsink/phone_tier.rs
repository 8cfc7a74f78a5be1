//! Collects the phone boundaries, the interval classes and the syllable nuclei of an annotation.

use speechseg_engine::phones::{NucleusDetector, PhoneClass};
use speechseg_formats::{Annotation, Boundary, Seconds};
use std::io;
use std::time::Duration;

#[derive(Default)]
pub struct PhoneTier {
    /// The start of the current interval.
    start: Duration,
    /// Present once a class has arrived.
    nuclei: Option<NucleusDetector>,
}

impl PhoneTier {
    pub fn add_boundary(&mut self, annotation: &mut Annotation, time: Duration, strength: f32) -> io::Result<()> {
        self.start = time;
        annotation.phones.get_or_insert_default().push(Boundary { time: time.into(), strength })
    }

    /// Labels the audio from `time` on. At the edge of a gap, no boundary has started that interval yet.
    pub fn add_class(&mut self, annotation: &mut Annotation, time: Duration, class: PhoneClass) -> io::Result<()> {
        if time > self.start {
            self.add_boundary(annotation, time, 0.0)?;
        }
        annotation.phones.get_or_insert_default().set_label(class.to_label());
        self.nuclei.get_or_insert_default().start_interval(time, class);
        Ok(())
    }

    pub fn finish(self, annotation: &mut Annotation, end: Duration) {
        annotation.syllables = self.nuclei.map(|nuclei| nuclei.finish(end).into_iter().map(Seconds::from).collect());
    }
}
