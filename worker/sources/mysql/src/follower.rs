//! Feeds the binlog to the assembler, and asks the server what the assembler cannot know.

use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{
    Boundary, CopyEdges, CopyOrigin, Events, Fault, Partial, Result, Share, TableName, Transaction, unix_millis,
};
use changefeed_mysql_client::Connection;

use crate::assembler::{Assembler, LookAhead, Need, Wanted, is_step};
use crate::control::Control;
use crate::cursor::BinlogCursor;
use crate::errors::broken;
use crate::lookup::Found;
use crate::place::Place;
use crate::replication::{Binlog, Next, Until, dump};
use crate::reread::{Site, Walk};
use crate::server::Server;
use crate::share::{Floors, Holder};
use crate::spill::Spill;
use crate::start::Beginning;
use crate::{definitions, resume, start, xa};

/// Compressed columns can make a buffer's rows a thousand times its size.
const MAX_BYTES_PER_READ: usize = 4 << 20;

pub(crate) struct Follower {
    control: Control,
    binlog: Binlog,
    /// Gives the events instead of `binlog`, up to the end of one transaction that is read again.
    detour: Option<Binlog>,
    /// Takes the events instead of the assembler.
    ahead: Option<LookAhead>,
    assembler: Assembler,
    start: Boundary,
    spill: Spill,
    /// The furthest place that a heartbeat has named.
    heard: Place,
    heard_file: Option<Arc<str>>,
    warnings: Vec<String>,
    /// Whether the server is a replica, or has been one.
    pub(crate) is_replica: bool,
    /// See `Source::inherited`.
    pub(crate) inherited: Option<Partial>,
}

impl Follower {
    pub(crate) async fn open(
        server: Server,
        filter: TableFilter,
        share: &Share,
        resume_from: Option<Boundary>,
    ) -> Result<Self> {
        let connection = Connection::open(server.endpoint()).await?;
        let mut control = Control::open(server).await?;
        let end = control.log_end().await?;
        let Beginning { cursor, boundary: start, inherited, mut warnings } = match resume_from {
            Some(boundary) => {
                let stored = BinlogCursor::from_json(boundary.cursor.to_json())?;
                let (prepared, meetings) = (stored.prepared.clone(), stored.meetings.clone());
                Beginning::at(
                    BinlogCursor { prepared, meetings, ..resume::verify(&mut control, &end, stored).await? },
                    boundary,
                )
            }
            None => start::first(&mut control, &filter).await?,
        };
        let mut floors = Floors::new(&start.floors)?;
        floors.verify(&mut control, &end, &cursor).await?;
        definitions::look_ahead(&mut control, &cursor, &start.catalog).await?;
        let binlog = dump(connection, &cursor, Until::Forever).await?;
        tracing::info!(server = control.server.address(), position = %cursor, "following the binlog");

        if end.filtered {
            warnings.push(
                "The server has binlog-do-db or binlog-ignore-db set. Changes that it does not log are not delivered."
                    .to_owned(),
            );
        }
        let is_replica = control.replicates().await?;
        if is_replica && !control.facts.logs_replicated_changes {
            warnings.push(
                "The server is or was a replica, and has log_slave_updates off. Changes that it replicates are not \
                 delivered."
                    .to_owned(),
            );
        }
        let spill = Spill::new(control.server.settings.spill_quota_bytes);
        let assembler = Assembler::new(control.facts.clone(), filter, cursor, start.clone(), spill.clone())
            .limited_to(Holder::of(share)?, floors);
        Ok(Self {
            control,
            binlog,
            detour: None,
            ahead: None,
            assembler,
            start,
            spill,
            heard: Place::default(),
            heard_file: None,
            warnings,
            is_replica,
            inherited,
        })
    }

    pub(crate) fn start(&self) -> Boundary {
        self.start.clone()
    }

    pub(crate) fn spill(&self) -> &Spill {
        &self.spill
    }

    pub(crate) fn control(&mut self) -> &mut Control {
        &mut self.control
    }

    pub(crate) fn assembler(&mut self) -> &mut Assembler {
        &mut self.assembler
    }

    pub(crate) fn cursor(&self) -> &BinlogCursor {
        self.assembler.cursor()
    }

    /// Between transactions, stamps one that is not in the log. Returns the stamp, and the boundary after it.
    pub(crate) fn tick(&mut self) -> (Transaction, Boundary) {
        self.assembler.tick()
    }

    /// Between transactions, reads a table's definition from the server. Returns the boundary that has it.
    pub(crate) async fn adopt(&mut self, name: &TableName) -> Result<Boundary> {
        let entry = definitions::adopt(&mut self.control, self.assembler.cursor(), name).await?;
        Ok(self.assembler.adopt(Found::Definition(name.clone(), entry)))
    }

    /// Between transactions, the place before which everything has been given out. Inside one, `None`.
    pub(crate) fn place(&self) -> Option<Place> {
        self.assembler.place().map(|place| place.max(self.heard))
    }

