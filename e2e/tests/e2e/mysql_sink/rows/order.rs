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
