//! Columns from the names of their types. Where a declaration leaves something open, the type is the widest.

use changefeed_model::{Column, ColumnType as Type, IntSize, LobSize, OtherType};

use super::number::{GREATEST_SCALE, WIDE_SCALE, WIDEST_PRECISION};
use crate::canal::unquote_all;

pub const CHARSET: &str = "utf8mb4";
pub const LONG_TEXT: Type = Type::Text { size: LobSize::Long };
pub const LONG_BLOB: Type = Type::Blob { size: LobSize::Long };
/// No DECIMAL holds every other. `Shapes` moves the point for a number that needs more digits on one side.
pub const WIDE_DECIMAL: Type = Type::Decimal { precision: WIDEST_PRECISION, scale: WIDE_SCALE };

pub const fn int(size: IntSize) -> Type {
    Type::Int { size, width: None }
}

/// A nullable one.
pub fn column(name: &str, kind: Type) -> Column {
    let is_text = matches!(
        kind,
        Type::Char { .. } | Type::VarChar { .. } | Type::Text { .. } | Type::Enum { .. } | Type::Set { .. }
    );
    Column { charset: is_text.then(|| CHARSET.to_owned()), ..Column::new(name, kind) }
}

pub fn decimal(precision: i64, scale: i64) -> Option<Type> {
    let is_valid = (1..=WIDEST_PRECISION.into()).contains(&precision)
        && (0..=precision.min(GREATEST_SCALE.into())).contains(&scale);
    is_valid.then_some(Type::Decimal { precision: precision as u8, scale: scale as u8 })
}

/// Reads `decimal(8, 2) unsigned` and the like, in any case and with any of a type's names. An ENUM or a SET without
/// its labels is the unsigned number that stands for them.
pub fn parse(name: &str, declaration: &str) -> Option<Column> {
    let (word, rest) = type_name(declaration);
    let (list, attributes) = match rest.split_once('(') {
        Some((_, list)) => (Some(list), list.rsplit_once(')')?.1),
        None => (None, rest),
    };
    let unsigned = |size| Column { unsigned: true, ..column(name, int(size)) };
    match (word.as_str(), list) {
        ("enum", Some(list)) => return Some(column(name, Type::Enum { labels: unquote_all(list)? })),
        ("set", Some(list)) => return Some(column(name, Type::Set { labels: unquote_all(list)? })),
        ("enum", None) => return Some(unsigned(IntSize::Small)),
        ("set" | "serial", _) => return Some(unsigned(IntSize::Big)),
        _ => {}
    }
    let numbers = list.and_then(|list| list.split_once(')')).into_iter().flat_map(|(list, _)| list.split(','));
    let kind = kind(&word, &numbers.map(|number| number.trim().parse().ok()).collect::<Option<Vec<_>>>()?)?;
    let is_number = matches!(kind, Type::Int { .. } | Type::Float { .. } | Type::Double { .. } | Type::Decimal { .. });
    let has = |attribute: &str| is_number && attributes.split(' ').any(|word| word.eq_ignore_ascii_case(attribute));
    Some(Column { unsigned: has("unsigned") || has("zerofill"), zerofill: has("zerofill"), ..column(name, kind) })
}

/// Names of several words, each before any that it starts with.
const PHRASES: [(&str, &str); 11] = [
    ("national character varying", "varchar"),
    ("national char varying", "varchar"),
    ("national varchar", "varchar"),
    ("national character", "char"),
    ("national char", "char"),
    ("nchar varying", "varchar"),
    ("nchar varchar", "varchar"),
    ("character varying", "varchar"),
    ("char varying", "varchar"),
    ("long varbinary", "mediumblob"),
    ("long varchar", "mediumtext"),
];

