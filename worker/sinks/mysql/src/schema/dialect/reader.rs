//! Picks the details out of a CREATE TABLE, an ALTER TABLE or a CREATE INDEX that a server has accepted.

use super::details::{Collation, ColumnDetails, Constraint, Details};
use super::words::{Sort, Word, cut, eat, inside, items, starts, take, take_value};

const CONDITIONS: &[&str] = &["IF NOT EXISTS", "IF EXISTS"];
const CHARACTER_SET: &[&str] = &["CHARACTER SET", "CHAR SET", "CHARSET"];
const INDEX_WORDS: &[&str] = &["PRIMARY", "UNIQUE", "FULLTEXT", "SPATIAL", "KEY", "INDEX"];
const KEPT_OPTIONS: [&str; 4] = ["COMMENT", "AUTO_INCREMENT", "ROW_FORMAT", "KEY_BLOCK_SIZE"];
/// Each ends its statement.
const PARTITION_CLAUSES: &[&str] = &[
    "PARTITION BY",
    "REMOVE PARTITIONING",
    "ADD PARTITION",
    "DROP PARTITION",
    "TRUNCATE PARTITION",
    "REORGANIZE PARTITION",
    "COALESCE PARTITION",
];

pub fn read(mut words: &[Word]) -> Details {
    let mut details = Details::default();
    if eat(&mut words, &["SET STATEMENT"]) {
        words = cut(words, &["FOR"]).1.get(1..).unwrap_or_default();
    }
    let is_alter = starts(words, "ALTER");
    words = cut(words, &["TABLE", "INDEX"]).1;
    if starts(words, "INDEX") {
        index(words, None, &mut details);
        return details;
    }
    take(&mut words);
    eat(&mut words, CONDITIONS);
    take_value(&mut words);
    if eat(&mut words, &["WAIT"]) {
        take(&mut words);
    }
    eat(&mut words, &["NOWAIT"]);

    let (mut words, partitioning) = cut(words, PARTITION_CLAUSES);
    details.partitioning = without_engines(partitioning);
    if is_alter {
        items(words).into_iter().for_each(|item| clause(item, &mut details));
    } else if starts(words, "(") {
        items(inside(take(&mut words))).into_iter().for_each(|item| element(item, &mut details));
        options(words, &mut details);
    }
    details
}

fn clause(mut words: &[Word], details: &mut Details) {
    let words = &mut words;
    let subject = |words: &mut &[Word]| {
        eat(words, &["COLUMN"]);
        eat(words, CONDITIONS);
    };
    if eat(words, &["ADD", "MODIFY"]) {
        subject(words);
        let elements = if starts(words, "(") { items(inside(take(words))) } else { vec![*words] };
        elements.into_iter().for_each(|item| element(item, details));
    } else if eat(words, &["CHANGE"]) {
        subject(words);
        take_value(words);
        element(words, details);
    } else if eat(words, &["DROP FOREIGN KEY", "DROP CHECK", "DROP CONSTRAINT"]) {
        subject(words);
        details.dropped_constraints.push(take_value(words));
    } else if eat(words, &["DROP INDEX", "DROP KEY", "DROP PRIMARY", "DROP SYSTEM VERSIONING", "DROP PERIOD FOR"]) {
        // The definitions tell.
    } else if eat(words, &["DROP"]) {
        subject(words);
        details.dropped_columns.push(take_value(words));
    } else if eat(words, &["ALTER INDEX", "ALTER KEY"]) {
        subject(words);
        let name = take_value(words);
        details.index_visibility.push((name, eat(words, &["VISIBLE", "NOT IGNORED"])));
    } else if eat(words, &["ALTER"]) {
        subject(words);
        let name = take_value(words).to_lowercase();
        if eat(words, &["SET"]) {
            details.edits.insert(name, attributes(words));
        }
    } else if !eat(words, &["RENAME", "ORDER BY"]) {
        details.converts |= eat(words, &["CONVERT TO"]);
        options(words, details);
    }
}

