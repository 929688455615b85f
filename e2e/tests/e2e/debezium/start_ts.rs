//! `source.start_ts`, switched by the spec and by the URI.

use anyhow::{Context, Result};
use changefeed_e2e::{Feed, JsonConverter, Record};

use super::{Running, payload, servers};

fn mentions_start_ts(part: &Option<Vec<u8>>) -> bool {
    String::from_utf8_lossy(part.as_deref().unwrap_or_default()).contains("start_ts")
}

#[tokio::test]
async fn the_uri_beats_the_spec_and_only_row_values_carry_it() -> Result<()> {
    // The spec's key, the URI's parameter, the extension, and whether start_ts is written.
    let cases = [
        (None, None, false, false),
        (Some(true), None, false, true),
        (Some(true), None, true, true),
        (Some(false), Some(true), false, true),
        (Some(true), Some(false), true, false),
    ];
    let (mysql, kafka) = servers("DO 1").await?;
    let mut feeds = Vec::new();
    for (in_spec, in_uri, extension, _) in cases {
        let mut feed = Feed::new("start-ts", &mysql, kafka).uri_parameter("enable-tidb-extension", extension);
        if let Some(on) = in_spec {
            feed = feed.set("sink.debezium.include-start-ts", on);
        }
        if let Some(on) = in_uri {
            feed = feed.uri_parameter("debezium-include-start-ts", on);
        }
        feeds.push(Running::start(&feed).await?);
    }
    mysql
        .exec(
            "CREATE TABLE d.t (id INT PRIMARY KEY);
             BEGIN; INSERT d.t VALUES (1); INSERT d.t VALUES (2); COMMIT;
             DELETE FROM d.t WHERE id = 1",
        )
        .await?;

    let mut rows: Vec<Record> = Vec::new();
    for (feed, case @ (.., written)) in feeds.iter().zip(cases) {
        rows.extend(feed.changes(4).await?.into_iter().skip(1));
        for record in kafka.records(&feed.topic).await? {
            let op = payload(&record)["op"].take();
            assert!(!mentions_start_ts(&record.key), "{case:?}: {record:?}");
            assert_eq!(mentions_start_ts(&record.value), written && (op == "c" || op == "d"), "{case:?}: {record:?}");
        }
    }

    let seen = JsonConverter::convert(&rows).await?;
    for ((seen, rows), case @ (.., extension, written)) in seen.chunks(3).zip(rows.chunks(3)).zip(cases) {
        let starts: Vec<_> = seen.iter().map(|row| row.value["source"]["start_ts"].as_i64()).collect();
        for ((start_ts, seen), row) in starts.iter().zip(seen).zip(rows) {
            let commit_ts = payload(row)["source"]["commit_ts"].as_i64().context("no commit_ts")?;
            assert_eq!(seen.value["source"]["commit_ts"].as_i64(), extension.then_some(commit_ts), "{case:?}");
            assert_eq!(start_ts.map(|ts| 0 < ts && ts < commit_ts), written.then_some(true), "{case:?}: {start_ts:?}");
        }
        assert!(!written || (starts[0] == starts[1] && starts[1] != starts[2]), "{case:?}: {starts:?}");
    }
    Ok(())
}
