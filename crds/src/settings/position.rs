//! Resolves where a feed starts and ends: `source.start-from` and `target-ts`.

use std::ops::Range;

use super::{SourceMode, SourceSettings, SpecError, StartFrom, debezium_offset, syntax};
use crate::resource::source::{FIRST_OFFSET, MAX_FILE_NAME_LENGTH, MAX_GTID_SET_LENGTH};
use crate::resource::{MAX_PARTITIONS, NumberOrText, Place, Source, Start};

/// The years 1982 to 2090. Unix seconds, milliseconds, microseconds and nanoseconds all lie outside.
pub(crate) const TSOS: Range<u64> = 10_u64.pow(17)..10_u64.pow(18);

/// The years 1973 to 2286. Unix seconds, microseconds and TSOs all lie outside.
pub(crate) const UNIX_MILLIS: Range<u64> = 10_u64.pow(11)..10_u64.pow(13);

/// A TSO is Unix milliseconds followed by a counter of this many bits.
const COUNTER_BITS: u32 = 18;

pub(crate) const ONLY_IN_FOLLOW: &str =
    "needs mode: follow, since a copy starts from the present; set that mode, or remove start-from";
pub(crate) const NOT_IN_SNAPSHOT: &str =
    "cannot be used with mode snapshot, which ends when its copy is complete; use snapshot-and-follow";
pub(crate) const NOT_A_TSO: &str = "is not a TSO, which has 18 digits (Unix milliseconds times 262144); \
    for a time, write it as 2026-01-31T12:00:00Z";
pub(crate) const NOT_A_TARGET: &str = "must be a TSO in digits, or a time with its zone such as 2026-01-31T12:00:00Z";

pub(crate) const ONLY_IN_TOPIC: &str = "works only with a Kafka source; for MySQL, write gtid-set, or file and offset";
pub(crate) const FORMS_IN_TOPIC: &str =
    "must be exactly one of latest, earliest, {offsets: [NUMBER, ...]} or {timestamp: TIME} with a Kafka source";

const NEEDS_WATERMARKS: &str = "needs a topic with watermarks, which alone show that nothing earlier is to come";

const START: &str = "spec.source.start-from";
const TARGET: &str = "spec.target-ts";

pub(super) fn start_from(source: &Source) -> Result<StartFrom, SpecError> {
    match &source.start_from {
        None => Ok(StartFrom::Latest),
        Some(_) if source.mode != Some(SourceMode::Follow) => Err(SpecError::new(START, ONLY_IN_FOLLOW)),
        Some(written) => start(START, written),
    }
}

pub(super) fn start(field: &str, written: &Start) -> Result<StartFrom, SpecError> {
    match written {
        Start::Word(word) if word == "latest" => Ok(StartFrom::Latest),
        Start::Word(word) if word == "earliest" => Ok(StartFrom::Earliest),
        Start::Word(_) => Err(no_form(field)),
        Start::Place(Place { offsets: Some(_), .. }) => Err(SpecError::new(format!("{field}.offsets"), ONLY_IN_TOPIC)),
        Start::Place(written) => place(field, written),
    }
}

/// `partitions` are those that the spec picks.
pub(super) fn start_in_topic(field: &str, written: &Start, partitions: Option<&[i32]>) -> Result<StartFrom, SpecError> {
    match written {
        Start::Word(word) if word == "latest" || word == "earliest" => start(field, written),
        Start::Place(Place { gtid_set: None, file: None, offset: None, debezium_offset: None, timestamp, offsets }) => {
            match (timestamp, offsets) {
                (Some(_), None) => start(field, written),
                (None, Some(offsets)) => by_partition(offsets, partitions)
                    .map_err(|problem| SpecError::new(format!("{field}.offsets"), problem)),
                _ => Err(SpecError::new(field, FORMS_IN_TOPIC)),
            }
        }
        _ => Err(SpecError::new(field, FORMS_IN_TOPIC)),
    }
}

fn by_partition(offsets: &[i64], partitions: Option<&[i32]>) -> Result<StartFrom, String> {
    if !(1..=MAX_PARTITIONS).contains(&offsets.len()) {
        return Err(format!("must have 1 to {MAX_PARTITIONS} entries"));
    }
    if let Some(offset) = offsets.iter().find(|offset| **offset < 0) {
        return Err(format!("has {offset}, and an offset is never negative; for either end, write earliest or latest"));
    }
    Ok(StartFrom::Offsets(match partitions {
        None => (0..).zip(offsets.iter().copied()).collect(),
        Some(picked) if picked.len() == offsets.len() => picked.iter().copied().zip(offsets.iter().copied()).collect(),
        Some(picked) => {
            let (offsets, picked) = (offsets.len(), picked.len());
            return Err(format!(
                "has {offsets} entries and source.partitions has {picked}; give one for each, in order"
            ));
        }
    }))
}

