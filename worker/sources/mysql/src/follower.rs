//! Feeds the binlog to the assembler, and asks the server what the assembler cannot know.

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Boundary, Events, Result, unix_millis};

use crate::assembler::{Assembler, Need};
use crate::control::Control;
use crate::cursor::BinlogCursor;
use crate::errors::broken;
use crate::place::Place;
use crate::replication::{Binlog, Connection, Next, Until};
use crate::server::Server;
use crate::spill::Spill;
use crate::{resume, start};

/// Compressed columns can make a buffer's rows a thousand times its size.
const MAX_BYTES_PER_READ: usize = 4 << 20;

pub(crate) struct Follower {
    control: Control,
    binlog: Binlog,
    assembler: Assembler,
    start: Boundary,
    spill: Spill,
    /// The furthest place that a heartbeat has named.
    heard: Place,
    warnings: Vec<String>,
}

impl Follower {
    pub(crate) async fn open(server: Server, filter: TableFilter, resume_from: Option<Boundary>) -> Result<Self> {
        let connection = Connection::open(&server).await?;
        let mut control = Control::open(server).await?;
        let end = control.log_end().await?;
        let (cursor, start) = match resume_from {
            Some(boundary) => {
                let stored = BinlogCursor::from_json(boundary.cursor.to_json())?;
                (resume::verify(&mut control, &end, stored).await?, boundary)
            }
            None => start::first(&mut control).await?,
        };
        let binlog = connection.dump(&cursor, Until::Forever).await?;
        tracing::info!(server = control.server.address(), position = %cursor, "following the binlog");

        let mut warnings = Vec::new();
        if end.filtered {
            warnings.push(
                "The server has binlog-do-db or binlog-ignore-db set. Changes that it does not log are not delivered."
                    .to_owned(),
            );
        }
        if !control.facts.logs_replicated_changes && control.replicates().await? {
            warnings.push(
                "The server is or was a replica, and has log_slave_updates off. Changes that it replicates are not \
                 delivered."
                    .to_owned(),
            );
        }
        let spill = Spill::new(control.server.settings.spill_quota_bytes);
        let assembler = Assembler::new(control.facts.clone(), filter, cursor, start.clone());
        Ok(Self { control, binlog, assembler, start, spill, heard: Place::default(), warnings })
    }

    pub(crate) fn start(&self) -> Boundary {
        self.start.clone()
    }

    pub(crate) fn spill(&self) -> &Spill {
        &self.spill
    }

    /// Between transactions, the place before which everything has been given out. Inside one, `None`.
    pub(crate) fn place(&self) -> Option<Place> {
        self.assembler.place().map(|place| place.max(self.heard))
    }

    /// Returns once `advance` may have something to give. Safe to cancel.
    pub(crate) async fn wait(&mut self) -> Result<()> {
        self.binlog.wait().await
    }

    /// Gives out what has arrived, but no transaction that begins at `until` or after it.
    pub(crate) async fn advance(&mut self, until: Option<Place>, out: &mut Events) -> Result<()> {
        out.warnings.append(&mut self.warnings);
        out.clock_ahead_millis = self.control.clock_ahead_millis;
        self.assemble(until, out).await.map_err(|fault| self.assembler.locate(fault))
    }

    async fn assemble(&mut self, until: Option<Place>, out: &mut Events) -> Result<()> {
        let server_now = unix_millis().saturating_add_signed(self.control.clock_ahead_millis);
        loop {
            if out.weight > MAX_BYTES_PER_READ || until.is_some_and(|until| self.place() >= Some(until)) {
                self.binlog.pause();
            }
            let (header, event) = match self.binlog.next()? {
                Next::Event(header, event) => (header, event),
                Next::NotYet => return Ok(()),
                Next::End => return Err(broken("the server ended the binlog stream")),
            };
            match self.assembler.accept(&header, &event, server_now, out)? {
                Need::Nothing => {}
                Need::Lookup(mut missing, rows) => loop {
                    let found = missing.find(&mut self.control, self.assembler.cursor()).await?;
                    match self.assembler.learn(found, &header, &rows)? {
                        None => break,
                        Some(still) if still.is_same_as(&missing) => return Err(still.into_fault()),
                        Some(next) => missing = next,
                    }
                },
                // A heartbeat may have waited in a buffer, so only the server can say that it is current.
                Need::LogEnd { file, offset } => {
                    self.heard = Place::new(&file, offset);
                    let end = self.control.log_end().await?;
                    if end.file == file && end.offset == offset {
                        self.assembler.caught_up(end.time_millis, out);
                    }
                }
            }
        }
    }
}
