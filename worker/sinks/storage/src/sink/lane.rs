//! Gives one table's data files their paths, and stores them.
//!
//! Why a stale worker's file can only lie before its successor's: a worker learns a directory's highest number once, and
//! then confirms that it is the owner. So that number is from before any successor, and the worker only counts on from
//! it. It cannot pass a file of its successor's, since it confirms again whenever it finds a name taken.

use std::sync::Arc;

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Fault, Reason, Result, TableDef};
use changefeed_store::{Created, Payload};

use super::gathering::has_same_columns;
use super::mark::Mark;
use super::{Target, versions};
use crate::layout::{self, Directory};

/// Where the table's last file went.
#[derive(Default)]
pub(super) struct Lane(Option<Box<Place>>);

struct Place {
    table: Arc<TableDef>,
    directory: Directory,
    /// The highest number that is known to be taken.
    number: u64,
    index: Mark,
}

impl Lane {
    pub(super) async fn store(&mut self, target: &Target, table: &Arc<TableDef>, payload: Payload) -> Result<()> {
        let (version, is_new) = match &self.0 {
            Some(last) if has_same_columns(&last.table, table) => (last.directory.version, false),
            _ => versions::for_rows(target, table).await?,
        };
        let date = target.choices.date().await?;
        let directory = Directory { table: table.name.clone(), version, partition: None, date };
        let mut place = match self.0.take() {
            Some(last) if last.directory == directory => last,
            _ => Box::new(Place::find(target, table.clone(), directory, is_new).await?),
        };
        place.table = table.clone();
        self.0.insert(place).append(target, payload).await
    }
}

impl Place {
    /// `is_new`: this worker has just begun the version, so there is nothing to look for.
    async fn find(target: &Target, table: Arc<TableDef>, directory: Directory, is_new: bool) -> Result<Self> {
        let mut index = Mark::absent(directory.index_path(), layout::parse_index);
        if is_new {
            return Ok(Self { table, directory, number: 0, index });
        }
        let number = match index.read(target).await? {
            Some(number) => number,
            None => {
                let names = target.store.list(&directory.path()).await?.files;
                names.iter().filter_map(|name| Some(layout::parse_data_name(name)?.0)).max().unwrap_or(0)
            }
        };
        target.keeper.confirm().await?;
        Ok(Self { table, directory, number, index })
    }

    async fn append(&mut self, target: &Target, payload: Payload) -> Result<()> {
        let name = loop {
            self.number = self.number.checked_add(1).ok_or_else(|| self.out_of_numbers())?;
            let name = layout::data_name(self.number, target.settings.file_index_digits, target.format.extension());
            tripwire::pass(Step::DataNumbered);
            let created = target.store.create(&format!("{}/{name}", self.directory.path()), payload.clone()).await?;
            if !matches!(created, Created::Now) {
                target.keeper.confirm().await?;
            }
            // A file that no index has named yet is under no checkpoint, so one with the same bytes will do.
            if !matches!(created, Created::Taken) {
                break name;
            }
        };
        tripwire::pass(Step::DataWritten);
        self.index.raise(target, self.number, name + "\n").await?;
        tripwire::pass(Step::IndexWritten);
        Ok(())
    }

    fn out_of_numbers(&self) -> Fault {
        Fault::new(
            Reason::ErrSinkUnavailable,
            format!("{} has the highest file number there is", self.directory.path()),
        )
        .with_remedy("This feed has not written that. Delete the file and the index that bear it.")
    }
}
