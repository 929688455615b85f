//! The definitions and statements that waiting entries refer to, each kept once.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Column, Ddl, Fault, Reason, Result, TableDef, TableName, Tso};
use sha2::{Digest, Sha256};

use super::entry::{digest, key_columns};
use super::sorter::damaged;

/// It is swept when it has grown by this much, and has doubled.
const SLACK: usize = 1024;
/// A definition is compared with this many of its table's latest. One that is kept twice only takes room.
const MOST_COMPARED: usize = 16;
/// What a column takes besides `Column` itself, roughly: its name and type.
const COLUMN_BYTES: usize = size_of::<Column>() + 32;

#[derive(Default)]
pub(super) struct Shelf {
    tables: HashMap<u64, Table>,
    /// By the address of each definition in `tables`.
    by_address: HashMap<usize, u64>,
    by_name: HashMap<TableName, Vec<u64>>,
    next_number: u64,
    /// With the highest rank of an entry that refers to each.
    statements: HashMap<(Tso, u64), (Arc<Ddl>, u64)>,
    swept_to: usize,
}

pub(super) struct Table {
    pub definition: Arc<TableDef>,
    pub number: u64,
    /// Of its name.
    pub digest: u64,
    /// Of the columns that stand for its key.
    pub key_digest: u64,
    pub is_captured: bool,
    highest_rank: u64,
}

impl Shelf {
    /// `rank` is the first part of the key under which the entry waits.
    pub(super) fn keep_table(&mut self, definition: &Arc<TableDef>, rank: u64, filter: &TableFilter) -> &Table {
        let (address, name) = (Arc::as_ptr(definition).addr(), &definition.name);
        // Rows that the filter leaves out are only counted, so any definition of their table serves.
        let is_equal =
            |number: &&u64| !self.tables[*number].is_captured || self.tables[*number].definition == *definition;
        let equal = || self.by_name.get(name)?.iter().rev().take(MOST_COMPARED).find(is_equal);
        let number = self.by_address.get(&address).or_else(equal).copied().unwrap_or(self.next_number);
        let table = self.tables.entry(number).or_insert_with(|| {
            self.next_number += 1;
            self.by_address.insert(address, number);
            self.by_name.entry(name.clone()).or_default().push(number);
            let is_captured = filter.matches(&name.schema, &name.table);
            let names = key_columns(definition).map(|at| digest(&definition.columns[at].name));
            let key_digest = names.fold(0, u64::wrapping_add);
            Table {
                definition: definition.clone(),
                number,
                digest: digest(name),
                key_digest,
                is_captured,
                highest_rank: rank,
            }
        });
        table.highest_rank = table.highest_rank.max(rank);
        table
    }

    /// Returns its digest, which checkpoints hold.
    pub(super) fn keep_statement(&mut self, ddl: &Ddl, commit_ts: Tso, rank: u64) -> u64 {
        // An exchange is told once for each of its tables, which may be in two databases.
        let database = if ddl.sql.to_ascii_uppercase().contains("EXCHANGE PARTITION") { "" } else { &ddl.name.schema };
        let hash = Sha256::new().chain_update(database).chain_update([0]).chain_update(&ddl.sql).finalize();
        let digest = hash[..6].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let (_, highest) = self.statements.entry((commit_ts, digest)).or_insert_with(|| (Arc::new(ddl.clone()), rank));
        *highest = rank.max(*highest);
        digest
    }

    pub(super) fn table(&self, number: u64) -> Result<&Table> {
        self.tables.get(&number).ok_or_else(damaged)
    }

    pub(super) fn statement(&self, commit_ts: Tso, digest: u64) -> Result<&Arc<Ddl>> {
        self.statements.get(&(commit_ts, digest)).map(|(ddl, _)| ddl).ok_or_else(damaged)
    }

    /// `lowest` is the lowest rank of any entry that waits. Fails if the definitions that are left exceed `most_bytes`,
    /// since they cannot be spilled.
    pub(super) fn sweep(&mut self, lowest: Option<u64>, most_bytes: usize) -> Result<()> {
        if self.tables.len() + self.statements.len() < self.swept_to * 2 + SLACK {
            return Ok(());
        }
        let is_needed = |rank: u64| lowest.is_some_and(|lowest| rank >= lowest);
        self.statements.retain(|_, (_, rank)| is_needed(*rank));
        self.tables.retain(|_, table| is_needed(table.highest_rank));
        self.by_address.retain(|_, number| self.tables.contains_key(number));
        self.by_name.retain(|_, numbers| {
            numbers.retain(|number| self.tables.contains_key(number));
            !numbers.is_empty()
        });
        self.swept_to = self.tables.len() + self.statements.len();
        let bytes: usize = self.tables.values().map(|table| table.definition.columns.len() * COLUMN_BYTES).sum();
        if bytes <= most_bytes {
            return Ok(());
        }
        let (count, mib) = (self.tables.len(), bytes >> 20);
        let message =
            format!("rows that wait in the sorter have {count} table definitions, which take {mib} MiB of memory");
        Err(Fault::new(Reason::ErrSpillFull, message).with_remedy(
            "Raise source.sort-memory above that. Messages without a schema imply a definition for each pattern of \
             NULLs, so have the topic's writer send schemas. Nothing is lost while the topic keeps its messages.",
        ))
    }
}
