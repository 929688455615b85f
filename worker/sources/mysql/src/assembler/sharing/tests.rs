use changefeed_crds::filter::TableFilter;
use changefeed_model::{Catalog, Layout, Part, Partial, Pin, Position, Share, Standing, Tso};
use changefeed_mysql_binlog::Event;
use changefeed_mysql_ddl::{Session, apply};

use super::log::{FILE, Log, SECOND, START};
use super::*;
use crate::assembler::{Need, Tracker};
use crate::cursor::{BinlogCursor, BinlogFile};
use crate::managed::Hosting;
use crate::settings::Facts;
use crate::share::{PASSED_OVER, join, workers_met};
use crate::spill::Spill;

/// Its `commit_ts`, its ordinal, and its value or its SQL.
type Change = (Tso, u64, String);

#[derive(Default)]
struct Run {
    changes: Vec<Change>,
    /// Before each change, and then at the end.
    stops: Vec<Position>,
    /// The workers of each meeting.
    meetings: Vec<Vec<u32>>,
}

fn facts() -> Facts {
    Facts {
        server_uuid: "u".into(),
        gtids_on: false,
        logs_replicated_changes: true,
        session: Session { database: "s".into(), ..Session::default() },
        explicit_defaults_for_timestamp: true,
        hosting: Hosting::Own,
        expiry_seconds: None,
        expires_by_days: false,
    }
}

/// `x` is not captured.
fn start() -> Position {
    let mut catalog = Catalog::default();
    apply(&mut catalog, "CREATE DATABASE s", &facts().session);
    for table in ["a", "b", "c", "x"] {
        apply(&mut catalog, &format!("CREATE TABLE {table} (id INT PRIMARY KEY)"), &facts().session);
    }
    let file = Arc::new(BinlogFile { server_uuid: "u".into(), name: FILE.into(), created: None });
    let boundary = Boundary::new(Arc::new(BinlogCursor::in_file(file, START)), Clock::starting_at(1), 0, catalog);
    Position { boundary, partial: None }
}

/// `owners` are those of `a`, `b` and `c`.
fn shares(owners: [u32; 3]) -> Vec<Share> {
    let pins = ('a'..).zip(owners).map(|(table, worker)| Pin { tables: vec![format!("s.{table}")], worker });
    let layout = Layout { workers: owners.iter().max().unwrap() + 1, pins: pins.collect(), ..Layout::default() };
    (0..layout.workers).map(|index| Share { index, layout: layout.clone() }).collect()
}

fn assembler(share: &Share, from: &Position) -> Assembler {
    let cursor = BinlogCursor::from_json(from.boundary.cursor.to_json()).unwrap();
    let filter = TableFilter::parse(&["s.*".to_owned(), "!s.x".to_owned()]).unwrap();
    Assembler::new(facts(), filter, cursor, from.boundary.clone(), Spill::new(0))
        .limited_to(Holder::of(share).unwrap(), Floors::new(&from.boundary.floors).unwrap())
}

/// It goes on from a meeting at once, and has the DDL as its own only if it is the first there.
fn run(log: &Log, share: &Share, from: &Position) -> Run {
    let mut assembler = assembler(share, from);
    let cursor = assembler.cursor().clone();
    let (mut run, mut out, now) = (Run::default(), Events::default(), u64::from(SECOND) * 1000);
    let mut followed = Vec::new();
    for (_, header, event) in log.events.iter().filter(|(start, ..)| *start >= cursor.offset) {
        if let Need::Prepare(wanted) = assembler.accept(header, event, now, &mut out).unwrap() {
            let site = &wanted.known.unwrap().site;
            let mut again = log.events.iter().filter(|(start, ..)| *start > site.offset).peekable();
            assembler.recall(Tracker::new(&facts(), site.file.clone(), again.peek().unwrap().0)).unwrap();
            for (_, header, event) in again {
                assembler.accept(header, event, now, &mut out).unwrap();
                if matches!(event, Event::XaPrepare { .. }) {
                    break;
                }
            }
        }
        if let Some(Halt::Meeting(call)) = assembler.take_halt() {
            let arrived = assembler.arrive(&call, Vec::new());
            let (meeting, _) = call.convene();
            assert_eq!(meeting.place.standing(&arrived.cursor.to_json()), Standing::Arrived);
            assembler.leave_meeting(&[]);
            assembler.go_on(&mut out).unwrap();
            assert_eq!(meeting.place.standing(&assembler.boundary.cursor.to_json()), Standing::Past);
            followed.extend((meeting.workers[0] != share.index).then_some(assembler.boundary.clock.commit_ts));
            run.meetings.push(meeting.workers);
        }
        while assembler.is_replaying() {
            assembler.replay(&mut out).unwrap();
        }
    }

    let (mut at, mut open) = (from.clone(), None);
    for event in out.events {
        let changes = match event {
            Output::Begin(id, transaction) => {
                open = Some((id, transaction.commit_ts));
                continue;
            }
            Output::Commit(boundary) => {
                at = Position { boundary, partial: None };
                continue;
            }
            Output::Rows { first_ordinal, batch } => {
                (first_ordinal..).zip(batch.rows().map(|row| row.latest().get(0).to_string())).collect()
            }
            Output::Ddl { ordinal, ddl } => Vec::from_iter((ordinal != PASSED_OVER).then_some((ordinal, ddl.sql))),
            other => panic!("{other:?}"),
        };
        let (transaction, commit_ts) = open.clone().unwrap();
        for (ordinal, text) in changes.into_iter().filter(|_| !followed.contains(&commit_ts)) {
            run.stops.push(at.clone());
            run.changes.push((commit_ts, ordinal, text));
            at.partial = Some(Partial { transaction: transaction.clone(), ordinal: ordinal + 1 });
        }
    }
    run.stops.push(at);
    run
}

