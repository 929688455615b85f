use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{
    Boundary, Catalog, Clock, Coverage, Cursor, Layout, Part, Partial, Pin, Position, Reason, Share, Standing,
    TableName, TransactionId,
};
use changefeed_mysql_binlog::{Gtid, GtidSource};
use changefeed_mysql_ddl::Session;
use serde_json::json;

use super::*;
use crate::cursor::BinlogCursor;
use crate::place::Place;

const ONE: &str = "01010101-0101-0101-0101-010101010101";
const TWO: &str = "02020202-0202-0202-0202-020202020202";

fn name(table: &str) -> TableName {
    TableName::new("s", table)
}

/// Tables that begin with `a` are the first worker's, with `b` the second's, and so on.
fn share(index: u32, workers: u32) -> Share {
    let pins = ('a'..).zip(0..workers).map(|(first, worker)| Pin { tables: vec![format!("*.{first}*")], worker });
    Share { index, layout: Layout { workers, pins: pins.collect(), ..Layout::default() } }
}

fn by_hash(workers: u32) -> Holder {
    Holder::of(&Share { index: 0, layout: Layout { workers, ..Layout::default() } }).unwrap()
}

fn cursor(server: &str, offset: u64, gtids: Option<String>) -> BinlogCursor {
    let stored = json!({"kind": "mysql", "server_uuid": server, "file": "binlog.000007", "file_created": 1,
        "offset": offset, "gtids": gtids});
    BinlogCursor::from_json(stored).unwrap()
}

fn part(share: Share, cursor: BinlogCursor, millis: u64) -> Part {
    let boundary = Boundary::new(Arc::new(cursor), Clock::starting_at(millis), millis, Catalog::default());
    Part { share, position: Position { boundary, partial: None } }
}

fn opening(offset: u64, gtid: Option<(u8, u64)>) -> (TransactionId, Opening) {
    let gtid = gtid.map(|(source, number)| Gtid { source: GtidSource::untagged([source; 16]), number });
    let id = TransactionId { series: "binlog.000007".into(), number: offset, server: "u".into() };
    (id, Opening { gtid, mariadb_gtid: None, server: "u".into(), place: Place::new("binlog.000007", offset) })
}

#[test]
fn the_hash_is_the_documented_one_and_spreads_similar_names() {
    // As `printf shop.orders | sha256sum` gives it.
    assert_eq!(by_hash(u32::MAX).owner(&TableName::new("Shop", "ORDERS")), 0x7458_f44c);
    for workers in [2, 3, 4, 8] {
        let (holder, mut counts) = (by_hash(workers), vec![0; workers as usize]);
        (0..1000).for_each(|number| counts[holder.owner(&name(&format!("t{number}"))) as usize] += 1);
        assert!(counts.iter().all(|count| count * workers < 1200), "{counts:?}");
    }
}

#[test]
fn the_first_pin_decides_and_a_damaged_layout_is_refused() {
    let mut pinned = share(1, 2);
    pinned.layout.pins.insert(0, Pin { tables: vec!["s.a*".into(), "!s.a2".into()], worker: 1 });
    let holder = Holder::of(&pinned).unwrap();
    assert_eq!(["A1", "a2", "b"].map(|table| holder.holds(&name(table))), [true, false, true]);

    pinned.layout.pins[0].tables.push("no dot".into());
    for damaged in [pinned, share(2, 2), share(0, 0)] {
        assert_eq!(Holder::of(&damaged).unwrap_err().reason, Reason::ErrCheckpointUnreadable);
    }
}

