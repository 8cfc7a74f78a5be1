//! `CepstraMeta`.

use super::Meta;
use super::fields::set_field;
use super::vectors::decode_floats;
use gst::{ClockTime, StructureRef};

/// The frames of `hfccextract` that start in a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Cepstra {
    /// The time of the first frame.
    pub timestamp: ClockTime,
    /// The index of the first frame in the stream.
    pub index: u64,
    /// The time between frames.
    pub step: ClockTime,
    /// The number of frames, which may be zero.
    pub rows: u32,
    /// The number of values per frame.
    pub columns: u32,
    /// The values in row-major order, as little-endian `f32`.
    pub data: glib::Bytes,
}

impl Cepstra {
    /// Decodes the values, in row-major order.
    pub fn values(&self) -> Vec<f32> {
        decode_floats(&self.data)
    }
}

impl Meta for Cepstra {
    const NAME: &str = "CepstraMeta";

    fn read(fields: &StructureRef) -> Option<Self> {
        Some(Self {
            timestamp: fields.get_by_quark(quark!("timestamp")).ok()?,
            index: fields.get_by_quark(quark!("index")).ok()?,
            step: fields.get_by_quark(quark!("step")).ok()?,
            rows: fields.get_by_quark(quark!("rows")).ok()?,
            columns: fields.get_by_quark(quark!("columns")).ok()?,
            data: fields.get_by_quark(quark!("data")).ok()?,
        })
    }

    fn write(self, fields: &mut StructureRef) {
        set_field(fields, quark!("timestamp"), self.timestamp);
        set_field(fields, quark!("index"), self.index);
        set_field(fields, quark!("step"), self.step);
        set_field(fields, quark!("rows"), self.rows);
        set_field(fields, quark!("columns"), self.columns);
        set_field(fields, quark!("data"), self.data);
    }
}

/// The input of [`speechseg_engine::cepstra::WholeSignalClamp`], for the conventions that clamp each band against the
/// maximum of the whole signal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnclampedRows {
    /// The encoded [`speechseg_engine::cepstra::ClampSpec`].
    pub spec: glib::Bytes,
    /// One row for each row of the [`Cepstra`], as little-endian `f32`.
    pub data: glib::Bytes,
    /// Whether a gap or the end of the stream follows the last row.
    pub is_run_end: bool,
}

/// All fields of a `CepstraMeta`.
pub(crate) struct FeatureRows {
    pub cepstra: Cepstra,
    pub original_timestamp: ClockTime,
    pub unclamped: Option<UnclampedRows>,
}

impl Meta for FeatureRows {
    const NAME: &str = Cepstra::NAME;

    fn read(fields: &StructureRef) -> Option<Self> {
        let cepstra = Cepstra::read(fields)?;
        let read_unclamped = || {
            Some(UnclampedRows {
                spec: fields.get_by_quark(quark!("clamp-spec")).ok()?,
                data: fields.get_by_quark(quark!("unclamped-data")).ok()?,
                is_run_end: fields.get_by_quark(quark!("run-end")).ok()?,
            })
        };
        let original_timestamp = fields.get_by_quark(quark!("original-timestamp")).unwrap_or(cepstra.timestamp);
        Some(Self { cepstra, original_timestamp, unclamped: read_unclamped() })
    }

    fn write(self, fields: &mut StructureRef) {
        self.cepstra.write(fields);
        set_field(fields, quark!("original-timestamp"), self.original_timestamp);
        if let Some(unclamped) = self.unclamped {
            set_field(fields, quark!("clamp-spec"), unclamped.spec);
            set_field(fields, quark!("unclamped-data"), unclamped.data);
            set_field(fields, quark!("run-end"), unclamped.is_run_end);
        }
    }
}
