//! Watches a prefix as it grows, and reads it to the judge as a loader that follows the index files.
//!
//! Each look reads `metadata` first and the files after it, so all rows up to its `checkpoint-ts` must be among them.
//! An error that is no [`Finding`] comes from the store, and the next look makes up for it.

mod content;
mod marks;
mod path;
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use changefeed_e2e::storage::{Format, Prefix, SchemaFile};

use self::marks::Marks;
use self::path::{Folder, Name, Place};
use super::message::{Change, Event};
use super::{Arbiter, Finding, Table, Tables, Verdict};
use crate::faults::audit::Bench;

pub struct Inspector {
    prefix: Prefix,
    format: Format,
    marks: Marks,
    /// Schema and data files in replay order, as they were when first seen.
    files: BTreeMap<Place, File>,
    unheard: BTreeSet<Place>,
    definitions: HashMap<(Table, u64), SchemaFile>,
    indexes: BTreeMap<Folder, u64>,
    /// The last file of each table that the judge has heard.
    ends: HashMap<Table, Place>,
    watermark: u64,
}

struct File {
    path: String,
    size: u64,
    digest: u32,
    events: Vec<(Event, u64)>,
}

impl Inspector {
    pub fn new(prefix: Prefix, format: Format) -> Self {
        let (marks, files, unheard, definitions, indexes, ends, watermark) = Default::default();
        Self { prefix, format, marks, files, unheard, definitions, indexes, ends, watermark }
    }

    pub async fn inspect(&mut self, bench: &Bench) -> Result<()> {
        self.marks.read(&self.prefix).await?;
        let listing = self.settled_listing().await?;
        for file in self.files.values().filter(|file| listing.get(&file.path) != Some(&file.size)) {
            self.compare(file).await?;
        }
        let mut listed = BTreeMap::new();
        for path in listing.keys() {
            if let Name::File(place) = Name::of(path)?
                && let Some(twin) = listed.insert(place, path)
            {
                return Err(Verdict::Repeated.because(format!("{path} has the place of {twin}")).into());
            }
        }
        for (place, path) in listed {
            self.take(place, path).await?;
        }
        for folder in self.busy_folders() {
            self.follow_index(folder).await?;
        }
        Ok(self.tell(bench)?)
    }

    /// Reads every file again. A loader that comes now, and applies all that it finds, must get the source's rows.
    pub async fn conclude(&mut self, bench: &Bench, source: &Tables) -> Result<()> {
        self.inspect(bench).await?;
        for file in self.files.values() {
            self.compare(file).await?;
        }
        for folder in Vec::from_iter(self.indexes.keys().cloned()) {
            self.follow_index(folder).await?;
        }
        if self.marks.metadata.is_none() {
            return Err(Verdict::Lost.because("there is no metadata".to_owned()).into());
        }
        let mut rows = BTreeMap::new();
        for (event, _) in self.files.values().flat_map(|file| &file.events) {
            match *event {
                Event::Truncate => rows.retain(|(table, _), _| *table != Table::Journal),
                Event::Change(table, Change::Delete(row)) => _ = rows.remove(&(table, row.id)),
                Event::Change(table, change) => {
                    let row = change.row();
                    rows.insert((table, row.id), (row.version, row.seal));
                }
                Event::Alter(_) | Event::Watermark => {}
            }
        }
        let differs = |key: &&(Table, i64)| source.rows.get(key) != rows.get(key);
        let Some(key) = source.rows.keys().chain(rows.keys()).find(differs) else { return Ok(()) };
        let text = format!("a replay of all files gives {key:?} {:?}, not {:?}", rows.get(key), source.rows.get(key));
        Err(Verdict::Disordered.because(text).into())
    }

    /// A listing takes time, and may show a version without all of the one before. The second of two with the same
    /// versions and folders cannot.
    async fn settled_listing(&self) -> Result<BTreeMap<String, u64>> {
        let mut last = BTreeSet::from_iter(self.files.keys().map(|place| place.folder.clone()));
        loop {
            let (listing, mut folders) = (self.prefix.list().await?, last.clone());
            for path in listing.keys() {
                if let Name::File(Place { folder, .. }) | Name::Index(folder) = Name::of(path)? {
                    folders.insert(folder);
                }
            }
            if folders == last {
                return Ok(listing);
            }
            last = folders;
        }
    }

