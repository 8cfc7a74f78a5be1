//! The `eval` subcommand: scores results against reference labels.

mod pairing;
mod phones;
mod report;
mod vad;

pub use phones::MatchArguments;

use crate::output::print_line;
use anyhow::{Result, ensure};
use pairing::PairingOptions;
use serde_json::Value;

#[derive(clap::Subcommand, Debug)]
pub enum Eval {
    /// Score phone boundaries: hit rate, oversegmentation, false alarms, precision, F1, R-value and class accuracy
    #[command(after_help = "Examples:\n  speechseg eval phones corpus results\n  \
        speechseg eval phones corpus results --merge-stops --ignore-edges 45ms --errors")]
    Phones {
        #[command(flatten)]
        pairing: PairingOptions,
        #[command(flatten)]
        matching: MatchArguments,
        #[command(flatten)]
        errors: phones::ErrorOptions,
    },
    /// Score speech segments or frame scores: HR0 (non-speech), HR1 (speech), F1, and with scores AUC and EER
    #[command(after_help = "Example:\n  speechseg eval vad corpus results --json")]
    Vad {
        #[command(flatten)]
        pairing: PairingOptions,
    },
}

impl Eval {
    pub fn run(&self) -> Result<()> {
        let (pairing, mut report) = match self {
            Self::Phones { pairing, matching, errors } => (pairing, phones::evaluate(pairing, matching, errors)?),
            Self::Vad { pairing } => (pairing, vad::evaluate(pairing)?),
        };
        let error_count = report.errors.len();
        if error_count > 0 {
            report.json.insert("left_out".into(), report.errors.into());
        }
        print_line(if pairing.json { format!("{:#}", Value::from(report.json)) } else { report.tables.join("\n\n") })?;
        ensure!(error_count == 0, "the metrics exclude the {error_count} files named above");
        Ok(())
    }
}
