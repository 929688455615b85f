//! Decides where changes go, under which names, and with which columns.
//!
//! Each version of a table gets a `Plan`, with the definition that encoders see. Batches are reshaped in place to fit
//! it, and no row is left out or moved, so positions mean what they did.

mod ddl;
mod dispatch;
mod mask;
mod outbox;
mod plan;
mod router;
mod rules;
mod select;
mod tables;
mod targets;

use changefeed_crds::settings::Settings;
use changefeed_model::{Result, Secrets, Transform};

/// `None` if the feed has nothing to route. Masks' keys are read now, and kept.
pub fn transform(settings: &Settings, secrets: &dyn Secrets) -> Result<Option<Box<dyn Transform>>> {
    if settings.routing.matchers().is_empty() && !rules::shares_subjects(settings) {
        return Ok(None);
    }
    Ok(Some(Box::new(router::Router::new(settings, secrets)?)))
}

/// Stops at DDL that takes a column out of its mask. It changes nothing, and belongs before any stage that drops DDL.
pub fn guard(settings: &Settings) -> Option<Box<dyn Transform>> {
    let has_masks = !settings.routing.masks.is_empty();
    has_masks.then(|| Box::new(mask::Guard::new(settings)) as _)
}
