//! Passes a topic's messages through the sorter, and gives out what leaves it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_crds::settings::{KafkaSourceSettings, Protocol};
use changefeed_kafka_client::Rotation;
use changefeed_model::{
    Boundary, ClaimStore, Event, Events, MessageFormat, Position, Reading, Reason, Registry, Rejected, Result, Share,
    Source,
};
use tokio::runtime::Handle;

use crate::cursor::KafkaCursor;
use crate::intake::{Decoder, Intake, Item, KeyOnly};
use crate::lookout::{Lookout, Sight};
use crate::order::{Merge, Options, Order};
use crate::topic::Topic;
use crate::warm_up::WarmUp;

/// The sorter is asked this often while nothing comes.
const TICK: Duration = Duration::from_millis(100);

/// What the source needs of the rest of the feed.
pub struct Wiring {
    pub format: Arc<dyn MessageFormat>,
    pub registry: Option<Arc<dyn Registry>>,
    pub claims: Option<Arc<dyn ClaimStore>>,
    pub filter: TableFilter,
    pub key_only: KeyOnly,
    /// The sink has tables or files that DDL changes.
    pub applies_ddl: bool,
}

pub struct KafkaSource {
    start: Boundary,
    order: Order,
    intake: Intake,
    lookout: Lookout,
    warm_up: WarmUp,
    rotation: Arc<Rotation>,
    has_watermarks: bool,
    /// Decoded, and not yet in the sorter.
    waiting: VecDeque<Item>,
    /// The sorter has more to give without another message.
    is_draining: bool,
    /// Each partition that is read, with the offset below which its watermarks count: see `lookout`.
    vouched: BTreeMap<i32, i64>,
    /// The partitions that are not being fetched, since they are ahead of the others.
    held: BTreeSet<i32>,
}

impl KafkaSource {
    /// It fetches nothing before the first read.
    pub async fn open(topic: &Topic, wiring: Wiring, share: &Share, resume_from: Option<Position>) -> Result<Self> {
        let settings = &topic.settings;
        let position = match resume_from {
            Some(position) => position,
            None => topic.locate(&settings.start_from).await?,
        };
        let (link, cursor) = (topic.link()?, KafkaCursor::at(&position)?);
        let offsets = link.resume(&cursor, &link.shape().await?, share).await?.without_loss(&link)?;

        let partitions = Vec::from_iter(offsets.keys().copied());
        let mut order = Order::new(options(settings, &wiring, share, &offsets), &position, &partitions)?;
        offsets.iter().for_each(|(partition, offset)| order.add_partition(*partition, *offset));

        let Wiring { format, registry, claims, filter, key_only, .. } = wiring;
        let (mut reader, name, runtime) = (format.reader(), settings.topic.as_str().into(), Handle::current());
        let captured = filter.clone();
        reader.tolerate(Box::new(move |name| !captured.matches(&name.schema, &name.table)));
        let decoder = Decoder { reader, registry, claims, filter, key_only, link: link.clone(), topic: name, runtime };
        Ok(Self {
            start: order.start(),
            warm_up: WarmUp::new(&order.start(), partitions.iter().copied()),
            order,
            rotation: topic.watch_secrets(&link),
            lookout: Lookout::start(link, cursor, share.clone(), partitions),
            has_watermarks: settings.has_watermarks,
            waiting: VecDeque::new(),
            is_draining: false,
            vouched: offsets.clone(),
            held: BTreeSet::new(),
            intake: Intake::new(decoder, offsets),
        })
    }

    /// Returns once there is something to push, or after a tick.
    async fn wait(&mut self) -> Result<()> {
        match self.waiting.front() {
            Some(item) if !self.is_vouched_for(item) => self.lookout.hurry(),
            Some(_) => return Ok(()),
            None => {}
        }
        tokio::select! {
            biased;
            sight = self.lookout.next() => self.see(sight?),
            parcel = self.intake.next(), if self.waiting.is_empty() => self.waiting = parcel.into(),
            () = tokio::time::sleep(TICK) => {}
        }
        Ok(())
    }

