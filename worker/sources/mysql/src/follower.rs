//! The `Source`: feeds the binlog to the assembler, and asks the server what the assembler cannot know.

use std::sync::Arc;

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{Boundary, Clock, Events, Result, Source, unix_millis};

use crate::assembler::{Assembler, Need};
use crate::control::Control;
use crate::cursor::BinlogCursor;
use crate::errors::broken;
use crate::replication::{Binlog, Connection, Next, Until};
use crate::server::Server;
use crate::{definitions, resume};

/// Compressed columns can make a buffer's rows a thousand times its size.
const MAX_BYTES_PER_READ: usize = 4 << 20;

pub struct MysqlSource {
    control: Control,
    binlog: Binlog,
    assembler: Assembler,
    start: Boundary,
    warnings: Vec<String>,
}

impl MysqlSource {
    /// Goes on from `resume_from`, or starts at the end of the log.
    pub async fn open(server: Server, filter: TableFilter, resume_from: Option<Boundary>) -> Result<Self> {
        let connection = Connection::open(&server).await?;
        let mut control = Control::open(server).await?;
        let end = control.log_end().await?;
        let (cursor, start) = match resume_from {
            Some(boundary) => {
                let stored = BinlogCursor::from_json(boundary.cursor.to_json())?;
                (resume::verify(&mut control, &end, stored).await?, boundary)
            }
            None => {
                let (cursor, time_millis, catalog) = definitions::at_end_of_log(&mut control).await?;
                let clock = Clock::starting_at(time_millis);
                (cursor.clone(), Boundary { cursor: Arc::new(cursor), clock, time_millis, catalog: Arc::new(catalog) })
            }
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
        let assembler = Assembler::new(control.facts.clone(), filter, cursor, start.clone());
        Ok(Self { control, binlog, assembler, start, warnings })
    }

    async fn assemble(&mut self, out: &mut Events) -> Result<()> {
        let server_now = unix_millis().saturating_add_signed(self.control.clock_ahead_millis);
        loop {
            if out.weight > MAX_BYTES_PER_READ {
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
                    let end = self.control.log_end().await?;
                    if end.file == file && end.offset == offset {
                        self.assembler.caught_up(end.time_millis, out);
                    }
                }
            }
        }
    }
}

#[async_trait]
impl Source for MysqlSource {
    fn start(&self) -> Boundary {
        self.start.clone()
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        out.warnings.append(&mut self.warnings);
        out.clock_ahead_millis = self.control.clock_ahead_millis;
        self.binlog.wait().await?;
        self.assemble(out).await.map_err(|fault| self.assembler.locate(fault))
    }
}
