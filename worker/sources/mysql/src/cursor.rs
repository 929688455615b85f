//! Where in the binlog a transaction ended.

use std::fmt;
use std::sync::Arc;

use changefeed_model::{Cursor, Fault, Reason, Result};
use changefeed_mysql_binlog::{Gtid, GtidSet};
use serde::{Deserialize, Serialize};

/// With GTIDs the set is the position, and file and offset only say where it was last seen.
/// A clone allocates nothing, since one is made for each transaction.
#[derive(Clone, Debug)]
pub(crate) struct BinlogCursor {
    pub(crate) file: Arc<BinlogFile>,
    pub(crate) offset: u64,
    pub(crate) gtids: Option<Gtids>,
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
    Mysql { server_uuid: Arc<str>, file: Arc<str>, file_created: Option<u32>, offset: u64, gtids: Option<String> },
}

impl BinlogCursor {
    pub(crate) fn from_json(json: serde_json::Value) -> Result<Self> {
        let unreadable = |cause: &dyn fmt::Display| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint holds no MySQL position: {cause}"))
        };
        let Stored::Mysql { server_uuid, file, file_created, offset, gtids } =
            serde_json::from_value(json).map_err(|error| unreadable(&error))?;
        let gtids = gtids.map(|text| text.parse().map(Gtids::new)).transpose().map_err(|error| unreadable(&error))?;
        Ok(Self { file: Arc::new(BinlogFile { server_uuid, name: file, created: file_created }), offset, gtids })
    }
}

impl Cursor for BinlogCursor {
    fn to_json(&self) -> serde_json::Value {
        serde_json::json!(Stored::Mysql {
            server_uuid: self.file.server_uuid.clone(),
            file: self.file.name.clone(),
            file_created: self.file.created,
            offset: self.offset,
            gtids: self.gtids.as_ref().map(|gtids| gtids.to_set().to_string()),
        })
    }
}

impl fmt::Display for BinlogCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
    fn another_sources_cursor_is_refused() {
        let fault = BinlogCursor::from_json(json!({"kind": "kafka"})).unwrap_err();
        assert_eq!(fault.reason, Reason::ErrCheckpointUnreadable);
    }
}