#[test]
fn workers_meet_where_a_statement_ties_their_tables_together() {
    let filter = TableFilter::parse(&["s.*".to_owned(), "!s.*_gho".to_owned()]).unwrap();
    let (session, layout) = (Session { database: "s".into(), ..Session::default() }, Holder::of(&share(0, 3)).unwrap());
    let cases: [(&str, &[u32]); 18] = [
        ("ALTER TABLE a ADD n INT", &[]),
        ("RENAME TABLE a TO a2", &[]),
        ("RENAME TABLE b TO a", &[1, 0]),
        ("ALTER TABLE c ADD n INT, RENAME TO s.b", &[2, 1]),
        ("RENAME TABLE a TO c, b TO a, c TO b", &[0, 2, 1]),
        ("RENAME TABLE a TO other.b, b_gho TO a", &[]),
        ("CREATE TABLE c LIKE a", &[2, 0]),
        ("CREATE TABLE c_gho (n INT REFERENCES a (n), m INT REFERENCES b (n))", &[]),
        ("CREATE TABLE b (n INT, FOREIGN KEY (n) REFERENCES a (n))", &[1, 0]),
        ("ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b", &[0, 1]),
        ("CREATE VIEW a_view AS SELECT 1 FROM c JOIN b", &[0, 2, 1]),
        ("DROP TABLE a, b", &[]),
        ("DROP VIEW a, b", &[]),
        ("TRUNCATE b", &[]),
        ("CREATE DATABASE s", &[0, 1, 2]),
        ("ALTER DATABASE CHARACTER SET latin1", &[0, 1, 2]),
        ("DROP DATABASE IF EXISTS s", &[0, 1, 2]),
        ("DROP DATABASE other", &[]),
    ];
    for (sql, workers) in cases {
        assert_eq!(Ties::of(sql, &session, &filter).workers(&layout, false).unwrap_or_default(), workers, "{sql}");
    }

    let with_routing = |sql| Ties::of(sql, &session, &filter).workers(&layout, gives_a_name(sql, &session));
    for sql in ["CREATE TABLE b (n INT)", "RENAME TABLE b TO b2", "ALTER TABLE b_gho RENAME b"] {
        assert_eq!(with_routing(sql), Some(vec![1, 0, 2]), "{sql}");
    }
    for sql in [
        "ALTER TABLE b RENAME COLUMN n TO m",
        "CREATE INDEX i ON b (n)",
        "DROP TABLE a, b",
        "CREATE TABLE b_gho (n INT)",
    ] {
        assert_eq!(with_routing(sql), None, "{sql}");
    }
}

#[test]
fn only_a_note_shows_an_arrival_and_it_lasts_while_a_reader_may_need_it() {
    let note = |transaction: &str, readers: &[u32]| Attendance {
        transaction: transaction.into(),
        readers: readers.to_vec(),
        clock: Clock::starting_at(1),
        tables: vec![Holding { name: name("a"), coverage: Some(Coverage::Whole), is_asked: false }],
    };
    let (opening, workers) = (opening(200, None).1, vec![0, 1]);
    let call = Call { transaction: "x".into(), opening, workers, subject: String::new(), tables: Vec::new() };
    let (meeting, mut notes) = call.convene();

    let mut peer = cursor("u", 200, None);
    assert_eq!(meeting.place.standing(&peer.to_json()), Standing::Behind);
    peer.meetings.arrive(note("x", &[0, 2]));
    peer.meetings.arrive(note("x", &[0, 2]));
    assert_eq!(meeting.place.standing(&peer.to_json()), Standing::Arrived);
    peer.meetings.leave(Clock::starting_at(1));
    peer.offset = 300;
    assert_eq!(meeting.place.standing(&peer.to_json()), Standing::Past);
    assert_eq!(meeting.place.standing(&cursor("another", 300, None).to_json()), Standing::Behind);

    peer.meetings.arrive(note("y", &[2]));
    peer.meetings.leave(Clock::starting_at(1));
    meeting.place.met(&[peer.to_json(), json!(null)]);
    assert_eq!(notes.try_recv().unwrap(), [note("x", &[0])]);
    peer.meetings.arrive(note("z", &[0, 2]));
    peer.meetings.leave(Clock::starting_at(1));
    assert_eq!(Vec::from_iter(peer.meetings.iter()), [&note("z", &[0, 2])]);
}

