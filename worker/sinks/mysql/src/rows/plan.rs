//! How one version of a source table is written into the target's table, as that is now.

use std::sync::Arc;

use changefeed_model::{Column, Fault, Index, Reason, Result, TableDef, Value};
use changefeed_mysql_client::shape::{Shape, ShapeColumn, ShapeIndex};
use changefeed_mysql_client::{Flavor, sql};

use super::conflict::{Conflicts, digest};
use crate::merge::Share;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `REPLACE`, in any order that the keys allow. The target's unique keys are no stricter than the source's.
    Replace,
    /// `DELETE` and `INSERT`, in the order of the log. Two rows of the source, or of two sources, may collide.
    Guarded,
    /// The same with `UPDATE`, which leaves alone the columns that only the target has.
    Patch,
    /// A row is known by all of its values.
    Keyless,
}

/// What the two servers have said about a table.
pub struct Facts {
    pub shape: Shape,
    /// The target's `SHOW CREATE TABLE`, from before `shape` was read.
    pub shown: String,
    pub flavor: Flavor,
    /// The source's collation of each text column, by name. One that is not known is taken to differ.
    pub collations: Vec<(String, String)>,
    pub share: Option<Arc<Share>>,
    /// The user's word that the source has each unique key of the target, where the source cannot be asked.
    pub trusts_keys: bool,
}

pub struct Plan {
    pub table: Arc<TableDef>,
    pub style: Style,
    pub share: Option<Arc<Share>>,
    /// Quoted.
    pub name: String,
    layout: String,
    flavor: Flavor,
    /// One for each column of `table`.
    pub(super) fields: Vec<Field>,
    /// This and the next two are positions in `table`. These are the columns that the target does not compute.
    pub(super) written: Vec<usize>,
    pub(super) key: Vec<usize>,
    /// The other unique keys that both sides have.
    pub(super) shared_keys: Vec<Vec<usize>>,
    /// Each unique key of the target that has only columns of the source.
    pub(super) target_keys: Vec<Vec<KeyPart>>,
    /// As `` (`a`,`b`) ``.
    pub(super) column_list: String,
    pub(super) conflicts: Conflicts,
}

/// A position in the source's table, and the length of the prefix that counts.
pub(super) type KeyPart = (usize, Option<u32>);

/// A column of the source, in the target.
pub(super) struct Field {
    /// Quoted.
    pub name: String,
    pub target: ShapeColumn,
}

impl Plan {
    pub fn new(table: Arc<TableDef>, facts: Facts) -> Result<Self> {
        let Facts { shape, shown, flavor, collations, share, trusts_keys } = facts;
        let place = |column: &Column| {
            shape.column(&column.name).ok_or_else(|| {
                let (target, source) = (&table.name, table.source_name());
                Fault::new(Reason::ErrTargetTable, format!("{target} lacks the column {} of {source}", column.name))
            })
        };
        let places = table.columns.iter().map(place).collect::<Result<Vec<_>>>()?;
        let field = |&at: &usize| Field { name: sql::name(&shape.columns[at].name), target: shape.columns[at].clone() };
        let fields: Vec<_> = places.iter().map(field).collect();
        let written: Vec<_> = (0..fields.len()).filter(|&at| fields[at].target.generated.is_none()).collect();
        let key = table.handle_key().to_vec();

        let parts = |index: &ShapeIndex| -> Option<Vec<_>> {
            let position = |column| places.iter().position(|&at| Some(at) == column);
            index.parts.iter().map(|part| Some((position(part.column)?, part.prefix))).collect()
        };
        let unique_keys: Vec<_> = shape.indexes.iter().filter(|index| index.unique).map(parts).collect();
        let target_keys: Vec<_> = unique_keys.iter().flatten().cloned().collect();
        let has_key = |columns: &[usize]| {
            let is_within = |parts: &[(usize, _)]| parts.iter().all(|(at, _)| columns.contains(at));
            target_keys.iter().any(|parts| parts.len() == columns.len() && is_within(parts))
        };
        let is_implied =
            |parts: &Vec<_>| source_keys(&table).any(|it| implies(it, parts, &table, &fields, &collations));
        let knows_all_keys = target_keys.len() == unique_keys.len();
        let is_mirror = has_key(&key) && (trusts_keys || (knows_all_keys && target_keys.iter().all(is_implied)));
        let is_own = |(at, column): (usize, &ShapeColumn)| column.generated.is_none() && !places.contains(&at);
        let style = match () {
            () if key.is_empty() => Style::Keyless,
            () if share.is_some() => Style::Guarded,
            () if shape.columns.iter().enumerate().any(is_own) => Style::Patch,
            () if is_mirror => Style::Replace,
            () => Style::Guarded,
        };

        let is_stored = |at: &usize| !table.columns[*at].is_virtual();
        let mut shared_keys: Vec<Vec<_>> = match trusts_keys {
            true => target_keys.iter().map(|parts| parts.iter().map(|(at, _)| *at).collect()).collect(),
            false => source_keys(&table).map(|index| index.columns.clone()).collect(),
        };
        shared_keys.retain(|it| *it != key && has_key(it) && it.iter().all(is_stored));
        let group = digest(table.name.to_string().to_lowercase());
        let ordering_keys = (style == Style::Replace && knows_all_keys).then_some(&target_keys[..]);
        Ok(Self {
            conflicts: Conflicts::new(group, ordering_keys, &table, &fields),
            column_list: format!("({})", Vec::from_iter(written.iter().map(|&at| &*fields[at].name)).join(",")),
            name: sql::table(&table.name),
            layout: layout(&shown),
            table,
            style,
            share,
            flavor,
            fields,
            written,
            key,
            shared_keys,
            target_keys,
        })
    }

