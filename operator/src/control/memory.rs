//! What one pass over a feed leaves for the next. Losing it, as a restart does, costs one repeated write.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use kube::api::DynamicObject;
use prometheus_client::metrics::gauge::Gauge;

use super::cache;
use super::reports::Line;
use crate::config::Config;
use crate::decide::feed::Feed;
use crate::decide::observed::Applied;
use crate::decide::roll::Record;
use crate::feed_metrics::Shown;

#[derive(Default)]
pub struct Memory {
    feed: Option<Arc<Feed>>,
    /// This and the next go by the worker's number.
    pub applied: BTreeMap<u32, Applied>,
    pub lines: Vec<Line>,
    pub record: Record,
    pub shown: Option<Shown>,
    counted_in: Option<Gauge>,
}

impl Memory {
    /// Reads the object again only when it has changed, since that compiles the filter's patterns.
    pub fn read(&mut self, object: &DynamicObject, config: &Config) -> Arc<Feed> {
        let is_current = |feed: &Arc<Feed>| object.metadata.resource_version.as_ref() == Some(&feed.resource_version);
        let feed =
            self.feed.take().filter(is_current).unwrap_or_else(|| Arc::new(Feed::read(&cache::unpack(object), config)));
        self.feed.insert(feed).clone()
    }

    /// Counts the feed in this gauge, until it moves to another or is forgotten.
    pub fn count_in(&mut self, gauge: Gauge) {
        gauge.inc();
        if let Some(previous) = self.counted_in.replace(gauge) {
            previous.dec();
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(gauge) = &self.counted_in {
            gauge.dec();
        }
    }
}

/// By namespace and name. Passes over one feed never overlap, so a pass takes the memory out and puts it back.
#[derive(Default)]
pub struct Memories(Mutex<HashMap<(String, String), Memory>>);

impl Memories {
    pub fn take(&self, namespace: &str, name: &str) -> Memory {
        let mut memories = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        memories.remove(&(namespace.to_owned(), name.to_owned())).unwrap_or_default()
    }

    pub fn put(&self, namespace: String, name: String, memory: Memory) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert((namespace, name), memory);
    }

    pub fn forget(&self, namespace: &str, name: &str) {
        drop(self.take(namespace, name));
    }
}
