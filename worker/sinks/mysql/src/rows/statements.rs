//! The SQL that removes and writes rows.

use changefeed_mysql_client::sql;

use super::change::NewRow;
use super::collapse::Net;
use super::plan::{Plan, Style};

/// With many more, the server's range optimizer runs out of its memory and scans the table.
const KEYS_PER_DELETE: usize = 500;
/// Keeps the count of a statement's warnings, each of which is expected, within its 16 bits.
const LENIENT_ROWS: usize = 8;

pub struct Statement<'a> {
    pub sql: String,
    pub expect: Expect<'a>,
}

/// Besides success, and unless it says otherwise no warning.
#[derive(Clone, Copy)]
pub enum Expect<'a> {
    Nothing,
    OneRow,
    /// A warning for each empty ENUM value, if it writes anything, and no other.
    EmptyEnums(u16),
    /// Warnings that concern no value: MySQL has one for a strict mode that allows zero dates.
    Advice,
    /// The table is still as the plan has it.
    Layout(&'a Plan),
    /// The fence holds.
    Epoch,
}

impl Statement<'_> {
    pub fn plain(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), expect: Expect::Nothing }
    }
}

pub struct Writer<'a> {
    pub statements: Vec<Statement<'a>>,
    most_rows: usize,
    /// A single row may need more.
    most_bytes: usize,
}

impl<'a> Writer<'a> {
    pub fn new(joins_rows: bool, most_bytes: usize) -> Self {
        Self { statements: Vec::new(), most_rows: if joins_rows { usize::MAX } else { 1 }, most_bytes }
    }

    /// Removes the rows that are gone, and those that `write` is to insert anew.
    pub fn remove(&mut self, net: &Net<'a>) {
        let (plan, most_rows) = (net.plan, self.most_rows.min(KEYS_PER_DELETE));
        let head = format!("DELETE FROM {} WHERE ", plan.name);
        let rewritten = if plan.style == Style::Guarded { &net.written[..] } else { &[] };
        let keys = net.removed.iter().map(|old| &old.key).chain(rewritten.iter().map(|new| &new.key));
        match (plan.style, &plan.key[..]) {
            (Style::Keyless, _) => {
                let one = |condition| Statement { sql: format!("{head}{condition} LIMIT 1"), expect: Expect::OneRow };
                self.statements.extend(net.removed.iter().map(|old| one(&old.condition)));
            }
            (style, &[at]) if style == Style::Replace || plan.fields[at].target.charset.is_none() => {
                let head = format!("{head}{} IN (", plan.fields[at].name);
                self.join([&head, ",", ")"], keys.map(|key| (&key[0], 0)), most_rows);
            }
            _ => self.join([&head, " OR ", ""], keys.map(|key| (plan.with_key(key), 0)), most_rows),
        }
    }

    pub fn remove_where(&mut self, plan: &Plan, condition: &str) {
        self.statements.push(Statement::plain(format!("DELETE FROM {} WHERE {condition}", plan.name)));
    }

    pub fn write(&mut self, net: &Net<'a>) {
        let (lenient, strict): (Vec<&NewRow>, Vec<&NewRow>) = net.written.iter().partition(|new| new.empty_enums > 0);
        self.write_rows(net.plan, &strict, self.most_rows);
        if !lenient.is_empty() {
            let set = |mode| Statement { sql: Self::set_mode(mode), expect: Expect::Advice };
            self.statements.push(set(sql::LENIENT_MODE));
            self.write_rows(net.plan, &lenient, self.most_rows.min(LENIENT_ROWS));
            self.statements.push(set(sql::STRICT_MODE));
        }
        // The transaction holds the table by now, so no ALTER can come between the rows and this. Other feeds alter a
        // merged table as a matter of course.
        if net.plan.share.is_none() && !net.written.is_empty() {
            let sql = format!("SHOW CREATE TABLE {}", net.plan.name);
            self.statements.push(Statement { sql, expect: Expect::Layout(net.plan) });
        }
    }

    pub fn set_mode(mode: &str) -> String {
        format!("SET SESSION sql_mode={}", sql::text(mode))
    }

    fn write_rows(&mut self, plan: &Plan, rows: &[&NewRow], most_rows: usize) {
        let Plan { name, column_list, .. } = plan;
        if plan.style != Style::Patch {
            let verb = if plan.style == Style::Replace { "REPLACE" } else { "INSERT" };
            let head = format!("{verb} INTO {name} {column_list} VALUES (");
            return self.join([&head, "),(", ")"], rows.iter().map(|new| (&new.values, new.empty_enums)), most_rows);
        }
        for NewRow { key, values, assignments, empty_enums, .. } in rows {
            let own = plan.with_key(key);
            let is_missing = format!("NOT EXISTS (SELECT 1 FROM {name} WHERE {own})");
            let update = format!("UPDATE {name} SET {assignments} WHERE {own}");
            let insert = format!("INSERT INTO {name} {column_list} SELECT {values} FROM DUAL WHERE {is_missing}");
            self.statements.extend([update, insert].map(|sql| Statement { sql, expect: expecting(*empty_enums) }));
        }
    }

    /// Each item comes with its count of empty ENUM values.
    fn join(
        &mut self,
        [head, separator, tail]: [&str; 3],
        items: impl Iterator<Item = (impl AsRef<str>, u16)>,
        most_rows: usize,
    ) {
        let mut items = items.peekable();
        while let Some((first, mut empty_enums)) = items.next() {
            let mut sql = [head, first.as_ref()].concat();
            for _ in 1..most_rows {
                let room = self.most_bytes.saturating_sub(sql.len() + separator.len() + tail.len());
                let Some((item, more)) = items.next_if(|(item, _)| item.as_ref().len() <= room) else { break };
                sql.extend([separator, item.as_ref()]);
                empty_enums += more;
            }
            sql.push_str(tail);
            self.statements.push(Statement { sql, expect: expecting(empty_enums) });
        }
    }
}

fn expecting(empty_enums: u16) -> Expect<'static> {
    if empty_enums == 0 { Expect::Nothing } else { Expect::EmptyEnums(empty_enums) }
}
