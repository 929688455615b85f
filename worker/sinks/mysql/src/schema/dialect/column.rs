//! A column's definition, as the target takes it.

use changefeed_model::{Column, ColumnDefault, ColumnType, Generated, IntSize, OtherType};
use changefeed_mysql_client::sql;

use super::details::{Collation, ColumnDetails};
use super::words::{Sort, starts};
use super::{Dialect, Family, Server};

const MYSQL_SCALE: u8 = 30;

impl Dialect {
    /// The column that holds this one's values on the target. MariaDB's own types are delivered as text.
    pub(super) fn adapt(self, column: &Column) -> Column {
        let length = match column.kind.other() {
            _ if self.target.is_mariadb() => None,
            Some(OtherType::Uuid) => Some(36),
            Some(OtherType::Inet4) => Some(15),
            Some(OtherType::Inet6) => Some(45),
            _ => None,
        };
        match length {
            Some(length) => {
                Column { kind: ColumnType::VarChar { length }, charset: Some("ascii".into()), ..column.clone() }
            }
            None => column.clone(),
        }
    }

    /// With its name. It is generated only if `details` has the expression; otherwise it takes the rows' values.
    pub(super) fn column(
        self,
        column: &Column,
        details: &ColumnDetails,
        of_table: Option<&Collation>,
    ) -> Result<String, String> {
        let column = &self.adapt(column);
        let mut parts = vec![sql::name(&column.name), self.kind(column, details)?];
        if details.is_compressed && self.target.is_mariadb() && !self.is_plain {
            parts.push("COMPRESSED".into());
        }
        parts.extend(
            column.charset.iter().map(|charset| self.encoding(charset, &[details.collation.as_ref(), of_table])),
        );
        let generated = column.generated.filter(|_| !details.expression.is_empty());
        if let Some(generated) = generated {
            let storage = if generated == Generated::Virtual { "VIRTUAL" } else { "STORED" };
            parts.push(format!("GENERATED ALWAYS AS {} {storage}", self.spell(&details.expression)));
        }
        // MariaDB takes neither for a generated column.
        if generated.is_none() || (!column.nullable && !self.target.is_mariadb()) {
            parts.push(if column.nullable { "NULL" } else { "NOT NULL" }.into());
        }
        if self.target.is_since(Family::Mysql, 80003) {
            parts.extend(details.srid.iter().map(|srid| format!("SRID {}", srid.text)));
        }
        let default = self.default(column, details).filter(|_| generated.is_none());
        parts.extend(default.iter().map(|default| format!("DEFAULT {default}")));
        if column.on_update_now && generated.is_none() {
            parts.push(format!("ON UPDATE {}", now(column)));
        }
        // It would put a number in the place of a NULL.
        if column.auto_increment && !column.nullable && matches!(column.kind, ColumnType::Int { .. }) {
            parts.push("AUTO_INCREMENT".into());
        }
        let can_hide = match self.target.is_mariadb() {
            true => column.nullable || column.auto_increment || default.is_some(),
            false => self.target.is_since(Family::Mysql, 80023),
        };
        if details.is_invisible == Some(true) && can_hide && !self.is_plain {
            parts.push("INVISIBLE".into());
        }
        parts.extend(column.comment.iter().map(|comment| format!("COMMENT {}", sql::text(comment))));
        Ok(parts.join(" "))
    }

    /// The column's type, for errors.
    pub fn describe(column: &Column) -> String {
        let any = Server { family: Family::MariaDb, version: 0 };
        let dialect = Self { source: any, target: any, is_plain: false, is_table_empty: false };
        let kind =
            dialect.kind(column, &ColumnDetails::default()).unwrap_or_else(|_| column.kind.base_name().to_uppercase());
        let charset = column.charset.as_ref().map(|charset| format!(" in {charset}"));
        format!("{kind:.80}{}", charset.unwrap_or_default())
    }

