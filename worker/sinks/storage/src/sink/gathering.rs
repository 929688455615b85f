//! The open data files: one for each table that has had a row since the last barrier.
//!
//! They share one bound in memory. Beyond it the largest move to the spool, and where that has no room they close early.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use changefeed_crds::settings::StorageSettings;
use changefeed_model::meters::FlushReason;
use changefeed_model::{FileFormat, TableDef, TableName};

use super::lines::Lines;
use super::spool::Spool;

/// One file of the default `file-size` stays within it.
pub(super) const OPEN_MEMORY: u64 = 68 << 20;
/// What is left after making room.
const RELIEVED_MEMORY: u64 = 52 << 20;
/// A longer line goes to the spool at once, since the pipeline holds it too.
const LARGEST_COPY: usize = 16 << 20;

pub(super) struct File {
    pub(super) table: Arc<TableDef>,
    pub(super) lines: Lines,
    pub(super) rows: u64,
}

pub(super) struct ClosedFile {
    pub(super) file: File,
    pub(super) reason: FlushReason,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    /// Of lines, in memory or on disk.
    pub(super) bytes: u64,
    /// Allocated.
    pub(super) memory: u64,
}

pub(super) struct Gathering {
    format: Arc<dyn FileFormat>,
    /// A file that has reached it closes.
    threshold: u64,
    open: HashMap<TableName, File>,
    held: Held,
    spool: Spool,
    /// Of the last use of the spool.
    spool_error: Option<io::Error>,
}

impl Gathering {
    pub(super) fn new(settings: &StorageSettings, format: Arc<dyn FileFormat>) -> Self {
        let directory = settings.spool_dir.as_ref().map_or_else(std::env::temp_dir, Into::into);
        Self {
            format,
            threshold: settings.file_size.min(settings.max_message_bytes.unwrap_or(u64::MAX)),
            open: HashMap::new(),
            held: Held::default(),
            spool: Spool::new(directory, settings.spool_quota_bytes),
            spool_error: None,
        }
    }

    /// Adds the lines of each row. Those of one row stay in one file.
    pub(super) fn add<'a>(
        &mut self,
        table: &Arc<TableDef>,
        rows: impl Iterator<Item = impl Iterator<Item = &'a [u8]> + Clone>,
        close: &mut impl FnMut(ClosedFile),
    ) {
        let mut rows = rows.filter(|lines| lines.clone().next().is_some()).peekable();
        while rows.peek().is_some() {
            let Some(file) = self.open.get_mut(&table.name) else {
                self.begin(table);
                continue;
            };
            if !has_same_columns(&file.table, table) {
                self.close(&table.name, FlushReason::Version, close);
                continue;
            }
            self.held.remove(&file.lines);
            for lines in rows.by_ref() {
                for line in lines {
                    let is_spooled = line.len() > LARGEST_COPY
                        && self.spool.has_room_for(file.lines.memory() + line.len() as u64)
                        && file.lines.spill(&mut self.spool, line).is_ok();
                    if !is_spooled {
                        file.lines.append(line);
                    }
                }
                file.rows += 1;
                if file.lines.len() >= self.threshold {
                    break;
                }
            }
            self.held.add(&file.lines);
            if file.lines.len() >= self.threshold {
                self.close(&table.name, FlushReason::Size, close);
            }
        }
        if self.held.memory > OPEN_MEMORY {
            self.make_room(close);
        }
    }

    pub(super) fn close_all(&mut self, reason: FlushReason, close: &mut impl FnMut(ClosedFile)) {
        self.open.drain().for_each(|(_, file)| close(ClosedFile { file, reason }));
        self.held = Held::default();
        self.spool.begin_segment();
    }

    pub(super) fn held(&self) -> Held {
        self.held
    }

    /// With those of closed files.
    pub(super) fn spooled_bytes(&self) -> u64 {
        self.spool.used()
    }

    pub(super) fn warning(&self) -> Option<String> {
        let (error, directory) = (self.spool_error.as_ref()?, self.spool.directory().display());
        Some(format!(
            "Files close before they reach file-size, since lines cannot wait in {directory}: {error}. Make it \
             writable and give it room for spool-disk-quota, or name another folder in spool-base-dir."
        ))
    }

    fn begin(&mut self, table: &Arc<TableDef>) {
        let mut lines = Lines::default();
        lines.append(&self.format.header(table));
        self.held.add(&lines);
        self.open.insert(table.name.clone(), File { table: table.clone(), lines, rows: 0 });
    }

    fn close(&mut self, table: &TableName, reason: FlushReason, close: &mut impl FnMut(ClosedFile)) {
        if let Some(file) = self.open.remove(table) {
            self.held.remove(&file.lines);
            close(ClosedFile { file, reason });
        }
    }

    #[cold]
    fn make_room(&mut self, close: &mut impl FnMut(ClosedFile)) {
        let mut files: Vec<_> = self.open.values_mut().filter(|file| file.lines.memory() > 0).collect();
        files.sort_unstable_by_key(|file| Reverse(file.lines.memory()));
        let (mut is_spool_usable, mut unspooled) = (true, Vec::new());
        let mut memory = self.held.memory;
        for file in files {
            if memory <= RELIEVED_MEMORY {
                break;
            }
            let freed = file.lines.memory();
            memory -= freed;
            is_spool_usable = is_spool_usable && self.spool.has_room_for(freed) && {
                self.spool_error = file.lines.spill(&mut self.spool, &[]).err();
                self.spool_error.is_none()
            };
            if is_spool_usable { self.held.memory -= freed } else { unspooled.push(file.table.clone()) }
        }
        if !is_spool_usable {
            // Only then does the spool's room come back.
            let spooled = self.open.values().filter(|file| file.lines.spooled_bytes() > 0);
            unspooled.extend(spooled.map(|file| file.table.clone()));
            unspooled.iter().for_each(|table| self.close(&table.name, FlushReason::Room, close));
            self.spool.begin_segment();
        }
    }
}

impl Held {
    pub(super) fn of(lines: &Lines) -> Self {
        Self { bytes: lines.len(), memory: lines.memory() }
    }

    fn add(&mut self, lines: &Lines) {
        self.bytes += lines.len();
        self.memory += lines.memory();
    }

    fn remove(&mut self, lines: &Lines) {
        self.bytes -= lines.len();
        self.memory -= lines.memory();
    }
}

#[inline]
pub(super) fn has_same_columns(one: &Arc<TableDef>, other: &Arc<TableDef>) -> bool {
    Arc::ptr_eq(one, other) || (one.columns == other.columns && one.primary_key() == other.primary_key())
}
