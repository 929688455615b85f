//! The sources of several workers in one process. It plays their pipelines one change at a time, so that they can be
//! stopped, and succeeded, at any place.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::Settings;
use changefeed_e2e::{Feed, Mysql};
use changefeed_model::{
    AfterRows, Cursor, Event, Events, Layout, Part, Partial, Position, Secrets, Share, Source, Standing, TransactionId,
    Tso,
};
use changefeed_source_mysql::{MysqlSource, Server, has_reached, join};

use super::change::Change;

pub struct Crew {
    settings: Settings,
    members: Vec<Member>,
    pub delivered: Vec<Change>,
    pub meetings: usize,
}

struct Member {
    share: Share,
    source: MysqlSource,
    queue: VecDeque<Event>,
    /// Stored after every step.
    position: Position,
    transaction: Option<(TransactionId, Tso)>,
    /// Another worker has delivered the transaction's DDL.
    is_guest: bool,
    /// How many rows of the first batch in the queue are behind it.
    taken: usize,
}

struct Login;

impl Secrets for Login {
    fn optional(&self, _: &str, key: &str) -> changefeed_model::Result<Option<Vec<u8>>> {
        Ok([("username", Mysql::USER), ("password", Mysql::PASSWORD)]
            .iter()
            .find(|it| it.0 == key)
            .map(|it| it.1.into()))
    }

    fn required(&self, secret: &str, key: &str) -> changefeed_model::Result<Vec<u8>> {
        self.optional(secret, key).map(Option::unwrap_or_default)
    }
}

impl Crew {
    /// One worker, at `from` or else at the end of the log.
    pub async fn start(feed: &Feed, from: Option<Position>) -> Result<Self> {
        let settings = Settings::resolve(&parse_feed(&feed.resource())?)?;
        let members = vec![Member::start(&settings, Share::default(), from).await?];
        Ok(Self { settings, members, delivered: Vec::new(), meetings: 0 })
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn position(&self, index: usize) -> &Position {
        &self.members[index].position
    }

    pub async fn hand_over(&mut self, layout: &Layout) -> Result<()> {
        let parts = self.members.drain(..).map(|Member { share, position, .. }| Part { share, position });
        let seed = join(&Vec::from_iter(parts))?;
        for index in 0..layout.workers {
            let share = Share { index, layout: layout.clone() };
            self.members.push(Member::start(&self.settings, share, Some(seed.clone())).await?);
        }
        Ok(())
    }

    pub async fn restart(&mut self, index: usize) -> Result<()> {
        let Member { share, position, .. } = &self.members[index];
        self.members[index] = Member::start(&self.settings, share.clone(), Some(position.clone())).await?;
        Ok(())
    }

    pub fn has_finished(&self, end: &dyn Cursor) -> bool {
        self.members.iter().all(|member| member.has_finished(end))
    }

    pub async fn finish(&mut self, end: &dyn Cursor) -> Result<()> {
        while !self.has_finished(end) {
            let mut has_moved = false;
            for index in 0..self.size() {
                has_moved |= self.step(index, end).await?;
            }
            ensure!(has_moved, "all wait for each other");
        }
        Ok(())
    }

    /// Returns false if the worker has finished, or waits for another.
    pub async fn step(&mut self, index: usize, end: &dyn Cursor) -> Result<bool> {
        let stored: Vec<_> = self.members.iter().map(|member| member.position.boundary.cursor.to_json()).collect();
        let member = &mut self.members[index];
        if member.has_finished(end) {
            return Ok(false);
        }
        while member.queue.is_empty() {
            let mut read = Events::default();
            member.source.read(&mut read).await?;
            member.queue.extend(read.events);
        }
        if let Some(Event::Meeting(meeting)) = member.queue.front() {
            let others = meeting.workers.iter().filter(|worker| **worker as usize != index);
            let others: Vec<_> = others.map(|worker| stored[*worker as usize].clone()).collect();
            member.is_guest = meeting.workers[0] as usize != index;
            let may_go = match member.is_guest {
                true => meeting.place.standing(&others[0]) == Standing::Past,
                false => others.iter().all(|other| meeting.place.standing(other) >= Standing::Arrived),
            };
            if !may_go {
                return Ok(false);
            }
            meeting.place.met(&others);
            self.meetings += usize::from(!member.is_guest);
        }
        self.delivered.extend(member.take()?);
        Ok(true)
    }
}

impl Member {
    async fn start(settings: &Settings, share: Share, from: Option<Position>) -> Result<Self> {
        let server = Server::new(settings.source.mysql().context("no MySQL source")?.clone(), Arc::new(Login));
        let (boundary, partial) = from.map(|Position { boundary, partial }| (boundary, partial)).unzip();
        let mut source = MysqlSource::open(server, settings.filter.clone(), &share, false, boundary).await?;
        // So some layouts have workers at a meeting who have no table in it.
        if share.layout.workers == 4 {
            source.meet_at_new_names();
        }
        let position = Position { boundary: source.start(), partial: partial.flatten() };
        Ok(Self { share, source, queue: VecDeque::new(), position, transaction: None, is_guest: false, taken: 0 })
    }

