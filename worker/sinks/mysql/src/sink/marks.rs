//! How far each guarded table has been applied, as a table of the checkpoint database.
//!
//! A change that comes again after a crash may collide with a row from later in the log. That is no true collision, and
//! a mark tells the two apart: the table's changes are applied in order, each with its mark, so one below the mark has
//! gone through before. Its row has given the value up since, in a change that comes again as well. So the row is
//! removed until then. To leave it as it is would not do: its outdated values would keep out another row's last change.
//!
//! A mark holds only under the checkpoint's id, since a reset or a rewind in a topic may go back to changes that were never applied.
//!
//! One more mark tells how far the meetings of the feed's workers have come.

use std::collections::BTreeMap;
use std::sync::Arc;

use changefeed_model::{Result, Tso};
use changefeed_mysql_client::sql;
use sha2::{Digest, Sha256};

use crate::checkpoint::tables::Table;
use crate::rows::{Plan, RowChange, Statement};
use crate::session::{Session, Target};

/// `subject` is a digest of the checkpoint's id, the source's table and the target's.
pub const MARKS: Table = Table {
    name: "marks",
    columns: "feed VARBINARY(320) NOT NULL, subject VARBINARY(16) NOT NULL, commit_ts BIGINT UNSIGNED NOT NULL, \
        PRIMARY KEY (feed, subject)",
    is_forgotten: true,
};

/// No table's name is without quotes.
const MEETINGS: &str = "meetings";

pub struct Marks<'a> {
    pub target: &'a Target,
    pub checkpoint_id: &'a str,
}

impl Marks<'_> {
    /// For the transaction that applies those changes.
    pub fn raise(&self, changes: &[RowChange]) -> Vec<Statement<'static>> {
        let guarded = changes.iter().filter(|change| change.plan.is_guarded());
        let latest: BTreeMap<_, _> =
            guarded.filter_map(|it| Some((it.plan.table.source_name(), (&it.plan, it.commit_ts?)))).collect();
        let raise = |(plan, to): (&Arc<Plan>, Tso)| Statement::plain(self.raising(&self.subject(plan), to));
        latest.into_values().map(raise).collect()
    }

    pub fn raise_meeting(&self, to: Tso) -> String {
        self.raising(&self.named(MEETINGS), to)
    }

    pub async fn last_meeting(&self, session: &mut Session) -> Result<Option<Tso>> {
        let (marks, feed, subject) = (self.target.table(MARKS.name), self.target.feed_literal(), self.named(MEETINGS));
        let query = format!("SELECT commit_ts FROM {marks} WHERE feed = {feed} AND subject = {subject}");
        Ok(session.query::<u64>(&query).await?.pop().map(Tso))
    }

    pub async fn has_passed(&self, session: &mut Session, change: &RowChange) -> Result<bool> {
        let Some(Tso(commit_ts)) = change.commit_ts.filter(|_| change.plan.is_guarded()) else { return Ok(false) };
        let query = format!(
            "SELECT COUNT(*) FROM {} WHERE feed = {} AND subject = {} AND commit_ts > {commit_ts}",
            self.target.table(MARKS.name),
            self.target.feed_literal(),
            self.subject(&change.plan),
        );
        Ok(session.one::<u64>(&query).await? > 0)
    }

    fn raising(&self, subject: &str, Tso(commit_ts): Tso) -> String {
        format!(
            "INSERT INTO {} (feed, subject, commit_ts) VALUES ({}, {subject}, {commit_ts}) \
             ON DUPLICATE KEY UPDATE commit_ts = GREATEST(commit_ts, {commit_ts})",
            self.target.table(MARKS.name),
            self.target.feed_literal(),
        )
    }

    fn subject(&self, plan: &Plan) -> String {
        self.named(&format!("{} {}", sql::table(plan.table.source_name()), plan.name))
    }

    fn named(&self, name: &str) -> String {
        sql::bytes(&Sha256::digest(format!("{} {name}", self.checkpoint_id))[..16])
    }
}
