//! The optional part of a table map. MySQL 8 always logs signedness and the collations of strings;
//! `binlog_row_metadata=FULL` adds names, labels and the primary key. MySQL 5.7 logs none of it,
//! nor does MariaDB by default.
//!
//! Each field lists only the columns that it applies to, in table order.

use changefeed_model::LobSize;

use super::LoggedType;
use crate::cursor::{Cursor, name, to_len};
use crate::error::{BinlogError, Result};

const SIGNEDNESS: u8 = 1;
const COMMON_COLLATION: u8 = 2;
const EACH_COLLATION: u8 = 3;
const NAMES: u8 = 4;
const SET_LABELS: u8 = 5;
const ENUM_LABELS: u8 = 6;
const PRIMARY_KEY: u8 = 8;
const PRIMARY_KEY_WITH_PREFIXES: u8 = 9;
const COMMON_LABEL_COLLATION: u8 = 10;
const EACH_LABEL_COLLATION: u8 = 11;

pub(super) struct Metadata<'a> {
    pub columns: Vec<ColumnMetadata<'a>>,
    /// Without a declared one, the server may take a unique index for it.
    pub primary_key: Option<Vec<usize>>,
}

/// `None` is what was not logged.
#[derive(Clone, Default)]
pub(super) struct ColumnMetadata<'a> {
    pub unsigned: Option<bool>,
    pub collation: Option<u64>,
    pub name: Option<&'a str>,
    /// In the column's character set.
    pub labels: Option<Vec<&'a [u8]>>,
}

impl<'a> Metadata<'a> {
    pub fn parse(bytes: &'a [u8], types: &[LoggedType], spatial_has_collation: bool) -> Result<Self> {
        let listed_as = |kind: &LoggedType| match kind {
            LoggedType::Geometry if spatial_has_collation => LoggedType::Blob(LobSize::Long),
            _ => kind.in_usual_format(),
        };
        let types: &[_] = &types.iter().map(listed_as).collect::<Vec<_>>();
        let mut metadata = Self { columns: vec![ColumnMetadata::default(); types.len()], primary_key: None };
        let mut seen = [false; 256];
        let mut cursor = Cursor::new(bytes);
        while !cursor.is_empty() {
            let (field, value) = (cursor.u8()?, cursor.packed_bytes()?);
            if std::mem::replace(&mut seen[usize::from(field)], true) {
                return Err(BinlogError::corrupt(format_args!("field {field} comes twice")));
            }
            metadata.read_field(field, Cursor::new(value), types)?;
        }
        Ok(metadata)
    }

    fn read_field(&mut self, field: u8, mut value: Cursor<'a>, types: &[LoggedType]) -> Result<()> {
        let mut columns: Vec<_> =
            self.columns.iter_mut().zip(types).filter(|(_, kind)| applies(field, kind)).map(|pair| pair.0).collect();
        match field {
            SIGNEDNESS => {
                // Unlike every other bitmap, this one starts at the highest bit.
                let bits = value.take(columns.len().div_ceil(8))?;
                for (index, column) in columns.into_iter().enumerate() {
                    column.unsigned = Some(bits[index / 8] & 0x80 >> (index % 8) != 0);
                }
            }
            COMMON_COLLATION | COMMON_LABEL_COLLATION => {
                let common = value.packed()?;
                columns.iter_mut().for_each(|column| column.collation = Some(common));
                while !value.is_empty() {
                    let exception = columns.get_mut(to_len(value.packed()?)).ok_or_else(|| too_many(field))?;
                    exception.collation = Some(value.packed()?);
                }
            }
            EACH_COLLATION | EACH_LABEL_COLLATION => {
                for column in columns {
                    column.collation = Some(value.packed()?);
                }
            }
            NAMES => {
                for column in columns {
                    column.name = Some(name(value.packed_bytes()?)?);
                }
            }
            SET_LABELS | ENUM_LABELS => {
                for column in columns {
                    column.labels = Some((0..value.packed()?).map(|_| value.packed_bytes()).collect::<Result<_>>()?);
                }
            }
            PRIMARY_KEY | PRIMARY_KEY_WITH_PREFIXES => {
                let key = self.primary_key.insert(Vec::new());
                while !value.is_empty() {
                    key.push(to_len(value.packed()?));
                    if field == PRIMARY_KEY_WITH_PREFIXES {
                        value.packed()?;
                    }
                }
            }
            _ => return Ok(()),
        }
        if value.is_empty() { Ok(()) } else { Err(too_many(field)) }
    }
}

fn applies(field: u8, kind: &LoggedType) -> bool {
    use LoggedType::{Blob, Char, Decimal, Double, Enum, Float, Int, Set, VarChar, Vector, Year};
    match field {
        SIGNEDNESS => matches!(kind, Int(_) | Float | Double | Decimal { .. } | Year),
        COMMON_COLLATION | EACH_COLLATION => matches!(kind, Char { .. } | VarChar { .. } | Blob(_) | Vector),
        COMMON_LABEL_COLLATION | EACH_LABEL_COLLATION => matches!(kind, Enum { .. } | Set { .. }),
        SET_LABELS => matches!(kind, Set { .. }),
        ENUM_LABELS => matches!(kind, Enum { .. }),
        _ => true,
    }
}

fn too_many(field: u8) -> BinlogError {
    BinlogError::corrupt(format_args!("field {field} describes more columns than there are"))
}
