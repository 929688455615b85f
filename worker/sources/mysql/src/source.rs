//! The `Source`: the stream, with the copy between its transactions.

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_model::meters::METERS;
use changefeed_model::{Boundary, Events, Partial, Result, Share, Source, TableName};
use tokio::sync::oneshot;

use crate::copy::Copier;
use crate::follower::Follower;
use crate::server::Server;
use crate::share::Attendance;

pub struct MysqlSource {
    follower: Follower,
    copier: Copier,
    start: Boundary,
    /// Set while the stream waits at a meeting.
    meeting: Option<oneshot::Receiver<Vec<Attendance>>>,
}

impl MysqlSource {
    /// Goes on from `resume_from`, or starts where the settings say. With `announces`, a copy describes each table
    /// first and marks its first and last rows, which costs a query for each table and delays events a little.
    pub async fn open(
        server: Server,
        filter: TableFilter,
        share: &Share,
        announces: bool,
        resume_from: Option<Boundary>,
    ) -> Result<Self> {
        let is_resumed = resume_from.is_some();
        let mut follower = Follower::open(server, filter.clone(), share, resume_from).await?;
        let copier = Copier::open(&mut follower, filter, announces, is_resumed).await?;
        Ok(Self { follower, start: copier.boundary(), copier, meeting: None })
    }

    /// Whether the table is this worker's, captured or not.
    pub fn owns(&self, name: &TableName) -> bool {
        self.copier.owns(name)
    }

    /// Has all workers meet where a table is made or renamed. It is for a feed whose routing may give that table the
    /// target of one that another worker has yet to drop. Every worker must ask for it, or none.
    pub fn meet_at_new_names(&mut self) {
        self.follower.assembler().meet_at_new_names();
    }

    pub fn is_mariadb(&mut self) -> bool {
        self.follower.control().facts.session.mariadb
    }

    async fn gather(&mut self, out: &mut Events) -> Result<()> {
        if let Some(notes) = self.meeting.take() {
            self.copier.leave_meeting(&mut self.follower, notes.await.unwrap_or_default());
            self.copier.advance(&mut self.follower, out).await?;
        } else if !self.copier.holds_the_stream() && self.wait().await? {
            self.copier.advance(&mut self.follower, out).await?;
        }
        self.meeting = self.copier.attend(&mut self.follower, out);
        out.clock_ahead_millis = self.follower.control().clock_ahead_millis;
        self.copier.step(&mut self.follower, out).await
    }

    /// Returns whether it is the stream that has something.
    async fn wait(&mut self) -> Result<bool> {
        tokio::select! {
            biased;
            heard = self.follower.wait() => heard.map(|()| true),
            () = self.copier.wait() => Ok(false),
        }
    }
}

#[async_trait]
impl Source for MysqlSource {
    fn start(&self) -> Boundary {
        self.start.clone()
    }

    fn inherited(&self) -> Option<Partial> {
        self.follower.inherited.clone()
    }

    fn is_replica(&self) -> bool {
        self.follower.is_replica
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        let earlier = out.events.len();
        let outcome = self.gather(out).await;
        self.copier.mark_edges(outcome.is_err() || self.meeting.is_some(), out);
        METERS.read.count_rows(out.events.get(earlier..).unwrap_or_default());
        outcome
    }
}
