//! A feed's row condition, as SQL for which the source gives the rows that the feed delivers.

use changefeed_crds::settings::SqlExpression;
use changefeed_model::{Column, ColumnType, Fault, Reason, Result};
use sqlparser::dialect::MySqlDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

/// The feed compares text as under `utf8mb4_bin`, so each text column is given that collation.
pub fn for_server(condition: &SqlExpression, columns: &[Column]) -> Result<String> {
    let tokens = Tokenizer::new(&MySqlDialect {}, &condition.sql).with_unescape(false).tokenize();
    let tokens =
        tokens.map_err(|error| Fault::new(Reason::ErrFilterFailed, format!("{}: {error}", condition.field)))?;
    let kind = |name: &str| {
        let column = columns.iter().find(|column| column.name.to_lowercase() == name.replace("``", "`").to_lowercase());
        column.map(|column| &column.kind)
    };
    let mut sql = String::new();
    for (at, token) in tokens.iter().enumerate() {
        use ColumnType::{Char, Enum, Set, Text, VarChar};
        let next = tokens[at + 1..].iter().find(|token| !matches!(token, Token::Whitespace(_)));
        let is_text = |name| match kind(name) {
            Some(Enum { .. }) => {
                let is_position = meets_number(tokens[at + 1..].iter()).or(meets_number(tokens[..at].iter().rev()));
                is_position != Some(true)
            }
            kind => matches!(kind, Some(Char { .. } | VarChar { .. } | Text { .. } | Set { .. })),
        };
        sql += &match token {
            Token::Word(word) if is_text(&word.value) && next != Some(&Token::LParen) => {
                format!("(CONVERT({token} USING utf8mb4) COLLATE utf8mb4_bin)")
            }
            _ => token.to_string(),
        };
    }
    Ok(format!("({sql})"))
}

/// Whether the nearest literal of the same test is a number, with which an ENUM is compared by its position.
/// A function's argument is text.
fn meets_number<'a>(tokens: impl Iterator<Item = &'a Token>) -> Option<bool> {
    for token in tokens {
        match token {
            Token::Number(..) => return Some(true),
            Token::SingleQuotedString(_) | Token::DoubleQuotedString(_) | Token::Comma => return Some(false),
            Token::Word(word) if ["AND", "OR", "XOR"].contains(&&*word.value.to_uppercase()) => break,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_columns_are_collated_and_literals_stay_as_they_are() {
        let text = |name| Column::new(name, ColumnType::VarChar { length: 9 });
        let columns = [text("state"), text("lower"), Column::new("n", ColumnType::Year)];
        let sql = r"LOWER(`State`) IN ('it''s', 'a\'state') AND n > 1e3".to_owned();
        assert_eq!(
            for_server(&SqlExpression { field: String::new(), sql }, &columns).unwrap(),
            r"(LOWER((CONVERT(`State` USING utf8mb4) COLLATE utf8mb4_bin)) IN ('it''s', 'a\'state') AND n > 1e3)"
        );
    }

    #[test]
    fn an_enum_is_text_unless_it_meets_a_number() {
        let columns = [Column::new("e", ColumnType::Enum { labels: Vec::new() })];
        let sql = "e LIKE 'p%' AND e IN (1, 2) AND 2 < e AND LEFT(e, 1) = 'p'".to_owned();
        let written = for_server(&SqlExpression { field: String::new(), sql }, &columns).unwrap();
        assert_eq!(
            written.replace("(CONVERT(e USING utf8mb4) COLLATE utf8mb4_bin)", "text"),
            "(text LIKE 'p%' AND e IN (1, 2) AND 2 < e AND LEFT(text, 1) = 'p')"
        );
    }
}
