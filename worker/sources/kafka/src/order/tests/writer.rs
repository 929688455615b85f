//! A source with a second unique key, and a writer that spreads its changes over a topic and sometimes crashes.

use std::collections::BTreeMap;

use changefeed_model::{Reading, RowOp, Tso};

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
    pub is_ddl_everywhere: bool,
}

pub fn write(dice: &mut Dice, partitions: usize, crashes: bool) -> Written {
    let (log, is_ddl_everywhere) = (vec![Vec::new(); partitions], dice.roll(2) == 1);
    let mut written = Written { log, table: BTreeMap::new(), statements: Vec::new(), is_ddl_everywhere };
    let ddl_partitions = if is_ddl_everywhere { partitions } else { 1 };
    let (mut sent, mut checkpoint, count) = (Vec::<Vec<(usize, Reading)>>::new(), 0, 2 + dice.roll(10));
    for number in 0..count {
        let commit_ts = 10 * (number as u64 + 1);
        let sql = match dice.roll(8) {
            _ if number == 0 => Some(format!("CREATE TABLE t {COLUMNS}")),
            6 => Some(format!("ALTER TABLE t ADD INDEX i{number} (u)")),
            7 => Some("TRUNCATE TABLE t".to_owned()).inspect(|_| written.table.clear()),
            _ => None,
        };
        let mut changes = Vec::new();
        if let Some(sql) = &sql {
            written.statements.push(Tso(commit_ts));
            changes.extend((0..ddl_partitions).map(|partition| (partition, ddl(commit_ts, "t", sql))));
        }
        // The table is created with rows.
        if sql.is_none() || number == 0 {
            (0..=dice.roll(7)).for_each(|_| change(dice, &mut written.table, commit_ts, partitions, &mut changes));
        }
        if crashes && dice.roll(4) == 3 {
            written.send(dice, &changes[..changes.len() / 2]);
            // It goes on from its checkpoint, which may be before its last watermark.
            let from = checkpoint - dice.roll(2).min(checkpoint);
            sent[from..].iter().for_each(|earlier| written.send(dice, earlier));
        }
        written.send(dice, &changes);
        sent.push(changes);
        if number + 1 == count || dice.roll(3) == 2 {
            checkpoint = sent.len();
            written.log.iter_mut().for_each(|messages| messages.push(vec![watermark(commit_ts)]));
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
