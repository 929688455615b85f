//! What running a logged statement on another server needs: the objects that it relies on, and its text without what
//! belongs to the first server alone.

use std::ops::Range;

use changefeed_model::TableName;

use crate::syntax::{self, Command, Lexer, TableSource, Token, Transfer, column_renames};
use crate::{Result, Session};

/// What a statement about tables involves, beyond the definitions that it leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// The steps of a `RENAME TABLE`, in order.
    pub table_renames: Vec<(TableName, TableName)>,
    /// The old and the new name of each column that it renames or defines anew.
    pub column_renames: Vec<(String, String)>,
    /// The original of a `CREATE TABLE ... LIKE`.
    pub like: Option<TableName>,
    /// The existing tables between which it moves a partition's rows.
    pub trades_between: Vec<TableName>,
    /// It is one of MariaDB's `CONVERT PARTITION` and `CONVERT TABLE`.
    pub converts_partition: bool,
    /// It discards or imports a tablespace, and so relies on the first server's files.
    pub handles_files: bool,
    pub is_of_sequence: bool,
}

pub fn outline(sql: &str, session: &Session) -> Result<Outline> {
    let tokens: Vec<_> = Lexer::new(sql, session).collect();
    let object = tokens.iter().find(|token| token.is_any(&["TABLE", "INDEX", "SEQUENCE"]));
    let mut outline = Outline { is_of_sequence: object.is_some_and(|it| it.is("SEQUENCE")), ..Outline::default() };
    match syntax::parse(sql, session)? {
        Command::RenameTables { pairs, .. } => outline.table_renames = pairs,
        Command::CreateTable { source: Ok(TableSource::Like(original)), .. } => outline.like = Some(original),
        Command::AlterTable { name, alteration, .. } => {
            outline.column_renames = column_renames(sql, session)?;
            outline.handles_files = tokens
                .windows(2)
                .any(|pair| pair[0].is_any(&["DISCARD", "IMPORT"]) && pair[1].is_any(&["TABLESPACE", "PARTITION"]));
            if let Some((partner, transfer)) = alteration?.partner {
                outline.trades_between = if transfer == Transfer::ToTable { vec![name] } else { vec![name, partner] };
                outline.converts_partition = transfer != Transfer::Exchange;
            }
        }
        _ => {}
    }
    Ok(outline)
}

/// Describes each foreign key in a `CREATE` or `ALTER TABLE` whose action changes the table's own rows.
pub fn cascades(sql: &str, session: &Session) -> Vec<String> {
    let tokens: Vec<_> = Lexer::new(sql, session).collect();
    // Older servers read a column's own REFERENCES, and make nothing of it.
    let heeds_columns = session.mariadb || session.server_version >= 90_000;
    let (mut found, mut symbol, mut is_declared, mut key) = (Vec::new(), None, false, None);
    for (at, token) in tokens.iter().enumerate() {
        let rest = &tokens[at + 1..];
        if token.is("CONSTRAINT") {
            symbol = rest.first().filter(|_| rest.get(1).is_some_and(|next| next.is("FOREIGN"))).and_then(name_of);
        } else if token.is("FOREIGN") && rest.first().is_some_and(|next| next.is("KEY")) {
            is_declared = rest.iter().take(6).any(|next| *next == Token::Symbol('('));
        } else if token.is("REFERENCES") {
            let parent = rest.get(if rest.get(1) == Some(&Token::Symbol('.')) { 2 } else { 0 }).and_then(name_of);
            let label = format!(
                "{}to {}",
                symbol.take().map(|name| name + " ").unwrap_or_default(),
                parent.unwrap_or_default()
            );
            key = (std::mem::take(&mut is_declared) || heeds_columns).then_some(label);
        } else if let (Some(key), [Token::Word(event), action @ ..]) = (&key, rest)
            && token.is("ON")
        {
            let action = match action {
                [first, ..] if first.is("CASCADE") => "CASCADE",
                [first, second, ..] if first.is("SET") && second.is("NULL") => "SET NULL",
                [first, second, ..] if first.is("SET") && second.is("DEFAULT") => "SET DEFAULT",
                _ => continue,
            };
            found.push(format!("{key} (ON {} {action})", event.to_ascii_uppercase()));
        }
    }
    found
}