#[test]
fn a_floor_tells_of_an_incomplete_table_that_the_other_worker_had_not_taken_yet() {
    let is_passing = |coverage, [giver, receiver]: [u64; 2]| {
        let (mut met, tables) = (cursor("u", 300, None), vec![Holding { name: name("a"), coverage, is_asked: false }]);
        met.meetings.arrive(Attendance {
            transaction: "x".into(),
            readers: vec![1],
            clock: Clock::starting_at(5),
            tables,
        });
        let parts = [part(share(0, 2), met, giver), part(share(1, 2), cursor("u", 200, None), receiver)];
        Floors::new(&Part::floors(&parts)).unwrap().legacies()[0].is_passing_a_table
    };
    assert!(is_passing(None, [6, 5]) && is_passing(Some(Coverage::Part), [6, 4]));
    assert!(!is_passing(Some(Coverage::Whole), [6, 5]) && !is_passing(None, [6, 6]) && !is_passing(None, [5, 5]));
}

#[test]
fn a_floor_covers_its_own_tables_up_to_its_place_and_into_the_next_transaction() {
    let mut parts = [part(share(0, 2), cursor("u", 300, None), 3), part(share(1, 2), cursor("u", 100, None), 1)];
    parts[0].position.partial = Some(Partial { transaction: opening(300, None).0, ordinal: 5 });
    let seed = join(&parts).unwrap();
    assert_eq!((seed.to_string().as_str(), seed.boundary.clock), ("binlog.000007:100", Clock::starting_at(1)));

    let mut floors = Floors::new(&seed.boundary.floors).unwrap();
    let mut pass = |offset| {
        let (id, opening) = opening(offset, None);
        let reached = floors.enter(&id, &opening, &cursor("u", offset, None));
        let delivered = ["a", "b"].map(|table| floors.delivered_of(&name(table)));
        (reached.len(), delivered, floors.leave().map(|left| left.len()))
    };
    assert_eq!(pass(100), (1, [u64::MAX, 0], Some(1)));
    assert_eq!(pass(200), (0, [u64::MAX, 0], None));
    assert_eq!(pass(300), (1, [5, 0], Some(0)));
}

#[test]
fn on_another_server_a_floor_goes_by_its_gtids_in_whatever_order_they_come() {
    let set = |one: u64, two: u64| Some(format!("{ONE}:1-{one},{TWO}:1-{two}"));
    let parts = [part(share(0, 2), cursor("old", 9, set(2, 1)), 2), part(share(1, 2), cursor("u", 500, set(1, 1)), 1)];
    let mut floors = Floors::new(&join(&parts).unwrap().boundary.floors).unwrap();
    let mut pass = |before, gtid| {
        let (id, opening) = opening(500, Some(gtid));
        floors.enter(&id, &opening, &cursor("u", 500, before));
        (floors.delivered_of(&name("a")), floors.leave().map(|left| left.len()))
    };
    assert_eq!(pass(set(1, 1), (2, 2)), (0, Some(1)));
    assert_eq!(pass(set(1, 2), (1, 2)), (u64::MAX, None));
    assert_eq!(pass(set(2, 2), (1, 3)), (0, Some(0)));

    for apart in [[set(2, 1), set(1, 2)], [None, None]] {
        let [one, other] = apart;
        let parts = [part(share(0, 2), cursor("old", 9, one), 1), part(share(1, 2), cursor("u", 9, other), 1)];
        assert_eq!(join(&parts).unwrap_err().reason, Reason::ErrSourceChanged);
    }
}

#[test]
fn the_later_of_two_clocks_repeats_neither_ones_timestamps() {
    let (mut ticked, start) = (Clock::starting_at(5000), Clock::starting_at(5900));
    ticked.tick(None, 5);
    assert_eq!(later(ticked, start), Clock { commit_ts: start.commit_ts, in_second: 1 });
    assert_eq!(later(Clock::starting_at(6000), ticked), Clock::starting_at(6000));
}
