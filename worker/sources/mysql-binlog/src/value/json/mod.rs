//! Prints MySQL's binary JSON as text, in one pass and without building a tree.
//!
//! A document is a type byte and a value. An array or object is its member count and size, an entry
//! for each key and each value, and then the data that those entries point to by offset. Offsets
//! could point to the same bytes many times, which no server does. So every byte read is counted,
//! and a document that reads more bytes than it has is corrupt.

pub(super) mod edit;
mod path;
mod scalar;

use std::ops::Range;

use crate::cursor::{Cursor, to_len};
use crate::error::{BinlogError, Result};

/// The server stops at 100.
pub(crate) const DEEPEST: usize = 200;

mod kind {
    pub const SMALL_OBJECT: u8 = 0;
    pub const LARGE_OBJECT: u8 = 1;
    pub const SMALL_ARRAY: u8 = 2;
    pub const LARGE_ARRAY: u8 = 3;
    pub const LITERAL: u8 = 4;
    pub const INT16: u8 = 5;
    pub const UINT16: u8 = 6;
    pub const INT32: u8 = 7;
    pub const UINT32: u8 = 8;
    pub const INT64: u8 = 9;
    pub const UINT64: u8 = 10;
    pub const DOUBLE: u8 = 11;
    pub const STRING: u8 = 12;
    pub const OPAQUE: u8 = 15;
}

/// Servers print a few scalars differently. Each is followed, so that a row's JSON is the same when it is selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Style {
    /// A whole double has no `.0`, and every binary string is in base64.
    Mysql5,
    #[default]
    Mysql8,
}

/// One member of an object that is being printed.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// Within the object's bytes.
    key: Range<usize>,
    index: usize,
}

/// Appends the document's text to `out`. `members` is only room to sort keys in.
pub(super) fn write(document: &[u8], style: Style, members: &mut Vec<Member>, out: &mut String) -> Result<()> {
    members.clear();
    Printer { out, style, members, unread: document.len() }.value(Stored::document(document), 0)
}

/// A value that has not been read yet.
#[derive(Clone, Copy)]
struct Stored<'a> {
    kind: u8,
    /// From the value's start to the end of whatever holds it.
    data: &'a [u8],
    /// A scalar in the place of its offset, whose bytes count with its container's head.
    inline: bool,
}

impl<'a> Stored<'a> {
    fn document(document: &'a [u8]) -> Self {
        match document.split_first() {
            Some((&kind, data)) => Self { kind, data, inline: false },
            // A NOT NULL column that was never given a value is empty, and the server reads that as null.
            None => Self { kind: kind::LITERAL, data: &[0], inline: true },
        }
    }
}

struct Printer<'a> {
    out: &'a mut String,
    style: Style,
    /// A stack, with the members of every object that is open.
    members: &'a mut Vec<Member>,
    unread: usize,
}

impl Printer<'_> {
    fn value(&mut self, Stored { kind, data, inline }: Stored<'_>, depth: usize) -> Result<()> {
        match kind {
            _ if inline => scalar::write(kind, self.style, &mut Cursor::new(data), self.out),
            _ if depth > DEEPEST => Err(BinlogError::corrupt(format_args!("JSON is nested over {DEEPEST} deep"))),
            kind::SMALL_OBJECT | kind::LARGE_OBJECT => self.object(&Container::parse(kind, data)?, depth),
            kind::SMALL_ARRAY | kind::LARGE_ARRAY => self.array(&Container::parse(kind, data)?, depth),
            _ => {
                let mut cursor = Cursor::new(data);
                scalar::write(kind, self.style, &mut cursor, self.out)?;
                self.count_read(data.len() - cursor.rest().len())
            }
        }
    }

    fn array(&mut self, array: &Container<'_>, depth: usize) -> Result<()> {
        self.count_read(array.head_len())?;
        self.out.push('[');
        for index in 0..array.count {
            if index > 0 {
                self.out.push_str(", ");
            }
            self.value(array.element(index)?, depth + 1)?;
        }
        self.out.push(']');
        Ok(())
    }

    fn object(&mut self, object: &Container<'_>, depth: usize) -> Result<()> {
        self.count_read(object.head_len())?;
        let first = self.members.len();
        for index in 0..object.count {
            let key = object.key(index)?;
            self.count_read(key.len())?;
            self.members.push(Member { key, index });
        }
        // The server sorts keys by length first.
        let key = |member: &Member| &object.bytes[member.key.clone()];
        self.members[first..].sort_unstable_by_key(key);

        self.out.push('{');
        for position in first..first + object.count {
            if position > first {
                self.out.push_str(", ");
            }
            scalar::write_string(key(&self.members[position]), self.out)?;
            self.out.push_str(": ");
            self.value(object.element(self.members[position].index)?, depth + 1)?;
        }
        self.out.push('}');
        self.members.truncate(first);
        Ok(())
    }

    fn count_read(&mut self, len: usize) -> Result<()> {
        self.unread = self.unread.checked_sub(len).ok_or_else(|| BinlogError::corrupt("JSON values overlap"))?;
        Ok(())
    }
}

