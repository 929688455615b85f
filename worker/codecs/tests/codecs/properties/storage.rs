//! Random tables, changes and options through the files of a storage sink.

use std::sync::Arc;

use changefeed_codecs::{Datum, Decoded, DecodedOp, DecodedRow, Fields};
use changefeed_crds::settings::{CodecSettings, CsvSettings, Protocol};
use changefeed_model::{Column, ColumnType, Index, RowOp, TableDef, TableName, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{self, select};
use proptest::test_runner::{RngSeed, TestCaseResult, TestError, TestRunner};

use super::case::{Case, Change, cases};
use super::cells::Cell;
use super::file::{File, csv_settings, protocols, read_any};
use super::topic::TRANSACTION;
use super::values::expected;
use crate::support::{INT, VARCHAR, required, table, unique};

fn run<T: std::fmt::Debug>(count: u32, inputs: impl Strategy<Value = T>, check: impl Fn(T) -> TestCaseResult) {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..ProptestConfig::with_cases(count)
    };
    if let Err(TestError::Fail(why, _) | TestError::Abort(why)) = TestRunner::new(config).run(&inputs, check) {
        panic!("{why}");
    }
}

fn terminators() -> impl Strategy<Value = &'static str> {
    select(&["\r\n", "\n"][..])
}

fn case(table: Arc<TableDef>, changes: Vec<Change>) -> Case {
    Case { table, changes, sql: String::new(), codec: CodecSettings::default() }
}

fn rows(file: &File, piece_bytes: usize) -> Result<Vec<DecodedRow>, TestCaseError> {
    let events =
        file.read(piece_bytes).map_err(|error| TestCaseError::fail(format!("{error}: {:?}", file.protocol)))?;
    let row = |event| if let Decoded::Row(row) = event { Ok(row) } else { Err(TestCaseError::fail("not a row")) };
    events.into_iter().map(row).collect()
}

/// The events that the documents promise for a change, each with the images that it has.
fn promised(protocol: &Protocol, case: &Case, change: &Change) -> Vec<Change> {
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return vec![change.clone()] };
    let key = case.table.indexes.first().map(|index| &index.columns);
    let has_old = !matches!(protocol, Protocol::Csv(CsvSettings { output_old_value: false, .. }));
    if case.codec.splits_key_changes && key.map_or(!has_old, |key| key.iter().any(|&at| old[at] != new[at])) {
        let delete = Change { op: RowOp::Delete, new: None, ..change.clone() };
        return vec![delete, Change { op: RowOp::Insert, old: None, ..change.clone() }];
    }
    vec![Change { old: has_old.then(|| old.clone()), ..change.clone() }]
}