fn name_of(token: &Token<'_>) -> Option<String> {
    match token {
        Token::Word(word) => Some((*word).to_owned()),
        Token::Name(name) => Some(name.clone()),
        _ => None,
    }
}

/// A `CREATE` or `ALTER TABLE` that leaves the table in InnoDB and ends no transaction of its own. A new table whose
/// options name no character set and no collation gets `defaults` among them.
pub fn table_statement(sql: &str, session: &Session, defaults: Option<&str>) -> String {
    let tokens = placed(sql, session);
    let creates = tokens.first().is_some_and(|(token, _)| token.is("CREATE"));
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    let (mut depth, mut columns_end, mut names_charset) = (0_usize, None, false);
    for (at, (token, span)) in tokens.iter().enumerate() {
        match token {
            Token::Symbol('(') => depth += 1,
            Token::Symbol(')') => {
                depth = depth.saturating_sub(1);
                columns_end = columns_end.or((depth == 0).then_some(span.end));
            }
            _ if token.is("ENGINE") => {
                let value = tokens[at + 1..].iter().find(|(next, _)| *next != Token::Symbol('='));
                let is_assigned = tokens.get(at + 1).is_some_and(|(next, _)| *next == Token::Symbol('='));
                // A column may have this name too.
                let is_option = depth == 0 && (is_assigned || (creates && columns_end.is_some()));
                edits.extend(
                    value
                        .filter(|(name, _)| is_option && lacks_transactions(name))
                        .map(|(_, span)| (span.clone(), "InnoDB".into())),
                );
            }
            _ if depth > 0 || columns_end.is_none() => {}
            _ if token.is_any(&["CHARSET", "CHARACTER", "CHAR", "COLLATE"]) => names_charset = true,
            // The log has `CREATE TABLE ... SELECT` so.
            _ if creates && token.is("START") => {
                let last = tokens.get(at + 1).filter(|(next, _)| next.is("TRANSACTION"));
                edits.extend(last.map(|(_, last)| (span.start..last.end, String::new())));
            }
            _ => {}
        }
    }
    if let Some((end, defaults)) = columns_end.zip(defaults).filter(|_| creates && !names_charset) {
        edits.insert(0, (end..end, format!(" {defaults} ")));
    }
    let mut text = sql.to_owned();
    edits.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
    text
}

fn lacks_transactions(engine: &Token<'_>) -> bool {
    let name = if let Token::Text(text) = engine { Some(text.clone()) } else { name_of(engine) };
    let others = ["MyISAM", "Aria", "MEMORY", "HEAP", "ARCHIVE", "CSV", "BLACKHOLE"];
    name.is_some_and(|name| others.iter().any(|other| other.eq_ignore_ascii_case(&name)))
}

/// A `CREATE` or `ALTER VIEW` as a `CREATE OR REPLACE` of a view that runs with its reader's rights. The first
/// server's definer is no account elsewhere, and the rights of whoever runs the statement must not take its place.
pub fn view_statement(sql: &str, session: &Session) -> Option<String> {
    let tokens = placed(sql, session);
    let mut rest = tokens.iter().skip_while(|(token, _)| !token.is("VIEW")).skip(1).peekable();
    if rest.next_if(|(token, _)| token.is("IF")).is_some() {
        rest.nth(1);
    }
    Some(format!("CREATE OR REPLACE SQL SECURITY INVOKER VIEW {}", &sql[rest.next()?.1.start..]))
}

fn placed<'a>(sql: &'a str, session: &'a Session) -> Vec<(Token<'a>, Range<usize>)> {
    Lexer::new(sql, session).zip(Lexer::new(sql, session).spans()).collect()
}