fn element(mut words: &[Word], details: &mut Details) {
    let words = &mut words;
    let mut symbol = None;
    if eat(words, &["CONSTRAINT"]) {
        eat(words, CONDITIONS);
        if !words.first().is_some_and(|word| word.is_any(&["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"])) {
            symbol = Some(take_value(words));
        }
    }
    let is_foreign_key = eat(words, &["FOREIGN KEY"]);
    if is_foreign_key || eat(words, &["CHECK"]) {
        eat(words, CONDITIONS);
        let body = cut(words, &["("]).1.to_vec();
        details.constraints.push(Constraint { name: symbol, is_foreign_key, body });
    } else if words.first().is_some_and(|word| word.is_any(INDEX_WORDS)) {
        index(words, symbol, details);
    } else if !eat(words, &["PERIOD FOR", "SYSTEM VERSIONING", "LIKE"]) {
        let name = take_value(words).to_lowercase();
        let kind = take(words);
        let arguments = if starts(words, "(") { take(words).to_vec() } else { Vec::new() };
        let mut column = ColumnDetails { arguments, ..attributes(words) };
        // MariaDB's is a LONGTEXT.
        if starts(kind, "JSON") {
            column.collation = Some(Collation::Binary);
        } else if starts(kind, "NCHAR") || starts(kind, "NVARCHAR") || starts(kind, "NATIONAL") {
            column.collation.get_or_insert(Collation::Default);
        }
        details.columns.insert(name, column);
    }
}

fn index(mut words: &[Word], symbol: Option<String>, details: &mut Details) {
    let words = &mut words;
    let is_primary = starts(words, "PRIMARY");
    while eat(words, INDEX_WORDS) || eat(words, CONDITIONS) {}
    let name = (!starts(words, "(") && !starts(words, "USING")).then(|| take_value(words));
    let name = if is_primary { Some("primary".to_owned()) } else { name.or(symbol) };
    let body = cut(words, &["("]).1;
    let is_functional = items(inside(take(&mut &*body))).iter().any(|part| starts(part, "("));
    if name.is_some() || is_functional {
        details.indexes.insert(name.unwrap_or_default().to_lowercase(), body.to_vec());
    }
}

fn attributes(words: &mut &[Word]) -> ColumnDetails {
    let mut column = ColumnDetails::default();
    while !words.is_empty() && !eat(words, &["AFTER", "REFERENCES"]) {
        if eat(words, CHARACTER_SET) {
            take(words);
            column.collation.get_or_insert(Collation::Default);
        } else if eat(words, &["COLLATE"]) {
            column.collation = Some(collation(words));
        } else if eat(words, &["BINARY"]) {
            column.collation = Some(Collation::Binary);
        } else if eat(words, &["AS"]) && starts(words, "(") {
            column.expression = take(words).to_vec();
        } else if eat(words, &["DEFAULT"]) {
            column.default = default(words).to_vec();
        } else if eat(words, &["COMPRESSED"]) {
            column.is_compressed = true;
        } else if eat(words, &["SRID"]) {
            column.srid = take(words).first().cloned();
        } else if let [word, ..] = take(words)
            && word.is_any(&["VISIBLE", "INVISIBLE"])
        {
            column.is_invisible = Some(word.is("INVISIBLE"));
        }
    }
    column
}

/// A constant with its sign or its introducer, a call, or anything in brackets.
fn default<'a>(words: &mut &'a [Word]) -> &'a [Word] {
    let all = *words;
    while eat(words, &["-", "+", "~", "!", "@"]) {}
    let is_bare = take(words).first().is_some_and(|first| first.sort == Sort::Bare);
    if is_bare && starts(words, "(") {
        take(words);
    }
    while words.first().is_some_and(|word| word.sort == Sort::Constant) {
        take(words);
    }
    &all[..all.len() - words.len()]
}

fn options(mut words: &[Word], details: &mut Details) {
    let words = &mut words;
    while !words.is_empty() && !eat(words, &["AS", "SELECT"]) {
        if eat(words, CHARACTER_SET) {
            take_value(words);
            details.collation.get_or_insert(Collation::Default);
        } else if eat(words, &["COLLATE"]) {
            details.collation = Some(collation(words));
        } else if let Some(option) = KEPT_OPTIONS.into_iter().find(|option| eat(words, &[*option])) {
            eat(words, &["="]);
            details.options.extend(take(words).first().map(|value| (option, value.clone())));
        } else {
            take(words);
        }
    }
}

fn collation(words: &mut &[Word]) -> Collation {
    match take_value(words).to_lowercase() {
        name if name == "default" => Collation::Default,
        name => Collation::Named(name),
    }
}

/// The target's tables are InnoDB, whatever the source's are.
fn without_engines(mut words: &[Word]) -> Vec<Word> {
    let mut kept = Vec::new();
    while let [word, rest @ ..] = words {
        if eat(&mut words, &["STORAGE ENGINE =", "ENGINE ="]) {
            take(&mut words);
        } else {
            kept.push(word.clone());
            words = rest;
        }
    }
    kept
}
