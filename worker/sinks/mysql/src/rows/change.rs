//! One changed row as SQL literals, so that it outlives the source's buffer.

use std::sync::Arc;

use changefeed_model::{Row, RowImage, RowOp, Transaction, Tso, Value};

use super::conflict::{Claim, digest};
use super::plan::{Plan, Style};

/// What a change keeps alive besides its literals.
const OVERHEAD_BYTES: usize = 200;

pub struct RowChange {
    pub plan: Arc<Plan>,
    /// `None` for a copied row.
    pub commit_ts: Option<Tso>,
    pub claim: Claim,
    /// The row that it removes: by a delete, by a change of its key, or by any change if it has none.
    pub(super) old: Option<OldRow>,
    pub(super) new: Option<NewRow>,
}

pub struct OldRow {
    /// The literals of its key, or without one `NewRow::values`.
    pub key: Vec<String>,
    /// Only without a key.
    pub(super) condition: String,
}

pub struct NewRow {
    /// Empty without a key.
    pub key: Vec<String>,
    /// For `Plan::column_list`, without parentheses.
    pub(super) values: String,
    /// Only for `Style::Patch`: `` `a`=1,`b`=2 ``.
    pub(super) assignments: String,
    /// Only for a guarded table: conditions for rows that the source cannot hold beside this one.
    pub(super) rivals: Vec<String>,
    /// How many values are an ENUM's empty one, which only a lenient session stores.
    pub(super) empty_enums: u16,
}

impl RowChange {
    pub fn new(plan: &Arc<Plan>, row: Row<'_>, transaction: &Transaction) -> Self {
        let new = row.after().map(|image| NewRow::new(plan, image));
        let old = row.before().map(|image| match plan.style {
            Style::Keyless => {
                OldRow { key: vec![values(plan, image)], condition: plan.with_values(&plan.written, image) }
            }
            _ => OldRow { key: key(plan, image), condition: String::new() },
        });
        Self {
            plan: plan.clone(),
            commit_ts: (row.op() != RowOp::Read).then_some(transaction.commit_ts),
            claim: plan.conflicts.claim(row),
            old: old.filter(|old| new.as_ref().is_none_or(|new| new.key != old.key)),
            new,
        }
    }

    /// For a table with a key: deletes of its row, under the old key and under the new.
    pub fn removals(&self) -> Vec<Self> {
        let keys = self.old.iter().map(|old| &old.key).chain(self.new.iter().map(|new| &new.key));
        let removal = |key: &Vec<String>| Self {
            plan: self.plan.clone(),
            commit_ts: self.commit_ts,
            claim: Claim::default(),
            old: Some(OldRow { key: key.clone(), condition: String::new() }),
            new: None,
        };
        keys.map(removal).collect()
    }

    /// The length of its literals.
    pub fn sql_bytes(&self) -> usize {
        let of_key = |key: &[String]| key.iter().map(String::len).sum::<usize>();
        let old = self.old.as_ref().map_or(0, |old| of_key(&old.key).max(old.condition.len()));
        old + self.new.as_ref().map_or(0, |new| new.values.len() + new.assignments.len())
    }

    pub fn weight(&self) -> usize {
        self.sql_bytes() + OVERHEAD_BYTES
    }

    /// The same for every change that leaves the same row behind, or deletes it.
    pub fn fingerprint(&self) -> u64 {
        let name = self.plan.table.source_name();
        match &self.new {
            Some(new) if new.key.is_empty() => digest((name, &new.values)),
            Some(new) => digest((name, &new.key)),
            None => digest((name, self.old.as_ref().map(|old| &old.key))),
        }
    }

    /// Whether a row that is in its way may be one that the source could not hold beside it.
    pub fn may_have_rivals(&self) -> bool {
        self.new.as_ref().is_some_and(|new| !new.rivals.is_empty())
    }
}

impl NewRow {
    fn new(plan: &Plan, image: RowImage<'_>) -> Self {
        let assignment = |&at: &usize| format!("{}={}", plan.fields[at].name, plan.literal(at, image.get(at)));
        let assigned = if plan.style == Style::Patch { &plan.written[..] } else { &[] };
        let rival_keys = if plan.is_guarded() { &plan.shared_keys[..] } else { &[] };
        let has_no_null = |key: &&Vec<usize>| !key.iter().any(|&at| matches!(image.get(at), Value::Null));
        Self {
            key: key(plan, image),
            values: values(plan, image),
            assignments: Vec::from_iter(assigned.iter().map(assignment)).join(","),
            rivals: rival_keys.iter().filter(has_no_null).map(|key| plan.with_values(key, image)).collect(),
            empty_enums: plan.written.iter().filter(|&&at| matches!(image.get(at), Value::Enum(0))).count() as u16,
        }
    }
}

fn key(plan: &Plan, image: RowImage<'_>) -> Vec<String> {
    plan.key.iter().map(|&at| plan.literal(at, image.get(at))).collect()
}

fn values(plan: &Plan, image: RowImage<'_>) -> String {
    let mut text = String::with_capacity(256);
    for &at in &plan.written {
        if !text.is_empty() {
            text.push(',');
        }
        plan.push_literal(&mut text, at, image.get(at));
    }
    text
}
