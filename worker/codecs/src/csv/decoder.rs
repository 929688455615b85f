//! Reads the records of one file, by the columns of its schema file.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use changefeed_crds::settings::{BinaryEncoding, CsvSettings};
use changefeed_model::Tso;

use super::dialect::{Dialect, Field};
use super::header::leading_names;
use crate::decode::{Reader, Result};
use crate::files::ListedColumn;
use crate::format::tidb_type::Family;
use crate::{Datum, DecodeError, Decoded, DecodedOp, DecodedRow, Fields};

const SAME_OPTIONS: &str = "sink.csv must be as it was when the file was written";

pub struct CsvReader {
    settings: CsvSettings,
    dialect: Dialect,
    columns: Vec<(ListedColumn, Family)>,
    expects_header: bool,
    /// The old row of an update, whose new one is the next record.
    old: Option<Fields>,
}

impl CsvReader {
    pub fn new(settings: &CsvSettings, columns: &[ListedColumn]) -> Result<Self> {
        let typed = |column: &ListedColumn| {
            let unknown = || format!("column {:.64?} has the unknown type {:.64?}", column.name, column.kind);
            Ok((column.clone(), column.family().ok_or_else(|| DecodeError::malformed(unknown()))?))
        };
        Ok(Self {
            settings: settings.clone(),
            dialect: Dialect::new(settings),
            columns: columns.iter().map(typed).collect::<Result<_>>()?,
            expects_header: settings.output_field_header,
            old: None,
        })
    }

    /// `None` for the header, and for the first record of an update.
    pub fn read(&mut self, record: &[u8]) -> Result<Option<Decoded>> {
        let fields = self.dialect.split(record)?;
        let (found, leading) = (fields.len(), leading_names(&self.settings).count());
        let wanted = leading + self.columns.len();
        if found != wanted {
            let why = format!("a record has {found} fields where its schema file calls for {wanted}; {SAME_OPTIONS}");
            return Err(DecodeError::malformed(why));
        }
        if std::mem::take(&mut self.expects_header) {
            return self.check_header(&fields).map(|()| None);
        }
        let (marks, values) = fields.split_at(leading);
        let mark = |at: usize| {
            let text = marks[at].text.as_deref().and_then(|bytes| std::str::from_utf8(bytes).ok());
            text.ok_or_else(|| DecodeError::malformed(format!("field {} is NULL or not UTF-8", at + 1)))
        };
        let commit_ts = match self.settings.include_commit_ts {
            true => Tso(mark(3)?.parse().map_err(|_| DecodeError::malformed("commit-ts is not a number"))?),
            false => Tso::default(),
        };
        let is_update = match marks.last().filter(|_| self.settings.output_old_value) {
            None => false,
            // It is never NULL, though the null text may be the same word.
            Some(flag) => match flag.text.as_deref().unwrap_or(self.settings.null.as_bytes()) {
                b"true" => true,
                b"false" => false,
                _ => return Err(DecodeError::malformed("is-update is neither true nor false")),
            },
        };

        let (image, key) = self.image(values)?;
        let (op, before, after) = match (mark(0)?, is_update, self.old.take()) {
            ("I", false, None) => (DecodedOp::Insert, None, Some(image)),
            ("D", false, None) => (DecodedOp::Delete, Some(image), None),
            ("U", _, None) => (DecodedOp::Update, None, Some(image)),
            ("I", true, old @ Some(_)) => (DecodedOp::Update, old, Some(image)),
            ("D", true, None) => {
                self.old = Some(image);
                return Ok(None);
            }
            ("I" | "U" | "D", ..) => return Err(half_an_update()),
            (unknown, ..) => return Err(DecodeError::unknown_op(unknown)),
        };
        let bare = DecodedRow::new(op, mark(2)?.to_owned(), mark(1)?.to_owned(), commit_ts);
        Ok(Some(Decoded::Row(DecodedRow { key, before, after, ..bare })))
    }

    pub fn finish(&self) -> Result<()> {
        if self.old.is_some() { Err(half_an_update()) } else { Ok(()) }
    }

    fn check_header(&self, fields: &[Field<'_>]) -> Result<()> {
        let mut names: Vec<&str> = leading_names(&self.settings).collect();
        names.extend(self.columns.iter().map(|(column, _)| column.name.as_str()));
        match names.iter().zip(fields).find(|(name, field)| field.text.as_deref() != Some(name.as_bytes())) {
            Some((name, _)) => Err(DecodeError::malformed(format!("the header lacks {name:.64?}; {SAME_OPTIONS}"))),
            None => Ok(()),
        }
    }

    /// With its primary key.
    fn image(&self, values: &[Field<'_>]) -> Result<(Fields, Fields)> {
        let (mut image, mut key) = (Vec::with_capacity(values.len()), Vec::new());
        for ((column, family), value) in self.columns.iter().zip(values) {
            let datum = self.typed(*family, value);
            let unsuited = || format!("the value of {:.64?} does not suit its type; {SAME_OPTIONS}", column.name);
            let named = (column.name.clone(), datum.ok_or_else(|| DecodeError::malformed(unsuited()))?);
            key.extend(column.is_key().then(|| named.clone()));
            image.push(named);
        }
        Ok((Fields(image), Fields(key)))
    }

    fn typed(&self, family: Family, field: &Field<'_>) -> Option<Datum> {
        let Some(bytes) = &field.text else { return Some(Datum::Null) };
        // Text without its quotes is the NULL of other options.
        let is_number = matches!(family, Family::Integer | Family::Float | Family::Double);
        if self.settings.quote.is_some() && !is_number && !field.is_quoted {
            return None;
        }
        let text = std::str::from_utf8(bytes).ok()?;
        Some(match family {
            Family::Integer => Datum::Number(text.parse::<i128>().ok()?.to_string()),
            Family::Float | Family::Double => {
                text.parse::<serde_json::Number>().ok()?;
                Datum::Number(text.to_owned())
            }
            Family::Binary => Datum::Bytes(match self.settings.binary_encoding {
                BinaryEncoding::Base64 => STANDARD.decode(text).ok()?,
                BinaryEncoding::Hex => hex::decode(text).ok()?,
            }),
            Family::Decimal | Family::Timestamp | Family::Enum | Family::Set | Family::Text => {
                Datum::Text(text.to_owned())
            }
        })
    }
}

fn half_an_update() -> DecodeError {
    DecodeError::malformed("an update has only one of its two records")
}

/// Refuses a record that comes by itself, since it does not name its columns.
pub struct WithoutSchema;

impl Reader for WithoutSchema {
    fn read(&mut self, _: Option<&[u8]>, _: Option<&[u8]>) -> Result<Vec<Decoded>> {
        Err(DecodeError::malformed("csv can be read only from a data file, with its schema file"))
    }
}
