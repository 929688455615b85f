//! Where a feed without a checkpoint begins.

use std::sync::Arc;

use changefeed_model::{Boundary, Clock, Result};

use crate::control::Control;
use crate::cursor::BinlogCursor;
use crate::definitions;

pub(crate) async fn first(control: &mut Control) -> Result<(BinlogCursor, Boundary)> {
    let (cursor, time_millis, catalog) = definitions::at_end_of_log(control).await?;
    let boundary = Boundary::new(Arc::new(cursor.clone()), Clock::starting_at(time_millis), time_millis, catalog);
    Ok((cursor, boundary))
}
