//! Column defaults.
//!
//! No row is decoded by a default; it only describes the column. So a constant whose stored form is
//! not certain is recorded as an expression, which claims no value, and the table stays known.

use changefeed_model::{Column, ColumnDefault, ColumnType};

use super::{charset, same_name};
use crate::Session;
use crate::syntax::Literal;

/// The default that `column`, whose type and character set are final, gets from `written`.
pub fn resolve(written: &Literal, column: &Column, session: &Session) -> Option<ColumnDefault> {
    let computed = matches!(column.kind, ColumnType::Text { .. } | ColumnType::Blob { .. } | ColumnType::Other { .. });
    let constant = match written {
        _ if column.auto_increment || column.generated.is_some() => return None,
        Literal::Null => return None,
        Literal::Now => return Some(ColumnDefault::CurrentTimestamp),
        Literal::Expression => None,
        _ if computed && session.mariadb => None,
        Literal::Text(text) if text.contains(char::REPLACEMENT_CHARACTER) => None,
        _ => constant(written, column, session),
    };
    Some(constant.unwrap_or(ColumnDefault::Expression))
}

fn constant(written: &Literal, column: &Column, session: &Session) -> Option<ColumnDefault> {
    let text = || text(written, column.charset.as_deref().unwrap_or("ascii"));
    let literal = match (&column.kind, written) {
        (ColumnType::Binary { length }, _) => {
            let mut bytes = bytes(written)?;
            bytes.resize(usize::from(u8::try_from(*length).ok()?), 0);
            return Some(ColumnDefault::Bytes(bytes));
        }
        (ColumnType::VarBinary { .. }, _) => return bytes(written).map(ColumnDefault::Bytes),
        // Only the empty string gets this far, outside strict mode, and MySQL ignores it.
        (ColumnType::Text { .. } | ColumnType::Blob { .. }, _) => return None,
        (ColumnType::Char { .. }, _) => text()?.trim_end_matches(' ').into(),
        (ColumnType::VarChar { .. }, _) => text()?,
        (ColumnType::Enum { labels }, Literal::Number(number)) => {
            // Newer servers read the number as a label first.
            if labels.contains(number) && session.acts_as_mysql_9_6()? {
                number.clone()
            } else {
                labels.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.clone()
            }
        }
        (ColumnType::Enum { labels }, _) => labels[find_label(labels, text()?.trim_end_matches(' '))?].clone(),
        (ColumnType::Set { labels }, _) => {
            let text = text()?;
            let members = text.trim_end_matches(' ').split(',').filter(|member| !member.is_empty());
            let chosen: Vec<_> = members.map(|member| find_label(labels, member)).collect::<Option<_>>()?;
            let members = (0..labels.len()).filter(|position| chosen.contains(position));
            members.map(|position| labels[position].as_str()).collect::<Vec<_>>().join(",")
        }
        (ColumnType::Bit { .. }, Literal::Text(text)) => big_endian(text.as_bytes())?,
        (ColumnType::Year, Literal::Number(text) | Literal::Text(text)) => match text.parse::<u16>() {
            Ok(year @ 1..70) => (2000 + year).to_string(),
            Ok(year @ 70..100) => (1900 + year).to_string(),
            Ok(0) if text.len() < 4 && matches!(written, Literal::Text(_)) => "2000".into(),
            _ => text.clone(),
        },
        (_, Literal::Bytes(bytes)) => big_endian(bytes)?,
        (_, Literal::Number(text) | Literal::Text(text)) => text.clone(),
        _ => return None,
    };
    Some(ColumnDefault::Literal(literal))
}

fn text(written: &Literal, charset: &str) -> Option<String> {
    match written {
        Literal::Text(text) => Some(text.clone()),
        Literal::Bytes(bytes) => charset::decode(bytes, charset),
        Literal::Number(number) => is_printed_as_written(number).then(|| number.clone()),
        _ => None,
    }
}

fn bytes(written: &Literal) -> Option<Vec<u8>> {
    match written {
        Literal::Bytes(bytes) => Some(bytes.clone()),
        _ => text(written, charset::BINARY).map(String::into_bytes),
    }
}

/// True of `1.50` and `-3`; not of `007`, `.5` or `1e2`.
fn is_printed_as_written(number: &str) -> bool {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    whole.parse::<i128>().is_ok_and(|value| value.to_string() == whole) && fraction.parse::<u128>().is_ok()
}

fn big_endian(bytes: &[u8]) -> Option<String> {
    let value = bytes.iter().try_fold(0_u64, |sum, byte| Some(sum.checked_mul(256)? + u64::from(*byte)))?;
    Some(value.to_string())
}

fn find_label(labels: &[String], wanted: &str) -> Option<usize> {
    let exact = labels.iter().position(|label| label == wanted);
    exact.or_else(|| labels.iter().position(|label| same_name(label, wanted)))
}
