//! Reads the long, short and chronological text formats. As in Praat, only separate numbers and quoted strings are
//! tokens.

use crate::{Label, LabelFile, ReadError, parse_number};

const CLASS_SIGNATURE: &str = "\"TextGrid\"";
const CHRONOLOGICAL_SIGNATURE: &str = "\"Praat chronological TextGrid text file\"";

enum Token {
    Number(f64),
    Text(String),
}

struct Tier {
    has_intervals: bool,
    name: String,
    labels: Vec<Label>,
}

struct Parser<'a> {
    text: &'a str,
    remaining: &'a str,
}

impl Parser<'_> {
    fn create_error(&self, reason: impl Into<String>) -> ReadError {
        let consumed = &self.text[..self.text.len() - self.remaining.len()];
        ReadError::Line(1 + consumed.matches('\n').count(), reason.into())
    }

    fn read_token(&mut self) -> Result<Option<Token>, ReadError> {
        let is_separator = |character: char| character.is_whitespace() || character == '=';
        loop {
            self.remaining = self.remaining.trim_start_matches(is_separator);
            if self.remaining.is_empty() {
                return Ok(None);
            }
            if self.remaining.starts_with('"') {
                return Ok(Some(Token::Text(self.read_quoted_text()?)));
            }
            let is_comment = self.remaining.starts_with('!');
            let end = if is_comment { self.remaining.find('\n') } else { self.remaining.find(is_separator) };
            let (word, remaining) = self.remaining.split_at(end.unwrap_or(self.remaining.len()));
            self.remaining = remaining;
            if let Some(number) = parse_number(word) {
                return Ok(Some(Token::Number(number)));
            }
        }
    }

    /// Reads a string, in which two quotes stand for one.
    fn read_quoted_text(&mut self) -> Result<String, ReadError> {
        let mut parts = Vec::new();
        while let Some(inside) = self.remaining.strip_prefix('"') {
            let (part, remaining) =
                inside.split_once('"').ok_or_else(|| self.create_error("a quote is never closed"))?;
            parts.push(part);
            self.remaining = remaining;
        }
        Ok(parts.join("\""))
    }

    fn create_token_error(&self, expected: &str, actual: Option<Token>) -> ReadError {
        self.create_error(match actual {
            Some(Token::Number(number)) => format!("expected {expected}, but found {number}"),
            Some(Token::Text(text)) => format!("expected {expected}, but found {text:?}"),
            None => format!("the TextGrid is truncated; expected {expected}"),
        })
    }

    fn read_number(&mut self) -> Result<f64, ReadError> {
        match self.read_token()? {
            Some(Token::Number(number)) => Ok(number),
            other => Err(self.create_token_error("a number", other)),
        }
    }

    fn read_text(&mut self) -> Result<String, ReadError> {
        match self.read_token()? {
            Some(Token::Text(text)) => Ok(text),
            other => Err(self.create_token_error("a quoted text", other)),
        }
    }

    /// Reads a time domain, and returns its end.
    fn read_domain_end(&mut self) -> Result<f64, ReadError> {
        self.read_number()?;
        self.read_number()
    }

    fn read_tier_header(&mut self) -> Result<Tier, ReadError> {
        let has_intervals = self.read_text()?.eq_ignore_ascii_case("IntervalTier");
        let name = self.read_text()?;
        self.read_domain_end()?;
        Ok(Tier { has_intervals, name, labels: Vec::new() })
    }

    /// Reads an interval or a point into `tier`. A time domain may start before the audio, so the part before time
    /// zero is omitted.
    fn read_label(&mut self, tier: &mut Tier) -> Result<(), ReadError> {
        let start = self.read_number()?;
        let end = if tier.has_intervals { self.read_number()? } else { start };
        let text = self.read_text()?;
        if start < 0.0 && (start..=0.0).contains(&end) {
            return Ok(());
        }
        let mut label = Label::new(start.max(0.0), end, &text).map_err(|reason| self.create_error(reason))?;
        label.is_pause = label.text.is_empty();
        tier.labels.push(label);
        Ok(())
    }

    fn read_tiers(&mut self, tier_count: u64) -> Result<Vec<Tier>, ReadError> {
        let mut tiers = Vec::new();
        for _ in 0..tier_count {
            let mut tier = self.read_tier_header()?;
            for _ in 0..self.read_number()? as u64 {
                self.read_label(&mut tier)?;
            }
            tiers.push(tier);
        }
        if self.read_token()?.is_some() {
            return Err(self.create_error("the TextGrid has more intervals or tiers than its sizes state"));
        }
        Ok(tiers)
    }

    /// Reads the tier headers, then labels that each start with their tier's number.
    fn read_chronological_tiers(&mut self, tier_count: u64) -> Result<Vec<Tier>, ReadError> {
        let mut tiers = (0..tier_count).map(|_| self.read_tier_header()).collect::<Result<Vec<_>, _>>()?;
        loop {
            match self.read_token()? {
                None => return Ok(tiers),
                Some(Token::Number(number))
                    if number.fract() == 0.0 && (1.0..=tiers.len() as f64).contains(&number) =>
                {
                    self.read_label(&mut tiers[number as usize - 1])?;
                }
                other => return Err(self.create_token_error(&format!("a tier number from 1 to {tier_count}"), other)),
            }
        }
    }
}

/// Returns whether the first line is that of a Praat text file.
pub fn has_signature(text: &str) -> bool {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    first_line.contains("\"ooTextFile") || first_line.contains(CHRONOLOGICAL_SIGNATURE)
}

pub fn parse(text: &str) -> Result<LabelFile, ReadError> {
    let chronological_body = text.trim_start().strip_prefix(CHRONOLOGICAL_SIGNATURE);
    let remaining = chronological_body.or_else(|| Some(text.split_once(CLASS_SIGNATURE)?.1));
    let remaining = remaining
        .ok_or_else(|| ReadError::File("the file has no TextGrid header; in Praat, save it as text".into()))?;
    let mut parser = Parser { text, remaining };
    let mut file = LabelFile::default();
    file.set_duration(parser.read_domain_end()?).map_err(|reason| parser.create_error(reason))?;
    let tier_count = parser.read_number()? as u64;
    let tiers = match chronological_body {
        Some(_) => parser.read_chronological_tiers(tier_count)?,
        None => parser.read_tiers(tier_count)?,
    };
    if tiers.is_empty() {
        return Err(ReadError::MissingTier("the TextGrid has no tier".into()));
    }
    for tier in tiers {
        file.add_tier(&tier.name, tier.labels)?;
    }
    Ok(file)
}
