//! Rows that name their definition.

use std::sync::Arc;

use changefeed_crds::settings::{Protocol, SimpleSettings};
use changefeed_model::{Column, ColumnType, Ddl, DdlKind, Generated, Need, Reading, RowOp, Unread, Value};
use jiff::tz::{Offset, TimeZone};

use super::{Reader, shown};
use crate::support::feed::Feed;
use crate::support::{INT, keyed, renamed};

#[test]
fn a_row_needs_its_version_from_a_message_or_from_an_earlier_reader() {
    let protocol = Protocol::Simple(SimpleSettings::default());
    let zone = TimeZone::fixed(Offset::constant(5));
    let feed = Feed::of(protocol.clone()).with(|codec| codec.time_zone = zone);
    let table = keyed(Column::new("at", ColumnType::Timestamp { fsp: 0 }));
    let row = feed.row(&table, RowOp::Insert, &[Value::Int(1), Value::Timestamp(7_000_000)]);
    let mut reader = Reader::of(&protocol);
    let Err(Unread::Needs(Need::Definition { table: name, version: needed, commit_ts })) = reader.read("", row.text())
    else {
        panic!("the definition is not known yet");
    };
    assert_eq!((&name, commit_ts), (&table.name, feed.transaction.commit_ts));

    let previous = renamed(&table, "shop", "old");
    let rename = Ddl::new(DdlKind::RenameTable, table.name.clone(), "RENAME TABLE old TO orders".into());
    let rename = feed.ddl(&Ddl { table: Some(table.clone()), previous: Some(previous.clone()), ..rename });
    let readings = reader.read("", rename.text()).unwrap();
    let [_, Reading::Definition { version, table: told }, Reading::Ddl { ddl, .. }] = &readings[..] else {
        panic!("{readings:?}");
    };
    assert_eq!((*version, told, ddl.renamed_from.as_ref()), (needed, &table, Some(&previous.name)));

    let rows = reader.rows("", row.text());
    assert!(rows.is_declared && Arc::ptr_eq(rows.batch.table(), told));
    assert_eq!(shown(&rows.batch), "id=1 at=FROM_UNIXTIME(7.000000)");

    let unfit = row.text().replace("+05:00", "Nowhere/Land");
    reader.0.tolerate(Box::new(|name| name.table == "old"));
    assert!(reader.refusal("", &unfit).contains("cannot hold"));
    reader.0.tolerate(Box::new(|name| name.table == "orders"));
    let stand_in = reader.rows("", &unfit);
    assert_eq!((&stand_in.batch.table().name, stand_in.batch.len(), stand_in.commit_ts), (&table.name, 1, commit_ts));
}

#[test]
fn a_column_that_rows_lack_is_not_in_their_table() {
    let protocol = Protocol::Simple(SimpleSettings::default());
    let table = keyed(Column { generated: Some(Generated::Virtual), ..Column::new("twice", INT) });
    let (feed, mut reader) = (Feed::of(protocol.clone()), Reader::of(&protocol));
    let create = Ddl::new(DdlKind::CreateTable, table.name.clone(), "CREATE TABLE orders".into());
    reader.read("", feed.ddl(&Ddl { table: Some(table.clone()), ..create }).text()).unwrap();
    let rows = reader.rows("", feed.row(&table, RowOp::Insert, &[Value::Int(1), Value::Int(2)]).text());
    assert_eq!((shown(&rows.batch), rows.is_declared), ("id=1".to_owned(), false));
    assert_eq!(rows.batch.table().handle_key(), [0]);
}
