use changefeed_model::{Clock, DatabaseDef, Layout, Pin, Share, TableEntry};
use changefeed_mysql_ddl::{apply, bearing};

use super::*;
use crate::copy::fixtures::{session, table};
use crate::share::{Holder, Holding, Legacy};

fn name(table: &str) -> TableName {
    TableName::new("s", table)
}

fn filter(rule: &str) -> TableFilter {
    TableFilter::parse(&[rule.to_owned()]).unwrap()
}

/// `t_whole` is copied, `t_half` is under way, `t_due` is not begun, and `other` is not captured.
fn under_way() -> (Agenda, Catalog) {
    let entry =
        |table_name| (name(table_name), TableEntry::Known(table(table_name, "k VARCHAR(9) PRIMARY KEY, v INT")));
    let mut catalog = Catalog {
        tables: ["t_whole", "t_half", "t_due", "other"].map(entry).into_iter().collect(),
        ..Catalog::default()
    };
    catalog.databases.insert("s".into(), DatabaseDef { charset: "utf8mb4".into() });
    let mut agenda = Agenda::new(filter("s.t*"), true, &CopyState::default(), &catalog, Vec::new());
    agenda.complete(&name("t_whole"));
    agenda.set_coverage(&name("t_half"), Coverage::Part);
    agenda.begin(&name("t_half"), vec![KeyRange { after: None, up_to: Key(vec![b"z".into()]) }]);
    (agenda, catalog)
}

