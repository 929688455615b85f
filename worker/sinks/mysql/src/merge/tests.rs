//! How the target's table follows its members' definitions.

use changefeed_model::{Reason, Result, TableDef, TableName};

use super::evolution::{Cause, evolve};
use super::filling::Step;
use super::registry::Member;
use crate::schema::dialect::tests::{change, dialect, table};
use crate::schema::dialect::{Dialect, origins};

/// The shards `s0` and `s1`, and their target.
struct Merged {
    held: TableDef,
    members: Vec<Member>,
    statements: [Vec<String>; 2],
}

impl Merged {
    fn of(elements: [&str; 2]) -> Result<Self> {
        let member = |number: u32| Member {
            number,
            feed: "f".into(),
            source: TableName::new("d", format!("s{number}")),
            definition: table(elements[number as usize]),
        };
        let members = vec![member(0), member(1)];
        let held = evolve(&members[0].definition, &members, &Cause::Start, dialect(80400, "8.4.2"))?.table;
        Ok(Self { held, members, statements: elements.map(|elements| vec![format!("CREATE TABLE t ({elements})")]) })
    }

    /// The target's columns and indexes afterwards.
    fn alter(&mut self, shard: usize, clauses: &str) -> Result<String> {
        self.statements[shard].push(format!("ALTER TABLE t {clauses}"));
        let ddl = change(80400, &Vec::from_iter(self.statements[shard].iter().map(String::as_str)));
        let (previous, table) = (ddl.previous.as_deref().unwrap(), ddl.table.as_deref().unwrap());
        self.members[shard].definition = table.clone();
        let step = Step { previous, table, origins: origins(&ddl, previous, table).unwrap() };
        let (cause, dialect) = (Cause::Altered(&self.members[shard], &step), dialect(80400, "8.4.2"));
        self.held = evolve(&self.held, &self.members, &cause, dialect)?.table;
        assert_eq!(evolve(&self.held, &self.members, &cause, dialect)?.table, self.held, "again: {clauses}");
        assert_eq!(evolve(&self.held, &self.members, &Cause::Start, dialect)?.table, self.held, "restart: {clauses}");
        Ok(self.outline())
    }

    /// A `?` marks a column that may be NULL, and a `!` a unique key. The primary key is left out.
    fn outline(&self) -> String {
        let mark = |is_set: bool, mark| if is_set { mark } else { "" };
        let columns = self.held.columns[1..]
            .iter()
            .map(|it| format!("{} {}{}", it.name, Dialect::describe(it), mark(it.nullable, "?")));
        let indexes = self.held.indexes[1..].iter().map(|it| format!("#{}{}", it.name, mark(it.unique, "!")));
        Vec::from_iter(columns.chain(indexes)).join(", ")
    }
}

const SHARD: &str = "id INT PRIMARY KEY, a INT NOT NULL";

#[test]
fn what_lets_more_in_comes_with_the_first_shard_and_the_rest_with_the_last() -> Result<()> {
    let mut merged = Merged::of([SHARD, SHARD])?;
    for (clauses, first, last) in [
        ("ADD b INT NOT NULL AFTER id", "b INT?, a INT", "b INT, a INT"),
        ("MODIFY a BIGINT", "b INT, a BIGINT?", "b INT, a BIGINT?"),
        ("MODIFY a SMALLINT NOT NULL", "b INT, a BIGINT?", "b INT, a SMALLINT"),
        ("ADD KEY k (a), ADD UNIQUE u (b)", "b INT, a SMALLINT, #k", "b INT, a SMALLINT, #k, #u!"),
        ("DROP KEY k, DROP KEY u", "b INT, a SMALLINT, #k", "b INT, a SMALLINT"),
        ("RENAME COLUMN b TO c", "c INT?, b INT?, a SMALLINT", "c INT, a SMALLINT"),
        ("DROP c", "c INT?, a SMALLINT", "a SMALLINT"),
    ] {
        assert_eq!([merged.alter(1, clauses)?, merged.alter(0, clauses)?], [first, last], "{clauses}");
    }
    Ok(())
}

#[test]
fn a_shard_brings_its_own_columns_and_takes_them_away() -> Result<()> {
    let mut merged = Merged::of([SHARD, "id BIGINT PRIMARY KEY, b DATE NOT NULL"])?;
    assert_eq!(merged.outline(), "b DATE?, a INT?");
    assert_eq!(Dialect::describe(&merged.held.columns[0]), "BIGINT");
    assert_eq!(merged.alter(1, "RENAME COLUMN b TO c")?, "c DATE?, a INT?");

    let gone = [merged.members.remove(1)];
    merged.held = evolve(&merged.held, &merged.members, &Cause::Left(&gone), dialect(80400, "8.4.2"))?.table;
    assert_eq!(merged.outline(), "a INT?");
    Ok(())
}

#[test]
fn drift_names_both_shards_and_a_wider_target_mends_it() -> Result<()> {
    for (clauses, why) in [
        ("MODIFY a DATE", "the column a is INT and DATE"),
        ("MODIFY a INT UNSIGNED", "the column a is INT and INT UNSIGNED"),
        ("DROP a, ADD a INT AS (id) STORED", "only one of them computes the column a"),
        ("DROP PRIMARY KEY, ADD PRIMARY KEY (id, a)", "theirs are (id INT) and (a INT, id INT)"),
        ("DROP PRIMARY KEY", "theirs are (id INT) and none"),
        ("CHANGE a b INT, ADD a INT", "gives one of those names to another"),
        ("ADD n SERIAL", "numbers the rows"),
    ] {
        let fault = Merged::of([SHARD, SHARD])?.alter(1, clauses).unwrap_err();
        assert_eq!(fault.reason, Reason::ErrShardDrift);
        assert!([why, "d.s0 (feed f)", "d.s1 (feed f)"].iter().all(|part| fault.message.contains(part)), "{fault}");
    }
    let mut merged = Merged::of([SHARD, SHARD])?;
    merged.held = table("id INT PRIMARY KEY, a BIGINT NOT NULL");
    assert_eq!(merged.alter(1, "MODIFY a INT UNSIGNED NOT NULL")?, "a BIGINT");
    Ok(())
}
