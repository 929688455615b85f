//! Applies the edits that `binlog_row_value_options=PARTIAL_JSON` logs in place of a new document.
//!
//! An edit is an operation, a path and, unless it removes, a binary document. Only the containers on
//! an edit's path are opened; everything else is printed from where it is stored. An edit that does
//! not fit the old document is an error.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::path::{self, Step};
use super::{Container, Member, Printer, Stored, Style, kind, scalar};
use crate::cursor::Cursor;
use crate::error::{BinlogError, Result};

const REPLACE: u8 = 0;
const INSERT: u8 = 1;
const REMOVE: u8 = 2;

enum Node<'a> {
    Closed(Stored<'a>),
    Array(Vec<Node<'a>>),
    /// In the order in which keys are printed.
    Object(BTreeMap<Cow<'a, [u8]>, Node<'a>>),
}

/// Appends the text of the `old` document after `edits`.
pub(in crate::value) fn write(old: &[u8], edits: &[u8], members: &mut Vec<Member>, out: &mut String) -> Result<()> {
    members.clear();
    let mut printer = Printer { out, style: Style::Mysql8, members, unread: old.len() + edits.len() };
    let mut root = Node::Closed(Stored::document(old));
    let (mut cursor, mut steps) = (Cursor::new(edits), Vec::new());
    while !cursor.is_empty() {
        let operation = cursor.u8()?;
        path::parse(cursor.packed_bytes()?, &mut steps)?;
        let value = match operation {
            REPLACE | INSERT => Some(Node::Closed(Stored::document(cursor.packed_bytes()?))),
            REMOVE => None,
            unknown => return Err(BinlogError::unsupported(format_args!("the JSON edit {unknown} is unknown"))),
        };
        let last = if operation == REPLACE { None } else { Some(steps.pop().ok_or_else(misfit)?) };
        let node = steps.iter().try_fold(&mut root, |node, step| node.child(step, &mut printer))?;
        match (last, value) {
            (Some(last), value) => node.open(&mut printer)?.insert_or_remove(last, value).ok_or_else(misfit)?,
            (None, value) => *node = value.ok_or_else(misfit)?,
        }
    }
    root.print(&mut printer, 0)
}

impl<'a> Node<'a> {
    fn child(&mut self, step: &Step<'_>, printer: &mut Printer<'_>) -> Result<&mut Self> {
        let child = match (self.open(printer)?, step) {
            (Self::Object(members), Step::Member(key)) => members.get_mut(&**key),
            (Self::Array(elements), Step::Element(at)) => at.within(elements.len()).map(|index| &mut elements[index]),
            // In a path, whatever is no array counts as an array of itself.
            (node, Step::Element(at)) => at.within(1).map(|_| node),
            (_, Step::Member(_)) => None,
        };
        child.ok_or_else(misfit)
    }

    fn insert_or_remove(&mut self, step: Step<'a>, value: Option<Self>) -> Option<()> {
        match (self, step, value) {
            (Self::Object(members), Step::Member(key), Some(value)) => {
                members.insert(key, value).is_none().then_some(())
            }
            (Self::Object(members), Step::Member(key), None) => members.remove(&key).map(drop),
            (Self::Array(elements), Step::Element(at), Some(value)) => {
                elements.insert(at.nearest(elements.len()), value);
                Some(())
            }
            (Self::Array(elements), Step::Element(at), None) => {
                at.within(elements.len()).map(|index| drop(elements.remove(index)))
            }
            _ => None,
        }
    }

    /// Leaves a scalar closed.
    fn open(&mut self, printer: &mut Printer<'_>) -> Result<&mut Self> {
        if let Self::Closed(Stored { kind: kind @ ..=kind::LARGE_ARRAY, data, .. }) = *self {
            let container = Container::parse(kind, data)?;
            printer.count_read(container.head_len())?;
            let element = |index| container.element(index).map(Self::Closed);
            *self = if container.has_keys {
                let member = |index| {
                    let key = &container.bytes[container.key(index)?];
                    printer.count_read(key.len())?;
                    Ok((key.into(), element(index)?))
                };
                Self::Object((0..container.count).map(member).collect::<Result<_>>()?)
            } else {
                Self::Array((0..container.count).map(element).collect::<Result<_>>()?)
            };
        }
        Ok(self)
    }

    /// Open nodes are no deeper than the longest path, which is limited.
    fn print(&self, printer: &mut Printer<'_>, depth: usize) -> Result<()> {
        let separator = |index| if index == 0 { "" } else { ", " };
        match self {
            Self::Closed(stored) => printer.value(*stored, depth)?,
            Self::Array(elements) => {
                printer.out.push('[');
                for (index, element) in elements.iter().enumerate() {
                    printer.out.push_str(separator(index));
                    element.print(printer, depth + 1)?;
                }
                printer.out.push(']');
            }
            Self::Object(members) => {
                printer.out.push('{');
                for (index, (key, value)) in members.iter().enumerate() {
                    printer.out.push_str(separator(index));
                    scalar::write_string(key, printer.out)?;
                    printer.out.push_str(": ");
                    value.print(printer, depth + 1)?;
                }
                printer.out.push('}');
            }
        }
        Ok(())
    }
}

#[cold]
fn misfit() -> BinlogError {
    BinlogError::corrupt("a JSON edit does not fit the old document")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `{"a": [7]}`
    const OLD: &[u8] = &[0, 1, 0, 19, 0, 11, 0, 1, 0, 2, 12, 0, b'a', 1, 0, 7, 0, kind::INT16, 7, 0];

    fn edit(operation: u8, path: &str) -> Vec<u8> {
        let value: &[u8] = if operation == REMOVE { &[] } else { &[2, kind::LITERAL, 1] };
        [&[operation, 252][..], &(path.len() as u16).to_le_bytes(), path.as_bytes(), value].concat()
    }

    fn apply(edits: &[u8]) -> Result<String> {
        let mut text = String::new();
        write(OLD, edits, &mut Vec::new(), &mut text).map(|()| text)
    }

    #[test]
    fn an_edit_that_does_not_fit_is_never_passed_over() {
        assert_eq!(apply(&edit(INSERT, "$.a[9]")).as_deref(), Ok(r#"{"a": [7, true]}"#));
        let misfits = [(REPLACE, "$.b"), (REPLACE, "$.a[1]"), (INSERT, "$.a"), (INSERT, "$.a.b"), (REMOVE, "$")];
        for (operation, path) in misfits.into_iter().chain([(REMOVE, "$.b"), (REMOVE, "$.a[last-1]")]) {
            assert_eq!(apply(&edit(operation, path)), Err(misfit()), "{path}");
        }
        for path in ["a", "$.*", "$.a[*]", "$.a[0 to 1]", "$.\"a", &format!("${}", "[0]".repeat(201))] {
            assert!(apply(&edit(REPLACE, path)).unwrap_err().to_string().contains("path"), "{path}");
        }
    }

    proptest! {
        #[test]
        fn text_stays_in_proportion_to_any_edits(
            edits in prop::collection::vec((0..4u8, r#"\$(\.a|\."[a\\u0"]{0,6}|\[(last-?)?[01]?\]){0,3}"#), 0..4),
        ) {
            let edits: Vec<u8> = edits.iter().flat_map(|(operation, path)| edit(*operation, path)).collect();
            prop_assert!(apply(&edits).unwrap_or_default().len() <= 6 * (OLD.len() + edits.len()));
        }
    }
}
