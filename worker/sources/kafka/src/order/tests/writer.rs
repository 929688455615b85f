//! A source with a second unique key, and a writer that spreads its changes over a topic and sometimes crashes.

use std::collections::BTreeMap;

use changefeed_model::{ReadRows, Reading, RowOp, Tso};

use super::rig::{COLUMNS, ddl, rows, watermark};

/// All of a case's choices. When they run out each is the first, so a case shrinks towards doing nothing.
#[derive(Debug)]
pub struct Dice(pub std::vec::IntoIter<u8>);

impl Dice {
    pub fn roll(&mut self, sides: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % sides
    }
}

pub struct Written {
    /// Each partition's messages.
    pub log: Vec<Vec<Vec<Reading>>>,
    /// `u` by `id`, in the end.
    pub table: BTreeMap<i64, i64>,
    /// The `commit_ts` of each statement.
    pub statements: Vec<Tso>,
    /// How many the table has in the end.
    pub indexes: usize,
    pub is_ddl_everywhere: bool,
}

pub fn write(dice: &mut Dice, partitions: usize, crashes: bool) -> Written {
    let (log, is_ddl_everywhere) = (vec![Vec::new(); partitions], dice.roll(2) == 1);
    let mut written = Written { log, table: BTreeMap::new(), statements: Vec::new(), indexes: 0, is_ddl_everywhere };
    let ddl_partitions = if is_ddl_everywhere { partitions } else { 1 };
    let (mut sent, mut checkpoint, count) = (Vec::<Vec<(usize, Reading)>>::new(), 0, 2 + dice.roll(10));
    for number in 0..count {
        let commit_ts = 10 * (number as u64 + 1);
        let (create, is_last) = (format!("CREATE TABLE t {COLUMNS}"), number + 1 == count);
        let script = match dice.roll(9) {
            _ if number == 0 => vec![create],
            6 => vec![format!("ALTER TABLE t ADD INDEX i{number} (u)")],
            7 => vec!["TRUNCATE TABLE t".to_owned()],
            8 => vec!["DROP TABLE t".to_owned(), create],
            _ => Vec::new(),
        };
        let creates = script.last().is_some_and(|sql| sql.starts_with("CREATE"));
        if !creates && dice.roll(4) == 3 {
            written.copy(dice, commit_ts);
        }
        let mut changes = Vec::new();
        for sql in &script {
            written.note(commit_ts, sql);
            changes.extend((0..ddl_partitions).map(|partition| (partition, ddl(commit_ts, "t", sql))));
        }
        // The table is created with rows.
        if script.is_empty() || creates {
            (0..=dice.roll(7)).for_each(|_| change(dice, &mut written.table, commit_ts, partitions, &mut changes));
        } else {
            // TiCDC may send a statement behind its own watermark.
            let early = written.log.iter_mut().filter(|_| dice.roll(4) == 3);
            early.for_each(|messages| messages.push(vec![watermark(commit_ts)]));
        }
        if crashes && dice.roll(4) == 3 {
            written.send(dice, &changes[..changes.len() / 2]);
            // It goes on from its checkpoint, which may be before its last watermark.
            let from = checkpoint - dice.roll(2).min(checkpoint);
            sent[from..].iter().for_each(|earlier| written.send(dice, earlier));
        }
        written.send(dice, &changes);
        sent.push(changes);
        if is_last || dice.roll(3) == 2 {
            checkpoint = sent.len();
            written.log.iter_mut().for_each(|messages| messages.push(vec![watermark(commit_ts + u64::from(is_last))]));
        }
    }
    written
}

/// A change of `u` is a delete and an insert, as TiCDC sends it.
fn change(
    dice: &mut Dice,
    table: &mut BTreeMap<i64, i64>,
    commit_ts: u64,
    partitions: usize,
    out: &mut Vec<(usize, Reading)>,
) {
    let (id, u, choice) = (dice.roll(5) as i64, dice.roll(4) as i64, dice.roll(5));
    let mut send = |name, op, values: &[i64]| out.push((id as usize % partitions, rows(name, commit_ts, op, values)));
    match table.get(&id).copied() {
        _ if choice == 4 => send("hidden", RowOp::Insert, &[id, u]),
        Some(old) if choice == 3 => send("t", RowOp::Update, &[id, old, id, old]),
        old => {
            old.into_iter().for_each(|old| send("t", RowOp::Delete, &[id, old]));
            table.remove(&id);
            if choice != 2 && table.values().all(|taken| *taken != u) {
                send("t", RowOp::Insert, &[id, u]);
                table.insert(id, u);
            }
        }
    }
}

impl Written {
    fn note(&mut self, commit_ts: u64, sql: &str) {
        self.statements.push(Tso(commit_ts));
        match sql.split(' ').next() {
            Some("CREATE") => self.indexes = 1,
            Some("ALTER") => self.indexes += 1,
            _ => self.table.clear(),
        }
    }

    /// Copied rows share the next transaction's `commit_ts`, but not its `start_ts`.
    fn copy(&mut self, dice: &mut Dice, commit_ts: u64) {
        let copied = |(id, u): (&i64, &i64)| {
            let Reading::Rows(row) = rows("t", commit_ts, RowOp::Read, &[*id, *u]) else { unreachable!() };
            (*id as usize % self.log.len(), Reading::Rows(ReadRows { start_ts: Tso(1), ..row }))
        };
        self.send(dice, &Vec::from_iter(self.table.iter().map(copied)));
    }

    /// Rows may share a message, also with those of another transaction.
    fn send(&mut self, dice: &mut Dice, changes: &[(usize, Reading)]) {
        for (partition, reading) in changes {
            let are_rows = |readings: &[Reading]| readings.iter().all(|reading| matches!(reading, Reading::Rows(_)));
            let messages = &mut self.log[*partition];
            match messages.last_mut().filter(|last| are_rows(last) && are_rows(std::slice::from_ref(reading))) {
                Some(last) if dice.roll(3) == 2 => last.push(reading.clone()),
                _ => messages.push(vec![reading.clone()]),
            }
        }
    }
}