    fn has_finished(&self, end: &dyn Cursor) -> bool {
        let boundary = &self.position.boundary;
        boundary.floors.is_empty()
            && boundary.copy.tally.tables_left == 0
            && has_reached(&*boundary.cursor, end).is_ok_and(|has| has)
    }

    /// Takes one row, or one other event.
    fn take(&mut self) -> Result<Option<Change>> {
        let event = self.queue.pop_front().context("there is no event")?;
        let (change, rows) = match &event {
            Event::Rows { first_ordinal, batch } => {
                let change = Change::of_row(self.commit_ts()?, batch, self.taken);
                (self.pass(first_ordinal + self.taken as u64).then_some(change), batch.len())
            }
            Event::Copied { stamp, batch, after_rows } if !batch.is_empty() => {
                if let Some(AfterRows(after_rows)) = after_rows {
                    self.position.boundary = after_rows(self.taken + 1);
                }
                (Some(Change::of_row(stamp.commit_ts, batch, self.taken).copied()), batch.len())
            }
            Event::CopyDdl { stamp, ddl } => (Some(Change::of_ddl(stamp.commit_ts, ddl).copied()), 1),
            Event::Ddl { ordinal, ddl } => {
                let change = Change::of_ddl(self.commit_ts()?, ddl);
                ((self.pass(*ordinal) && !self.is_guest).then_some(change), 1)
            }
            Event::Begin(id, transaction) => {
                self.position.partial.take_if(|partial| partial.transaction != *id);
                self.transaction = Some((id.clone(), transaction.commit_ts));
                (None, 1)
            }
            Event::Commit(boundary) => {
                (self.position, self.is_guest) = (Position { boundary: boundary.clone(), partial: None }, false);
                (None, 1)
            }
            Event::Progress(boundary) | Event::Milestone(boundary) => {
                self.position.boundary = boundary.clone();
                (None, 1)
            }
            Event::Meeting(_) | Event::Copied { .. } => (None, 1),
            other => bail!("{} has given {other:?}", self.share),
        };
        self.taken = (self.taken + 1) % rows;
        if self.taken > 0 {
            self.queue.push_front(event);
        }
        Ok(change)
    }

    fn commit_ts(&self) -> Result<Tso> {
        Ok(self.transaction.as_ref().context("a change lies outside any transaction")?.1)
    }

    /// Returns whether the position was before that change of the open transaction, and if so moves it past.
    fn pass(&mut self, ordinal: u64) -> bool {
        let is_due = self.position.partial.as_ref().is_none_or(|partial| ordinal >= partial.ordinal);
        if let Some((transaction, _)) = self.transaction.clone().filter(|_| is_due) {
            self.position.partial = Some(Partial { transaction, ordinal: ordinal + 1 });
        }
        is_due
    }
}
