//! Fetches and decodes messages on a thread of its own, a little ahead of the sorter.

mod arrears;
mod decoder;
mod fetcher;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc as blocking;
use std::time::Duration;

use changefeed_model::meters::METERS;
use changefeed_model::{Fault, KafkaOrigin, Reading, Reason, Rejected, Result};
use tokio::sync::mpsc;

pub(crate) use self::decoder::Decoder;
pub use self::decoder::{KeyOnly, of_source_registry};
use self::fetcher::Fetcher;

const PARCEL_BYTES: usize = 256 << 10;
const PARCEL_ITEMS: usize = 1024;
const QUEUED_PARCELS: usize = 4;
/// How late a command may be seen.
const POLL: Duration = Duration::from_millis(20);

/// Those of one partition come in the order of their offsets.
pub(crate) enum Item {
    /// It has no readings if it changes nothing, or the header filter leaves it out.
    Message {
        origin: KafkaOrigin,
        readings: Vec<Reading>,
        bytes: usize,
    },
    Rejected(Box<Rejected>),
    /// The partition has nothing more for now.
    End {
        partition: i32,
        next_offset: i64,
    },
    /// Nothing follows it.
    Failed(Fault),
}

enum Command {
    Add(BTreeMap<i32, i64>),
    Hold(BTreeSet<i32>),
    NoteEnds(BTreeMap<i32, i64>),
}

type Outlet = mpsc::Sender<Vec<Item>>;

/// Dropping it ends the thread.
pub(crate) struct Intake {
    parcels: mpsc::Receiver<Vec<Item>>,
    commands: blocking::Sender<Command>,
    /// Until the first parcel is asked for.
    unstarted: Option<Box<dyn FnOnce() + Send>>,
}

impl Intake {
    pub(crate) fn new(decoder: Decoder, offsets: BTreeMap<i32, i64>) -> Self {
        let ((outlet, parcels), (commands, received)) = (mpsc::channel(QUEUED_PARCELS), blocking::channel());
        let intake = Self { parcels, commands, unstarted: Some(Box::new(move || work(decoder, &received, &outlet))) };
        intake.add(offsets);
        intake
    }

    /// Starts to read those partitions at those offsets.
    pub(crate) fn add(&self, offsets: BTreeMap<i32, i64>) {
        // A thread that has ended has said why.
        let _ = self.commands.send(Command::Add(offsets));
    }

    /// Reads all partitions but these. What was fetched of them may still come.
    pub(crate) fn hold(&self, partitions: BTreeSet<i32>) {
        let _ = self.commands.send(Command::Hold(partitions));
    }

    /// Tells it where the partitions end, so that it notices if what lies before does not come.
    pub(crate) fn note_ends(&self, ends: BTreeMap<i32, i64>) {
        let _ = self.commands.send(Command::NoteEnds(ends));
    }

    /// Safe to cancel.
    pub(crate) async fn next(&mut self) -> Vec<Item> {
        let failed = |message| vec![Item::Failed(Fault::new(Reason::ErrInternal, message))];
        if let Some(work) = self.unstarted.take()
            && let Err(error) = std::thread::Builder::new().name("kafka-source".to_owned()).spawn(work)
        {
            return failed(format!("cannot start a thread: {error}"));
        }
        self.parcels.recv().await.unwrap_or_else(|| failed("the Kafka source's thread panicked".to_owned()))
    }
}

fn work(mut decoder: Decoder, commands: &blocking::Receiver<Command>, outlet: &Outlet) {
    let mut fetcher = match Fetcher::new(&decoder.link) {
        Ok(fetcher) => fetcher,
        Err(fault) => return drop(outlet.blocking_send(vec![Item::Failed(fault)])),
    };
    while !outlet.is_closed() {
        let mut parcel = Vec::new();
        let outcome = obey(&mut fetcher, commands).and_then(|()| fill(&mut parcel, &mut fetcher, &mut decoder, outlet));
        if let Err(fault) = outcome {
            parcel.push(Item::Failed(fault));
            return drop(outlet.blocking_send(parcel));
        }
        if !parcel.is_empty() {
            let _ = outlet.blocking_send(parcel);
        }
    }
}

fn obey(fetcher: &mut Fetcher, commands: &blocking::Receiver<Command>) -> Result<()> {
    let mut held = None;
    for command in commands.try_iter() {
        match command {
            Command::Add(offsets) => fetcher.add(&offsets)?,
            Command::Hold(partitions) => held = Some(partitions),
            Command::NoteEnds(ends) => fetcher.note_ends(&ends),
        }
    }
    held.map_or(Ok(()), |held| fetcher.hold(&held))
}

/// Waits briefly for a message, and takes those that are there with it.
fn fill(parcel: &mut Vec<Item>, fetcher: &mut Fetcher, decoder: &mut Decoder, outlet: &Outlet) -> Result<()> {
    let (mut wait, mut bytes, mut busy) = (POLL, 0, None);
    while bytes < PARCEL_BYTES && parcel.len() < PARCEL_ITEMS {
        let Some(message) = fetcher.poll(std::mem::take(&mut wait))? else { break };
        busy.get_or_insert_with(|| METERS.read.busy());
        let item = decoder.decode(&message, outlet)?;
        bytes += item.weight();
        let is_rejected = matches!(item, Item::Rejected(_));
        parcel.push(item);
        // The run may well end there, and the next message may take as long to reject.
        if is_rejected {
            break;
        }
    }
    parcel
        .extend(fetcher.take_ends()?.into_iter().map(|(partition, next_offset)| Item::End { partition, next_offset }));
    Ok(())
}

impl Item {
    /// A small message may stand for a large claim.
    fn weight(&self) -> usize {
        let Self::Message { readings, bytes, .. } = self else { return 0 };
        let weight = |reading: &Reading| if let Reading::Rows(rows) = reading { rows.batch.weight() } else { 0 };
        readings.iter().map(weight).sum::<usize>().max(*bytes)
    }
}
