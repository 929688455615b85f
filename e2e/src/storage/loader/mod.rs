//! Walks a prefix as TiCDC's storage consumer does: schema files by their names, data files through index files.
//!
//! It is stricter than that consumer, which would pass over a file that turns up behind it.

mod records;
mod schema_file;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
pub use records::{Format, Operation, Row, Values};
pub use schema_file::{Column, SchemaFile};

use super::Prefix;
use crate::feed::Feed;

const INDEX: &str = "/meta/CDC.index";

#[derive(Clone, Debug)]
pub enum Loaded {
    Schema(Arc<SchemaFile>),
    Data(DataFile),
}

#[derive(Clone, Debug)]
pub struct DataFile {
    pub path: String,
    pub definition: Arc<SchemaFile>,
    pub date: Option<String>,
    pub number: u64,
    pub size: usize,
    pub rows: Vec<Row>,
}

/// A version, a date and a number. A schema file has the number 0 and no date.
type Position = (u64, Option<String>, u64);

pub struct Loader {
    prefix: Prefix,
    format: Format,
    /// Paths of the schema files that have been loaded.
    seen: BTreeSet<String>,
    /// By a table's folder and a version.
    definitions: HashMap<(String, u64), Arc<SchemaFile>>,
    /// The last number that has been loaded from each data folder.
    numbers: HashMap<String, u64>,
    /// By a table's folder.
    positions: HashMap<String, Position>,
}

impl Loader {
    /// `feed` tells how the files are written.
    pub fn new(prefix: &Prefix, feed: &Feed) -> Self {
        let (seen, definitions, numbers, positions) = Default::default();
        Self { prefix: prefix.clone(), format: Format::of(feed), seen, definitions, numbers, positions }
    }

    /// What has appeared since the last call. A table's files come by version, date and number; tables by version.
    pub async fn poll(&mut self) -> Result<Vec<Loaded>> {
        let (paths, mut found) = (self.settled_listing().await?, Vec::new());
        for path in paths.iter().filter(|path| !path.ends_with(INDEX)) {
            if self.seen.insert(path.clone()) {
                found.push(self.schema_file(path).await.with_context(|| format!("in {path}"))?);
            }
        }
        for folder in paths.iter().filter_map(|path| path.strip_suffix(INDEX)) {
            found.extend(self.data_files(folder).await.with_context(|| format!("in {folder}"))?);
        }
        found
            .sort_by_cached_key(|(table, (version, date, number), _)| (*version, table.clone(), date.clone(), *number));
        for (table, position, _) in &found {
            let last = self.positions.insert(table.clone(), position.clone());
            ensure!(last.as_ref() < Some(position), "{table} has a new file at {position:?}, after one at {last:?}");
        }
        Ok(found.into_iter().map(|(.., loaded)| loaded).collect())
    }

    /// Schema and index files. A listing takes time, so one alone may show a later file without an earlier one.
    async fn settled_listing(&self) -> Result<Vec<String>> {
        let mut last = None;
        loop {
            let is_wanted = |path: &String| path.ends_with(INDEX) || schema_file::parse_path(path).is_some();
            let paths: Vec<_> = self.prefix.list().await?.into_keys().filter(is_wanted).collect();
            if last.as_ref() == Some(&paths) {
                return Ok(paths);
            }
            last = Some(paths);
        }
    }

    async fn schema_file(&mut self, path: &str) -> Result<(String, Position, Loaded)> {
        let (folder, version, _) = schema_file::parse_path(path).context("not a schema file")?;
        let file = Arc::new(SchemaFile::parse(path, &self.read(path).await?)?);
        if let Some(other) = self.definitions.insert((folder.to_owned(), version), file.clone()) {
            bail!("{} has the same version", other.path);
        }
        Ok((folder.to_owned(), (version, None, 0), Loaded::Schema(file)))
    }

    async fn data_files(&mut self, folder: &str) -> Result<Vec<(String, Position, Loaded)>> {
        let (table, version, date) = match Vec::from_iter(folder.split('/'))[..] {
            [schema, table, version] => (format!("{schema}/{table}"), version.parse()?, None),
            [schema, table, version, date] => (format!("{schema}/{table}"), version.parse()?, Some(date.to_owned())),
            _ => bail!("an index lies where no data can"),
        };
        let definition = self.definitions.get(&(table.clone(), version)).context("there is no schema file")?.clone();
        let (index, extension) =
            (String::from_utf8(self.read(&format!("{folder}{INDEX}")).await?)?, self.format.extension());
        let digits = index.strip_prefix("CDC").and_then(|rest| rest.strip_suffix(&format!(".{extension}\n")));
        let digits = digits.with_context(|| format!("the index holds {index:?}"))?;
        let (last, newest) = (self.numbers.get(folder).copied().unwrap_or(0), digits.parse()?);
        ensure!(newest >= last.max(1), "the index went back from {last} to {newest}");

        let mut files = Vec::new();
        for number in last + 1..=newest {
            let path = format!("{folder}/CDC{number:0width$}.{extension}", width = digits.len());
            let content = self.read(&path).await?;
            let rows = self.format.rows(&content, &definition).with_context(|| format!("in {path}"))?;
            ensure!(!rows.is_empty(), "{path} has no rows");
            let (definition, size) = (definition.clone(), content.len());
            let file = DataFile { path, definition, date: date.clone(), number, size, rows };
            files.push((table.clone(), (version, date.clone(), number), Loaded::Data(file)));
        }
        self.numbers.insert(folder.to_owned(), newest);
        Ok(files)
    }

    async fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.prefix.get(path).await?.with_context(|| format!("{path} is missing"))
    }
}