fn sorted<'a>(changes: impl IntoIterator<Item = &'a [Change]>) -> Vec<Change> {
    let mut all = changes.into_iter().collect::<Vec<_>>().concat();
    all.sort();
    all
}

#[test]
fn shares_add_up_to_the_whole_with_the_same_ordinals_and_stamps() {
    let mut log = Log::default();
    log.transaction(&format!("a{0}_{0}_xac", "b".repeat(20)));
    log.statement("RENAME TABLE b TO t, a TO b, t TO a");
    log.transaction("ba");
    log.statement("ALTER TABLE c COMMENT 'own'");
    log.statement("DROP TABLE a, x, c");
    log.statement("DROP DATABASE s");
    let whole = run(&log, &Share::default(), &start());
    assert_eq!((whole.changes.len(), whole.meetings.len()), (97, 0));

    let mut shares = shares([0, 1, 2]);
    shares.iter_mut().for_each(|share| share.layout.pins.push(Pin { tables: vec!["s.t".into()], worker: 0 }));
    let runs: Vec<_> = shares.iter().map(|share| run(&log, share, &start())).collect();
    assert_eq!(sorted(runs.iter().map(|run| &run.changes[..])), whole.changes);
    assert_eq!(runs[0].meetings, [vec![1, 0], vec![0, 1, 2]]);
    assert_eq!((&runs[1].meetings, &runs[2].meetings[..]), (&runs[0].meetings, &runs[0].meetings[1..]));
}

#[test]
fn rows_of_another_worker_are_not_decoded() {
    let mut log = Log::default();
    log.transaction("aba");
    let mut from = start();
    let mistaken = "ALTER TABLE b ADD unlogged TEXT";
    apply(Arc::make_mut(&mut from.boundary.catalog), mistaken, &facts().session);
    let ordinals = run(&log, &shares([0, 1, 1])[0], &from).changes.into_iter().map(|(_, ordinal, _)| ordinal);
    assert_eq!(Vec::from_iter(ordinals), [0, 1, 4, 5]);
}

#[test]
fn successors_deliver_the_rest_wherever_each_owner_stopped_and_after_a_second_change_too() {
    let mut log = Log::default();
    log.transaction("abxca");
    log.prepare("X'01',X'',1", "bca");
    log.statement("CREATE TABLE d (id INT)");
    log.transaction("cb");
    log.statement("XA COMMIT X'01',X'',1");
    let whole = run(&log, &Share::default(), &start()).changes;
    let hand_over = |shares: &[Share], runs: &[Run], stops: &[usize]| {
        let part = |at: usize| Part { share: shares[at].clone(), position: runs[at].stops[stops[at]].clone() };
        let done = sorted(runs.iter().zip(stops).map(|(run, stop)| &run.changes[..*stop]));
        (join(&Vec::from_iter((0..shares.len()).map(part))).unwrap(), done)
    };

    let (first, second) = (shares([0, 1, 1]), shares([1, 1, 0]));
    let runs: Vec<_> = first.iter().map(|share| run(&log, share, &start())).collect();
    for stops in (0..runs[0].stops.len()).flat_map(|one| (0..runs[1].stops.len()).map(move |other| [one, other])) {
        let (seed, done) = hand_over(&first, &runs, &stops);
        let runs: Vec<_> = second.iter().map(|share| run(&log, share, &seed)).collect();
        assert_eq!(sorted([&done[..], &runs[0].changes, &runs[1].changes]), whole, "{stops:?}");

        let (seed, more) = hand_over(&second, &runs, &[runs[0].changes.len() / 2, runs[1].changes.len().min(1)]);
        assert_eq!(sorted([&done[..], &more, &run(&log, &Share::default(), &seed).changes]), whole, "{stops:?}");
    }
}

