//! Where in the binlog a transaction ended.

use std::fmt;
use std::sync::Arc;

use changefeed_model::{Cursor, Fault, Reason, Result};
use changefeed_mysql_binlog::{Gtid, GtidSet, MariadbPosition};
use serde::{Deserialize, Serialize};

use crate::place::Place;
use crate::resume::mariadb::unread;
use crate::share::Meetings;
use crate::xa::{PreparedSet, StoredSet};

/// With MySQL's GTIDs the set is the position, and file and offset only say where it was last seen.
/// A clone allocates nothing, since one is made for each transaction.
#[derive(Clone, Debug)]
pub(crate) struct BinlogCursor {
    pub(crate) file: Arc<BinlogFile>,
    pub(crate) offset: u64,
    pub(crate) gtids: Option<Gtids>,
    /// On MariaDB, which never has `gtids`.
    pub(crate) domains: Option<Domains>,
    /// The XA transactions before this place that have their outcome after it, as far as they are known.
    pub(crate) prepared: PreparedSet,
    pub(crate) meetings: Meetings,
}

/// MariaDB's GTID position, which is kept beside the file position for a failover.
#[derive(Clone, Debug)]
pub(crate) struct Domains {
    pub(crate) position: Arc<MariadbPosition>,
    /// The file position is not this server's, or not exact. It is not stored, since each start decides anew.
    pub(crate) ask_by_gtid: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BinlogFile {
    pub(crate) server_uuid: Arc<str>,
    pub(crate) name: Arc<str>,
    /// The second in which the server opened it, once seen. It tells a file from a later one of its name.
    pub(crate) created: Option<u32>,
}

/// A shared set, and the run of consecutive GTIDs since.
#[derive(Clone, Debug)]
pub(crate) struct Gtids {
    settled: Arc<GtidSet>,
    run: Option<(Gtid, u64)>,
}

impl Gtids {
    pub(crate) fn new(set: GtidSet) -> Self {
        Self { settled: Arc::new(set), run: None }
    }

    pub(crate) fn insert(&mut self, gtid: Gtid) {
        match &mut self.run {
            Some((first, last)) if first.source == gtid.source && last.checked_add(1) == Some(gtid.number) => {
                *last = gtid.number;
            }
            _ => *self = Self { settled: Arc::new(self.to_set()), run: Some((gtid, gtid.number)) },
        }
    }

    pub(crate) fn contains(&self, gtid: Gtid) -> bool {
        let has =
            |(first, last): (Gtid, u64)| first.source == gtid.source && (first.number..=last).contains(&gtid.number);
        self.run.is_some_and(has) || self.settled.contains(gtid)
    }