/// As one word in lower case, and what follows it.
fn type_name(declaration: &str) -> (String, &str) {
    let after = |(phrase, word): &(&str, &str)| {
        let (start, rest) = declaration.split_at_checked(phrase.len())?;
        start.eq_ignore_ascii_case(phrase).then(|| ((*word).to_owned(), rest))
    };
    PHRASES.iter().find_map(after).unwrap_or_else(|| {
        let (word, rest) = declaration.split_at(declaration.find(['(', ' ']).unwrap_or(declaration.len()));
        (word.to_ascii_lowercase(), rest)
    })
}

/// `word` is in lower case, and `numbers` are those in its parentheses.
pub fn kind(word: &str, numbers: &[i64]) -> Option<Type> {
    let within = |least, most| numbers.first().copied().filter(|number| (least..=most).contains(number));
    let fsp = within(0, 6).unwrap_or(6) as u8;
    let length = |most| within(0, most).unwrap_or(most) as u32;
    let integer = |size| Type::Int { size, width: within(1, 255).map(|width| width as u8) };
    Some(match word {
        "bool" | "boolean" => Type::Int { size: IntSize::Tiny, width: Some(1) },
        "tinyint" | "int1" => integer(IntSize::Tiny),
        "smallint" | "int2" => integer(IntSize::Small),
        "mediumint" | "middleint" | "int3" => integer(IntSize::Medium),
        "int" | "integer" | "int4" => integer(IntSize::Regular),
        "bigint" | "int8" => integer(IntSize::Big),
        "float" if matches!(numbers, [25..=53]) => Type::Double { digits: None },
        "float" | "float4" => Type::Float { digits: None },
        "double" | "real" | "float8" => Type::Double { digits: None },
        "decimal" | "numeric" | "dec" | "fixed" => match *numbers {
            [precision] => decimal(precision, 0)?,
            [precision, scale] => decimal(precision, scale)?,
            _ => WIDE_DECIMAL,
        },
        "bit" => Type::Bit { length: within(1, 64).unwrap_or(64) as u8 },
        "year" => Type::Year,
        "date" => Type::Date,
        "time" => Type::Time { fsp },
        "datetime" => Type::DateTime { fsp },
        "timestamp" => Type::Timestamp { fsp },
        "char" | "character" | "nchar" => Type::Char { length: length(255) },
        "varchar" | "nvarchar" => Type::VarChar { length: length(65_535) },
        // A value comes padded, to a length that may not be known.
        "binary" => within(0, 255).map_or(Type::VarBinary { length: 255 }, |it| Type::Binary { length: it as u32 }),
        "varbinary" => Type::VarBinary { length: length(65_535) },
        "tinytext" => Type::Text { size: LobSize::Tiny },
        "text" if numbers.is_empty() => Type::Text { size: LobSize::Regular },
        "mediumtext" | "long" => Type::Text { size: LobSize::Medium },
        "text" | "longtext" => LONG_TEXT,
        "tinyblob" => Type::Blob { size: LobSize::Tiny },
        "blob" if numbers.is_empty() => Type::Blob { size: LobSize::Regular },
        "mediumblob" => Type::Blob { size: LobSize::Medium },
        "blob" | "longblob" => LONG_BLOB,
        "json" => Type::Json,
        _ => Some(Type::Other { name: word.to_owned() }).filter(|kind| kind.other().is_some())?,
    })
}

/// Whether its values travel as bytes.
pub fn is_binary(kind: &Type) -> bool {
    matches!(kind, Type::Binary { .. } | Type::VarBinary { .. } | Type::Blob { .. })
        || kind.other() == Some(OtherType::Spatial)
}

/// The type of a column whose values are labels, from the parameter `allowed`. Writers differ in what they escape
/// there, so with a backslash in it the labels are not known for certain, and the column is text.
pub fn of_allowed(is_set: bool, allowed: Option<&str>) -> Type {
    let labels = allowed.filter(|list| !list.contains('\\')).map(|list| list.split(',').map(str::to_owned).collect());
    match labels {
        Some(labels) if is_set => Type::Set { labels },
        Some(labels) => Type::Enum { labels },
        None => LONG_TEXT,
    }
}
