//! What a comparison has found. The serialized form is the command's JSON.

use serde::Serialize;

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Equal,
    Different,
    /// Something could not be compared, or not be decided.
    Trouble,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TableReport {
    pub target: String,
    pub sources: Vec<String>,
    pub verdict: Verdict,
    /// How the definitions differ.
    pub structure: Vec<String>,
    /// What was left out, and what differs without counting as a difference.
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub source_rows: u64,
    pub target_rows: u64,
    pub missing: u64,
    pub extra: u64,
    pub changed: u64,
    pub undecided: u64,
    /// The first few.
    pub rows: Vec<RowReport>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RowReport {
    pub kind: Kind,
    /// For people. Long values are cut.
    pub key: String,
    /// Those that differ in a changed row.
    pub columns: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Only a source has the row.
    Missing,
    /// Only the target has it.
    Extra,
    Changed,
    /// It differed whenever it was read, but the feed may still have had changes for it.
    Undecided,
}

impl TableReport {
    pub(crate) fn count(&mut self, row: RowReport, times: u64, most_listed: usize) {
        *match row.kind {
            Kind::Missing => &mut self.missing,
            Kind::Extra => &mut self.extra,
            Kind::Changed => &mut self.changed,
            Kind::Undecided => &mut self.undecided,
        } += times;
        if self.rows.len() < most_listed {
            self.rows.push(row);
        }
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn differing_rows(&self) -> u64 {
        self.missing + self.extra + self.changed
    }

    pub(crate) fn concluded(mut self) -> Self {
        self.verdict = if self.error.is_some() || self.undecided > 0 {
            Verdict::Trouble
        } else if !self.structure.is_empty() || self.differing_rows() > 0 {
            Verdict::Different
        } else {
            Verdict::Equal
        };
        self
    }
}

/// Escapes control characters, so that a name or a value can neither end an SQL comment nor steer a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