/// An array or an object.
struct Container<'a> {
    bytes: &'a [u8],
    /// Of each count, size and offset.
    width: usize,
    count: usize,
    has_keys: bool,
    key_entries: &'a [u8],
    value_entries: &'a [u8],
}

impl<'a> Container<'a> {
    fn parse(kind: u8, data: &'a [u8]) -> Result<Self> {
        let width = if matches!(kind, kind::LARGE_OBJECT | kind::LARGE_ARRAY) { 4 } else { 2 };
        let has_keys = matches!(kind, kind::SMALL_OBJECT | kind::LARGE_OBJECT);
        let mut cursor = Cursor::new(data);
        let (count, size) = (to_len(cursor.uint(width)?), to_len(cursor.uint(width)?));
        let bytes = Cursor::new(data).take(size)?;
        let mut cursor = Cursor::new(bytes);
        cursor.take(2 * width)?;
        let key_entries = cursor.take(if has_keys { count.saturating_mul(width + 2) } else { 0 })?;
        let value_entries = cursor.take(count.saturating_mul(1 + width))?;
        Ok(Self { bytes, width, count, has_keys, key_entries, value_entries })
    }

    /// Where an object's key lies in `bytes`. `index` is below `count`.
    fn key(&self, index: usize) -> Result<Range<usize>> {
        let mut entry = Cursor::new(&self.key_entries[index * (self.width + 2)..]);
        let (offset, len) = (to_len(entry.uint(self.width)?), usize::from(entry.u16()?));
        Cursor::new(self.at(offset)?).take(len)?;
        Ok(offset..offset + len)
    }

    /// `index` is below `count`.
    fn element(&self, index: usize) -> Result<Stored<'a>> {
        let mut entry = Cursor::new(&self.value_entries[index * (1 + self.width)..]);
        let kind = entry.u8()?;
        let inline = match kind {
            kind::LITERAL | kind::INT16 | kind::UINT16 => true,
            kind::INT32 | kind::UINT32 => self.width == 4,
            _ => false,
        };
        let data = if inline { entry.rest() } else { self.at(to_len(entry.uint(self.width)?))? };
        Ok(Stored { kind, data, inline })
    }

    fn head_len(&self) -> usize {
        2 * self.width + self.key_entries.len() + self.value_entries.len()
    }

    fn at(&self, offset: usize) -> Result<&'a [u8]> {
        let data = self.bytes.get(offset..).filter(|_| offset >= self.head_len());
        data.ok_or_else(|| BinlogError::corrupt("a JSON offset points outside its container's data"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn print(document: &[u8]) -> Result<String> {
        let mut text = String::new();
        write(document, Style::Mysql8, &mut Vec::new(), &mut text).map(|()| text)
    }

    /// Arrays within arrays, each with `width` elements that are all stored in the same bytes.
    fn nested_arrays(depth: usize, width: u16) -> Vec<u8> {
        let mut array = vec![0, 0, 4, 0];
        for _ in 1..depth {
            let head_len = 4 + 3 * width;
            let entry = [&[kind::SMALL_ARRAY][..], &head_len.to_le_bytes()].concat();
            let size = head_len + array.len() as u16;
            array = [&width.to_le_bytes()[..], &size.to_le_bytes(), &entry.repeat(width.into()), &array].concat();
        }
        [vec![kind::SMALL_ARRAY], array].concat()
    }

    #[test]
    fn depth_is_limited_above_the_servers_limit() {
        assert_eq!(print(&nested_arrays(101, 1)), Ok("[".repeat(101) + &"]".repeat(101)));
        assert_eq!(print(&nested_arrays(9000, 1)), Err(BinlogError::corrupt("JSON is nested over 200 deep")));
    }

    #[test]
    fn values_that_share_their_bytes_do_not_multiply() {
        assert_eq!(print(&nested_arrays(90, 2)), Err(BinlogError::corrupt("JSON values overlap")));
    }

    #[test]
    fn an_array_cannot_contain_itself() {
        let error = print(&[kind::SMALL_ARRAY, 1, 0, 7, 0, kind::SMALL_ARRAY, 0, 0]).unwrap_err();
        assert!(error.to_string().contains("points outside"), "{error}");
    }

    proptest! {
        #[test]
        fn text_stays_in_proportion_to_any_opaque_value(
            column_type in prop::sample::select(vec![7u8, 10, 11, 12, 15, 246, 253]),
            bytes in prop::collection::vec(prop_oneof![0..20u8, any::<u8>()], 0..12),
        ) {
            let document = [&[kind::OPAQUE, column_type, bytes.len() as u8], &bytes[..]].concat();
            prop_assert!(print(&document).unwrap_or_default().len() <= 6 * document.len());
        }
    }
}
