//! Gives ordered changes their definitions: it follows DDL in a catalog, and types each row by the one in force.
//!
//! A definition from DDL is right, or it is forgotten. A row of a table without one keeps what its own message says.

mod rows;
mod schema;
mod statements;

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Catalog, Ddl, MessageFormat, TableName};

use self::rows::Met;
pub(crate) use self::rows::Typed;
pub use self::schema::source_schema;
pub(crate) use self::statements::join_renames;
use crate::order::{Merge, Options};

pub(crate) struct Definitions {
    catalog: Arc<Catalog>,
    format: Arc<dyn MessageFormat>,
    filter: TableFilter,
    applies_ddl: bool,
    is_in_commit_order: bool,
    /// The tables that have had rows since the last DDL.
    met: HashMap<TableName, Met>,
}

impl Definitions {
    pub(crate) fn new(options: &Options, catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            format: options.format.clone(),
            filter: options.filter.clone(),
            applies_ddl: options.applies_ddl,
            is_in_commit_order: options.merge == Merge::Watermarks,
            met: HashMap::new(),
        }
    }

    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub(crate) fn captures(&self, ddl: &Ddl) -> bool {
        ddl.is_captured_by(&self.filter)
    }
}
