//! The server's character sets, and their conversion to UTF-8.
//!
//! Values in the Unicode sets, ascii and latin1 are converted here, and all others by a [`CodeTable`]
//! from the server. Statements and logged labels cannot wait for one, so a few more sets are built in for them.

mod code_table;
mod code_tables;
mod decoder;
mod double_byte;

use std::ops::RangeInclusive;

use changefeed_model::{Column, ColumnType, TableDef};
pub use code_table::CodeTable;
pub use code_tables::CodeTables;
use decoder::Encoding;
pub(crate) use decoder::TextDecoder;

use crate::error::{BinlogError, Result};

#[derive(Debug)]
pub(crate) struct Charset {
    pub name: &'static str,
    /// The bytes of its longest character.
    pub widest: u8,
    collations: &'static [RangeInclusive<u64>],
    /// `None` where no conversion is known that equals the server's for every code.
    encoding: Option<Encoding>,
}

impl Charset {
    pub const UTF8MB4: &Self = &ALL[0];

    /// MariaDB numbers each NO PAD collation 1024 above its twin. MySQL leaves those ids to a server's owner.
    pub fn of_mariadb_collation(id: u64) -> Option<&'static Self> {
        Self::of_collation(if (1024..2048).contains(&id) { id - 1024 } else { id })
    }

    pub fn of_collation(id: u64) -> Option<&'static Self> {
        ALL.iter().find(|charset| charset.collations.iter().any(|ids| ids.contains(&id)))
    }

    /// For a column of a string type, ENUM or SET.
    pub fn of_column(table: &TableDef, column: &Column) -> Result<&'static Self> {
        let name = match column.kind {
            ColumnType::Binary { .. }
            | ColumnType::VarBinary { .. }
            | ColumnType::Blob { .. }
            | ColumnType::Other { .. } => "binary",
            _ => column.charset.as_ref().unwrap_or(&table.charset),
        };
        Self::named(name)
    }

    fn named(name: &str) -> Result<&'static Self> {
        ALL.iter().find(|charset| charset.name == name).ok_or_else(|| unsupported(name))
    }

    /// Whether its values are converted by a [`CodeTable`].
    pub fn needs_code_table(&self) -> bool {
        matches!(self.encoding, None | Some(Encoding::Web(_) | Encoding::WebWithGaps(_) | Encoding::DoubleByte(_)))
            && !matches!(self.name, "latin1" | "binary")
    }

    #[cold]
    fn invalid_text(&self) -> BinlogError {
        BinlogError::unsupported(format_args!("the text is not valid {}", self.name))
    }

    pub fn is_binary(&self) -> bool {
        self.name == "binary"
    }

    pub fn decoder(&'static self) -> Result<TextDecoder> {
        let encoding = self.encoding.as_ref().ok_or_else(|| unsupported(self.name))?;
        Ok(TextDecoder { charset: self, encoding })
    }
}

fn unsupported(name: &str) -> BinlogError {
    BinlogError::unsupported(format_args!("the character set {name} is not supported"))
}

/// One line for each character set: name, widest character, collation ids, conversion.
macro_rules! charsets {
    ($($name:literal $widest:literal [$($first:literal $(..= $last:literal)?),+] $encoding:expr;)+) => {
        &[$(Charset {
            name: $name,
            widest: $widest,
            collations: &[$($first..=charsets!(@last $first $($last)?)),+],
            encoding: $encoding,
        }),+]
    };
    (@last $only:literal) => { $only };
    (@last $first:literal $last:literal) => { $last };
}

/// The common ones come first. Collations above 500 are MariaDB's. The end-to-end tests compare this with real servers.
static ALL: &[Charset] = charsets! {
    "utf8mb4"  4 [45, 46, 224..=247, 255..=323, 608..=610, 2304..=2559] Some(Encoding::Utf8);
    "utf8mb3"  3 [33, 76, 83, 192..=215, 223, 576..=578, 2048..=2303] Some(Encoding::Utf8);
    "binary"   1 [63]                             None;
    "latin1"   1 [5, 8, 15, 31, 47..=49, 94]      Some(Encoding::Web(&encoding_rs::WINDOWS_1252_INIT));
    "ascii"    1 [11, 65]                         Some(Encoding::Ascii);
    "ucs2"     2 [35, 90, 128..=151, 159, 640..=642, 2560..=2815] Some(Encoding::Ucs2);
    "utf16"    4 [54, 55, 101..=124, 672..=674, 2816..=3071] Some(Encoding::Utf16);
    "utf16le"  4 [56, 62]                         Some(Encoding::Utf16Le);
    "utf32"    4 [60, 61, 160..=183, 736..=738, 3072..=3327] Some(Encoding::Utf32);
    "armscii8" 1 [32, 64]                         None;
    "big5"     2 [1, 84]                          Some(Encoding::DoubleByte(&double_byte::BIG5));
    "cp1250"   1 [26, 34, 44, 66, 99]             Some(Encoding::WebWithGaps(&encoding_rs::WINDOWS_1250_INIT));
    "cp1251"   1 [14, 23, 50..=52]                Some(Encoding::WebWithGaps(&encoding_rs::WINDOWS_1251_INIT));
    "cp1256"   1 [57, 67]                         None;
    "cp1257"   1 [29, 58, 59]                     Some(Encoding::WebWithGaps(&encoding_rs::WINDOWS_1257_INIT));
    "cp850"    1 [4, 80]                          None;
    "cp852"    1 [40, 81]                         None;
    "cp866"    1 [36, 68]                         None;
    "cp932"    2 [95, 96]                         Some(Encoding::Web(&encoding_rs::SHIFT_JIS_INIT));
    "dec8"     1 [3, 69]                          None;
    "eucjpms"  3 [97, 98]                         None;
    "euckr"    2 [19, 85]                         Some(Encoding::Web(&encoding_rs::EUC_KR_INIT));
    "gb18030"  4 [248..=250]                      None;
    "gb2312"   2 [24, 86]                         None;
    "gbk"      2 [28, 87]                         Some(Encoding::DoubleByte(&double_byte::GBK));
    "geostd8"  1 [92, 93]                         None;
    "greek"    1 [25, 70]                         None;
    "hebrew"   1 [16, 71]                         None;
    "hp8"      1 [6, 72]                          None;
    "keybcs2"  1 [37, 73]                         None;
    "koi8r"    1 [7, 74]                          Some(Encoding::Web(&encoding_rs::KOI8_R_INIT));
    "koi8u"    1 [22, 75]                         None;
    "latin2"   1 [2, 9, 21, 27, 77]               Some(Encoding::Web(&encoding_rs::ISO_8859_2_INIT));
    "latin5"   1 [30, 78]                         None;
    "latin7"   1 [20, 41, 42, 79]                 Some(Encoding::Web(&encoding_rs::ISO_8859_13_INIT));
    "macce"    1 [38, 43]                         None;
    "macroman" 1 [39, 53]                         Some(Encoding::Web(&encoding_rs::MACINTOSH_INIT));
    "sjis"     2 [13, 88]                         Some(Encoding::DoubleByte(&double_byte::SJIS));
    "swe7"     1 [10, 82]                         None;
    "tis620"   1 [18, 89]                         None;
    "ujis"     3 [12, 91]                         None;
};