#[test]
fn ddl_that_its_deliverer_had_passed_is_neither_met_nor_sent_again() {
    let mut log = Log::default();
    log.statement("RENAME TABLE a TO t, b TO a, t TO b");
    log.transaction("b");
    let old = shares([0, 1, 1]);
    let delivering = run(&log, &old[0], &start());
    for (stop, left, meetings) in [(0, 5, 1), (1, 4, 1), (3, 2, 0)] {
        let parts = [(&old[0], delivering.stops[stop].clone()), (&old[1], start())];
        let seed = join(&parts.map(|(share, position)| Part { share: share.clone(), position })).unwrap();
        let runs: Vec<_> = shares([1, 0, 0]).iter().map(|share| run(&log, share, &seed)).collect();
        assert_eq!(runs.iter().map(|run| run.changes.len()).sum::<usize>(), left, "{stop}");
        assert!(runs.iter().all(|run| run.meetings.len() == meetings), "{stop}");
    }
}

#[test]
fn a_heartbeat_gives_no_time_until_the_floors_are_passed() {
    let parts = Vec::from_iter(shares([0, 1, 1]).into_iter().map(|share| Part { share, position: start() }));
    let (mut assembler, mut out) = (assembler(&Share::default(), &join(&parts).unwrap()), Events::default());
    assembler.caught_up(9000, &mut out);
    assert!(out.events.is_empty(), "{:?}", out.events);

    let (passed, boundary) = assembler.pass_floors();
    assert_eq!((passed.len(), boundary.time_millis), (2, 0));
    assembler.caught_up(8000, &mut out);
    let [Output::Progress(boundary)] = &out.events[..] else { panic!("{:?}", out.events) };
    assert_eq!((boundary.time_millis, boundary.floors.len()), (8000, 0));
}

#[test]
fn a_cursor_past_a_meeting_tells_by_which_clock_the_other_worker_is_past_it_too() {
    let mut log = Log::default();
    log.statement("RENAME TABLE a TO t, b TO a, t TO b");
    let mut shares = shares([0, 1, 1]);
    shares[0].layout.pins.push(Pin { tables: vec!["s.t".into()], worker: 0 });
    let (mut assembler, mut out) = (assembler(&shares[0], &start()), Events::default());
    assert!(workers_met(&assembler.boundary.cursor.to_json()).is_empty());
    for (_, header, event) in &log.events {
        assembler.accept(header, event, u64::from(SECOND) * 1000, &mut out).unwrap();
    }
    let Some(Halt::Meeting(call)) = assembler.take_halt() else { panic!("no meeting") };
    assembler.arrive(&call, Vec::new());

    // The other's copy has taken its clock beyond the statement's time.
    let clock = Clock::starting_at(u64::from(SECOND) * 1000 + 5000);
    assembler.leave_meeting(&[Attendance {
        transaction: call.transaction,
        readers: vec![0],
        clock,
        tables: Vec::new(),
    }]);
    assembler.go_on(&mut out).unwrap();
    assert_eq!(workers_met(&assembler.boundary.cursor.to_json()), [(1, clock.commit_ts)]);
    assert!(assembler.boundary.clock.commit_ts > clock.commit_ts);
}

#[test]
fn a_copy_does_not_change_the_start_ts_that_one_of_several_workers_gives() {
    let mut assembler = assembler(&shares([0, 1, 1])[0], &start());
    let (mut untouched, (_, Boundary { clock: mut ticked, .. })) = (assembler.boundary.clock, assembler.tick());
    assert!(ticked.commit_ts > untouched.commit_ts);
    assert_eq!(ticked.tick(None, 0).start_ts, untouched.tick(None, 0).start_ts);
}
