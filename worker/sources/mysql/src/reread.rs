//! Reads a part of the log once more, on a connection of its own.

use std::fmt;
use std::sync::Arc;

use changefeed_model::Result;
use changefeed_mysql_binlog::{Event, Header};

use crate::assembler::Tracker;
use crate::control::Control;
use crate::cursor::{BinlogCursor, BinlogFile, Domains};
use crate::replication::{Binlog, Connection, FIRST_EVENT_OFFSET, Next, Until};

/// Where a transaction begins.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Site {
    pub(crate) file: Arc<BinlogFile>,
    pub(crate) offset: u64,
    /// Its series and number, as in a `TransactionId`.
    pub(crate) gtid: Option<(Arc<str>, u64)>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.offset)?;
        self.gtid.as_ref().map_or(Ok(()), |(series, number)| write!(f, " (transaction {series}:{number})"))
    }
}

/// The events of one file.
pub(crate) struct Walk {
    pub(crate) binlog: Binlog,
    pub(crate) at: Tracker,
    file: Arc<str>,
    past_first_transaction: bool,
}

impl Walk {
    /// Starts at `offset`, or at the top if no request can name that.
    pub(crate) async fn open(control: &Control, file: Arc<BinlogFile>, offset: u64) -> Result<Self> {
        let offset = if (FIRST_EVENT_OFFSET..=u32::MAX.into()).contains(&offset) { offset } else { FIRST_EVENT_OFFSET };
        let domains = control.facts.session.mariadb.then(|| Domains { position: Arc::default(), ask_by_gtid: false });
        let from = BinlogCursor { domains, ..BinlogCursor::in_file(file.clone(), offset) };
        let binlog = Connection::open(&control.server).await?.dump(&from, Until::EndOfLog).await?;
        let at = Tracker::new(&control.facts, file.clone(), offset);
        Ok(Self { binlog, at, file: file.name.clone(), past_first_transaction: false })
    }

    /// Stands right after the GTID event of the transaction at `site`. `None` if this server has no such one there.
    pub(crate) async fn enter(control: &mut Control, site: &Site) -> Result<Option<Self>> {
        let holds = |(name, size): &(String, u64)| **name == *site.file.name && *size > site.offset;
        if site.file.server_uuid != control.facts.server_uuid || !control.files().await?.iter().any(holds) {
            return Ok(None);
        }
        let mut walk = Self::open(control, site.file.clone(), site.offset).await?;
        while let Some((header, event)) = walk.next().await? {
            if matches!(event, Event::FormatDescription) && site.file.created.is_some_and(|at| at != header.timestamp) {
                break;
            }
            if let Some(here) = walk.at.site_of(&event).filter(|here| here.offset >= site.offset) {
                return Ok((here.offset == site.offset && here.gtid == site.gtid).then_some(walk));
            }
        }
        Ok(None)
    }

    /// `None` at the end of the file.
    pub(crate) async fn next(&mut self) -> Result<Option<(Header, Event)>> {
        loop {
            match self.binlog.next()? {
                Next::Event(header, event) => {
                    self.at.see(&header, &event, self.past_first_transaction);
                    self.past_first_transaction |= matches!(event, Event::MariadbGtid(_) | Event::Gtid(_));
                    return Ok((self.at.file.name == self.file).then_some((header, event)));
                }
                Next::NotYet => self.binlog.wait().await?,
                Next::End => return Ok(None),
            }
        }
    }
}
