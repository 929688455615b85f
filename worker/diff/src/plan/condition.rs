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
    let is_text = |name: &str| {
        use ColumnType::{Char, Set, Text, VarChar};
        let column = columns.iter().find(|column| column.name.to_lowercase() == name.replace("``", "`").to_lowercase());
        column.is_some_and(|column| matches!(column.kind, Char { .. } | VarChar { .. } | Text { .. } | Set { .. }))
    };
    let mut sql = String::new();
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens[at + 1..].iter().find(|token| !matches!(token, Token::Whitespace(_)));
        sql += &match token {
            Token::Word(word) if is_text(&word.value) && next != Some(&Token::LParen) => {
                format!("(CONVERT({token} USING utf8mb4) COLLATE utf8mb4_bin)")
            }
            _ => token.to_string(),
        };
    }
    Ok(format!("({sql})"))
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
}
