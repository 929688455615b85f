//! What one worker concludes from the records of the others.

use std::fmt;
use std::sync::Arc;

use changefeed_model::{
    Boundary, Catalog, Checkpoint, ChunkedTables, Clock, Cursor, Layout, Meeting, MeetingPlace, Position, Record, Seat,
    Share, Stage, Standing, Tso, ending,
};
use serde_json::{Value, json};

use super::gather::last_watermark;
use super::{Company, Role};

const GOAL: &str = "goal";

/// After that many transactions. As a meeting's place, it is that of the next one.
#[derive(Debug)]
struct After(u64);

impl fmt::Display for After {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "after {}", self.0)
    }
}

impl Cursor for After {
    fn to_json(&self) -> Value {
        self.0.into()
    }
}

impl MeetingPlace for After {
    fn standing(&self, cursor: &Value) -> Standing {
        match cursor.as_u64().unwrap() {
            after if after < self.0 => Standing::Behind,
            after if after == self.0 => Standing::Arrived,
            _ => Standing::Past,
        }
    }
}

/// Of one of three workers in generation 2. Its `commit_ts` is its place, and its sink's state its index.
fn at(index: u32, after: u64) -> Checkpoint {
    let clock = Clock { commit_ts: Tso(after), in_second: 0 };
    let boundary = Boundary::new(Arc::new(After(after)), clock, 0, Catalog::default());
    let share = Share { index, layout: Layout { workers: 3, ..Layout::default() } };
    let first = Checkpoint::first("id".into(), "a/b".into(), 1, Position { boundary, partial: None });
    Checkpoint { seat: Seat { share, generation: 2, stage: Stage::Running }, sink: json!(index), ..first }
}

fn finished(checkpoint: Checkpoint, goal: &str) -> Checkpoint {
    Checkpoint { finished: Some(goal.to_owned()), ..checkpoint }
}

fn seated(mut checkpoint: Checkpoint, generation: u64, stage: Stage) -> Checkpoint {
    (checkpoint.seat.generation, checkpoint.seat.stage) = (generation, stage);
    checkpoint
}

fn seen_by<const N: usize>(index: u32, stored: [Checkpoint; N]) -> Company {
    let mut records = vec![None; 3];
    for checkpoint in stored {
        records[checkpoint.seat.share.index as usize] = Some(Record::new(&checkpoint, &ChunkedTables::default()));
    }
    Company::new(&at(index, 0), GOAL.to_owned()).with(records)
}

/// At a meeting after transaction 5, which worker 1 delivers.
fn turn<const N: usize>(index: u32, stored: [Checkpoint; N]) -> Result<(Role, Vec<Value>), Vec<u32>> {
    let meeting = Meeting { workers: vec![1, 0, 2], subject: String::new(), place: Arc::new(After(5)) };
    seen_by(index, stored).turn(&meeting).map(|turn| (turn.role, turn.states))
}

#[test]
fn a_watermark_holds_for_every_other_worker_of_the_generation() {
    assert_eq!(seen_by(0, [at(0, 1), at(1, 9), at(2, 7)]).watermark(false), Tso(7));
    assert_eq!(seen_by(0, [at(1, 9)]).watermark(false), Tso(0));
    assert_eq!(seen_by(0, [at(1, 9), seated(at(2, 7), 1, Stage::Running)]).watermark(false), Tso(0));
    assert_eq!(seen_by(0, [at(1, 9), Checkpoint { id: "other".into(), ..at(2, 7) }]).watermark(true), Tso(0));
}

#[test]
fn only_the_last_watermark_passes_a_worker_that_has_finished() {
    let company = seen_by(0, [at(1, 9), finished(at(2, 7), GOAL)]);
    assert_eq!([false, true].map(|is_last| company.watermark(is_last)), [Tso(7), Tso(9)]);
    assert_eq!([9, 10].map(|end| company.has_reached(Tso(end))), [Ok(()), Err(vec![1])]);
    assert_eq!(seen_by(0, [at(1, 9), finished(at(2, 7), "earlier")]).has_reached(Tso(9)), Err(vec![2]));
}

#[test]
fn a_seed_is_stamped_above_a_last_watermark_only_if_that_can_have_been_sent() {
    let highest = |all: [Checkpoint; 3]| last_watermark(&all.each_ref()).map(|clock| clock.commit_ts.0);
    let (early, late) = (|| finished(at(0, 3), GOAL), || finished(at(1, 7), &ending(GOAL)));
    assert_eq!(highest([early(), late(), at(2, 7)]), Some(7));
    assert_eq!(highest([early(), late(), finished(at(2, 1), GOAL)]), Some(7));
    assert_eq!(highest([early(), late(), at(2, 5)]), Some(3));
    assert_eq!(highest([early(), late(), at(2, 1)]), None);
}

