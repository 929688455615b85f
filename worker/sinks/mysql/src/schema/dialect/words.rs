//! Pieces of a statement, spelled for the sink's sessions whatever quoting the source's had.

use changefeed_mysql_client::sql;
use changefeed_mysql_ddl::{Session, Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A keyword, or a name without quotes.
    Bare,
    Name,
    Constant,
    Symbol,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub sort: Sort,
    /// As SQL.
    pub text: String,
    /// Without quotes.
    pub value: String,
    /// Nothing stood between it and the word before, which matters within `<=` and `count(`.
    is_glued: bool,
}

impl Word {
    /// For a keyword or a symbol.
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self.sort, Sort::Bare | Sort::Symbol) && self.text.eq_ignore_ascii_case(wanted)
    }

    pub fn is_any(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|wanted| self.is(wanted))
    }

    pub fn may_name(&self, name: &str) -> bool {
        matches!(self.sort, Sort::Bare | Sort::Name) && super::is_same_name(&self.value, name)
    }
}

pub fn read(statement: &str, session: &Session) -> Vec<Word> {
    let mut end = 0;
    let word = |(token, span): (Token<'_>, std::ops::Range<usize>)| {
        let mut is_glued = std::mem::replace(&mut end, span.end) == span.start;
        let raw = &statement[span];
        let (sort, text, value) = match token {
            Token::Name(name) => (Sort::Name, sql::name(&name), name),
            Token::Text(text) => {
                // Two strings that touch would read as one with a quote in it.
                is_glued = false;
                (Sort::Constant, sql::text(&text), text)
            }
            Token::Word(_) => (Sort::Bare, raw.to_owned(), raw.to_owned()),
            Token::Bytes(_) | Token::Number(_) => (Sort::Constant, raw.to_owned(), raw.to_owned()),
            Token::Symbol(_) | Token::Invalid(_) => (Sort::Symbol, raw.to_owned(), raw.to_owned()),
        };
        Word { sort, text, value, is_glued }
    };
    let mut words: Vec<_> = tokens(statement, session).map(word).collect();
    words.pop_if(|last| last.is(";"));
    words
}

pub fn write(words: &[Word]) -> String {
    let mut text = String::new();
    for word in words {
        if !word.is_glued && !text.is_empty() && !text.ends_with('(') {
            text.push(' ');
        }
        text.push_str(&word.text);
    }
    text
}

/// `phrase` is keywords with spaces between.
pub fn starts(words: &[Word], phrase: &str) -> bool {
    phrase.split(' ').enumerate().all(|(at, wanted)| words.get(at).is_some_and(|word| word.is(wanted)))
}

/// Passes the first of `phrases` that `words` starts with.
pub fn eat(words: &mut &[Word], phrases: &[&str]) -> bool {
    let found = phrases.iter().find(|phrase| starts(words, phrase));
    found.inspect(|phrase| *words = &words[phrase.split(' ').count()..]).is_some()
}

/// Passes one word, or a pair of brackets with all that is in them.
pub fn take<'a>(words: &mut &'a [Word]) -> &'a [Word] {
    let mut depth = 0;
    let closes = |word: &Word| {
        depth += i32::from(word.is("(")) - i32::from(word.is(")"));
        depth <= 0
    };
    let (taken, rest) = words.split_at(words.iter().position(closes).map_or(words.len(), |last| last + 1));
    *words = rest;
    taken
}

/// Passes a name, and gives the last of its dotted parts; or passes the value of an option.
pub fn take_value(words: &mut &[Word]) -> String {
    eat(words, &["="]);
    loop {
        let value = take(words).first().map(|word| word.value.clone()).unwrap_or_default();
        if !eat(words, &["."]) {
            return value;
        }
    }
}

/// What is before the first of `phrases` outside brackets, and the rest.
pub fn cut<'a>(words: &'a [Word], phrases: &[&str]) -> (&'a [Word], &'a [Word]) {
    let mut rest = words;
    while !rest.is_empty() && !phrases.iter().any(|phrase| starts(rest, phrase)) {
        take(&mut rest);
    }
    words.split_at(words.len() - rest.len())
}

/// What the commas outside brackets separate.
pub fn items(mut words: &[Word]) -> Vec<&[Word]> {
    let mut items = Vec::new();
    while !words.is_empty() {
        let (item, rest) = cut(words, &[","]);
        items.push(item);
        words = rest.get(1..).unwrap_or_default();
    }
    items
}

/// What a pair of brackets holds.
pub fn inside(words: &[Word]) -> &[Word] {
    if let [_, inner @ .., _] = words { inner } else { &[] }
}
