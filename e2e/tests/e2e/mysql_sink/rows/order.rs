use anyhow::{Result, ensure};

use crate::mysql_sink::contents::compare_rows;
use crate::mysql_sink::rig::Rig;

const TABLES: [&str; 3] = ["same", "stricter", "wider"];

/// Rows pass a few names and ids among each other, in spellings that the collation equates.
fn churn(steps: usize) -> String {
    const NAMES: [&str; 12] = ["ann", "ANN", "Ánn", "bob", "Bob ", "cy", "CY", "ss", "ß", "dee", "eve", "flo"];
    let mut state = 7_usize;
    let mut random = move |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % below
    };
    let step = |step| {
        let (table, id, name) = (TABLES[step % 3], random(12), NAMES[random(12)]);
        match random(5) {
            0 => format!("DELETE FROM {table} WHERE id = {id}"),
            1 => format!("UPDATE IGNORE {table} SET id = {} WHERE id = {id}", random(12)),
            2 if table != "stricter" => format!("UPDATE IGNORE {table} SET name = '{name}' WHERE id = {id}"),
            _ => format!(
                "DELETE FROM {table} WHERE name = '{name}'; REPLACE INTO {table} VALUES ({id}, '{name}', {step})"
            ),
        }
    };
    Vec::from_iter((0..steps).map(step)).join("; ")
}

async fn compare(rig: &Rig<'_>) -> Result<()> {
    rig.settle().await?;
    for table in TABLES.map(|table| format!("{}.{table}", rig.database)) {
        ensure!(compare_rows((rig.source, &table), (rig.target, &table)).await? > 0, "{table} is empty");
    }
    Ok(())
}

#[tokio::test]
async fn values_that_pass_between_rows_end_right_in_parallel_and_when_applied_again() -> Result<()> {
    let columns = "id INT PRIMARY KEY, name VARCHAR(9) COLLATE utf8mb4_unicode_ci, step INT";
    let mut rig = Rig::new(&format!(
        "CREATE TABLE same ({columns}, UNIQUE (name)); CREATE TABLE stricter ({columns}); CREATE TABLE wider LIKE same; \
         INSERT INTO wider VALUES (99, 'zed', 0)"
    ))
    .await?;
    rig.exec_on_target(&format!(
        "CREATE TABLE stricter ({columns}, UNIQUE (name)); CREATE TABLE wider ({columns}, note TEXT, UNIQUE (name))"
    ))
    .await?;
    rig.uri_parameter("max-txn-row", 3).uri_parameter("worker-count", 4).uri_parameter("congestion-control", false);
    rig.run().await?;
    rig.settle().await?;
    rig.exec_on_target("UPDATE wider SET note = 'mine'").await?;

    let changes = format!("{}; UPDATE wider SET step = 1 WHERE id = 99", churn(600));
    rig.apply_without_checkpoint(&changes).await?;
    let tables = async |rig: &Rig<'_>| {
        let select = TABLES.map(|table| format!("SELECT '{table}', id, name, step FROM {table}")).join(" UNION ALL ");
        rig.target_rows(&format!("{select} ORDER BY 1, 2")).await
    };
    let first = tables(&rig).await?;
    // Only a replay mends this.
    rig.exec_on_target("UPDATE wider SET step = -1 WHERE id = 99").await?;

    rig.run().await?;
    compare(&rig).await?;
    assert_eq!(tables(&rig).await?, first);
    assert_eq!(rig.target_rows("SELECT step, note FROM wider WHERE id = 99").await?, ["1 mine"]);
    rig.stop().await
}

mod acceptance {
    use anyhow::Context;
    use serde_json::json;

    use super::*;

    /// A name passes from row 1 to row 2, so that a repeat of the first change finds it taken.
    fn handover(table: &str) -> String {
        format!(
            "INSERT INTO {table} VALUES (1, 'ann'); UPDATE {table} SET name = 'old'; INSERT INTO {table} VALUES (2, 'ann')"
        )
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_rewind_takes_a_unique_value_back_from_a_row_of_the_same_shard_only() -> Result<()> {
        let mut rig =
            Rig::new("CREATE TABLE s1 (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE); CREATE TABLE s2 LIKE s1").await?;
        let route =
            json!({"matcher": [format!("{}.s*", rig.database)], "target-schema": rig.database, "target-table": "s"});
        rig.set("sink.dispatchers", json!([route])).uri_parameter("max-txn-row", 1).run().await?;
        rig.settle().await?;
        let log = rig.source.query("SHOW BINARY LOGS").await?.pop().context("no binlog")?;
        let start = json!({"file": log[0], "offset": log[1].as_deref().context("no size")?.parse::<u64>()?});
        rig.exec(&handover("s2")).await?;
        rig.settle().await?;
        rig.exec_on_target("UPDATE s SET name = 'damaged' WHERE id = 1").await?;

        rig.request(json!({"rewind": {"to": start}})).await?;
        rig.settle().await?;
        assert_eq!(rig.target_rows("SELECT * FROM s ORDER BY id").await?, ["1 old", "2 ann"]);
        rig.exec("INSERT INTO s1 VALUES (3, 'ann')").await?;
        rig.stops_with("ErrKeyCollision", &[".s1", ".s2"]).await?;
        assert_eq!(rig.target_rows("SELECT * FROM s ORDER BY id").await?, ["1 old", "2 ann"]);
        rig.stop().await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn only_its_mark_lets_a_repeat_pass_a_key_that_the_source_lacks() -> Result<()> {
        let mut rig = Rig::new("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9))").await?;
        rig.exec_on_target("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE)").await?;
        rig.uri_parameter("max-txn-row", 1).run().await?;
        rig.apply_without_checkpoint(&handover("t")).await?;
        let own = rig.own_rows()?;
        let mark =
            rig.target_rows(&format!("SELECT commit_ts FROM changefeed_meta.marks WHERE {own}")).await?.remove(0);
        let set_mark = |to: &str| format!("UPDATE changefeed_meta.marks SET commit_ts = {to} WHERE {own}");

        rig.exec_on_target(&set_mark("0")).await?;
        rig.start().await?;
        rig.stops_with("ErrKeyCollision", &["id=1"]).await?;
        rig.exec_on_target(&set_mark(&mark)).await?;
        rig.recovers().await?;
        assert_eq!(rig.target_rows("SELECT * FROM t ORDER BY id").await?, ["1 old", "2 ann"]);
        rig.stop().await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_repeat_that_cannot_be_written_leaves_no_old_value_in_the_way_of_another_row() -> Result<()> {
        let setup = "CREATE TABLE t (id CHAR PRIMARY KEY, u INT); INSERT INTO t VALUES ('a', 11), ('b', 12), ('c', 13)";
        let mut rig = Rig::new(setup).await?;
        rig.exec_on_target("CREATE TABLE t (id CHAR PRIMARY KEY, u INT UNIQUE)").await?;
        rig.uri_parameter("max-txn-row", 1).run().await?;
        let steps = [('b', 8), ('a', 1), ('a', 2), ('b', 1), ('a', 9), ('c', 2)];
        let steps = steps.map(|(id, u)| format!("UPDATE t SET u = {u} WHERE id = '{id}'"));
        rig.apply_without_checkpoint(&steps.join("; ")).await?;
        rig.run().await?;
        rig.settle().await?;
        assert_eq!(rig.target_rows("SELECT * FROM t ORDER BY id").await?, ["a 9", "b 1", "c 2"]);
        rig.stop().await
    }
}
