//! Names the ACL that the sink lacks.

use changefeed_model::{Fault, Reason};
use rdkafka::error::RDKafkaErrorCode;

use crate::Cluster;

const TRANSACTIONAL_ID: &str = "its transactional id";

/// How an action on a topic begins, the operation to allow, and a note on it.
const OPERATIONS: [(&str, &str, &str); 7] = [
    ("write to", "Write", ""),
    ("read", "Read", ""),
    ("create", "Create", ""),
    ("delete", "Delete", ""),
    ("add a partition to", "Alter", ""),
    ("look up", "Write", DESCRIBE),
    ("find the end of", "Write", DESCRIBE),
];
const DESCRIBE: &str = ", or the Describe that comes with it";

/// `None` unless `code` is about an ACL. `action` completes "cannot ...".
pub fn denied(action: &str, code: RDKafkaErrorCode) -> Option<Fault> {
    let on_topic = action.split_once(" topic ").and_then(|(verb, topic)| {
        let (_, operation, note) = OPERATIONS.iter().find(|(known, ..)| *known == verb)?;
        Some(format!("{operation} on topic {topic}{note}"))
    });
    let right = match (code, on_topic) {
        (RDKafkaErrorCode::TransactionalIdAuthorizationFailed, _) => format!("Write on {TRANSACTIONAL_ID}"),
        (RDKafkaErrorCode::TopicAuthorizationFailed | RDKafkaErrorCode::ClusterAuthorizationFailed, Some(right)) => {
            right
        }
        // Brokers give a producer its id if it may write to any topic, and before Kafka 2.8 only with this.
        (RDKafkaErrorCode::ClusterAuthorizationFailed, None) => {
            "Write on its topics, or before Kafka 2.8 IdempotentWrite on the cluster".to_owned()
        }
        (RDKafkaErrorCode::TopicAuthorizationFailed, None) => "Write on one of its topics".to_owned(),
        _ => return None,
    };
    Some(lacking(action, &right))
}

pub fn lacking(action: &str, right: &str) -> Fault {
    let general = Reason::ErrSinkAccessDenied.remedy();
    Fault::new(Reason::ErrSinkAccessDenied, format!("cannot {action}: the feed's user lacks {right}"))
        .with_remedy(format!("Add that ACL, and the feed goes on by itself. In all: {general}"))
}

pub(crate) fn name_transactional_id(mut fault: Fault, cluster: &Cluster) -> Fault {
    if fault.reason == Reason::ErrSinkAccessDenied
        && fault.message.ends_with(TRANSACTIONAL_ID)
        && let Some(id) = &cluster.transactional_id
    {
        fault.message = format!("{}, {id}", fault.message);
    }
    fault
}
