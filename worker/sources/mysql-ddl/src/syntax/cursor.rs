//! The steps that all the grammar's rules are made of.

use std::str::FromStr;

use changefeed_model::TableName;

use super::{Lexer, Token};
use crate::{DdlError, Result, Session};

pub struct Cursor<'a> {
    tokens: Vec<Token<'a>>,
    /// The next token's index. A rule may set it back to read a stretch again.
    pub position: usize,
    pub session: &'a Session,
}

impl<'a> Cursor<'a> {
    pub fn new(sql: &'a str, session: &'a Session) -> Self {
        let mut tokens: Vec<_> = Lexer::new(sql, session).collect();
        while tokens.last() == Some(&Token::Symbol(';')) {
            tokens.pop();
        }
        Self { tokens, position: 0, session }
    }

    pub fn rest(&self) -> &[Token<'a>] {
        self.tokens.get(self.position..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<&Token<'a>> {
        self.rest().first()
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&Token<'a>) -> Option<T>) -> Option<T> {
        let value = read(self.peek()?)?;
        self.position += 1;
        Some(value)
    }

    /// Whether the keywords of `phrase`, which spaces separate, come next.
    pub fn at(&self, phrase: &str) -> bool {
        let mut tokens = self.rest().iter();
        phrase.split(' ').all(|keyword| tokens.next().is_some_and(|token| token.is(keyword)))
    }

    pub fn at_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.at(phrase))
    }

    /// Takes all of `phrase`, or nothing.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.position += phrase.split(' ').count();
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Takes a phrase that only MariaDB knows. To MySQL its words may be names.
    pub fn eat_mariadb(&mut self, phrase: &str) -> bool {
        self.session.mariadb && self.eat(phrase)
    }

    /// `[WAIT n | NOWAIT]`
    pub fn skip_wait(&mut self) -> Result<()> {
        if self.eat_mariadb("WAIT") {
            return self.skip_value();
        }
        self.eat_mariadb("NOWAIT");
        Ok(())
    }

    /// Skips `name = value`, by which MariaDB passes any option on to the engine.
    pub fn skip_engine_option(&mut self) -> Result<bool> {
        let found =
            self.session.mariadb && matches!(self.rest(), [Token::Word(_) | Token::Name(_), Token::Symbol('='), ..]);
        if found {
            self.position += 1;
            self.skip_value()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.expected(phrase)) }
    }

    pub fn at_symbol(&self, symbol: char) -> bool {
        self.peek() == Some(&Token::Symbol(symbol))
    }

    pub fn eat_symbol(&mut self, symbol: char) -> bool {
        self.take(|token| (*token == Token::Symbol(symbol)).then_some(())).is_some()
    }

    pub fn expect_symbol(&mut self, symbol: char) -> Result<()> {
        if self.eat_symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("\"{symbol}\""))) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.peek().is_none() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }

    pub fn name(&mut self) -> Result<String> {
        let name = self.take(|token| match token {
            Token::Word(word) => Some((*word).to_owned()),
            Token::Name(name) => Some(name.clone()),
            _ => None,
        });
        name.ok_or_else(|| self.expected("a name"))
    }

    pub fn text(&mut self) -> Result<String> {
        let text = self.take(|token| if let Token::Text(text) = token { Some(text.clone()) } else { None });
        text.ok_or_else(|| self.expected("a string"))
    }

    pub fn name_or_text(&mut self) -> Result<String> {
        self.text().or_else(|_| self.name())
    }

    pub fn integer<T: FromStr>(&mut self) -> Result<T> {
        let integer = self.take(|token| if let Token::Number(digits) = token { digits.parse().ok() } else { None });
        integer.ok_or_else(|| self.expected("a whole number within range"))
    }

    /// `[(n)]`
    pub fn length<T: FromStr>(&mut self) -> Result<Option<T>> {
        if !self.eat_symbol('(') {
            return Ok(None);
        }
        let length = self.integer()?;
        self.expect_symbol(')')?;
        Ok(Some(length))
    }

    /// A database's or a table's own name, in the case that the server keeps it in.
    pub fn object_name(&mut self) -> Result<String> {
        self.name().map(|name| self.fold(&name))
    }

    pub fn default_database(&self) -> Result<String> {
        if self.session.database.is_empty() {
            return Err(DdlError("the statement names no database, and there is no default one".into()));
        }
        Ok(self.fold(&self.session.database))
    }

    pub fn table_name(&mut self) -> Result<TableName> {
        let first = self.object_name()?;
        if self.eat_symbol('.') {
            Ok(TableName::new(first, self.object_name()?))
        } else {
            Ok(TableName::new(self.default_database()?, first))
        }
    }

    /// One character for each, as the server folds: it knows no final sigma.
    fn fold(&self, name: &str) -> String {
        if !self.session.lower_case_names {
            return name.to_owned();
        }
        name.chars().filter_map(|c| c.to_lowercase().next()).collect()
    }

    /// `item [, item]...`
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_symbol(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `(item [, item]...)`
    pub fn bracketed_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_symbol('(')?;
        let items = self.list(item)?;
        self.expect_symbol(')')?;
        Ok(items)
    }

    /// Skips a pair of brackets and all that is in them.
    pub fn skip_brackets(&mut self) -> Result<()> {
        self.expect_symbol('(')?;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.peek() {
                Some(Token::Symbol('(')) => depth += 1,
                Some(Token::Symbol(')')) => depth -= 1,
                None | Some(Token::Invalid(_)) => return Err(self.expected("\")\"")),
                Some(_) => {}
            }
            self.position += 1;
        }
        Ok(())
    }

    /// Skips an option's `[=] value`.
    pub fn skip_value(&mut self) -> Result<()> {
        self.eat_symbol('=');
        let value = self.take(|token| (!matches!(token, Token::Symbol(_) | Token::Invalid(_))).then_some(()));
        value.ok_or_else(|| self.expected("a value"))
    }

    /// Skips the rest, which must be readable and hold no second statement.
    pub fn skip_to_end(&mut self) -> Result<()> {
        while self.take(|token| (!matches!(token, Token::Symbol(';') | Token::Invalid(_))).then_some(())).is_some() {}
        self.expect_end()
    }

    /// Quotes no string, since a statement that is not understood might hold a password.
    pub fn expected(&self, what: &str) -> DdlError {
        let found = match self.peek() {
            None => "the end of the statement".into(),
            Some(Token::Word(text) | Token::Number(text)) => format!("{text:.64}"),
            Some(Token::Name(name)) => format!("`{name:.64}`"),
            Some(Token::Text(_) | Token::Bytes(_)) => "a string".into(),
            Some(Token::Symbol(symbol)) => format!("\"{symbol}\""),
            Some(Token::Invalid(why)) => (*why).into(),
        };
        DdlError(format!("expected {what}, found {found}"))
    }
}
