//! The partition of a row, as TiCDC's dispatchers choose it.

use std::cell::RefCell;

use changefeed_model::{Origin, Partitioner, Placement, Result, TableDef, Tso, Value};
use crc32fast::Hasher;
use jiff::tz::TimeZone;

use super::Change;
use crate::format::hash;
use crate::format::text::TextForm;
use crate::losses;

pub enum Partition {
    Fixed(u32),
    Columns { of_table: u32, columns: Vec<Hashed> },
    CommitTs,
}

pub struct Hashed {
    position: usize,
    after_name: Hasher,
    form: TextForm,
}

impl Partition {
    pub fn of(table: &TableDef, zone: &TimeZone) -> Result<Self> {
        let of_table = hash::of_table(table.source_name());
        let hashed = |&position: &usize| {
            let (column, mut after_name) = (&table.columns[position], Hasher::new());
            after_name.update(column.name.as_bytes());
            let form = TextForm::of(column, zone).ok_or_else(|| losses::unknown_type(table, column))?;
            Ok(Hashed { position, after_name, form })
        };
        Ok(match table.route.as_ref().map(|route| &route.partitioner) {
            None | Some(Partitioner::Table) => Self::Fixed(of_table),
            Some(Partitioner::CommitTs) => Self::CommitTs,
            Some(Partitioner::Columns(at)) => {
                Self::Columns { of_table, columns: at.iter().map(hashed).collect::<Result<_>>()? }
            }
        })
    }

    #[inline]
    pub fn place(&self, change: Change<'_>, commit_ts: Tso) -> Result<Placement> {
        match self {
            Self::Fixed(hash) => Ok(Placement::Hash(*hash)),
            Self::CommitTs => Ok(Placement::Time(commit_ts.0)),
            Self::Columns { of_table, columns } => {
                columns.iter().try_fold(*of_table, |hash, column| Ok(hash ^ column.hash(change)?)).map(Placement::Hash)
            }
        }
    }
}

impl Hashed {
    fn hash(&self, change: Change<'_>) -> Result<u32> {
        thread_local!(static TEXT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let mut hash = self.after_name.clone();
        match change.image.get(self.position) {
            Value::Null => return Ok(0),
            Value::Text(text) | Value::Json(text) => hash.update(text.as_bytes()),
            Value::Bytes(bytes) => hash.update(bytes),
            value => TEXT.with_borrow_mut(|text| {
                text.clear();
                let written = self.form.write(text, value).map(|()| hash.update(self.significant(text, change)));
                written.map_err(|why| losses::refusal(change.row, self.position, value, why))
            })?,
        }
        Ok(hash.finalize())
    }

    /// A topic's row has more fraction digits where its table's definition is not known, and must not move for that.
    fn significant<'t>(&self, mut text: &'t [u8], change: Change<'_>) -> &'t [u8] {
        use TextForm::{DateTime, Decimal, Time, Timestamp};
        let has_fraction = matches!(self.form, Decimal | Time { .. } | DateTime { .. } | Timestamp { .. });
        if has_fraction && matches!(change.row.origin(), Origin::Kafka(_)) && text.contains(&b'.') {
            while let [rest @ .., b'0'] = text {
                text = rest;
            }
            return text.strip_suffix(b".").unwrap_or(text);
        }
        text
    }
}
