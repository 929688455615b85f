//! XA transactions, whose rows the server logs at the prepare and whose outcome it logs later.
//!
//! Why none is lost or changed:
//!
//! - Rows are given out only at `XA COMMIT`, as that transaction's, and the cursor passes it only after them.
//! - A commit whose rows this run has not kept never passes unseen. They are read again from the log, unless
//!   the cursor shows that they concern no captured table. If the log may have held them once, the feed stops.
//! - The cursor's list of prepared transactions is only an index. What it lacks, or places on another server,
//!   is searched for (`search`).
//! - Rows that are read again are decoded by the definitions at the commit. Those are the ones of the prepare
//!   unless DDL came between, which most servers prevent, and which otherwise stops the feed (`Displacement`).

mod search;
mod set;

use changefeed_crds::filter::TableFilter;
use changefeed_model::TableName;
use changefeed_mysql_ddl::displaced_tables;
use sha2::{Digest, Sha256};

pub(crate) use self::search::search;
pub(crate) use self::set::{PreparedSet, StoredSet};
use crate::assembler::Query;
use crate::reread::Site;

/// 96 bits of a digest of a transaction's name, which can be 280 characters long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Xid(u128);

impl Xid {
    /// `name` is as the server logs it: `X'61',X'',1`.
    pub(crate) fn of(name: &str) -> Self {
        let digest = Sha256::digest(name.to_ascii_lowercase());
        Self(digest[..12].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)))
    }
}

/// A transaction that awaits its outcome.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Prepared {
    pub(crate) site: Site,
    /// When it was prepared, in Unix seconds.
    pub(crate) second: u32,
    /// All that it has rows of, captured or not, since the filter may change.
    pub(crate) tables: Vec<TableName>,
    /// It logged changes as statements, so `tables` may not be all.
    pub(crate) has_statements: bool,
    /// Those of its tables that DDL has changed since, under their old and new names.
    pub(crate) displaced: Vec<TableName>,
}

impl Prepared {
    pub(crate) fn concerns(&self, filter: &TableFilter) -> bool {
        self.has_statements || self.tables.iter().any(|name| filter.matches(&name.schema, &name.table))
    }

    /// What it is after that DDL, if that makes a difference.
    fn after(&self, ddl: &Displacement) -> Option<Self> {
        let mut displaced: Vec<_> =
            self.tables.iter().chain(&self.displaced).filter(|name| ddl.reaches(name)).cloned().collect();
        if displaced.is_empty() {
            return None;
        }
        if let Displacement::Of(names) = ddl {
            displaced.extend(names.iter().filter(|name| !name.table.is_empty()).cloned());
        }
        displaced.extend_from_slice(&self.displaced);
        displaced.sort();
        displaced.dedup();
        Some(Self { displaced, ..self.clone() })
    }
}

/// The tables whose rows a statement may have moved, removed or reshaped. MySQL 5.7 lets one rename, empty or drop
/// the table of a prepared transaction whose client has gone, and MariaDB lets one change its defaults.
pub(crate) enum Displacement {
    /// An empty table name stands for a whole database.
    Of(Vec<TableName>),
    /// The statement was not understood, so any table that it mentions.
    Mentioned(Box<dyn Fn(&str) -> bool + Send>),
}

impl Displacement {
    pub(crate) fn by(query: &Query<'_>) -> Self {
        match displaced_tables(&query.sql, &query.session).filter(|_| query.doubt.is_none()) {
            Some(names) => Self::Of(names),
            None => Self::Mentioned(Box::new(query.mentions())),
        }
    }

    fn reaches(&self, table: &TableName) -> bool {
        match self {
            Self::Of(names) => {
                names.iter().any(|name| name == table || (name.table.is_empty() && name.schema == table.schema))
            }
            Self::Mentioned(mentions) => mentions(&table.table),
        }
    }
}
