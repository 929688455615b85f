//! The record of the last DDL. It is stored in the target, so a change to its serialized form is a new version.

use std::collections::BTreeSet;

use changefeed_model::{Boundary, Ddl, DdlKind, Origin, TableDef, TableName, Tso};
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Intent {
    /// Names the source's statement: by its GTID, which holds across a failover, or else by its place.
    pub(super) statement: String,
    /// Names one of that statement's changes.
    pub(super) change: String,
    pub(super) commit_ts: u64,
    pub(super) stage: Stage,
    /// The change moves a table of the feed's to a name that is not captured.
    pub(super) parks: bool,
    /// The target's names that the statement's changes so far are about. An empty `table` is a whole database.
    pub(super) touched: BTreeSet<TableName>,
    pub(super) swaps: Vec<Swap>,
    /// The statement has moved a partition's rows, which its second change must not do again.
    pub(super) has_traded: bool,
    /// How many hand-overs it has been through. Of two for one statement, the one with more is the later.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) handovers: u32,
    /// The partition and the offset of a statement from a topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<(i32, i64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stage {
    /// It has not run: it was never sent, or the target has refused it.
    Due,
    /// It may have run.
    Sent(Evidence),
    Done,
}

/// A table in whose place the same statement will put one that is not captured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Swap {
    pub(super) table: TableDef,
    /// `None` if the target's table has stayed where it is.
    pub(super) went_to: Option<TableName>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Intent {
    /// The last word on the statement of `ddl`: in this worker's own row, or from an earlier worker.
    pub(super) fn latest<'a>(
        own: Option<&'a Self>,
        inherited: &'a [Self],
        ddl: &Ddl,
        commit_ts: Tso,
    ) -> Option<&'a Self> {
        let new = Self::after(None, ddl, commit_ts);
        // A copy's truncation may bear the timestamp of the statement that follows it.
        let rank = |it: &&Self| (it.statement == new.statement, it.handovers);
        inherited.iter().chain(own).filter(|it| it.is_of_same_statement(&new)).max_by_key(rank)
    }

    /// The one for `ddl`, with what `last` knows of the same change and the same statement.
    pub(super) fn after(last: Option<&Self>, ddl: &Ddl, commit_ts: Tso) -> Self {
        let origin = ddl.statement.as_ref().map(|statement| &statement.origin);
        let message = if let Some(Origin::Kafka(at)) = origin { Some((at.partition, at.offset)) } else { None };
        let statement = match origin {
            Some(Origin::Binlog(at)) => {
                at.gtid.as_ref().map_or_else(|| format!("{}:{}", at.file, at.offset), ToString::to_string)
            }
            // A topic that is made again has the same offsets.
            Some(Origin::Kafka(at)) => format!("{at} at {}", commit_ts.0),
            _ => format!("copy at {}", commit_ts.0),
        };
        let sources = [&ddl.previous, &ddl.table].map(|table| table.as_deref().map(TableDef::source_name));
        let change = serde_json::json!([format!("{:?}", ddl.kind), ddl.renamed_from, ddl.name, sources]).to_string();
        let (touched, swaps, parks, has_traded, handovers) = Default::default();
        let (commit_ts, stage) = (commit_ts.0, Stage::Due);
        let mut intent =
            Self { statement, change, commit_ts, stage, parks, touched, swaps, has_traded, handovers, message };
        if let Some(last) = last.filter(|last| last.is_of_same_statement(&intent)) {
            (intent.touched, intent.swaps, intent.has_traded) =
                (last.touched.clone(), last.swaps.clone(), last.has_traded);
            intent.handovers = last.handovers;
            // A rewind may have sent rows again since a truncation, and one more does no harm.
            // One in a topic may be meant to make a table again, and a table that is there is left alone.
            let may_repeat =
                ddl.kind == DdlKind::TruncateTable || (ddl.kind == DdlKind::CreateTable && message.is_some());
            if (&last.statement, &last.change) == (&intent.statement, &intent.change) && !may_repeat {
                (intent.stage, intent.parks) = (last.stage.clone(), last.parks);
            }
        }
        if !ddl.name.table.is_empty() || ddl.kind == DdlKind::DropDatabase {
            intent.touched.extend(ddl.renamed_from.iter().chain([&ddl.name]).cloned());
        }
        intent
    }

    /// Whether a run from `at` may meet its statement again.
    pub(super) fn is_ahead_of(&self, at: &Boundary) -> bool {
        match self.message {
            // The clock would not tell: TiCDC's watermark reaches a statement's `commit_ts` before it is sent.
            Some((partition, offset)) => at.cursor.awaits_message(partition, offset),
            // The clock only rises, also across a rewind.
            None => self.commit_ts > at.clock.commit_ts.0,
        }
    }

    pub(super) fn is_of_same_statement(&self, other: &Self) -> bool {
        self.statement == other.statement || self.commit_ts == other.commit_ts
    }

    /// Whether the target's table may be ahead of the boundary before the statement.
    pub(super) fn touches(&self, name: &TableName) -> bool {
        self.touched.contains(name) || self.touched.contains(&TableName::new(&*name.schema, ""))
    }

    /// Also touches tables that the statement changes, and for which it has no change of their own yet.
    pub(super) fn touch(&mut self, names: impl IntoIterator<Item = TableName>) {
        self.touched.extend(names);
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::Arc;

    use changefeed_model::{BinlogOrigin, DdlStatement, GtidName};

    use super::*;

    pub(in crate::schema) fn rename(from: &str, to: &str, file: &str, number: u64) -> Ddl {
        let gtid = Some(GtidName { series: "s".into(), separator: ':', number });
        let at =
            BinlogOrigin { server_id: 1, file: file.into(), offset: 4, gtid, thread: None, micros: 0, begin: None };
        let statement =
            DdlStatement { origin: Origin::Binlog(at), database: "d".into(), sql: String::new(), session: None };
        let ddl = Ddl::new(DdlKind::RenameTable, TableName::new("d", to), String::new());
        Ddl { renamed_from: Some(TableName::new("d", from)), statement: Some(Arc::new(statement)), ..ddl }
    }

    #[test]
    fn a_change_is_known_again_on_another_server_and_no_other_is_taken_for_it() {
        let done = Intent { stage: Stage::Done, ..Intent::after(None, &rename("a", "b", "one", 7), Tso(10)) };
        let stored: Intent = serde_json::from_str(&serde_json::to_string(&done).unwrap()).unwrap();
        assert_eq!(Intent::after(Some(&stored), &rename("a", "b", "two", 7), Tso(12)).stage, Stage::Done);

        let a = TableName::new("d", "a");
        let next_step = Intent::after(Some(&stored), &rename("c", "e", "one", 7), Tso(10));
        assert!(next_step.stage == Stage::Due && next_step.touches(&a));
        assert_eq!(Intent::after(Some(&stored), &rename("a", "b", "one", 8), Tso(11)).stage, Stage::Due);
        assert!(!Intent::after(Some(&stored), &rename("c", "e", "one", 8), Tso(11)).touches(&a));
    }
}
