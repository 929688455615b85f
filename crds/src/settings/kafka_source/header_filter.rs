//! `source.header-filter`, such as `region ~ '^eu-' and not (replayed or tenant ~ '^test$')`.

use regex::bytes::{Regex, RegexBuilder};

use crate::resource::MAX_HEADER_FILTER_LENGTH;

/// These bound the memory and the stack of one filter, since the operator compiles what any user writes.
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_PATTERNS: usize = 32;
const MAX_DEPTH: usize = 32;

/// Which messages to read, by their headers.
#[derive(Clone, Debug)]
pub struct HeaderFilter(Node);

#[derive(Clone, Debug)]
enum Node {
    /// Some header has this name and, if there is a pattern, a value in which it is found.
    Header(String, Option<Regex>),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
}

impl HeaderFilter {
    /// The error is the rest of a sentence about the filter.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.chars().count() > MAX_HEADER_FILTER_LENGTH {
            return Err(format!("may have at most {MAX_HEADER_FILTER_LENGTH} characters"));
        }
        let mut parser = Parser { text, rest: text.trim_start(), patterns: 0 };
        let node = parser.any(0)?;
        if parser.rest.is_empty() { Ok(Self(node)) } else { Err(parser.expected("`and`, `or` or the end")) }
    }

    /// `headers` are a message's names and values. A name may repeat, and a value may be null.
    pub fn matches<Name: AsRef<[u8]>>(&self, headers: &[(Name, Option<&[u8]>)]) -> bool {
        self.0.matches(headers)
    }
}

impl Node {
    fn matches<Name: AsRef<[u8]>>(&self, headers: &[(Name, Option<&[u8]>)]) -> bool {
        match self {
            Self::Header(wanted, pattern) => headers.iter().any(|(name, value)| {
                name.as_ref() == wanted.as_bytes()
                    && pattern.as_ref().is_none_or(|pattern| value.is_some_and(|value| pattern.is_match(value)))
            }),
            Self::Not(node) => !node.matches(headers),
            Self::All(nodes) => nodes.iter().all(|node| node.matches(headers)),
            Self::Any(nodes) => nodes.iter().any(|node| node.matches(headers)),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    /// Never starts with a space.
    rest: &'a str,
    patterns: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Node, String> {
        let mut nodes = vec![self.all(depth)?];
        while self.keyword("or") {
            nodes.push(self.all(depth)?);
        }
        Ok(Node::Any(nodes))
    }

    fn all(&mut self, depth: usize) -> Result<Node, String> {
        let mut nodes = vec![self.operand(depth)?];
        while self.keyword("and") {
            nodes.push(self.operand(depth)?);
        }
        Ok(Node::All(nodes))
    }

    fn operand(&mut self, depth: usize) -> Result<Node, String> {
        if depth > MAX_DEPTH {
            return Err(format!("is nested more than {MAX_DEPTH} deep"));
        }
        if self.keyword("not") {
            return Ok(Node::Not(Box::new(self.operand(depth + 1)?)));
        }
        if self.symbol('(') {
            let node = self.any(depth + 1)?;
            return if self.symbol(')') { Ok(node) } else { Err(self.expected("`and`, `or` or `)`")) };
        }
        let name = self.name()?;
        let pattern = if self.symbol('~') { Some(self.pattern()?) } else { None };
        Ok(Node::Header(name, pattern))
    }

    fn name(&mut self) -> Result<String, String> {
        if let Some(name) = self.quoted()? {
            return Ok(name);
        }
        let word = self.word();
        if word.is_empty() || ["and", "or"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword)) {
            return Err(self.expected("a header's name, `not` or `(`"));
        }
        self.advance(word.len());
        Ok(word.to_owned())
    }

    fn pattern(&mut self) -> Result<Regex, String> {
        let pattern = self.quoted()?.ok_or_else(|| self.expected("a regular expression in quotes"))?;
        self.patterns += 1;
        if self.patterns > MAX_PATTERNS {
            return Err(format!("may have at most {MAX_PATTERNS} regular expressions; join some with `|`"));
        }
        RegexBuilder::new(&pattern).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("has `{pattern}`, which is not a regular expression: {cause}")
        })
    }

    /// A quote is doubled to stand for itself, so that backslashes are left to the regular expression.
    fn quoted(&mut self) -> Result<Option<String>, String> {
        let Some(quote) = self.rest.chars().next().filter(|first| matches!(first, '\'' | '"')) else { return Ok(None) };
        let (mut content, mut rest) = (String::new(), &self.rest[1..]);
        loop {
            let (part, after) = rest.split_once(quote).ok_or_else(|| format!("has a {quote} that is never closed"))?;
            content.push_str(part);
            let Some(after) = after.strip_prefix(quote) else {
                self.rest = after.trim_start();
                return Ok(Some(content));
            };
            content.push(quote);
            rest = after;
        }
    }

    fn word(&self) -> &'a str {
        let end = self.rest.find(|character: char| !character.is_alphanumeric() && !"._-:/".contains(character));
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let is_next = self.word().eq_ignore_ascii_case(keyword);
        self.advance(if is_next { keyword.len() } else { 0 });
        is_next
    }

    fn symbol(&mut self, symbol: char) -> bool {
        let is_next = self.rest.starts_with(symbol);
        self.advance(if is_next { symbol.len_utf8() } else { 0 });
        is_next
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn expected(&self, what: &str) -> String {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        format!("needs {what} at character {column}; write it as in region ~ '^eu-' and not replayed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn judges_a_message_by_its_headers() {
        let headers: [(&str, Option<&[u8]>); 6] = [
            ("region", Some(b"eu-west")),
            ("tag", Some(b"a")),
            ("tag", Some(b"it's")),
            ("null", None),
            ("or else", Some(b"\xff12")),
            ("notes", Some(b"")),
        ];
        for (filter, expected) in [
            ("region ~ '^eu-'", true),
            ("region~'west'", true),
            ("region ~ '^west'", false),
            ("Region", false),
            ("absent ~ ''", false),
            ("not absent ~ 'x'", true),
            ("tag ~ '^a$' and tag ~ 'it''s' and tag ~ \"'\"", true),
            ("null", true),
            ("null ~ ''", false),
            (r"'or else' ~ '\d\d$'", true),
            ("notes ~ '^$'", true),
            ("region or absent and absent", true),
            ("(region or absent) and absent", false),
            ("NOT region OR tag", true),
            ("not(region or tag)", false),
            ("not not region", true),
        ] {
            assert_eq!(HeaderFilter::parse(filter).expect(filter).matches(&headers), expected, "{filter}");
        }
    }

    #[test]
    fn says_what_is_wrong_and_where() {
        for (filter, expected) in [
            (" ", "needs a header's name, `not` or `(` at character 2"),
            ("a and or b", "needs a header's name, `not` or `(` at character 7"),
            ("é = 'b'", "needs `and`, `or` or the end at character 3"),
            ("a ~ b", "needs a regular expression in quotes at character 5"),
            ("(a", "needs `and`, `or` or `)` at character 3"),
            ("a ~ 'b''", "has a ' that is never closed"),
            ("a ~ '('", "not a regular expression: unclosed group"),
            (&"(".repeat(100), "nested more than 32 deep"),
            (&"not ".repeat(100), "nested more than 32 deep"),
            (&["a ~ 'b'"; 33].join(" or "), "at most 32 regular expressions"),
        ] {
            let error = HeaderFilter::parse(filter).expect_err(filter);
            assert!(error.contains(expected), "{filter}: {error}");
        }
    }
}
