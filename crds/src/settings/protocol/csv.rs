//! Resolves `spec.sink.csv`. Options are refused under which two different rows could give the same line.
//!
//! Numbers, flags and NULL stand without quotes. So neither the delimiter nor the quote may begin with a character of theirs,
//! and NULL may not look like a number. With no quote at all, only a text that escaping never gives can mean NULL.

use std::sync::LazyLock;

use regex::Regex;

use crate::resource::Csv;
use crate::settings::{CsvSettings, SpecError, syntax};

pub(crate) const DEFAULT_NULL: &str = r"\N";
pub(crate) const MAX_DELIMITER_BYTES: usize = 3;
pub(crate) const DELIMITER: &str = r"^[^-+.0-9A-Za-z\\\r\n][^0-9A-Za-z\\\r\n]*$";
pub(crate) const QUOTE: &str = r"^[^-+.0-9A-Za-z\r\n\x{80}-\x{10FFFF}]$";
pub(crate) const NUMBER: &str = r"^[-+.e]*[0-9][-+.e0-9]*$";
/// What escaping never gives.
pub(crate) const ESCAPED_NULL: &str = r"^\\[0-9A-Za-mo-qs-z][0-9A-Za-z]*$";

pub(crate) const NOT_A_DELIMITER: &str = "must be 1 to 3 bytes with no letter, digit, backslash or line break, and not \
    start with '.', '+' or '-', since values have those too; write a tab as \"\\t\", in double quotes";
pub(crate) const NOT_A_QUOTE: &str =
    "must be empty, or one ASCII character that is no letter, digit, '.', '+', '-' or line break";
pub(crate) const HAS_QUOTE: &str = "must not hold the quote";
pub(crate) const NOT_A_NULL: &str = "must not be a number, or hold a line break, the quote or the delimiter's first \
    character, since NULL could then not be told from a value; it defaults to \\N";
pub(crate) const NULL_IS_TEXT: &str =
    "must be an escape such as \\N when quote is empty, since NULL could otherwise not be told from the same text";

impl CsvSettings {
    /// Fails unless every row can be read back.
    pub fn check(&self) -> Result<(), SpecError> {
        static PATTERNS: LazyLock<[Regex; 4]> =
            LazyLock::new(|| [DELIMITER, QUOTE, NUMBER, ESCAPED_NULL].map(syntax::compile));
        let [a_delimiter, a_quote, a_number, an_escape] = &*PATTERNS;
        let Self { delimiter, null, .. } = self;
        let quote = self.quote.map(char::from);
        let is_structure = |it: char| matches!(it, '\r' | '\n') || Some(it) == quote || delimiter.starts_with(it);
        let faults = [
            ("delimiter", NOT_A_DELIMITER, delimiter.len() > MAX_DELIMITER_BYTES || !a_delimiter.is_match(delimiter)),
            ("quote", NOT_A_QUOTE, quote.is_some_and(|quote| !a_quote.is_match(&quote.to_string()))),
            ("delimiter", HAS_QUOTE, quote.is_some_and(|quote| delimiter.contains(quote))),
            ("null", NULL_IS_TEXT, quote.is_none() && !an_escape.is_match(null)),
            ("null", NOT_A_NULL, a_number.is_match(null) || null.contains(is_structure)),
        ];
        faults.into_iter().find(|(.., applies)| *applies).map_or(Ok(()), |(key, why, _)| Err(invalid(key, why)))
    }
}

fn invalid(key: &str, problem: &str) -> SpecError {
    SpecError::new(format!("spec.sink.csv.{key}"), problem)
}

pub(super) fn resolve(written: Csv, warnings: &mut Vec<String>) -> Result<CsvSettings, SpecError> {
    let defaults = CsvSettings::default();
    let settings = CsvSettings {
        delimiter: written.delimiter.unwrap_or(defaults.delimiter),
        quote: match written.quote.as_deref().map(str::as_bytes) {
            None => defaults.quote,
            Some([]) => None,
            Some([quote]) => Some(*quote),
            Some(_) => return Err(invalid("quote", NOT_A_QUOTE)),
        },
        null: written.null.unwrap_or(defaults.null),
        include_commit_ts: written.include_commit_ts.unwrap_or(false),
        binary_encoding: written.binary_encoding_method.unwrap_or_default(),
        output_old_value: written.output_old_value.unwrap_or(false),
        output_field_header: written.output_field_header.unwrap_or(false),
    };
    settings.check()?;
    if written.output_handle_key == Some(true) {
        warnings.push("spec.sink.csv.output-handle-key has no effect, as in TiCDC".to_owned());
    }
    Ok(settings)
}