    fn see(&mut self, Sight { partitions, ends }: Sight) {
        // All that a new partition ever had is the feed's to read.
        let new = partitions.into_iter().filter(|partition| !self.vouched.contains_key(partition));
        let new = BTreeMap::from_iter(new.map(|partition| (partition, 0)));
        for (&partition, &offset) in &new {
            tracing::info!(partition, "reading a new partition");
            self.order.add_partition(partition, offset);
        }
        ends.iter().for_each(|(partition, end)| self.order.note_end_offset(*partition, *end));
        self.vouched.extend(ends.iter().chain(&new));
        if !new.is_empty() {
            self.intake.add(new);
        }
        self.intake.note_ends(ends);
    }

    fn is_vouched_for(&self, item: &Item) -> bool {
        let Item::Message { origin, readings, .. } = item else { return true };
        !self.has_watermarks
            || !readings.iter().any(|reading| matches!(reading, Reading::Watermark(_)))
            || self.vouched.get(&origin.partition).is_some_and(|end| origin.offset < *end)
    }

    /// Stops before a rejected message, an error, or a watermark that does not count yet.
    fn push(&mut self) -> Result<()> {
        while let Some(item) = self.waiting.pop_front() {
            let is_vouched_for = self.is_vouched_for(&item);
            match item {
                Item::Message { origin, readings, bytes } if is_vouched_for => match self.order.push(&origin, readings)
                {
                    Err(fault) if fault.reason == Reason::ErrMessageRejected => {
                        self.waiting.push_front(Item::Rejected(Box::new(Rejected { fault, origin, bytes })));
                    }
                    outcome => outcome?,
                },
                Item::End { partition, next_offset } => {
                    self.order.at_end(partition, next_offset);
                    self.warm_up.note_end(partition);
                }
                item => {
                    self.waiting.push_front(item);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Call it once the sorter has given all that it can, so that a run which ends here has delivered that.
    fn pass_trouble(&mut self, out: &mut Events) -> Result<()> {
        match self.waiting.pop_front_if(|item| matches!(item, Item::Rejected(_) | Item::Failed(_))) {
            Some(Item::Failed(fault)) => Err(fault),
            Some(Item::Rejected(rejected)) => {
                let origin = rejected.origin.clone();
                out.events.push(Event::Rejected(rejected));
                self.order.skip(&origin)
            }
            _ => Ok(()),
        }
    }

    fn hold_back_leaders(&mut self) {
        let ahead =
            BTreeSet::from_iter(self.vouched.keys().copied().filter(|partition| self.order.is_ahead(*partition)));
        if ahead != self.held {
            self.intake.hold(ahead.clone());
            self.held = ahead;
        }
    }
}

#[async_trait]
impl Source for KafkaSource {
    fn start(&self) -> Boundary {
        self.start.clone()
    }

    /// Its writer may be behind by any time.
    fn is_replica(&self) -> bool {
        true
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        if !self.is_draining {
            self.rotation.ensure_none()?;
            self.wait().await?;
            self.push()?;
        }
        let first = out.events.len();
        let drained = self.order.drain(out);
        self.warm_up.sift(&mut out.events, first);
        self.is_draining = drained?;
        if !self.is_draining {
            self.pass_trouble(out)?;
            self.hold_back_leaders();
        }
        Ok(())
    }
}

fn options(settings: &KafkaSourceSettings, wiring: &Wiring, share: &Share, offsets: &BTreeMap<i32, i64>) -> Options {
    let merge = match settings {
        KafkaSourceSettings { has_watermarks: true, .. } => Merge::Watermarks,
        KafkaSourceSettings { synchronizes_partitions: true, .. } => Merge::Timestamps { idle: settings.idle_timeout },
        _ => Merge::Arrival,
    };
    let is_ddl_everywhere = !matches!(settings.protocol, Protocol::CanalJson(_));
    Options {
        merge,
        memory_bytes: settings.sort_memory_bytes.try_into().unwrap_or(usize::MAX),
        disk_bytes: settings.spill_quota_bytes,
        filter: wiring.filter.clone(),
        format: wiring.format.clone(),
        passes_ddl: share.owns_partition(settings.partitions.iter().flatten().copied().min().unwrap_or(0)),
        is_ddl_everywhere,
        sees_all_ddl: offsets.contains_key(&0) || is_ddl_everywhere,
        types_rows: share.is_whole() || (is_ddl_everywhere && settings.has_watermarks),
        applies_ddl: wiring.applies_ddl,
    }
}
