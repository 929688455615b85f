//! How one target table is compared with its sources. Side 0 is the target, and the sources follow.

pub mod condition;
pub mod field;
pub mod order;
pub mod structure;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use changefeed_model::{Fault, TableDef, TableName};
use changefeed_mysql_client::shape::Shape;
use changefeed_mysql_client::{Flavor, sql};

use self::field::{Field, Hash};
use crate::feed::Member;
use crate::report::TableReport;
use crate::server::{Cells, Server};

pub const TARGET: usize = 0;

pub struct Plan {
    /// No other plan of the comparison has it.
    pub id: u64,
    pub target: TableName,
    /// `None` if the rows cannot be compared.
    pub layout: Option<Layout>,
    report: Mutex<TableReport>,
    has_failed: AtomicBool,
}

impl Plan {
    pub fn new(id: u64, target: TableName, layout: Option<Layout>, report: TableReport) -> Self {
        Self { id, target, layout, report: Mutex::new(report), has_failed: AtomicBool::new(false) }
    }

    pub fn report(&self) -> MutexGuard<'_, TableReport> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn fail(&self, fault: &Fault) {
        self.report().error.get_or_insert_with(|| fault.message.clone());
        self.has_failed.store(true, Ordering::Relaxed);
    }

    /// Whether a query has failed, as it may not at another attempt.
    pub fn may_do_better(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn into_report(self) -> TableReport {
        self.report.into_inner().unwrap_or_else(PoisonError::into_inner).concluded()
    }
}

pub struct Side {
    pub server: Arc<Server>,
    pub table: TableName,
    /// Which of the feeds reads it. `None` for the target.
    pub feed: Option<usize>,
    /// Which of its rows belong in the target.
    pub condition: Option<String>,
}

pub struct Layout {
    pub sides: Vec<Side>,
    /// The columns that all sides have, and no mask hides.
    pub fields: Vec<Field>,
    pub hash: Hash,
    /// The fields that make rows of different sides the same row. Without a key, all that hash alike everywhere.
    pub identity: Vec<usize>,
    pub has_key: bool,
    /// Whether rows are found by their keys' values, and not by a hash of their identity, which takes a scan.
    pub has_lookup: bool,
    /// The fields by which it is cut into chunks. It may be none.
    pub order: Vec<usize>,
    /// Whether the fields are all that a source delivers.
    pub is_whole: bool,
    /// The target holds rows of a shard that is not among the sides.
    pub has_former_sources: bool,
    pub target_shape: Shape,
}

