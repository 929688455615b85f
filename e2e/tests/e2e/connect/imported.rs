//! `kubectl changefeed import` must make of each connector the feed whose messages are compared with it.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use changefeed_crds::manifest::Manifest;
use changefeed_e2e::{Connector, Feed, Run, product};
use serde_json::json;

use super::cases::{Case, Tables};

pub async fn check(case: &Case, connector: &Connector, feed: &Feed) -> Result<()> {
    let mut import = Command::new(product::binary(product::PLUGIN)?);
    import.args(["import", "-"]);
    // Its list has a look-ahead.
    if case.tables == Tables::Ordinary {
        import.args(["--filter=d.*", "--filter=!d.extremes*"]);
    }
    let config = json!({"name": connector.name, "config": connector.properties});
    let mut imported = Manifest::parse(&import.finish(&config.to_string()).await?.success()?)?;
    let debezium = imported.feed.spec.sink.debezium.as_mut().context("it has no dialect")?;
    // The connector's last transform only sets its topics apart, and it knows a BOOLEAN from DDL.
    debezium.transforms.as_mut().and_then(Vec::pop).context("it has no transform")?;
    debezium.boolean_columns = Some(vec!["d.brief.flag".to_owned()]);
    imported.feed.spec.sink.checkpoint_topic = Some(feed.checkpoint_topic());

    // The connector's `long` wraps, which the tables of such a case never need.
    let bigint = "bigint-unsigned-handling-mode";
    let compared =
        feed.clone().set(&format!("sink.debezium.{bigint}"), case.settings[bigint].as_str().unwrap_or("wrap"));
    let (imported, compared) = (imported.settings()?, Manifest::parse(&compared.manifest())?.settings()?);
    ensure!(
        imported.protocol == compared.protocol,
        "imported: {:?}\ncompared: {:?}",
        imported.protocol,
        compared.protocol
    );
    let rest = [&imported, &compared].map(|settings| {
        let tables = ["types", "extremes", "done", "orders_1"].map(|table| settings.filter.matches("d", table));
        (
            &settings.source.mysql().unwrap().host,
            settings.source.mysql().unwrap().port,
            settings.source.mode(),
            settings.sink.kafka().map(|kafka| (&kafka.brokers, kafka.partition_num)),
            tables,
        )
    });
    ensure!(rest[0] == rest[1], "{}: {rest:?}", case.label);
    Ok(())
}
