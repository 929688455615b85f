//! What the demo shows. Every claim on the screen is checked against the topic first.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{JsonConverter, Kafka, Mysql, Orders, PATIENCE, eventually, product};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::screen;

const TOPIC: &str = "orders";
const KIB: usize = 1024;

pub async fn tell<D: Deployment>(
    mysql: &Mysql,
    kafka: &Kafka,
    deploy: impl AsyncFnOnce(&str) -> Result<D>,
) -> Result<()> {
    let orders = Orders::create(mysql, "shop", kafka, TOPIC).await?;
    kafka.create_topic(TOPIC, 1, &[("max.message.bytes", &(512 * KIB).to_string())]).await?;

    screen::chapter("One resource describes the feed");
    screen::say(&format!("This is {}, with our addresses and a smaller max-message-bytes.", product::EXAMPLE));
    let manifest = product::example_for(mysql, kafka).await?.replace("10485760", &(256 * KIB).to_string());
    screen::command("cat orders.yaml");
    screen::output(&manifest);
    let mut feed = deploy(&manifest).await?;
    feed.show_ready().await?;

    changes(mysql, kafka).await?;
    oversized_row(&orders, &feed).await?;
    lost_worker(&orders, &mut feed).await
}

async fn changes(mysql: &Mysql, kafka: &Kafka) -> Result<()> {
    screen::chapter("Changes arrive in order");
    let statements = [
        "INSERT INTO shop.orders VALUES (1, 'tea')",
        "UPDATE shop.orders SET note = 'green tea' WHERE id = 1",
        "ALTER TABLE shop.orders ADD COLUMN cups INT",
        "INSERT INTO shop.orders VALUES (2, 'coffee', 3)",
        "DELETE FROM shop.orders WHERE id = 1",
    ];
    for (index, statement) in statements.into_iter().enumerate() {
        screen::prompt("mysql>", statement);
        mysql.exec(statement).await?;
        let message = eventually("its message", PATIENCE, async || {
            let mut messages = kafka.records(TOPIC).await?;
            ensure!(messages.len() > index, "{messages:?}");
            messages.swap_remove(index).value_json()
        })
        .await?;
        screen::output(&format!("→ {}", summary(&message["payload"])));
    }

    let seen = JsonConverter::convert(&kafka.records(TOPIC).await?).await?;
    let stamped = seen.iter().filter(|message| message.value["source"]["start_ts"].is_i64()).count();
    ensure!(stamped == 4, "Connect sees start_ts in {stamped} rows");
    screen::good("Kafka Connect's own JsonConverter accepts every key and value, and sees start_ts in every row.");
    Ok(())
}

fn summary(change: &Value) -> String {
    let (before, after) = (&change["before"], &change["after"]);
    let row = match change["op"].as_str() {
        Some("c") => format!("insert  {after}"),
        Some("u") => format!("update  {before} to {after}"),
        Some("d") => format!("delete  {before}"),
        _ => return format!("ddl     {}", change["ddl"]),
    };
    format!("{row:<65} start_ts {}", change["source"]["start_ts"])
}

async fn oversized_row(orders: &Orders<'_>, feed: &impl Deployment) -> Result<()> {
    let insert = async |id, bytes| {
        screen::prompt("mysql>", &format!("INSERT INTO shop.orders (id, note) VALUES ({id}, REPEAT('x', {bytes}))"));
        orders.insert_sized(&[(id, bytes)]).await
    };
    screen::chapter("A large row goes through if the topic takes it");
    screen::say("The feed's max-message-bytes is 256 KiB. The topic's max.message.bytes is 512 KiB.");
    insert(3, 300 * KIB).await?;
    orders.wait_for_exactly(&[1, 2, 3]).await?;
    screen::good("Row 3, of 300 KiB, is delivered.");

    screen::chapter("A larger one blocks the feed, which says what to do");
    insert(4, 1024 * KIB).await?;
    insert(5, 1).await?;
    let remedy = feed.show_error("ErrMessageTooLarge").await?;
    orders.wait_for_exactly(&[1, 2, 3]).await?;
    screen::warn("Row 4, of 1 MiB, does not fit. Row 5 waits behind it.");

    screen::chapter("Raising the topic's limit is enough");
    screen::say("The feed's status gives this command:");
    let (_, arguments) = remedy.split_once("kafka-configs.sh ").with_context(|| format!("no command in: {remedy}"))?;
    screen::command(&format!("kafka-configs.sh {arguments}"));
    screen::output(&Kafka::configs_tool(&arguments.split(' ').collect::<Vec<_>>()).await?);
    let raised = Instant::now();
    orders.wait_for_exactly(&[1, 2, 3, 4, 5]).await?;
    let seconds = raised.elapsed().as_secs_f32();
    screen::good(&format!("Rows 4 and 5 arrived {seconds:.1} s later, in order. Nobody touched the feed."));
    feed.show_ready().await
}

async fn lost_worker(orders: &Orders<'_>, feed: &mut impl Deployment) -> Result<()> {
    screen::chapter("Losing the worker loses no row");
    screen::say("Rows are now being inserted without a pause.");
    let outage = async {
        orders.wait_for_flow().await?;
        feed.replace_worker().await?;
        orders.wait_for_flow().await
    };
    let tally = orders.lose_nothing_during(outage).await?;
    screen::good(&format!("All {} rows arrived, in order, and {} of them twice.", tally.rows, tally.repeats));
    feed.show_ready().await
}