impl Layout {
    pub fn new(sides: Vec<Side>, sources: &[structure::Source<'_>], target: &Shape, report: &mut TableReport) -> Self {
        let shapes: Vec<_> = [target].into_iter().chain(sources.iter().map(|source| source.shape)).collect();
        let (mut fields, mut is_whole) = (Vec::new(), true);
        let has_mariadb = sides.iter().any(|side| side.server.flavor == Flavor::Mariadb);
        for column in &target.columns {
            let name = &column.name;
            let givers = sources.iter().filter(|source| source.member.delivers(name)).count();
            let columns = shapes.iter().map(|shape| Some(shape.columns[shape.column(name)?].clone()));
            let why = match columns.collect::<Option<Vec<_>>>() {
                _ if givers == 0 => continue,
                _ if sources.iter().any(|source| source.member.masks(name)) => "it is masked",
                Some(columns) if givers == sources.len() => {
                    fields.push(Field::new(columns, has_mariadb));
                    continue;
                }
                _ => "not every source has it",
            };
            is_whole &= column.generated.is_some();
            report.note(format!("the column {name} is not compared, since {why}"));
        }

        let keys: Vec<_> = sources.iter().map(|source| key_of(source.member, &fields)).collect();
        let key = keys[0].clone().filter(|_| keys.iter().all(|key| *key == keys[0]));
        if key.is_none() && sources.iter().any(|source| !source.member.routed.handle_key().is_empty()) {
            report.note("the key cannot be compared, so a changed row shows as one missing and one extra".to_owned());
        }
        let hashes_alike = |field: &Field| !field.is_json && !field.is_generated();
        let identity =
            key.clone().unwrap_or_else(|| (0..fields.len()).filter(|&at| hashes_alike(&fields[at])).collect());
        let has_lookup = key.is_some() && identity.iter().all(|&at| is_found_by_value(&fields[at]));
        let one_way = &identity[..if has_lookup { one_way_length(&sources[0].member.routed) } else { 0 }];
        Self {
            hash: if sides.iter().all(|side| side.server.has_md5) { Hash::Md5 } else { Hash::Sha2 },
            order: order::common_prefix(one_way, &fields, &shapes),
            has_key: key.is_some(),
            has_former_sources: false,
            target_shape: target.clone(),
            sides,
            fields,
            identity,
            has_lookup,
            is_whole,
        }
    }

    pub fn pick(&self, fields: &[usize]) -> Vec<&Field> {
        fields.iter().map(|&at| &self.fields[at]).collect()
    }

    pub fn select(&self, fields: &[usize], side: usize) -> Vec<String> {
        fields.iter().map(|&at| self.fields[at].select(side, self.hash)).collect()
    }

    /// An expression for hexadecimal digits.
    pub fn row_hash(&self, side: usize) -> String {
        self.hash_of(self.fields.iter(), side)
    }

    pub fn identity_hash(&self, side: usize) -> String {
        self.hash_of(self.pick(&self.identity).into_iter(), side)
    }

    /// What follows the list of a SELECT.
    pub fn rows(&self, side: usize, mut conditions: Vec<String>) -> String {
        let Side { table, condition, .. } = &self.sides[side];
        conditions.extend(condition.clone());
        let word = if conditions.is_empty() { "" } else { " WHERE " };
        format!("FROM {}{word}{}", sql::table(table), conditions.join(" AND "))
    }

    /// The canonical form of the identity's selected cells.
    pub fn key<'a>(&self, side: usize, cells: impl Iterator<Item = Option<&'a [u8]>>) -> Cells {
        let canonical = |(&at, cell): (&usize, Option<_>)| Some(self.fields[at].canonical(side, cell?).into_owned());
        self.identity.iter().zip(cells).map(canonical).collect()
    }

    /// The condition for the rows of a key, or of keys that a collation takes for it.
    pub fn key_equals(&self, side: usize, key: &[Option<Vec<u8>>]) -> String {
        let terms = self.identity.iter().zip(key).map(|(&at, cell)| self.fields[at].equals(side, cell.as_deref()));
        terms.collect::<Vec<_>>().join(" AND ")
    }

    fn hash_of<'a>(&self, fields: impl Iterator<Item = &'a Field>, side: usize) -> String {
        let terms: Vec<_> = fields.flat_map(|field| field.terms(side, self.hash)).collect();
        let text = if terms.is_empty() { "''".to_owned() } else { format!("CONCAT_WS(',', {})", terms.join(", ")) };
        // Text above max_allowed_packet becomes NULL. Such a row must not look equal.
        format!("IFNULL({}, '{}')", self.hash.of(&text), usize::from(side != TARGET))
    }
}

fn key_of(member: &Member, fields: &[Field]) -> Option<Vec<usize>> {
    let names = member.routed.handle_key().iter().map(|&at| member.routed.columns[at].name.to_lowercase());
    let key = names.map(|name| fields.iter().position(|field| field.name().to_lowercase() == name));
    key.collect::<Option<Vec<_>>>().filter(|key| !key.is_empty())
}

fn is_found_by_value(field: &Field) -> bool {
    let is_padded_oddly = |collation: &str| collation.contains("nopad");
    !field.is_large
        && !field
            .columns
            .iter()
            .any(|it| it.data_type == "char" && it.collation.as_deref().is_some_and(is_padded_oddly))
}

/// How many of the key's columns have the direction of the first. An index can be read in their order.
fn one_way_length(table: &TableDef) -> usize {
    let key = table.handle_key();
    let parts = table.indexes.iter().find(|index| std::ptr::eq(&index.columns[..], key)).map(|it| &it.detail.parts);
    let descends = |at: usize| parts.and_then(|parts| parts.get(at)).is_some_and(|part| part.descending);
    (0..key.len()).take_while(|&at| descends(at) == descends(0)).count()
}
