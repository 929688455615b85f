//! Resolves `spec.requests`.

use super::{SourceSettings, SpecError, StartFrom, position};
use crate::filter::TableFilter;
use crate::resource::{MAX_REQUESTS, MAX_TOKEN_LENGTH, Request};

pub(crate) const ONE_ACTION: &str = "must have exactly one of rewind, reset, skip and resnapshot";
pub(crate) const NO_RESNAPSHOT: &str =
    "works only with a MySQL source, since a topic has no rows to copy; to read the topic again, rewind";

#[derive(Clone, Debug)]
pub struct RequestSettings {
    pub token: String,
    pub action: Action,
    /// The request as JSON, by which an edit is noticed.
    pub written: String,
}

#[derive(Clone, Debug)]
pub enum Action {
    Rewind(StartFrom),
    Reset { checkpoint: String },
    Skip { change: String },
    Resnapshot(TableFilter),
}

impl Action {
    /// Its key in the spec.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Rewind(_) => "rewind",
            Self::Reset { .. } => "reset",
            Self::Skip { .. } => "skip",
            Self::Resnapshot(_) => "resnapshot",
        }
    }
}

pub(super) fn resolve(
    written: &[Request],
    source: &SourceSettings,
    is_case_sensitive: bool,
) -> Result<Vec<RequestSettings>, SpecError> {
    if written.len() > MAX_REQUESTS {
        let problem = format!("may have at most {MAX_REQUESTS} entries; remove those that status.requests lists");
        return Err(SpecError::new("spec.requests", problem));
    }
    let resolve = |(index, request): (usize, &Request)| {
        let (field, token) = (format!("spec.requests[{index}]"), &request.token);
        if !(1..=MAX_TOKEN_LENGTH).contains(&token.chars().count()) {
            let problem = format!("must have 1 to {MAX_TOKEN_LENGTH} characters");
            return Err(SpecError::new(format!("{field}.token"), problem));
        }
        if written[..index].iter().any(|earlier| earlier.token == *token) {
            return Err(SpecError::new(format!("{field}.token"), "is that of an earlier request; give each its own"));
        }
        let action = action(&field, request, source, is_case_sensitive)?;
        Ok(RequestSettings { token: token.clone(), action, written: serde_json::json!(request).to_string() })
    };
    written.iter().enumerate().map(resolve).collect()
}

fn action(
    field: &str,
    request: &Request,
    source: &SourceSettings,
    is_case_sensitive: bool,
) -> Result<Action, SpecError> {
    match (&request.rewind, &request.reset, &request.skip, &request.resnapshot) {
        (Some(rewind), None, None, None) => {
            let field = format!("{field}.rewind.to");
            Ok(Action::Rewind(match source.kafka() {
                Some(kafka) => position::start_in_topic(&field, &rewind.to, kafka.partitions.as_deref())?,
                None => position::start(&field, &rewind.to)?,
            }))
        }
        (None, Some(reset), None, None) => Ok(Action::Reset { checkpoint: reset.checkpoint.clone() }),
        (None, None, Some(skip), None) => Ok(Action::Skip { change: skip.change.clone() }),
        (None, None, None, Some(_)) if source.kafka().is_some() => {
            Err(SpecError::new(format!("{field}.resnapshot"), NO_RESNAPSHOT))
        }
        (None, None, None, Some(resnapshot)) => {
            let wrong = |problem: String| SpecError::new(format!("{field}.resnapshot.tables"), problem);
            let tables = TableFilter::parse_with_case(&resnapshot.tables, is_case_sensitive);
            let tables = tables.map_err(|error| wrong(format!("has `{}`, which {}", error.rule, error.problem)))?;
            if resnapshot.tables.is_empty() || tables.includes_nothing() {
                return Err(wrong("matches no table; write schema.table, or *.* for all".to_owned()));
            }
            Ok(Action::Resnapshot(tables))
        }
        _ => Err(SpecError::new(field, ONE_ACTION)),
    }
}