    async fn compare(&self, file: &File) -> Result<()> {
        let what = match self.prefix.get(&file.path).await? {
            Some(content) if crc32fast::hash(&content) == file.digest => return Ok(()),
            Some(_) => "has other content than before",
            None => "is gone",
        };
        Err(Verdict::Rewritten.because(format!("{} {what}", file.path)).into())
    }

    /// Reads a file, unless it is known.
    async fn take(&mut self, place: Place, path: &str) -> Result<()> {
        if self.files.contains_key(&place) {
            return Ok(());
        }
        let flaw = |verdict: Verdict, text: &str| verdict.because(format!("{path}: {text}"));
        let content = self.prefix.get(path).await?.ok_or_else(|| flaw(Verdict::Lost, "it is not there"))?;
        let Folder { table, version, .. } = place.folder;
        let events = if place.is_schema_file() {
            let definition = SchemaFile::parse(path, &content);
            let definition = definition.map_err(|error| flaw(Verdict::Partial, &error.to_string()))?;
            let events = content::statement(table, &definition);
            self.definitions.insert((table, version), definition);
            events
        } else {
            let definition = self.definitions.get(&(table, version));
            let definition = definition.ok_or_else(|| flaw(Verdict::Lost, "it has no schema file"))?;
            content::changes(table, definition, &self.format, &content)
        };
        let events = events.map_err(|finding| flaw(finding.verdict, &finding.text))?;
        let (size, digest) = (content.len() as u64, crc32fast::hash(&content));
        self.files.insert(place.clone(), File { path: path.to_owned(), size, digest, events });
        self.unheard.insert(place);
        Ok(())
    }

    /// Those with a file beyond their index, and each table's latest.
    fn busy_folders(&self) -> BTreeSet<Folder> {
        let latest = |table| self.indexes.keys().rfind(|folder| folder.table == table);
        let waiting = self.unheard.iter().filter(|place| !place.is_schema_file()).map(|place| &place.folder);
        waiting.chain(Table::ALL.into_iter().filter_map(latest)).cloned().collect()
    }

    async fn follow_index(&mut self, folder: Folder) -> Result<()> {
        let (path, before) = (folder.index_path(), self.indexes.get(&folder).copied().unwrap_or(0));
        let number = match self.prefix.get(&path).await? {
            Some(content) => path::indexed_number(&content)
                .ok_or_else(|| Verdict::Partial.because(format!("{path} holds \"{}\"", content.escape_ascii())))?,
            None => 0,
        };
        if number < before {
            return Err(Verdict::Regressed.because(format!("{path} went from {before} to {number}")).into());
        }
        for number in before + 1..=number {
            let path = folder.data_path(number, self.format.extension());
            self.take(Place { folder: folder.clone(), number }, &path).await?;
        }
        self.indexes.insert(folder, number);
        Ok(())
    }

    fn tell(&mut self, bench: &Bench) -> Result<(), Finding> {
        let mut judge = bench.judge();
        let is_indexed = |place: &Place| place.number <= self.indexes.get(&place.folder).copied().unwrap_or(0);
        for place in self.unheard.extract_if(.., is_indexed) {
            let (file, table) = (&self.files[&place], place.folder.table);
            let within = |Finding { verdict, text }| verdict.because(format!("{text}, in {}", file.path));
            if self.ends.get(&table).is_some_and(|end| *end > place) {
                // A loader has passed this place, so nothing may depend on the file.
                judge.overlap(file.events.len()).map_err(within)?;
                continue;
            }
            for &(event, commit_ts) in &file.events {
                judge.hear_event(event, commit_ts).map_err(within)?;
                let is_streamed = matches!(event, Event::Change(_, Change::Update { .. } | Change::Delete(_)));
                if is_streamed && table != Table::Journal && commit_ts <= self.watermark {
                    let text = format!("it takes its table back to {commit_ts}, behind {}", self.watermark);
                    return Err(within(Verdict::Disordered.because(text)));
                }
            }
            self.ends.insert(table, place);
        }
        // There is no `metadata` until the copy is complete. The checkpoint makes the same promise for the stream.
        if self.marks.metadata.is_some() {
            judge.note_copy_complete();
        }
        self.watermark = self.watermark.max(self.marks.metadata.or(self.marks.checkpoint).unwrap_or(0));
        judge.hear_event(Event::Watermark, self.watermark)
    }
}
