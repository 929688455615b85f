//! One true history, doctored for each verdict.

use serde_json::{Value, json};

use super::message::seal_of;
use super::*;

/// A partition and a payload. Null stands for a commit marker, which takes an offset and is not seen.
type Line = (usize, Value);

fn image(id: i64, version: i64, amount: i64, mark: Option<usize>) -> Value {
    let seal = seal_of(id, version, amount, "n");
    let mut image = json!({"id": id, "version": version, "amount": amount, "note": "n", "seal": seal});
    mark.into_iter().for_each(|mark| image[format!("mark_{mark}")] = mark.into());
    image
}

fn account(id: i64, version: i64, amount: i64, mark: usize) -> Value {
    image(id, version, amount, Some(mark))
}

fn change(partition: usize, commit_ts: u64, table: &str, op: &str, before: Value, after: Value) -> Line {
    (partition, json!({"source": {"table": table, "commit_ts": commit_ts}, "op": op, "before": before, "after": after}))
}

fn teller(commit_ts: u64, version: i64, counts: [i64; 2]) -> Line {
    change(0, commit_ts, "tellers", "u", image(0, version - 1, counts[0], None), image(0, version, counts[1], None))
}

fn ddl(partition: usize, commit_ts: u64, table: &str, sql: &str) -> Line {
    (partition, json!({"source": {"table": table, "commit_ts": commit_ts}, "ddl": sql}))
}

fn watermark(partition: usize, commit_ts: u64) -> Line {
    change(partition, commit_ts, "", "m", Value::Null, Value::Null)
}