    pub(crate) fn to_set(&self) -> GtidSet {
        let mut set = GtidSet::clone(&self.settled);
        if let Some((first, last)) = self.run {
            set.insert_range(first.source, first.number, last);
        }
        set
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
enum Stored {
    Mysql {
        server_uuid: Arc<str>,
        file: Arc<str>,
        file_created: Option<u32>,
        offset: u64,
        gtids: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prepared: Option<StoredSet>,
        #[serde(default, skip_serializing_if = "Meetings::is_empty")]
        meetings: Meetings,
    },
    Mariadb {
        server: Arc<str>,
        file: Arc<str>,
        file_created: Option<u32>,
        offset: u64,
        gtids: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prepared: Option<StoredSet>,
        #[serde(default, skip_serializing_if = "Meetings::is_empty")]
        meetings: Meetings,
    },
}

impl BinlogCursor {
    pub(crate) fn in_file(file: Arc<BinlogFile>, offset: u64) -> Self {
        Self {
            file,
            offset,
            gtids: None,
            domains: None,
            prepared: PreparedSet::default(),
            meetings: Meetings::default(),
        }
    }

    /// It means something only on the server of `file`.
    pub(crate) fn place(&self) -> Place {
        Place::new(&self.file.name, self.offset)
    }

    /// Whether every transaction before `mark` is known to lie before this place too.
    pub(crate) fn has_reached(&self, mark: &Self) -> bool {
        if let Some((ours, wanted)) = self.gtids.as_ref().zip(mark.gtids.as_ref()) {
            return wanted.to_set().is_subset(&ours.to_set());
        }
        let is_same_log = self.file.server_uuid == mark.file.server_uuid;
        match self.domains.as_ref().zip(mark.domains.as_ref()) {
            Some((ours, wanted)) if !is_same_log || wanted.ask_by_gtid => {
                unread(&ours.position, &wanted.position).is_empty()
            }
            _ => is_same_log && self.place() >= mark.place(),
        }
    }

    /// Whether the server is asked by GTID. It then starts at the top of a file and passes over what we have read.
    pub(crate) fn is_by_gtid(&self) -> bool {
        self.gtids.is_some() || self.domains.as_ref().is_some_and(|domains| domains.ask_by_gtid)
    }

    pub(crate) fn from_json(json: serde_json::Value) -> Result<Self> {
        let unreadable = |cause: &dyn fmt::Display| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint holds no MySQL position: {cause}"))
        };
        let place = |server_uuid, name, created, offset, prepared: Option<StoredSet>| -> Result<Self> {
            let prepared = PreparedSet::from_stored(prepared.unwrap_or_default())
                .ok_or_else(|| unreadable(&"its list of prepared transactions is damaged"))?;
            Ok(Self { prepared, ..Self::in_file(Arc::new(BinlogFile { server_uuid, name, created }), offset) })
        };
        match serde_json::from_value(json).map_err(|error| unreadable(&error))? {
            Stored::Mysql { server_uuid, file, file_created, offset, gtids, prepared, meetings } => {
                let gtids =
                    gtids.map(|text| text.parse().map(Gtids::new)).transpose().map_err(|error| unreadable(&error))?;
                Ok(Self { gtids, meetings, ..place(server_uuid, file, file_created, offset, prepared)? })
            }
            Stored::Mariadb { server, file, file_created, offset, gtids, prepared, meetings } => {
                let position = Arc::new(gtids.parse().map_err(|error| unreadable(&error))?);
                Ok(Self {
                    domains: Some(Domains { position, ask_by_gtid: false }),
                    meetings,
                    ..place(server, file, file_created, offset, prepared)?
                })
            }
        }
    }
}

impl Cursor for BinlogCursor {
    fn to_json(&self) -> serde_json::Value {
        let BinlogFile { server_uuid, name: file, created: file_created } = BinlogFile::clone(&self.file);
        let (offset, prepared, meetings) = (self.offset, self.prepared.to_stored(), self.meetings.clone());
        serde_json::json!(match &self.domains {
            Some(domains) => {
                let gtids = domains.position.to_string();
                Stored::Mariadb { server: server_uuid, file, file_created, offset, gtids, prepared, meetings }
            }
            None => {
                let gtids = self.gtids.as_ref().map(|gtids| gtids.to_set().to_string());
                Stored::Mysql { server_uuid, file, file_created, offset, gtids, prepared, meetings }
            }
        })
    }
}

impl fmt::Display for BinlogCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(domains) = self.domains.as_ref().filter(|domains| !domains.position.is_empty()) {
            write!(f, "{} at ", domains.position)?;
        }
        match self.gtids.as_ref().map(Gtids::to_set).filter(|set| !set.is_empty()) {
            Some(set) => write!(f, "{set}"),
            None => write!(f, "{}:{}", self.file.name, self.offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// As checkpoint format version 1 stored it.
    #[test]
    fn a_stored_cursor_opens_and_is_written_back_unchanged() {
        let gtids = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:batch:2";
        for (gtids, shown) in [(json!(gtids), gtids), (json!(null), "binlog.000007:158")] {
            let stored = json!({"kind": "mysql", "server_uuid": "u", "file": "binlog.000007",
                "file_created": 1_700_000_000, "offset": 158, "gtids": gtids});
            let cursor = BinlogCursor::from_json(stored.clone()).unwrap();
            assert_eq!((cursor.to_json(), cursor.to_string().as_str()), (stored, shown));
        }
    }

    #[test]
    fn so_does_one_of_mariadb() {
        let stored = json!({"kind": "mariadb", "server": "mariadb-1", "file": "binlog.000007",
            "file_created": 1_700_000_000, "offset": 158, "gtids": "0-1-5,3-2-1",
            "prepared": {"files": [["mariadb-1", "binlog.000006", 1_600_000_000]], "series": ["0-1"],
                "tables": [["shop", "orders"]],
                "transactions": [["0123456789abcdef01234567", 0, 342, [0, 4], 1_650_000_000, [0], false, []]]}});
        let cursor = BinlogCursor::from_json(stored.clone()).unwrap();
        assert_eq!((cursor.to_json(), cursor.to_string().as_str()), (stored, "0-1-5,3-2-1 at binlog.000007:158"));
    }

    #[test]
    fn so_does_that_of_every_stored_topic() {
        let versions = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../model/checkpoints")).unwrap();
        let files: Vec<_> = versions.flat_map(|version| version.unwrap().path().read_dir().unwrap()).collect();
        let mut opened = 0;
        for file in files {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            let entries: Vec<(i64, String, String)> = serde_json::from_slice(&bytes).unwrap();
            for (.., record) in entries.iter().filter(|(_, key, _)| key.starts_with("checkpoint/")) {
                let stored = serde_json::from_str::<serde_json::Value>(record).unwrap()["source"].take();
                if stored["state"]["kind"] != "kafka" {
                    let cursor = BinlogCursor::from_json(stored["state"].clone()).unwrap();
                    assert_eq!(json!({"text": cursor.to_string(), "state": cursor.to_json()}), stored);
                    opened += 1;
                }
            }
        }
        assert!(opened > 0);
    }

    #[test]
    fn another_sources_cursor_is_refused() {
        let fault = BinlogCursor::from_json(json!({"kind": "kafka"})).unwrap_err();
        assert_eq!(fault.reason, Reason::ErrCheckpointUnreadable);
    }
}