    /// Between transactions, the origin of what the copy says here and now.
    pub(crate) fn copy_origin(&self) -> CopyOrigin {
        let (mut file, mut offset) = self.assembler.spot();
        if let Some(heard) = self.heard_file.as_ref().filter(|_| self.heard > Place::new(&file, offset)) {
            (file, offset) = (heard.clone(), self.heard.offset());
        }
        let micros = unix_millis().saturating_add_signed(self.control.clock_ahead_millis) * 1000;
        CopyOrigin { file, offset, micros, edges: CopyEdges::default(), is_mariadb: self.control.facts.session.mariadb }
    }

    /// Returns once `advance` may have something to give. Safe to cancel.
    pub(crate) async fn wait(&mut self) -> Result<()> {
        if self.assembler.is_replaying() {
            tokio::task::yield_now().await;
            return Ok(());
        }
        self.detour.as_mut().unwrap_or(&mut self.binlog).wait().await
    }

    /// Gives out what has arrived, but no transaction that begins at `until` or after it. It also stops
    /// where the assembler halts.
    pub(crate) async fn advance(&mut self, until: Option<Place>, out: &mut Events) -> Result<()> {
        out.warnings.append(&mut self.warnings);
        self.assembler.warn_of_overdue(out);
        out.clock_ahead_millis = self.control.clock_ahead_millis;
        if let Some(catalog) = self.assembler.catalog_between_transactions()
            && let Some(settled) = definitions::settle(&mut self.control, self.assembler.cursor(), catalog).await?
        {
            self.assembler.redefine(settled);
        }
        self.assemble(until, out).await.map_err(|fault| self.assembler.locate(fault))
    }

    async fn assemble(&mut self, until: Option<Place>, out: &mut Events) -> Result<()> {
        let server_now = unix_millis().saturating_add_signed(self.control.clock_ahead_millis);
        self.assembler.go_on(out)?;
        loop {
            if self.assembler.is_replaying() {
                self.detour = None;
                self.assembler.replay(out)?;
                if self.assembler.is_replaying() {
                    return Ok(());
                }
            }
            if self.detour.is_some() && self.place().is_some() {
                self.detour = None;
            }
            let is_enough = out.weight > MAX_BYTES_PER_READ
                || self.assembler.is_halted()
                || until.is_some_and(|until| self.place() >= Some(until));
            let binlog = self.detour.as_mut().unwrap_or(&mut self.binlog);
            if is_enough {
                binlog.pause();
            }
            let (header, mut event) = match binlog.next()? {
                Next::Event(header, event) => (header, event),
                Next::NotYet => return Ok(()),
                Next::End => return Err(broken("the server ended the binlog stream")),
            };
            if let Some(ahead) = &mut self.ahead {
                if ahead.see(&event, &self.control.facts)? {
                    self.turn_back().await?;
                }
                continue;
            }
            definitions::mend_partial_drop(&mut self.control, self.assembler.cursor(), &mut event).await?;
            match self.assembler.accept(&header, &event, server_now, out)? {
                Need::Nothing => {}
                Need::LookAhead(ahead) => self.ahead = Some(ahead),
                Need::Prepare(wanted) => self.recall(&wanted, out).await?,
                Need::Lookup(missing, rows) => missing.supply(&mut self.control, &mut self.assembler, &rows).await?,
                // A heartbeat may have waited in a buffer, so only the server can say that it is current.
                Need::LogEnd { file, offset } => {
                    (self.heard, self.heard_file) = (Place::new(&file, offset), Some(file.as_str().into()));
                    let end = self.control.log_end().await?;
                    if end.file == file && end.offset == offset {
                        self.assembler.caught_up(end.time_millis, out);
                    }
                }
            }
        }
    }

    /// Goes back to where the look ahead began. The main connection stays at the transaction's end.
    async fn turn_back(&mut self) -> Result<()> {
        let Some(seen) = self.ahead.take() else { return Ok(()) };
        let (site, mut steps) = self.assembler.foresee(seen)?;
        let mut walk = Walk::enter(&mut self.control, &site).await?.ok_or_else(|| vanished(&site))?;
        while steps > 0 {
            let (_, event) = walk.next().await?.ok_or_else(|| vanished(&site))?;
            steps -= u64::from(is_step(&event));
        }
        self.detour = Some(walk.scan.binlog);
        Ok(())
    }

    /// Turns to the prepare of a transaction that commits.
    async fn recall(&mut self, wanted: &Wanted, out: &mut Events) -> Result<()> {
        let Wanted { name, known, commit } = wanted;
        let direct = match known {
            Some(prepared) => Walk::enter(&mut self.control, &prepared.site).await?,
            None => None,
        };
        let walk = match direct {
            Some(walk) => walk,
            None => {
                let found = xa::search(&mut self.control, name, known.as_deref(), commit).await?;
                let Some(site) = self.assembler.take_in(wanted, &found, out)? else { return Ok(()) };
                Walk::enter(&mut self.control, &site).await?.ok_or_else(|| vanished(&site))?
            }
        };
        self.detour = Some(walk.scan.binlog);
        self.assembler.recall(walk.scan.at)
    }
}

fn vanished(site: &Site) -> Fault {
    broken(format!("the server no longer has what it had at {site}"))
}