fn reads_back(protocol: &Protocol, case: &Case, terminator: &str, piece_bytes: usize) -> TestCaseResult {
    let (file, table) = (File::of(protocol, case, terminator)?, &case.table);
    prop_assert!(std::str::from_utf8(&file.data).is_ok_and(|text| text.ends_with(terminator)), "{protocol:?}");
    let changes: Vec<_> = case.changes.iter().flat_map(|change| promised(protocol, case, change)).collect();
    let rows = rows(&file, piece_bytes)?;
    prop_assert_eq!(rows.len(), changes.len(), "{:?}", protocol);
    let has_commit_ts = !matches!(protocol, Protocol::Csv(CsvSettings { include_commit_ts: false, .. }));
    for (row, change) in rows.iter().zip(&changes) {
        let op = match change.op {
            RowOp::Insert | RowOp::Read => DecodedOp::Insert,
            RowOp::Update => DecodedOp::Update,
            RowOp::Delete => DecodedOp::Delete,
        };
        prop_assert_eq!((row.op, &row.schema, &row.table), (op, &table.name.schema, &table.name.table));
        prop_assert_eq!(row.commit_ts.0, if has_commit_ts { TRANSACTION.commit_ts.0 } else { 0 });
        let latest = &row.after.as_ref().or(row.before.as_ref()).unwrap().0;
        let key = table.primary_key().into_iter().flat_map(|index| &index.columns).map(|&at| latest[at].clone());
        prop_assert_eq!(&row.key.0, &Vec::from_iter(key));
        for (fields, cells) in [(&row.before, &change.old), (&row.after, &change.new)] {
            prop_assert_eq!(fields.as_ref().map(|fields| fields.0.len()), cells.as_ref().map(Vec::len));
            let found = fields.iter().flat_map(|fields| &fields.0);
            for (((name, datum), cell), column) in found.zip(cells.iter().flatten()).zip(&table.columns) {
                let expected = expected(protocol, &case.codec.time_zone, change.op, column, cell.value());
                let is_met = *name == column.name && expected.is_met_by(datum);
                prop_assert!(is_met, "{name:?} has {datum:?}, not {expected:?}, in {column:?} under {protocol:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn every_type_reads_back_under_any_options_and_in_any_pieces() {
    run(64, (cases(usize::MAX), vec((protocols(), terminators(), 1..300usize), 6)), |(case, variants)| {
        variants.iter().try_for_each(|(protocol, terminator, piece)| reads_back(protocol, &case, terminator, *piece))
    });
}

/// Each text of up to two of the options' own parts, and of up to four of the delimiter's characters.
fn awkward_texts(CsvSettings { delimiter, quote, null, .. }: &CsvSettings) -> Vec<String> {
    let words = |parts: Vec<String>, most: usize| {
        let longer = |words: Vec<String>, _| {
            let longer = words.iter().flat_map(|word| parts.iter().map(move |part| format!("{word}{part}")));
            Vec::from_iter(longer.chain([String::new()]))
        };
        (0..most).fold(vec![String::new()], longer)
    };
    let singles = delimiter.chars().chain(null.chars()).chain(quote.map(char::from)).chain("\\\r\nn".chars());
    let mut texts = words(singles.map(String::from).chain([delimiter.clone(), null.clone()]).collect(), 2);
    texts.extend(words(delimiter.chars().map(String::from).collect(), 4));
    texts.sort();
    texts.dedup();
    texts
}

#[test]
fn any_text_is_told_from_null_and_from_its_neighbours_under_any_options() {
    run(400, (csv_settings(), terminators(), any::<[sample::Index; 4]>()), |(settings, terminator, picks)| {
        let texts = awkward_texts(&settings);
        let [schema, name, first, second] = picks.map(|pick| pick.get(&texts).clone());
        let columns =
            [(first, VARCHAR), (format!("x{second}"), VARCHAR), ("number".into(), INT), ("last".into(), VARCHAR)];
        let mut table = table(columns.map(|(name, kind)| Column::new(name, kind)).into(), vec![]);
        Arc::make_mut(&mut table).name = TableName::new(schema, name);
        let cells = texts.into_iter().map(Cell::Text).chain([Cell::Plain(Value::Null)]);
        let changes = cells.zip([0, 1, -1, 10, -101].into_iter().cycle()).map(|(cell, number)| Change {
            op: RowOp::Insert,
            old: None,
            new: Some(vec![cell.clone(), cell.clone(), Cell::Plain(Value::Int(number)), cell]),
        });
        reads_back(&Protocol::Csv(settings), &case(table, changes.collect()), terminator, 7)
    });
}

#[test]
fn any_float_reads_back() {
    let kinds = [ColumnType::Float { digits: None }, ColumnType::Double { digits: None }];
    let table = table(kinds.map(|kind| Column::new(kind.base_name().to_owned(), kind)).into(), vec![]);
    let numbers = (-99_999..99_999, -50..30).prop_map(|(digits, exponent): (i32, i32)| format!("{digits}e{exponent}"));
    run(20, vec(numbers, 200), |numbers| {
        let changes = numbers.iter().map(|text| {
            let values = [Value::Float(text.parse().unwrap()), Value::Double(text.parse().unwrap())];
            Change { op: RowOp::Insert, old: None, new: Some(values.map(Cell::Plain).into()) }
        });
        reads_back(&Protocol::Csv(CsvSettings::default()), &case(table.clone(), changes.collect()), "\n", usize::MAX)
    });
}

/// A loader that knows only the files, and which column is the key.
fn replayed(rows: Vec<DecodedRow>, has_key: bool) -> Result<Vec<[i64; 2]>, TestCaseError> {
    let numbers = |fields: Fields| {
        [0, 1].map(|at| if let Datum::Number(digits) = &fields.0[at].1 { digits.parse().unwrap() } else { -1 })
    };
    let mut copy: Vec<[i64; 2]> = Vec::new();
    for DecodedRow { op, before, after, .. } in rows {
        let (before, after) = (before.map(numbers), after.map(numbers));
        if op != DecodedOp::Insert {
            let old = before.or(after).unwrap();
            let place = copy.iter().position(|row| if has_key { row[0] == old[0] } else { *row == old });
            copy.remove(place.ok_or_else(|| TestCaseError::fail(format!("no row is {old:?}")))?);
        }
        copy.extend(after);
    }
    copy.sort_unstable();
    Ok(copy)
}

#[test]
fn a_replay_gives_the_table_though_keys_change_or_there_is_none() {
    let steps = vec((0..4u8, any::<sample::Index>(), [0..5i64, 0..3i64]), 1..40);
    let keys = select(&[Some(Index::PRIMARY), Some("unique"), None][..]);
    run(200, (protocols(), keys, any::<bool>(), steps), |(protocol, key, is_raw, steps)| {
        let (mut source, mut changes) = (Vec::<[i64; 2]>::new(), Vec::new());
        for (kind, pick, row) in steps {
            let old = (kind > 0 && !source.is_empty()).then(|| source.remove(pick.index(source.len())));
            let is_taken = key.is_some() && source.iter().any(|other| other[0] == row[0]);
            let new = (kind < 3 && !is_taken).then_some(row);
            source.extend(new);
            let op = match (old, new) {
                (None, None) => continue,
                (None, Some(_)) => RowOp::Insert,
                (Some(_), Some(_)) => RowOp::Update,
                (Some(_), None) => RowOp::Delete,
            };
            let [old, new] = [old, new].map(|row| row.map(|row| row.map(|it| Cell::Plain(Value::Int(it))).into()));
            changes.push(Change { op, old, new });
        }
        let columns = vec![required(Column::new("id", INT)), Column::new("total", INT)];
        let mut case = case(table(columns, Vec::from_iter(key.map(|name| unique(name, &[0])))), changes);
        // Raw updates without their old rows cannot be replayed, and are warned of.
        case.codec.splits_key_changes = !is_raw || matches!(&protocol, Protocol::Csv(csv) if !csv.output_old_value);
        source.sort_unstable();
        let rows = rows(&File::of(&protocol, &case, "\n")?, usize::MAX)?;
        prop_assert_eq!(replayed(rows, key.is_some())?, source, "{:?}", protocol);
        Ok(())
    });
}

#[test]
fn a_damaged_file_is_refused_or_read_and_one_cut_inside_a_line_is_refused() {
    let junk =
        select(vec![&b""[..], b"\"", b"\\", b"\n", b",", b"\xff", b"e999", b"-", b"null", b"99999999999999999999"]);
    let damages = vec((any::<sample::Index>(), 0..3usize, junk), 20);
    run(32, (cases(4), protocols(), damages), |(case, protocol, damages)| {
        let file = File::of(&protocol, &case, "\r\n")?;
        let sound = file.packed();
        prop_assert_eq!(read_any(&sound), Some(file.read(usize::MAX)?));
        for (at, count, junk) in damages {
            let (head, tail) = sound.split_at(at.index(sound.len()));
            read_any(&[head, junk, tail.get(count..).unwrap_or_default()].concat());

            let cut = File { data: file.data[..=at.index(file.data.len())].to_vec(), ..file.clone() };
            prop_assert!(cut.data.ends_with(b"\n") || cut.read(usize::MAX).is_err());
        }
        Ok(())
    });
}