    /// As SQL.
    pub fn constant_default(self, column: &Column) -> Option<String> {
        self.default(&self.adapt(column), &ColumnDetails::default())
    }

    fn kind(self, column: &Column, details: &ColumnDetails) -> Result<String, String> {
        let arguments = match &column.kind {
            ColumnType::Int { size, width: Some(width) }
                if column.zerofill || (*size, *width) == (IntSize::Tiny, 1) =>
            {
                width.to_string()
            }
            ColumnType::Decimal { scale, .. } if *scale > MYSQL_SCALE && !self.target.is_mariadb() => {
                let name = &column.name;
                return Err(format!(
                    "the column {name} has {scale} decimal places, and the target at most {MYSQL_SCALE}"
                ));
            }
            ColumnType::Float { digits: Some((precision, scale)) }
            | ColumnType::Double { digits: Some((precision, scale)) }
            | ColumnType::Decimal { precision, scale } => format!("{precision},{scale}"),
            ColumnType::Bit { length } => length.to_string(),
            ColumnType::Time { fsp } | ColumnType::DateTime { fsp } | ColumnType::Timestamp { fsp } if *fsp > 0 => {
                fsp.to_string()
            }
            ColumnType::Char { length }
            | ColumnType::VarChar { length }
            | ColumnType::Binary { length }
            | ColumnType::VarBinary { length } => length.to_string(),
            ColumnType::Enum { labels } | ColumnType::Set { labels } => {
                Vec::from_iter(labels.iter().map(|label| sql::text(label))).join(",")
            }
            kind @ ColumnType::Other { name } => match kind.other() {
                Some(OtherType::Vector) => self.spell(super::words::inside(&details.arguments)),
                Some(_) => String::new(),
                None => return Err(format!("the type {name} of the column {} is not known", column.name)),
            },
            _ => String::new(),
        };
        let mut text = column.kind.base_name().replace("geomcollection", "geometrycollection").to_uppercase();
        if !arguments.is_empty() {
            text = format!("{text}({arguments})");
        }
        if is_number(&column.kind) {
            text.push_str(if column.unsigned { " UNSIGNED" } else { "" });
            text.push_str(if column.zerofill { " ZEROFILL" } else { "" });
        }
        Ok(text)
    }

    fn default(self, column: &Column, details: &ColumnDetails) -> Option<String> {
        let (text, is_constant) = match column.default.as_ref()? {
            ColumnDefault::CurrentTimestamp => return Some(now(column)),
            ColumnDefault::Expression if details.default.is_empty() => return None,
            ColumnDefault::Expression => {
                let is_constant = details.default.last().is_some_and(|last| last.sort == Sort::Constant);
                if starts(&details.default, "(") {
                    return Some(self.spell(&details.default));
                }
                (self.spell(&details.default), is_constant)
            }
            ColumnDefault::Bytes(bytes) => (sql::bytes(bytes), true),
            ColumnDefault::Literal(text) => match (&column.kind, text.parse::<u64>()) {
                (ColumnType::Bit { .. } | ColumnType::Year, Ok(number)) => (number.to_string(), true),
                _ => (sql::text(text), true),
            },
        };
        let takes_constants = !matches!(
            column.kind,
            ColumnType::Text { .. } | ColumnType::Blob { .. } | ColumnType::Json | ColumnType::Other { .. }
        );
        Some(if is_constant && takes_constants { text } else { format!("({text})") })
    }
}

fn now(column: &Column) -> String {
    match column.kind {
        ColumnType::DateTime { fsp } | ColumnType::Timestamp { fsp } if fsp > 0 => format!("CURRENT_TIMESTAMP({fsp})"),
        _ => "CURRENT_TIMESTAMP".to_owned(),
    }
}

pub(super) fn is_number(kind: &ColumnType) -> bool {
    use ColumnType::{Decimal, Double, Float, Int};
    matches!(kind, Int { .. } | Float { .. } | Double { .. } | Decimal { .. })
}