    /// Whether `Facts::collations` can matter.
    pub fn needs_collations(shape: &Shape) -> bool {
        let parts = shape.indexes.iter().filter(|index| index.unique).flat_map(|index| &index.parts);
        parts.filter_map(|part| part.column).any(|at| shape.columns[at].collation.is_some())
    }

    /// Whether the target's table is still the one that this was made for.
    pub fn describes(&self, shown: &str) -> bool {
        layout(shown) == self.layout
    }

    /// Whether all changes of the target's table are applied in the order of the log, and a duplicate is an error.
    pub fn is_guarded(&self) -> bool {
        matches!(self.style, Style::Guarded | Style::Patch)
    }

    pub(super) fn push_literal(&self, out: &mut String, at: usize, value: Value<'_>) {
        match value {
            Value::Vector(vector) if self.flavor == Flavor::Tidb => sql::push_text(out, &vector.to_string()),
            Value::Json(text) if self.fields[at].target.data_type != "json" => sql::push_text(out, text),
            value => sql::push_value(out, value, &self.table.columns[at]),
        }
    }

    pub(super) fn literal(&self, at: usize, value: Value<'_>) -> String {
        let mut literal = String::new();
        self.push_literal(&mut literal, at, value);
        literal
    }
}

fn source_keys(table: &TableDef) -> impl Iterator<Item = &Index> {
    table.indexes.iter().filter(|index| (index.unique || index.name == Index::PRIMARY) && !index.functional)
}

/// Whether two rows that are equal on the target's key with those `parts` are equal on the source's `index` too.
fn implies(
    index: &Index,
    parts: &[KeyPart],
    table: &TableDef,
    fields: &[Field],
    collations: &[(String, String)],
) -> bool {
    let is_covered = |(nth, &at): (usize, &usize)| {
        let (column, target) = (&table.columns[at], &fields[at].target);
        let prefix = index.detail.parts.get(nth).map(|part| part.prefix).filter(|prefix| *prefix > 0);
        let collation = collations.iter().find(|(name, _)| name.eq_ignore_ascii_case(&column.name));
        let compares_alike = match (&target.collation, collation) {
            (None, _) => true,
            _ if matches!(&*target.data_type, "enum" | "set") => true,
            (Some(theirs), Some((_, ours))) => theirs.replace("utf8mb3", "utf8") == ours.replace("utf8mb3", "utf8"),
            (Some(_), None) => false,
        };
        // The target may compute the column in another way than the source.
        let is_given = target.generated.is_none() || column.generated.is_some();
        compares_alike && is_given && parts.iter().any(|part| part.0 == at && (part.1.is_none() || part.1 == prefix))
    };
    !index.detail.without_overlaps && index.columns.iter().enumerate().all(is_covered)
}

/// `SHOW CREATE TABLE` without the counters, which inserts move.
fn layout(shown: &str) -> String {
    let is_counter = |word: &&str| word.starts_with("AUTO_INCREMENT=") || word.starts_with("AUTO_RANDOM_BASE=");
    let shown = shown.split("/*T![auto_rand_base]").next().unwrap_or_default();
    Vec::from_iter(shown.split_whitespace().filter(|word| !is_counter(word))).join(" ")
}
