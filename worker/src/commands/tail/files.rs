//! Prints a prefix of a store. Of a data file, only the row at hand is in memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use changefeed_codecs::{DecodeError, Decoded, FileDecoder, StoredSchema};
use changefeed_crds::settings::{CodecSettings, Protocol, StorageSettings};
use changefeed_model::{Fault, Reason, Result};
use changefeed_sink_storage::reader::{DataFiles, Reader, Stretch, damaged};
use changefeed_store::Store;
use futures::TryStreamExt;
use serde::Serialize;

use super::print;
use crate::feed::Feed;

/// Each poll costs a few requests for each table, so it is no more frequent than the feed's flushes, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    #[serde(flatten)]
    event: Decoded,
}

struct Files<'a> {
    store: Store,
    protocol: &'a Protocol,
    codec: &'a CodecSettings,
    may_expire: bool,
}

pub async fn tail(feed: &Feed, settings: &StorageSettings, last: Option<u32>, follow: bool) -> Result<()> {
    let store = Store::new(settings, Arc::new(feed.secrets.clone()));
    let top = store.list("").await?;
    if top.folders.is_empty() && top.files.is_empty() {
        return Err(Fault::new(Reason::ErrSinkUnavailable, format!("{} holds nothing", settings.uri))
            .with_remedy("Start the feed first, or correct sink.uri."));
    }
    let mut reader = Reader::new(store.clone());
    let (protocol, codec) = (&feed.settings.protocol, &feed.settings.codec);
    let files = Files { store, protocol, codec, may_expire: settings.expiry.is_some() };

    let stretches = reader.poll().await?;
    let mut wanted = match last {
        Some(count) => files.keep_last(stretches, count.into()).await?,
        None => whole(stretches),
    };
    loop {
        for (stretch, passed_over) in wanted {
            if !files.show(&stretch, passed_over).await? {
                return Ok(());
            }
        }
        if !follow {
            return Ok(());
        }
        tokio::time::sleep(settings.flush_interval.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        wanted = whole(reader.poll().await?);
    }
}

fn whole(stretches: Vec<Stretch>) -> Vec<(Stretch, u64)> {
    stretches.into_iter().map(|stretch| (stretch, 0)).collect()
}

impl Files<'_> {
    /// What holds each table's last `count` events, and how many events at the start of each stretch are not among them.
    async fn keep_last(&self, stretches: Vec<Stretch>, count: u64) -> Result<Vec<(Stretch, u64)>> {
        let (mut found_by_subject, mut kept) = (HashMap::<String, u64>::new(), Vec::new());
        for mut stretch in stretches.into_iter().rev() {
            let found = found_by_subject.entry(stretch.subject.clone()).or_default();
            if *found >= count {
                continue;
            }
            let schema = self.schema(&stretch.schema_path).await?;
            match &mut stretch.data {
                None => *found += u64::from(schema.ddl().is_some()),
                Some(data) => {
                    for number in data.numbers.clone().rev() {
                        let mut tally = |_| {
                            *found += 1;
                            Ok(true)
                        };
                        self.read(data, number, &schema, &mut tally).await?;
                        if *found >= count {
                            data.numbers = number..=*data.numbers.end();
                            break;
                        }
                    }
                }
            }
            kept.push((stretch, found.saturating_sub(count)));
        }
        kept.reverse();
        Ok(kept)
    }

    /// False once the output's reader has gone.
    async fn show(&self, stretch: &Stretch, mut passed_over: u64) -> Result<bool> {
        let schema = self.schema(&stretch.schema_path).await?;
        let Some(data) = &stretch.data else {
            return print(schema.ddl().map(|ddl| Line { file: &stretch.schema_path, event: Decoded::Ddl(ddl) }));
        };
        for number in data.numbers.clone() {
            let file = &data.path(number);
            let mut show = |event| {
                let is_wanted = passed_over == 0;
                passed_over = passed_over.saturating_sub(1);
                print(is_wanted.then_some(Line { file, event }))
            };
            if !self.read(data, number, &schema, &mut show).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn schema(&self, path: &str) -> Result<StoredSchema> {
        let object = self.store.get(path).await?.ok_or_else(|| damaged(format!("{path} is gone")))?;
        StoredSchema::parse(&object.bytes).map_err(|error| damaged(format!("{path}: {error}")))
    }

    /// Stops, and gives false, when `take` does.
    async fn read(
        &self,
        data: &DataFiles,
        number: u64,
        schema: &StoredSchema,
        take: &mut impl FnMut(Decoded) -> Result<bool>,
    ) -> Result<bool> {
        let path = data.path(number);
        let Some(mut pieces) = self.store.stream(&path).await? else {
            if !self.may_expire {
                return Err(damaged(format!("{path} is missing, though the index covers it")));
            }
            eprintln!("note: {path} is left out, since it has expired or been deleted");
            return Ok(true);
        };
        let refused = |error: DecodeError| {
            Fault::new(Reason::ErrUnsupportedEvent, format!("{path}: {error}")).with_remedy(
                "Check that sink.csv is as it was when this file was written, and that nothing else writes to the prefix.",
            )
        };
        let mut decoder = FileDecoder::new(&self.protocol_of(data), self.codec, schema).map_err(refused)?;
        while let Some(piece) = pieces.try_next().await? {
            decoder.push(&piece);
            while let Some(event) = decoder.next_event().map_err(refused)? {
                if !take(event)? {
                    return Ok(false);
                }
            }
        }
        decoder.finish().map(|()| true).map_err(refused)
    }

    /// The feed may have had the other protocol once.
    fn protocol_of(&self, data: &DataFiles) -> Protocol {
        match (data.extension == "csv", matches!(self.protocol, Protocol::Csv(_))) {
            (true, false) => Protocol::Csv(Default::default()),
            (false, true) => Protocol::CanalJson(Default::default()),
            _ => self.protocol.clone(),
        }
    }
}
