//! One true history of a target, and an ending for each verdict.

use super::*;
use crate::faults::judge::message::seal_of;
use Table::{Accounts, Journal, Parcels, Tellers};

const ALTER: &str = "ALTER TABLE accounts DROP COLUMN mark_0, ADD COLUMN mark_1 INT";

/// Each image is a version and an amount.
fn write(table: Table, id: i64, before: Option<(i64, i64)>, after: Option<(i64, i64)>) -> Write {
    let mark = (table == Accounts).then_some(1);
    let row = |(version, amount)| Row { id, version, amount, seal: seal_of(id, version, amount, ""), mark };
    Write { table, before: before.map(row), after: after.map(row) }
}

fn commit(writes: &[Write]) -> Entry {
    Entry::Transaction { writes: writes.to_vec(), checkpoint: None }
}

fn checkpoint(time: u64) -> Entry {
    Entry::Transaction { writes: Vec::new(), checkpoint: Some(time) }
}

/// Takes both accounts from one version to another. Each version has moved one unit.
fn transfer(from: i64, to: i64) -> Entry {
    commit(&[(1, -1), (2, 1)].map(|(id, sign)| write(Accounts, id, Some((from, sign * from)), Some((to, sign * to)))))
}

/// Version 1 of the accounts is covered. They have version 3, and the source had version 2 and a parcel at time 30.
fn examiner(mode: Mode, may_repeat: bool) -> Result<Examiner, Finding> {
    let mut examiner = Examiner::new(mode);
    let copied = [(Accounts, 1), (Accounts, 2), (Tellers, 0), (Tellers, 1), (Journal, 1)];
    let copy = commit(&copied.map(|(table, id)| write(table, id, None, Some((0, 0)))));
    examiner.hear(vec![Entry::Statement(ALTER.into()), copy], None, 5)?;
    examiner.note_copy_complete();
    examiner.hear(vec![transfer(0, 1), commit(&[write(Tellers, 0, Some((0, 0)), Some((1, 0)))])], None, 10)?;
    assert!(!examiner.covers(1));
    examiner.hear(vec![checkpoint(20), transfer(1, 3)], Some(sample()), 30)?;
    assert!(examiner.covers(1) && !examiner.covers(2));
    examiner.allow(Allowance { repeats: may_repeat, overlaps: may_repeat });
    Ok(examiner)
}

fn sample() -> Versions {
    Versions::from([((Accounts, 1), 2), ((Parcels, 7), 1)])
}

fn verdict(mode: Mode, may_repeat: bool, ending: &[Entry]) -> Option<Verdict> {
    let mut examiner = examiner(mode, may_repeat).expect("the history is true");
    examiner.hear(ending.to_vec(), Some(sample()), 50).err().map(|finding| finding.verdict)
}

#[test]
fn each_wrong_ending_has_its_verdict() {
    use Mode::{AtLeastOnce, ExactlyOnce};
    let (parcel, porter) = (write(Parcels, 7, None, Some((1, 0))), write(Tellers, 1, Some((0, 0)), Some((1, 1))));
    let half = commit(&[write(Accounts, 1, Some((3, -3)), Some((4, -4)))]);
    let replaced = commit(&[write(Accounts, 1, Some((3, -3)), None), write(Accounts, 1, None, Some((3, -3)))]);
    let statement = |sql: &str| Entry::Statement(sql.to_owned());
    let cases = [
        (ExactlyOnce, false, vec![commit(&[parcel, porter]), replaced, transfer(3, 4), checkpoint(40)], None),
        (AtLeastOnce, false, vec![half.clone(), commit(&[parcel]), checkpoint(40)], None),
        (AtLeastOnce, true, vec![transfer(3, 2), transfer(2, 3)], None),
        (AtLeastOnce, false, vec![transfer(3, 2)], Some(Verdict::Repeated)),
        (ExactlyOnce, true, vec![transfer(3, 2)], Some(Verdict::Repeated)),
        (ExactlyOnce, true, vec![commit(&[write(Journal, 1, None, Some((0, 0)))])], Some(Verdict::Repeated)),
        (AtLeastOnce, true, vec![statement(ALTER)], Some(Verdict::Repeated)),
        (AtLeastOnce, true, vec![transfer(3, 0)], Some(Verdict::Regressed)),
        (AtLeastOnce, true, vec![checkpoint(19)], Some(Verdict::Regressed)),
        (AtLeastOnce, true, vec![checkpoint(40)], Some(Verdict::Late)),
        (AtLeastOnce, true, vec![commit(&[parcel]), transfer(3, 1), checkpoint(40)], Some(Verdict::Late)),
        (ExactlyOnce, false, vec![half], Some(Verdict::Unbalanced)),
        (ExactlyOnce, false, vec![commit(&[parcel])], Some(Verdict::Torn)),
        (ExactlyOnce, false, vec![commit(&[porter])], Some(Verdict::Torn)),
        (AtLeastOnce, true, vec![commit(&[write(Accounts, 1, Some((3, -3)), Some((3, 9)))])], Some(Verdict::Altered)),
        (AtLeastOnce, true, vec![statement("ALTER TABLE t ADD mark_2 INT"), transfer(3, 4)], Some(Verdict::Altered)),
        (AtLeastOnce, true, vec![statement("ALTER TABLE t ADD mark_3 INT")], Some(Verdict::Lost)),
        (ExactlyOnce, true, vec![statement("TRUNCATE TABLE journal")], Some(Verdict::Lost)),
    ];
    for (number, (mode, may_repeat, ending, expected)) in cases.into_iter().enumerate() {
        assert_eq!(verdict(mode, may_repeat, &ending), expected, "case {number}");
    }
}

#[test]
fn the_last_state_must_be_the_sources() -> Result<(), Finding> {
    let examiner = examiner(Mode::ExactlyOnce, false)?;
    let verdict = |doctor: fn(&mut Tables)| {
        let rows = examiner.rows.iter().map(|(key, row)| (*key, (row.version, row.seal))).collect();
        let mut source = Tables { rows, total: 0, mark: 1 };
        doctor(&mut source);
        examiner.conclude(&source).err().map(|finding| finding.verdict)
    };
    assert_eq!(verdict(|_| {}), None);
    assert_eq!(verdict(|source| _ = source.rows.insert((Journal, 2), (1, 0))), Some(Verdict::Lost));
    assert_eq!(verdict(|source| _ = source.rows.insert((Accounts, 1), (4, 0))), Some(Verdict::Lost));
    assert_eq!(verdict(|source| _ = source.rows.insert((Accounts, 1), (3, 0))), Some(Verdict::Altered));
    assert_eq!(verdict(|source| _ = source.rows.remove(&(Accounts, 1))), Some(Verdict::Invented));
    assert_eq!(verdict(|source| source.mark = 2), Some(Verdict::Lost));
    Ok(())
}
