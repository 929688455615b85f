//! What a shard's existing rows hold in a column that it has added or renamed.
//!
//! The target may have had that column for long, with another shard's default or with this one's values from before a
//! drop. So the shard's rows are set to what its own ALTER has put in them.

use changefeed_model::{Column, ColumnDefault, ColumnType, Ddl, Fault, Reason, Result, TableDef};
use changefeed_mysql_client::sql;

use super::sweep::Work;
use crate::schema::dialect::{Dialect, holds, position};
use crate::session::Session;

/// A shard's definitions around one statement.
pub(super) struct Step<'a> {
    pub previous: &'a TableDef,
    pub table: &'a TableDef,
    /// For each column of `table`, its position in `previous`.
    pub origins: Vec<Option<usize>>,
}

/// Seen from the target's ALTER.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Before,
    After,
}

impl Step<'_> {
    /// The columns in which the source may have rounded or replaced values.
    pub fn narrowed(&self) -> impl Iterator<Item = &Column> {
        let pairs = self.origins.iter().zip(&self.table.columns);
        let pairs = pairs.filter_map(|(origin, new)| Some((&self.previous.columns[(*origin)?], new)));
        pairs.filter(|(old, new)| !holds(new, old) || (old.nullable && !new.nullable)).map(|(_, new)| new)
    }

    /// Whether `held` has the column, but not yet for all of its values.
    pub fn lacks_room(&self, column: &Column, held: &TableDef, dialect: Dialect) -> bool {
        let there = position(held, &column.name).map(|at| &held.columns[at]);
        there.is_some_and(|there| !dialect.has_room(there, column) || (column.nullable && !there.nullable))
    }

    /// Each old column and the new one, where the name is another.
    pub fn renames(&self) -> impl Iterator<Item = (&Column, &Column)> {
        let pairs = self.origins.iter().zip(&self.table.columns);
        let pairs = pairs.filter_map(|(origin, new)| Some((&self.previous.columns[(*origin)?], new)));
        pairs.filter(|(old, new)| old.name.to_lowercase() != new.name.to_lowercase())
    }

    pub fn additions(&self) -> impl Iterator<Item = &Column> {
        self.origins.iter().zip(&self.table.columns).filter(|(origin, _)| origin.is_none()).map(|(_, column)| column)
    }

    /// For the columns that the target's table, `held`, has by now.
    pub async fn filling(
        &self,
        ddl: &Ddl,
        held: &TableDef,
        moment: Moment,
        dialect: Dialect,
        session: &mut Session,
    ) -> Result<Option<Work>> {
        let stored = |column: &Column| {
            let is_due = moment == Moment::After || !self.lacks_room(column, held, dialect);
            position(held, &column.name).map(|at| &held.columns[at]).filter(|there| is_due && there.generated.is_none())
        };
        let mut values = Vec::new();
        for (old, new) in self.renames().filter(|(old, _)| position(held, &old.name).is_some()) {
            values.extend(stored(new).map(|there| (there, sql::name(&old.name))));
        }
        for (column, there) in self.additions().filter_map(|column| Some((column, stored(column)?))) {
            values.push((there, first_value(ddl, column, dialect, session).await?));
        }
        if values.is_empty() {
            return Ok(None);
        }
        let differs = |(column, value): &(&Column, String)| match (sql::name(&column.name), &column.kind) {
            _ if value == "DEFAULT" => "TRUE".to_owned(),
            (name, _) if value == "NULL" => format!("{name} IS NOT NULL"),
            (name, _) if column.charset.is_some() => {
                let bytes = |text: &str| format!("CAST(CONVERT({text} USING utf8mb4) AS BINARY)");
                format!("NOT ({} <=> {})", bytes(&name), bytes(value))
            }
            (name, ColumnType::Int { .. }) => format!("NOT ({name} <=> CAST({value} AS DECIMAL(65)))"),
            _ => "TRUE".to_owned(),
        };
        let condition = Vec::from_iter(values.iter().map(differs)).join(" OR ");
        // Such a column would take the present time, unless it is assigned.
        let clocks =
            held.columns.iter().filter(|it| it.on_update_now && values.iter().all(|(set, _)| set.name != it.name));
        let clocks: Vec<_> = clocks.map(|column| (column, sql::name(&column.name))).collect();
        let assignments =
            values.iter().chain(&clocks).map(|(column, value)| format!("{} = {value}", sql::name(&column.name)));
        Ok(Some(Work::Set { assignments: Vec::from_iter(assignments).join(", "), condition }))
    }
}

async fn first_value(ddl: &Ddl, column: &Column, dialect: Dialect, session: &mut Session) -> Result<String> {
    use ColumnType::*;
    Ok(match (&column.default, &column.kind) {
        (Some(ColumnDefault::Expression), _) => "DEFAULT".to_owned(),
        (Some(ColumnDefault::CurrentTimestamp), _) => sql::text(&time_of(ddl, column, session).await?),
        (Some(_), _) => dialect.constant_default(column).unwrap_or_else(|| "DEFAULT".to_owned()),
        (None, _) if column.nullable => "NULL".to_owned(),
        (None, Int { .. } | Float { .. } | Double { .. } | Decimal { .. } | Bit { .. } | Year) => "0".to_owned(),
        (None, Date | DateTime { .. } | Timestamp { .. }) => "'0000-00-00'".to_owned(),
        (None, Time { .. }) => "'00:00:00'".to_owned(),
        (None, Enum { labels }) => sql::text(labels.first().map_or("", String::as_str)),
        (None, Json) => "'null'".to_owned(),
        (None, _) => "''".to_owned(),
    })
}

/// When the statement began, as the column holds it.
async fn time_of(ddl: &Ddl, column: &Column, session: &mut Session) -> Result<String> {
    let facts = ddl.statement.as_ref().and_then(|statement| statement.session.as_ref());
    let (micros, zone) = facts.map_or((0, None), |facts| (facts.micros, facts.time_zone.as_deref()));
    let (fsp, zone) = match column.kind {
        ColumnType::DateTime { fsp } => (fsp, zone),
        ColumnType::Timestamp { fsp } => (fsp, None),
        _ => (0, None),
    };
    let micros = micros - micros % 10_u64.pow(6 - u32::from(fsp.min(6)));
    let zone = zone.unwrap_or("+00:00");
    let at = format!("FROM_UNIXTIME({}.{:06})", micros / 1_000_000, micros % 1_000_000);
    let time: Option<String> = session.one(&format!("SELECT CONVERT_TZ({at}, '+00:00', {})", sql::text(zone))).await?;
    time.ok_or_else(|| {
        let message = format!(
            "the column {} of {} is filled in the time zone {zone}, which the target lacks",
            column.name, ddl.name
        );
        Fault::new(Reason::ErrDdlRefused, message).with_remedy("Load the target's time zone tables.")
    })
}