#[test]
fn a_snapshot_ends_only_when_every_worker_is_known_to_have_copied_all() {
    let mut copying = at(2, 9);
    Arc::make_mut(&mut copying.position.boundary.copy).tally.tables_left = 1;
    let (own, seed) = (at(0, 9).position.boundary, Checkpoint { at_rest: true, ..at(2, 9) });
    assert!(seen_by(0, [at(1, 9), at(2, 9)]).has_copied(&own));
    assert!(seen_by(0, [at(1, 9), finished(seed.clone(), GOAL)]).has_copied(&own));
    assert!(!seen_by(0, [at(1, 9), copying]).has_copied(&own));
    assert!(!seen_by(0, [at(1, 9), seed]).has_copied(&own));
    assert!(!seen_by(0, [at(1, 9)]).has_copied(&own));
}

#[test]
fn a_snapshot_does_not_end_while_a_table_may_be_between_two_workers() {
    /// Past a meeting with worker 2, which came after transaction 5.
    #[derive(Debug)]
    struct Met;
    impl fmt::Display for Met {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("past a meeting")
        }
    }
    impl Cursor for Met {
        fn to_json(&self) -> Value {
            json!({"meetings": [{"transaction": "6", "readers": [2], "clock": at(0, 5).position.boundary.clock}]})
        }
    }
    let giver = |index| {
        let mut checkpoint = at(index, 6);
        checkpoint.position.boundary.cursor = Arc::new(Met);
        checkpoint
    };
    for (own, other) in [(at(0, 6), giver(1)), (giver(0), at(1, 6))] {
        let has_copied = |receiver| seen_by(0, [other.clone(), receiver]).has_copied(&own.position.boundary);
        assert_eq!(
            [at(2, 4), at(2, 5), at(2, 6), finished(at(2, 4), GOAL)].map(has_copied),
            [false, false, true, true]
        );
    }
}

#[test]
fn one_worker_delivers_when_all_have_arrived_and_the_others_follow_when_it_is_past() {
    assert_eq!(turn(1, [at(0, 4)]), Err(vec![0, 2]));
    assert_eq!(turn(1, [at(0, 5), seated(at(2, 9), 1, Stage::Running)]), Err(vec![2]));
    assert_eq!(turn(1, [at(0, 5), at(2, 5)]), Ok((Role::Delivers, vec![json!(0), json!(2)])));
    assert_eq!(turn(2, [at(0, 5), at(1, 5)]), Err(vec![1]));
    assert_eq!(turn(2, [at(0, 6), at(1, 5)]), Err(vec![1]));
    assert_eq!(turn(2, [at(0, 4), at(1, 6)]), Err(vec![0]));
    assert_eq!(turn(2, [at(0, 5), at(1, 6)]), Ok((Role::Follows, vec![json!(1)])));
}

#[test]
fn the_next_worker_delivers_for_one_that_has_finished_before_the_meeting() {
    let gone = || finished(at(1, 3), &ending(GOAL));
    assert_eq!(turn(0, [gone(), at(2, 5)]).unwrap().0, Role::Delivers);
    assert_eq!(turn(2, [gone(), at(0, 5)]), Err(vec![0]));
    assert_eq!(turn(2, [gone(), at(0, 6)]), Ok((Role::Follows, vec![json!(0)])));
    assert_eq!(turn(0, [finished(at(1, 6), GOAL), at(2, 5)]).unwrap().0, Role::Follows);
}

#[test]
fn a_run_ends_for_a_hand_over_but_not_for_an_old_record() {
    let is_dismissed = |generation, stage| seen_by(1, [seated(at(0, 1), generation, stage)]).is_dismissed();
    assert!(is_dismissed(2, Stage::Closing) && is_dismissed(3, Stage::Seeding));
    assert!(!is_dismissed(2, Stage::Running) && !is_dismissed(2, Stage::Seeding) && !is_dismissed(1, Stage::Closing));

    let of = |replaced: &str| Checkpoint { id: "other".into(), replaces: vec![replaced.into()], ..at(0, 1) };
    assert!(seen_by(1, [of("id")]).is_dismissed() && !seen_by(1, [of("older")]).is_dismissed());
    assert!(seen_by(0, [finished(at(1, 1), "earlier")]).is_dismissed());
    assert!(!seen_by(0, [finished(at(1, 1), GOAL)]).is_dismissed());
}

#[test]
fn a_turn_tells_of_a_worker_that_finished_without_coming() {
    let meeting = Meeting { workers: vec![0, 1], subject: String::new(), place: Arc::new(After(5)) };
    let has_absentee = |other| seen_by(0, [other]).turn(&meeting).unwrap().has_absentee;
    assert_eq!([at(1, 5), finished(at(1, 5), GOAL), finished(at(1, 4), GOAL)].map(has_absentee), [false, false, true]);
}
