//! CREATE TABLE from a definition.

use changefeed_model::TableDef;
use changefeed_mysql_client::sql;

use super::details::Details;
use super::{Dialect, has_masks};

impl Dialect {
    /// An error says why the target can have no such table.
    pub fn create(self, table: &TableDef, details: &Details) -> Result<String, String> {
        let computes = !self.is_plain && !has_masks(table);
        let mut elements = Vec::new();
        for column in &table.columns {
            let mut own = details.column(&column.name).cloned().unwrap_or_default();
            if !computes {
                (own.expression, own.default) = Default::default();
            }
            elements.push(self.column(column, &own, details.collation.as_ref())?);
        }
        elements.extend(table.indexes.iter().filter_map(|index| Some(self.index(table, index, details)?.sql)));
        if computes {
            elements.extend(details.constraints.iter().map(|constraint| self.constraint(table, constraint)));
        }

        let mut parts =
            vec![format!("CREATE TABLE {} ({}) ENGINE = InnoDB", sql::table(&table.name), elements.join(", "))];
        if !table.charset.is_empty() {
            parts.push(format!("DEFAULT {}", self.encoding(&table.charset, &[details.collation.as_ref()])));
        }
        parts.extend(self.options(details));
        if computes && !details.partitioning.is_empty() {
            parts.push(self.spell(&details.partitioning));
        }
        Ok(parts.join(" "))
    }

    /// `original` is the `SHOW CREATE TABLE` of the table that the source has copied.
    pub fn create_like(self, table: &TableDef, original: &str) -> Result<String, String> {
        let mut details = Details::of_show_create(original);
        details.constraints.retain(|constraint| !constraint.is_foreign_key);
        details.constraints.iter_mut().for_each(|check| check.name = None);
        details.options.retain(|(option, _)| *option != "AUTO_INCREMENT");
        self.create(table, &details)
    }

    pub(super) fn options(self, details: &Details) -> impl Iterator<Item = String> {
        // Other engines have formats that InnoDB refuses.
        let options =
            details.options.iter().filter(move |(_, value)| !self.is_plain && !value.is_any(&["FIXED", "PAGE"]));
        options.map(|(option, value)| format!("{option} = {}", value.text))
    }
}