fn no_form(field: &str) -> SpecError {
    let forms = "latest, earliest, {gtid-set: SET}, {file: NAME, offset: NUMBER}, {timestamp: TIME} or \
        {debezium-offset: JSON}";
    SpecError::new(field, format!("must be exactly one of {forms}"))
}

fn place(field: &str, place: &Place) -> Result<StartFrom, SpecError> {
    let wrong = |key: &str, problem: &str| SpecError::new(format!("{field}.{key}"), problem);
    match place {
        Place { gtid_set: Some(set), file: None, offset: None, timestamp: None, debezium_offset: None, .. } => {
            if set.len() > MAX_GTID_SET_LENGTH {
                return Err(wrong("gtid-set", &format!("may have at most {MAX_GTID_SET_LENGTH} characters")));
            }
            if !syntax::is_gtid_set(set) {
                let problem = "must be a GTID set such as UUID:1-77, or 0-1-77 on MariaDB; for none, write earliest";
                return Err(wrong("gtid-set", problem));
            }
            Ok(StartFrom::GtidSet(set.trim().to_owned()))
        }
        Place {
            gtid_set: None,
            file: Some(file),
            offset: Some(offset),
            timestamp: None,
            debezium_offset: None,
            ..
        } => {
            if file.chars().count() > MAX_FILE_NAME_LENGTH || !syntax::is_binlog_file(file) {
                return Err(wrong("file", "must be a name from SHOW BINARY LOGS, such as binlog.000012"));
            }
            if *offset < FIRST_OFFSET {
                return Err(wrong("offset", &format!("must be at least {FIRST_OFFSET}, the start of a file")));
            }
            Ok(StartFrom::FileOffset { file: file.clone(), offset: offset.unsigned_abs() })
        }
        Place { gtid_set: None, file: None, offset: None, timestamp: Some(time), debezium_offset: None, .. } => {
            let text = time.to_string();
            let millis = digits(&text).filter(|millis| UNIX_MILLIS.contains(millis)).or_else(|| syntax::time(&text));
            let problem = "must be a time with its zone such as 2026-01-31T12:00:00Z, or Unix milliseconds (13 digits)";
            Ok(StartFrom::Timestamp { millis: millis.ok_or_else(|| wrong("timestamp", problem))? })
        }
        Place { gtid_set: None, file: None, offset: None, timestamp: None, debezium_offset: Some(written), .. } => {
            debezium_offset::parse(written)
                .map(StartFrom::Debezium)
                .map_err(|problem| wrong("debezium-offset", &problem))
        }
        _ => Err(no_form(field)),
    }
}

pub(super) fn target_ts(written: Option<&NumberOrText>, source: &SourceSettings) -> Result<Option<u64>, SpecError> {
    let Some(text) = written.map(NumberOrText::to_string) else { return Ok(None) };
    let target = match digits(&text) {
        Some(0) => return Ok(None),
        Some(number) if TSOS.contains(&number) => number,
        Some(_) => return Err(SpecError::new(TARGET, NOT_A_TSO)),
        None => {
            let millis = syntax::time(&text).ok_or_else(|| SpecError::new(TARGET, NOT_A_TARGET))?;
            ((millis + 1) << COUNTER_BITS) - 1
        }
    };
    if source.mode() == SourceMode::Snapshot {
        return Err(SpecError::new(TARGET, NOT_IN_SNAPSHOT));
    }
    if source.kafka().is_some_and(|kafka| !kafka.has_watermarks) {
        return Err(SpecError::new(TARGET, NEEDS_WATERMARKS));
    }
    // A topic's timestamps are those of sending, which can be long after the commit.
    let start = source.mysql().map(|mysql| &mysql.start_from);
    if matches!(start, Some(StartFrom::Timestamp { millis }) if target >> COUNTER_BITS < *millis) {
        return Err(SpecError::new(TARGET, "lies before source.start-from.timestamp, so nothing would be delivered"));
    }
    Ok(Some(target))
}

/// Helm, jq and JavaScript pass a number through a double, and print the shortest digits that give the same double.
/// That moves a TSO by up to about a hundred, which can leave out the very transaction that it was taken from.
pub(super) fn rounding_warning(written: Option<&NumberOrText>) -> Option<String> {
    let NumberOrText::Number(number) = *written? else { return None };
    (number != 0 && (number as f64).to_string() == number.to_string())
        .then(|| format!("{TARGET} {number} may have been rounded by a tool such as Helm; write it in quotes"))
}

fn digits(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}
