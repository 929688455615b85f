use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{
    Boundary, Checkpoint, CopyOrigin, Fault, Findings, Origin, Position, Result, RowBatchBuilder, RowOp, SubjectSchema,
    TableDef, Upcoming, unix_millis,
};
use serde_json::json;

use crate::feed::Feed;
use crate::observe::Status;
use crate::requests::{Found, Requests};
use crate::shares::survey;
use crate::transformed::Opened;

#[derive(clap::Args)]
pub struct Check {
    /// The feed's file
    file: PathBuf,
    /// Where to find Secrets that FILE lacks, as DIR/<name>/<key>
    #[arg(long, value_name = "DIR")]
    secrets_dir: Option<PathBuf>,
    /// Print the problems and the warnings as one JSON object
    #[arg(long)]
    json: bool,
}

impl Check {
    pub async fn execute(self) -> Result<()> {
        let feed = Feed::load(&self.file, self.secrets_dir)?;
        let Findings { problems, warnings } = examine(&feed).await?;
        let warnings: Vec<_> = feed.settings.warnings.iter().chain(&warnings).collect();
        if self.json {
            let describe = |it: &Fault| json!({"reason": it.reason, "message": it.message, "remedy": it.remedy()});
            println!("{}", json!({"problems": Vec::from_iter(problems.iter().map(describe)), "warnings": warnings}));
        } else {
            for warning in warnings {
                println!("warning: {warning}");
            }
            for problem in &problems {
                println!("{problem}\n  {}", problem.remedy());
            }
            if problems.is_empty() {
                println!("The feed {} can run.", feed.identity().feed);
            }
        }
        let Some(first) = problems.first() else { return Ok(()) };
        Err(Fault::new(first.reason, format!("the feed {} cannot run", feed.identity().feed))
            .with_remedy("Mend what is listed above."))
    }
}

/// Does what a start does, short of writing anything, so a running feed does not notice.
async fn examine(feed: &Feed) -> Result<Findings> {
    let destination = feed.destination();
    let (mut findings, stored) = tokio::join!(feed.check_source(), destination.read());
    let source_answers = findings.problems.is_empty();
    let (sink_answers, mut taken) = (stored.is_ok(), None);
    let checkpoint = match stored {
        Ok(stored) => {
            taken = feed.identity().check(&stored, &destination.checkpoint_location()).err();
            findings.merge(destination.slot(feed.settings.workers.count - 1).check().await);
            // Among the requests may be a reset, for a feed whose own files these are.
            if stored.checkpoint.is_none() && feed.settings.requests.is_empty() {
                findings.problems.extend(destination.check_vacant().await.err());
            }
            if source_answers && taken.is_none() {
                let found = match stored.checkpoint {
                    Some(head) => survey(feed, &*destination, head.clone()).await.unwrap_or_else(|fault| {
                        findings.problems.push(fault);
                        Some(head).into()
                    }),
                    None => Found::Nothing,
                };
                Requests::new(feed, &Status::default(), None).preview(found, &mut findings).await
            } else {
                stored.checkpoint
            }
        }
        Err(fault) => {
            findings.problems.push(fault);
            None
        }
    };
    let cursor = checkpoint.as_ref().map(|found| &*found.position.boundary.cursor);
    if source_answers && let Ok(retention) = feed.retention(cursor).await {
        let running = checkpoint.as_ref().map(|found| found.position.boundary.time_millis);
        let behind = running.map(|millis| Duration::from_millis(unix_millis().saturating_sub(millis)));
        findings.warnings.extend(retention.warnings(behind));
    }
    let mut schemas = Vec::new();
    if let Some(unsuitable) = taken.or_else(|| feed.check_handover(checkpoint.as_ref()?).err()) {
        findings.problems.push(unsuitable);
    } else if source_answers {
        match feed.open_source(checkpoint.as_ref().map(|found| found.position.clone())).await {
            Ok(Opened { source, tables, findings: of_tables, is_mariadb }) => {
                findings.merge(of_tables);
                if sink_answers {
                    // The source has brought what is left to copy in line with the filter.
                    let position = Position { boundary: source.start(), partial: None };
                    let stored = checkpoint.map(|found| Checkpoint { position, ..found });
                    findings.merge(destination.check_tables(&tables, stored.as_ref()).await);
                }
                schemas = check_encoding(feed, &tables, &source.start(), is_mariadb, &mut findings);
                findings.warnings.extend(feed.check_tables(&source.start()));
                findings.warnings.extend(feed.lack_of_tables(&source.start()).map(str::to_owned));
            }
            Err(fault) => findings.problems.push(fault),
        }
    }
    findings.merge(feed.check_source_registry().await);
    if let Some(registry) = feed.registry() {
        findings.merge(registry.check(&schemas).await);
    }
    if let Some(store) = feed.claim_store() {
        findings.merge(store.check().await);
    }
    Ok(findings)
}

/// Has the encoder prepare each table, and returns the schemas that it would have registered.
fn check_encoding(
    feed: &Feed,
    tables: &[Arc<TableDef>],
    at: &Boundary,
    is_mariadb: bool,
    findings: &mut Findings,
) -> Vec<Arc<SubjectSchema>> {
    // Debezium's schemas name the kind of server.
    let (file, offset, micros, edges) = Default::default();
    let origin = Origin::Copy(CopyOrigin { file, offset, micros, edges, is_mariadb });

    let (mut encoder, mut schemas) = (feed.encoder(tables), Vec::new());
    for upcoming in [Upcoming::Notices].into_iter().chain(tables.iter().map(|table| Upcoming::Rows(table, &origin))) {
        let prepared = encoder.schemas(upcoming).map(<[_]>::to_vec).and_then(|own| {
            // An encoder without schemas may put the work off until it sees rows.
            if let (Upcoming::Rows(table, _), []) = (upcoming, &own[..]) {
                let no_rows = RowBatchBuilder::new(table.clone(), RowOp::Read, origin.clone(), Default::default());
                encoder.rows(&at.clock.between_transactions(), &no_rows.finish())?;
            }
            Ok(own)
        });
        match prepared {
            Ok(own) => schemas.extend(own),
            Err(fault) if findings.problems.contains(&fault) => {}
            Err(fault) => findings.problems.push(fault),
        }
    }
    findings.warnings.extend(encoder.warnings());
    schemas
}
