//! Reads a part of the log once more, on a connection of its own.

use std::fmt;
use std::sync::Arc;

use changefeed_model::Result;
use changefeed_mysql_binlog::{Event, Header};

use crate::control::Control;
use crate::cursor::BinlogFile;
use crate::replication::FIRST_EVENT_OFFSET;
use crate::scan::{Scan, Spot};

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
    pub(crate) scan: Scan,
    file: Arc<str>,
}

impl Walk {
    /// Starts at `offset`, or at the top if no request can name that.
    pub(crate) async fn open(control: &mut Control, Spot { file, offset }: Spot) -> Result<Self> {
        let offset = if (FIRST_EVENT_OFFSET..=u32::MAX.into()).contains(&offset) { offset } else { FIRST_EVENT_OFFSET };
        Ok(Self { file: file.name.clone(), scan: Scan::from(control, Spot { file, offset }).await? })
    }

    /// Stands right after the GTID event of the transaction at `site`. `None` if this server has no such one there.
    pub(crate) async fn enter(control: &mut Control, site: &Site) -> Result<Option<Self>> {
        let holds = |(name, size): &(String, u64)| **name == *site.file.name && *size > site.offset;
        if site.file.server_uuid != control.facts.server_uuid || !control.files().await?.iter().any(holds) {
            return Ok(None);
        }
        let mut walk = Self::open(control, Spot { file: site.file.clone(), offset: site.offset }).await?;
        while let Some((header, event)) = walk.next().await? {
            if matches!(event, Event::FormatDescription) && site.file.created.is_some_and(|at| at != header.timestamp) {
                break;
            }
            if let Some(here) = walk.scan.at.site_of(&event).filter(|here| here.offset >= site.offset) {
                return Ok((here.offset == site.offset && here.gtid == site.gtid).then_some(walk));
            }
        }
        Ok(None)
    }

    /// `None` at the end of the file.
    pub(crate) async fn next(&mut self) -> Result<Option<(Header, Event)>> {
        Ok(self.scan.next().await?.filter(|_| self.scan.at.file.name == self.file))
    }
}