struct History {
    lines: Vec<(&'static str, Line)>,
    source: Tables,
    mode: Mode,
    unit: Unit,
    allowance: Allowance,
    /// The lines from which it holds, and from which it no longer does.
    during: [&'static str; 2],
}

impl History {
    fn new() -> Self {
        const NONE: Value = Value::Null;
        const ALTER: &str = "ALTER TABLE accounts DROP COLUMN mark_0, ADD COLUMN mark_1 INT";
        let lines = vec![
            ("copy 1", change(0, 1, "accounts", "r", NONE, account(1, 0, 100, 0))),
            ("copy journal", change(1, 1, "journal", "r", NONE, image(9, 0, 0, None))),
            ("", watermark(0, 5)),
            ("", watermark(1, 5)),
            ("pay 1", change(0, 10, "accounts", "u", account(1, 0, 100, 0), account(1, 1, 70, 0))),
            ("pay 2", change(1, 10, "accounts", "u", account(2, 0, 100, 0), account(2, 1, 130, 0))),
            ("teller 10", teller(10, 1, [0, 2])),
            ("", ddl(0, 12, "journal", "TRUNCATE TABLE journal")),
            ("truncate", ddl(1, 12, "journal", "TRUNCATE TABLE journal")),
            ("copy journal again", change(1, 13, "journal", "r", NONE, image(8, 3, 0, None))),
            ("", (0, NONE)),
            ("", (1, NONE)),
            ("watermark", watermark(0, 15)),
            ("", watermark(1, 15)),
            ("alter", ddl(0, 20, "accounts", ALTER)),
            ("", ddl(1, 20, "accounts", ALTER)),
            ("open 3", change(0, 30, "accounts", "c", NONE, account(3, 1, 20, 1))),
            ("fund 3", change(1, 30, "accounts", "u", account(2, 1, 130, 1), account(2, 2, 110, 1))),
            ("teller 30", teller(30, 2, [2, 2])),
            ("old key", change(0, 40, "accounts", "d", account(1, 1, 70, 1), NONE)),
            ("new key", change(1, 40, "accounts", "c", NONE, account(4, 1, 70, 1))),
            ("teller 40", teller(40, 3, [2, 2])),
            ("last watermark", watermark(0, 40)),
            ("", watermark(1, 40)),
        ];
        let accounts = [(2, 2, 110), (3, 1, 20), (4, 1, 70)].map(|row| (Table::Accounts, row));
        let rows = accounts.into_iter().chain([(Table::Journal, (8, 3, 0)), (Table::Tellers, (0, 3, 2))]);
        let rows =
            rows.map(|(table, (id, version, amount))| ((table, id), (version, seal_of(id, version, amount, "n"))));
        let source = Tables { rows: rows.collect(), total: 200, mark: 1 };
        let (unit, allowance) = Default::default();
        Self { lines, source, mode: Mode::ExactlyOnce, unit, allowance, during: ["copy 1", "never"] }
    }

    fn after_a_crash() -> Self {
        Self { mode: Mode::AtLeastOnce, allowance: Allowance { repeats: true, overlaps: false }, ..Self::new() }
    }

    fn at(&self, name: &str) -> usize {
        self.lines.iter().position(|line| line.0 == name).expect(name)
    }

    fn line(&self, name: &str) -> Line {
        self.lines[self.at(name)].1.clone()
    }

    fn without(mut self, names: &[&str]) -> Self {
        names.iter().for_each(|name| drop(self.lines.remove(self.at(name))));
        self
    }

    fn with(mut self, line: Line, after: &str) -> Self {
        self.lines.insert(self.at(after) + 1, ("added", line));
        self
    }

    fn repeating(self, name: &str, after: &str) -> Self {
        let line = self.line(name);
        self.with(line, after)
    }

    fn moving(self, name: &str, after: &str) -> Self {
        self.repeating(name, after).without(&[name])
    }

    fn editing(mut self, name: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let at = self.at(name);
        edit(&mut self.lines[at].1.1);
        self
    }

    fn judged(&self) -> Result<Tally, Finding> {
        let (mut judge, mut offsets) = (Judge::new(self.mode, 2).keeping(self.unit), [0; 3]);
        for (name, (partition, payload)) in &self.lines {
            if self.during.contains(name) {
                judge.allow(if *name == self.during[0] { self.allowance } else { Allowance::default() });
            }
            if *name == "last watermark" {
                judge.note_copy_complete();
            }
            if !payload.is_null() {
                let id = [&payload["key"], &payload["after"]["id"], &payload["before"]["id"]]
                    .into_iter()
                    .find(|id| !id.is_null());
                let [key, value] = [json!({"id": id}), payload.clone()].map(|it| json!({"payload": it}).to_string());
                judge.hear(*partition, offsets[*partition], key.as_bytes(), value.as_bytes())?;
            }
            offsets[*partition] += 1;
        }
        judge.conclude(&self.source)
    }

    #[track_caller]
    fn is(&self, verdict: Verdict, words: &str) {
        let finding = self.judged().expect_err("the judge passed it");
        assert!(finding.verdict == verdict && finding.text.contains(words), "{finding}");
    }
}

#[test]
fn a_true_history_passes() {
    let Tally { changes, copied, repeats, balances, .. } = History::new().judged().unwrap();
    // The first watermark comes before account 2 is known.
    assert_eq!((changes, copied, repeats, balances), (9, 3, 0, 2));
}

#[test]
fn a_loss_is_found_even_where_the_final_tables_agree() {
    History::new().without(&["pay 2", "watermark"]).is(Verdict::Lost, "never came");
    History::new().without(&["teller 30"]).is(Verdict::Lost, "version 2 never came");
    History::new().without(&["alter"]).is(Verdict::Lost, "ALTER 1");
    History::new().without(&["open 3"]).is(Verdict::Lost, "has 1 changes");
    History::new().without(&["copy journal again"]).is(Verdict::Lost, "(Journal, 8)");
    History::new().without(&["last watermark"]).is(Verdict::Lost, "no watermark");
}

#[test]
fn an_invention_is_found() {
    let extra = change(0, 30, "accounts", "c", Value::Null, account(7, 1, 0, 1));
    History::new().with(extra, "open 3").is(Verdict::Invented, "has 3 changes");
    History::new().without(&["truncate"]).is(Verdict::Invented, "(Journal, 9)");
    History::new().with(ddl(0, 21, "tellers", "TRUNCATE TABLE tellers"), "alter").is(Verdict::Invented, "no writer");
    let revived = change(0, 41, "accounts", "u", account(1, 1, 70, 1), account(1, 2, 70, 1));
    History::new().with(revived, "old key").is(Verdict::Invented, "deleted");
}

#[test]
fn an_altered_value_is_found() {
    let history = History::new;
    history().editing("pay 1", |it| it["after"]["note"] = "m".into()).is(Verdict::Altered, "seal");
    history().editing("pay 1", |it| it["before"] = account(1, 0, 99, 0)).is(Verdict::Altered, "other values");
    history().editing("open 3", |it| it["after"]["mark_1"] = 0.into()).is(Verdict::Altered, "default");
    history().editing("open 3", |it| it["after"] = account(3, 1, 20, 0)).is(Verdict::Altered, "had the mark");
    history().editing("new key", |it| it["after"] = account(4, 1, 71, 1)).is(Verdict::Altered, "(Accounts, 4)");
    history().editing("old key", |it| it["key"] = 4.into()).is(Verdict::Altered, "its key");
    let restamped = History::after_a_crash().repeating("alter", "open 3");
    restamped.editing("added", |it| it["source"]["commit_ts"] = 31.into()).is(Verdict::Altered, "commit_ts");
    let restamped = History::after_a_crash().repeating("pay 1", "pay 2");
    restamped.editing("added", |it| it["source"]["commit_ts"] = 11.into()).is(Verdict::Altered, "commit_ts");
}

#[test]
fn disorder_is_found() {
    History::new().moving("open 3", "old key").is(Verdict::Disordered, "a change of its table");
    let moved = (2, History::new().line("fund 3").1);
    let alter = (2, History::new().line("alter").1);
    History::new().with(moved, "alter").with(alter, "alter").is(Verdict::Disordered, "was on partition 1");
    let outdated = change(0, 11, "accounts", "r", Value::Null, account(1, 0, 100, 0));
    History::after_a_crash().with(outdated, "pay 1").is(Verdict::Disordered, "outdated");
}

#[test]
fn a_repeat_is_counted_after_a_crash_and_refused_otherwise() {
    for name in ["copy 1", "copy journal", "pay 1", "truncate", "alter", "open 3", "old key"] {
        let repeating = |history: History| history.repeating(name, "teller 40");
        assert_eq!(repeating(History::after_a_crash()).judged().unwrap().repeats, 1, "{name}");
        repeating(History { mode: Mode::AtLeastOnce, ..History::new() }).is(Verdict::Repeated, "");
        repeating(History { mode: Mode::ExactlyOnce, ..History::after_a_crash() }).is(Verdict::Repeated, "");
    }
}

#[test]
fn no_crash_excuses_a_checkpoint_that_moves_back_or_a_finished_copy_that_begins_again() {
    let late_crash = || History { during: ["alter", "never"], ..History::after_a_crash() };
    assert_eq!(late_crash().repeating("open 3", "teller 40").judged().unwrap().repeats, 1);
    late_crash().repeating("pay 1", "teller 40").is(Verdict::Repeated, "the checkpoint was at 15");
    let truncate = ddl(1, 50, "journal", "TRUNCATE TABLE journal");
    late_crash().with(truncate, "last watermark").is(Verdict::Repeated, "the copy was complete");
}

#[test]
fn only_a_superseded_worker_may_copy_a_row_behind_a_watermark() {
    let late = |history: History| history.moving("copy journal again", "new key");
    late(History::after_a_crash()).is(Verdict::Late, "watermark 15");
    let overlapping = Allowance { repeats: true, overlaps: true };
    late(History { allowance: overlapping, ..History::after_a_crash() }).judged().unwrap();
}

#[test]
fn a_streamed_row_may_be_copied_once() {
    let copy = change(1, 11, "accounts", "r", Value::Null, account(2, 1, 130, 0));
    assert_eq!(History::new().with(copy.clone(), "pay 2").judged().unwrap().repeats, 0);
    History::new().with(copy.clone(), "pay 2").with(copy, "pay 2").is(Verdict::Repeated, "");
}

#[test]
fn only_what_was_copied_around_a_crash_may_come_again_after_the_recovery() {
    let copy = change(0, 21, "accounts", "r", Value::Null, account(1, 1, 70, 1));
    let crashing = |during| History { during, ..History::after_a_crash() };
    assert_eq!(crashing(["copy 1", "pay 1"]).with(copy.clone(), "alter").judged().unwrap().repeats, 1);
    crashing(["copy 1", "pay 1"]).with(copy.clone(), "alter").with(copy.clone(), "alter").is(Verdict::Repeated, "");
    crashing(["pay 1", "alter"]).with(copy, "alter").is(Verdict::Repeated, "");
    crashing(["copy 1", "alter"]).repeating("pay 1", "alter").is(Verdict::Repeated, "");
}

#[test]
fn a_change_behind_its_watermark_is_found() {
    History::after_a_crash().moving("pay 1", "watermark").is(Verdict::Late, "watermark 15");
}

#[test]
fn a_wrong_sum_is_found_although_a_later_change_makes_up_for_it() {
    let overpaid = History::new().editing("pay 2", |it| it["after"] = account(2, 1, 131, 0));
    overpaid.editing("fund 3", |it| it["before"] = account(2, 1, 131, 1)).is(Verdict::Unbalanced, "15 the sum is 201");
}

#[test]
fn a_transaction_in_two_of_kafkas_is_found() {
    History::new().with((0, Value::Null), "old key").is(Verdict::Torn, "transaction 40");
    History::new().with((1, Value::Null), "fund 3").is(Verdict::Torn, "transaction 40");

    let mut unmarked = History::new();
    unmarked.lines.retain(|(_, (_, payload))| !payload.is_null());
    unmarked.is(Verdict::Torn, "not written in Kafka transactions");
}

#[test]
fn several_workers_are_excused_only_what_they_cannot_keep() {
    let of = |unit| History { unit, ..History::new() };
    of(Unit::Table).with((0, Value::Null), "old key").judged().unwrap();
    of(Unit::Table).moving("open 3", "old key").is(Verdict::Disordered, "a change of its table");
    of(Unit::Table).moving("alter", "open 3").is(Verdict::Lost, "ALTER 1");

    of(Unit::Key).moving("open 3", "old key").judged().unwrap();
    of(Unit::Key).moving("alter", "open 3").judged().unwrap();
    of(Unit::Key).without(&["alter"]).is(Verdict::Lost, "0 of 1 ALTERs");
    of(Unit::Key).moving("teller 30", "teller 40").is(Verdict::Lost, "version 2 never came");
    of(Unit::Key).moving("pay 1", "watermark").is(Verdict::Late, "watermark 15");
    of(Unit::Key).repeating("open 3", "old key").is(Verdict::Repeated, "");
}