/// The tables left, each with its coverage, and a `+` if it would be resumed.
fn summary(agenda: &Agenda) -> String {
    let describe = |table: &TableName| {
        let coverage = agenda.coverage(table).map_or(String::new(), |coverage| format!(":{coverage:?}"));
        format!("{}{coverage}{}", table.table, if agenda.begun(table).is_some() { "+" } else { "" })
    };
    assert_eq!(agenda.state().tally.tables_left as usize, agenda.left().count());
    agenda.left().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn ddl_decides_what_is_left() {
    for (sql, left) in [
        ("ALTER TABLE t_half ADD w INT FIRST", "t_due t_half:Part+"),
        ("ALTER TABLE t_half MODIFY k VARCHAR(9) COLLATE utf8mb4_bin NOT NULL", "t_due t_half:Part"),
        ("ALTER TABLE t_half CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "t_due t_half:Part"),
        ("ALTER TABLE t_half DROP PRIMARY KEY, ADD PRIMARY KEY (k DESC)", "t_due t_half:Part"),
        ("ALTER TABLE t_half DROP PRIMARY KEY, RENAME t_new", "t_due t_new:Part"),
        ("ALTER TABLE t_whole DROP PRIMARY KEY", "t_due t_half:Part+"),
        ("ALTER TABLE t_whole EXCHANGE PARTITION p WITH TABLE other", "t_due t_half:Part+ t_whole:Stale"),
        ("ALTER TABLE t_half IMPORT TABLESPACE", "t_due t_half:Stale"),
        ("ALTER TABLE t_half IMPORT /* from the backup */ TABLESPACE", "t_due t_half:Stale"),
        ("ALTER TABLE t_half IMPORT PARTITION p TABLESPACE", "t_due t_half:Stale"),
        ("ALTER TABLE t_half COMMENT 'convert table, then import tablespace'", "t_due t_half:Part+"),
        ("CREATE TABLE IF NOT EXISTS t_new (a INT)", "t_due t_half:Part+"),
        ("TRUNCATE t_half", "t_due"),
        ("DROP TABLE t_half, t_due", ""),
        ("DROP DATABASE s", ""),
        ("CREATE TABLE t_new (a INT)", "t_due t_half:Part+"),
        ("RENAME TABLE t_half TO t_new, t_due TO gone", "t_new:Part+"),
        ("RENAME TABLE other TO t_new", "t_due t_half:Part+ t_new:Stale"),
        ("RENAME TABLE t_whole TO gone, other TO t_whole", "t_due t_half:Part+"),
        ("RENAME TABLE t_half TO gone, other TO t_half", "t_due t_half:Stale"),
        ("RENAME TABLE t_half TO t_old, t_whole TO t_half", "t_due t_half:Part t_old:Part+"),
        ("RENAME TABLE t_half TO gone, gone TO t_half", "t_due t_half:Stale"),
        ("RENAME TABLE t_view TO t_other_view", "t_due t_half:Part+"),
    ] {
        let (mut agenda, before) = under_way();
        for ddl in apply(&mut before.clone(), sql, &session()).changes {
            agenda.follow(&ddl, bearing(&ddl.sql, &session()), &before, &mut Vec::new());
        }
        assert_eq!(summary(&agenda), left, "{sql}");
    }
}

#[test]
fn a_table_that_may_have_been_hidden_is_not_taken_to_be_new() {
    let (mut agenda, before) = under_way();
    agenda.wholly_seen = Some(HashSet::new());
    for sql in ["CREATE TABLE IF NOT /* yet */ EXISTS t_old (a INT)", "CREATE TABLE t_new (a INT COMMENT 'not exists')"]
    {
        let changes = apply(&mut before.clone(), sql, &session()).changes;
        agenda.follow(&changes[0], bearing(sql, &session()), &before, &mut Vec::new());
    }
    assert_eq!(summary(&agenda), "t_due t_half:Part+ t_old");
}

#[test]
fn a_table_that_was_left_out_for_a_while_is_stale_when_it_returns() {
    let (agenda, catalog) = under_way();
    let narrowed = Agenda::new(filter("s.t_due"), true, agenda.state(), &catalog, Vec::new());
    assert_eq!(summary(&narrowed), "t_due");
    let widened = Agenda::new(filter("s.*"), true, narrowed.state(), &catalog, vec![name("granted")]);
    assert_eq!(summary(&widened), "granted other t_due t_half:Stale t_whole:Stale");
}

#[test]
fn in_follow_mode_what_was_asked_for_is_copied_under_any_name() {
    for (sql, left) in [
        ("CREATE TABLE t_new (a INT)", "t_half:Part+"),
        ("RENAME TABLE t_half TO t_new", "t_new:Part+"),
        ("RENAME TABLE t_half TO gone, other TO t_half", "t_half:Stale"),
        ("RENAME TABLE other TO t_new", "t_half:Part+"),
        ("DROP TABLE t_half", ""),
    ] {
        let (earlier, before) = under_way();
        let stored = CopyState { asked: [name("t_half")].into_iter().collect(), ..CopyState::clone(earlier.state()) };
        let mut agenda = Agenda::new(filter("s.t*"), false, &stored, &before, Vec::new());
        for ddl in apply(&mut before.clone(), sql, &session()).changes {
            agenda.follow(&ddl, bearing(&ddl.sql, &session()), &before, &mut Vec::new());
        }
        agenda.end_statement();
        assert_eq!(summary(&agenda), left, "{sql}");
        assert!(agenda.state().asked.iter().eq(agenda.left()), "{sql}");
    }
}

/// The tables named `*_far` are the second worker's, and all others the first's.
fn worker(index: u32) -> Holder {
    let pins = [("s.*_far", 1), ("*.*", 0)].map(|(rule, worker)| Pin { tables: vec![rule.to_owned()], worker });
    Holder::of(&Share { index, layout: Layout { workers: 2, pins: pins.to_vec(), ..Layout::default() } }).unwrap()
}

#[test]
fn what_the_sink_holds_of_a_table_goes_with_it_to_another_worker() {
    let (whole, part) = (Some(Some(Coverage::Whole)), Some(Some(Coverage::Part)));
    for (sql, noted, left) in [
        ("RENAME TABLE t_far TO t_new", whole, "t_due t_half:Part+"),
        ("RENAME TABLE t_far TO t_new", part, "t_due t_half:Part+ t_new:Part"),
        ("RENAME TABLE t_far TO t_new", Some(None), "t_due t_half:Part+ t_new"),
        ("RENAME TABLE t_far TO t_new", None, "t_due t_half:Part+ t_new:Stale"),
        ("RENAME TABLE t_half TO t2_far", None, "t_due"),
        ("RENAME TABLE t_whole TO t2_far, t_far TO t_whole, t2_far TO t_new", whole, "t_due t_half:Part+"),
        ("ALTER TABLE t_far EXCHANGE PARTITION p WITH TABLE t_whole", None, "t_due t_half:Part+ t_whole:Stale"),
        ("TRUNCATE t_far", None, "t_due t_half:Part+"),
    ] {
        let (stored, mut catalog) = under_way();
        apply(&mut catalog, "CREATE TABLE t_far LIKE t_due", &session());
        let scope = Scope { holder: worker(0), ahead: Vec::new() };
        let mut agenda = Agenda::within(scope, filter("s.t*"), true, stored.state(), &catalog, Vec::new());
        for ddl in apply(&mut catalog.clone(), sql, &session()).changes {
            agenda
                .receive(&ddl, |name| noted.map(|coverage| Holding { name: name.clone(), coverage, is_asked: false }));
            agenda.follow(&ddl, bearing(sql, &session()), &catalog, &mut Vec::new());
        }
        agenda.end_statement();
        assert_eq!(summary(&agenda), left, "{sql}");
        assert!(agenda.state().tables.keys().all(|name| worker(0).holds(name)), "{sql}");
    }
}

fn legacy(number: usize, copy: Arc<CopyState>) -> Legacy {
    Legacy { number, holder: Holder::default(), copy, clock: Clock::starting_at(1), is_passing_a_table: false }
}

#[test]
fn a_table_that_was_between_two_earlier_workers_counts_as_left() {
    let left = |copies, is_passing_a_table| {
        let scope =
            Scope { holder: worker(0), ahead: vec![Legacy { is_passing_a_table, ..legacy(0, Arc::default()) }] };
        scope.awaited(&Catalog::default(), copies, |_| true)
    };
    assert_eq!([left(true, true), left(true, false), left(false, true)], [1, 0, 0]);
}

#[test]
fn a_table_is_taken_over_from_the_last_of_its_floors() {
    let (earlier, catalog) = under_way();
    let (near, far) = (legacy(0, Arc::default()), legacy(1, earlier.state().clone()));
    let scope = Scope { holder: worker(0), ahead: vec![near.clone(), far.clone()] };
    let mut agenda = Agenda::within(scope, filter("s.t*"), true, earlier.state(), &catalog, Vec::new());
    agenda.take_over(&[near], &catalog, Vec::new());
    assert!(agenda.is_done() && agenda.state().tables.is_empty());
    assert_eq!(agenda.state().tally.tables_left, 2, "a watermark could be sent");
    agenda.take_over(&[far], &catalog, Vec::new());
    assert_eq!(summary(&agenda), "t_due t_half:Part+");
}

#[test]
fn a_copy_that_a_floor_does_not_know_of_counts_before_that_is_reached() {
    let (_, catalog) = under_way();
    let left = |copies, copy: CopyState| {
        let scope = Scope { holder: worker(0), ahead: vec![legacy(0, Arc::new(copy))] };
        let agenda = Agenda::within(scope, filter("s.t*"), copies, &CopyState::default(), &catalog, Vec::new());
        agenda.state().tally.tables_left
    };
    let whole = |tables: &[&str]| CopyState {
        tables: tables.iter().map(|it| (name(it), Coverage::Whole)).collect(),
        ..CopyState::default()
    };
    assert_eq!(left(true, whole(&["t_due", "t_half", "t_whole"])), 0);
    assert_eq!(left(true, whole(&["t_half", "t_whole"])), 1, "the filter has gained a table");
    assert_eq!(left(false, CopyState::default()), 0);
    assert_eq!(left(false, CopyState { asked: [name("t_due")].into_iter().collect(), ..CopyState::default() }), 1);
}
