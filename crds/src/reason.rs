//! The one table that maps every condition of a worker to its code, its retry rule and its remedy.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a worker does about a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// Not an error.
    NotNeeded,
    /// A retry alone may cure it, so the worker retries at once and then backs off.
    Automatic,
    /// A person must act. The worker keeps looking, and goes on by itself once they have.
    AfterRemedy,
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $code:ident: since $since:literal, $retry:ident, $remedy:literal;)*) => {
        /// A status code. A new one takes the next report version; none is ever removed or renamed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Reason {
            $($(#[$doc])* $code,)*
        }

        impl Reason {
            pub const ALL: &[Reason] = &[$(Reason::$code,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Reason::$code => stringify!($code),)* }
            }

            /// The report version that introduced this code.
            pub fn since(self) -> u32 {
                match self { $(Reason::$code => $since,)* }
            }

            pub fn retry(self) -> Retry {
                match self { $(Reason::$code => Retry::$retry,)* }
            }

            /// The general advice, for errors that bring no exact one. Empty when nothing is wrong.
            pub fn remedy(self) -> &'static str {
                match self { $(Reason::$code => $remedy,)* }
            }
        }
    };
}

reasons! {
    /// Connecting, or storing the first checkpoint.
    Starting: since 0, NotNeeded, "";
    /// The checkpoint advances, or the feed has caught up.
    Streaming: since 0, NotNeeded, "";
    /// Rows that existed are being copied, while changes are delivered.
    Copying: since 1, NotNeeded, "";
    /// The copy of mode `snapshot` is complete, or `target-ts` is reached.
    Finished: since 1, NotNeeded, "";
    /// Delivering what was read before the process exits.
    Draining: since 0, NotNeeded, "";
    /// Worker 0 deals the shares anew, or this worker waits for it to.
    HandingOver: since 3, NotNeeded, "";
    /// At a statement that concerns other workers too, until they have reached or passed it.
    WaitingForWorkers: since 3, NotNeeded, "";
    /// Stands in for a code that is newer than the reader.
    Unspecified: since 0, Automatic, "Read the message, and upgrade the operator to the worker's version.";

    /// Another worker holds a higher epoch.
    Superseded: since 1, Automatic,
        "Wait: this worker takes over once the other has been silent for 30 s. If the other is a feed of the same name in another cluster, give that one its own sink.checkpoint-topic or sink.checkpoint-database, or its own prefix in storage.";

    ErrInvalidSpec: since 1, AfterRemedy, "Correct the field that the message names.";
    ErrSecretMissing: since 1, AfterRemedy,
        "Create the Secret in the feed's namespace, with the keys username and password.";
    /// A credential is there, and cannot be used.
    ErrSecretInvalid: since 1, AfterRemedy,
        "Correct the Secret: certificates and unencrypted private keys in PEM, and everything else in UTF-8.";

    ErrSourceUnavailable: since 1, Automatic,
        "Check that the database or the brokers are up, and that source.uri and the brokers' advertised addresses can be reached from the worker.";
    ErrSourceLoginFailed: since 1, AfterRemedy,
        "Correct the username and password in the Secret. Check too that the account may log in from the worker's address, and that the Secret has the client certificate that it requires, if any.";
    /// The user has logged in, and lacks a privilege.
    ErrSourceAccessDenied: since 1, AfterRemedy,
        "In MySQL, grant the feed's user SELECT, REPLICATION SLAVE and REPLICATION CLIENT. In Kafka, allow it Read and Describe on the source's topic.";
    /// The server's certificate has an unknown authority, or is not valid.
    ErrSourceUntrusted: since 1, AfterRemedy,
        "Put the certificate of the server's authority in the source's Secret as ca.crt, or name it in source.credentials.ca.";
    ErrSourceHostMismatch: since 1, AfterRemedy,
        "Put a name that the certificate lists in source.uri or source.tls.server-name. For one that lists none, as those that MySQL makes itself, set source.tls.mode: verify-ca.";
    /// Any other reason why there is no TLS session.
    ErrSourceTls: since 1, AfterRemedy, "Make the server's TLS settings and source.tls, or for Kafka source.kafka-config, agree. TLS 1.2 or 1.3 is needed.";
    ErrSourceSettings: since 1, AfterRemedy, "Change the server setting that the message names.";
    /// The log no longer holds the checkpoint's position.
    ErrBinlogPurged: since 1, AfterRemedy,
        "Point source.uri at a server that still has the missing changes. To accept the gap and go on from now: kubectl changefeed reset NAME.";
    /// The server is not the one that the checkpoint came from, nor a replica that has caught up with it.
    ErrSourceChanged: since 1, AfterRemedy,
        "Point source.uri back at the original server, or with GTIDs at a replica that has caught up. To go on from a place on this server: kubectl changefeed rewind NAME, with --to-time, --to-gtid-set or --to-file and --to-offset. To accept a gap and go on from now: kubectl changefeed reset NAME.";
    /// An event, a column type or a value that this version cannot read.
    ErrUnsupportedEvent: since 1, AfterRemedy,
        "Exclude the table in filter.rules, or upgrade to a version that reads it.";
    ErrUnsupportedDdl: since 1, AfterRemedy,
        "Exclude the table in filter.rules until the feed has passed the statement, then include it again. Its changes in between are not delivered.";
    /// The definition in force at the log position is unknown, or disagrees with the log.
    ErrTableDefinition: since 1, AfterRemedy,
        "Grant the feed's user SELECT on the whole table, or exclude the table in filter.rules.";
    ErrBinlogCorrupt: since 1, Automatic,
        "If it persists, check the binlog with mysqlbinlog --verify-binlog-checksum. To accept a gap and go on from now: kubectl changefeed rewind NAME --to-latest.";
    /// `source.start-from` names no place that the server can serve.
    ErrStartPosition: since 1, AfterRemedy, "Set source.start-from to a place that the server's binlog, or the topic, holds.";
    /// What must wait fits neither in the quota nor on the disk.
    ErrSpillFull: since 1, AfterRemedy, "Raise source.spill-quota, or free the worker's disk. Nothing is lost.";
    /// A table cannot be copied.
    ErrCopyFailed: since 1, AfterRemedy,
        "Remove the cause that the message names, or exclude the table in filter.rules.";
    /// `target-ts` passed before the copy was complete.
    ErrTargetBeforeCopy: since 1, AfterRemedy, "Raise or remove target-ts, so that the copy can complete.";

    /// The source's topic, or a partition that the spec names, does not exist.
    ErrSourceTopic: since 3, AfterRemedy,
        "Create the topic, or correct source.uri or source.partitions. The feed goes on by itself.";
    /// The topic no longer holds the checkpoint's offsets.
    ErrOffsetsLost: since 3, AfterRemedy,
        "Raise the topic's retention, so that it does not recur. To accept the gap and go on with the oldest messages that remain: kubectl changefeed reset NAME.";
    /// A consumed message cannot be decoded, or has an unknown operation. None of it is applied.
    ErrMessageRejected: since 3, AfterRemedy,
        "Make source.protocol and its options agree with the topic's writer. To leave the message out: kubectl changefeed skip NAME.";
    /// A consumed message lacks what the sink needs: it has only the row's key, or no old row.
    ErrIncompleteRow: since 3, AfterRemedy,
        "Have the topic's writer send whole rows, or claim checks for the large ones. To leave the row out: kubectl changefeed skip NAME.";

    /// An expression or a condition does not suit a table, or cannot be judged for a row.
    ErrFilterFailed: since 1, AfterRemedy, "Correct the entry of spec.filter that the message names.";
    ErrDispatcherFailed: since 1, AfterRemedy, "Correct the entry of sink.dispatchers that the message names.";
    ErrColumnSelectorFailed: since 1, AfterRemedy,
        "Correct the entry of sink.column-selectors that the message names.";
    /// Two tables would be delivered under one name.
    ErrTableRouteConflict: since 1, AfterRemedy,
        "Give each table a target of its own in sink.dispatchers, or exclude one in filter.rules.";
    /// A statement cannot be put in the target's names.
    ErrTableRoutingFailed: since 1, AfterRemedy,
        "Change the targets in sink.dispatchers, or leave the statement out in filter.event-filters.";
    ErrMaskFailed: since 1, AfterRemedy, "Correct the entry of sink.masks that the message names.";
    /// An outbox table lacks a column, or one of its rows makes no message.
    ErrOutboxFailed: since 1, AfterRemedy, "Correct the entry of sink.outboxes that the message names.";

    /// The protocol's type for a column cannot hold one of its values.
    ErrValueOutOfRange: since 1, AfterRemedy, "Set the option that the message names.";

    ErrSinkUnavailable: since 1, Automatic,
        "Check that the sink is up and can be reached from the worker: a database, a store's endpoint, or the brokers and their advertised addresses.";
    /// The sink or a token endpoint refuses the credentials, or the sink asks for some.
    ErrSinkLoginFailed: since 1, AfterRemedy,
        "Correct the credentials in sink.secret, or for Kafka the sasl-mechanism. The feed goes on by itself.";
    /// A certificate does not lead to a trusted authority, or has expired.
    ErrSinkUntrusted: since 1, AfterRemedy,
        "Put the CA that signed the sink's certificates under ca.crt in sink.secret, or for Kafka and MySQL name its Secret in sink.credentials.ca.";
    /// A certificate is trusted, and is for another host.
    ErrSinkHostMismatch: since 1, AfterRemedy,
        "Use a name from the certificate in sink.uri, and for Kafka in the brokers' advertised.listeners, or issue a certificate for this name. For MySQL, sink.tls.server-name can give the name.";
    /// Any other failure of TLS.
    ErrSinkTls: since 1, AfterRemedy, "Make the TLS settings suit the server that sink.uri names: sink.tls for MySQL, the scheme of a store's endpoint, or Kafka's enable-tls and client certificate.";
    /// A right is missing.
    ErrSinkAccessDenied: since 1, AfterRemedy,
        "In Kafka, allow the feed Write and DescribeConfigs on its topics, Read on its checkpoint topic, and Create unless the topics exist. In storage, allow it to read, list, write and delete under its prefix. In MySQL, grant the right that the message names.";
    /// The store, or the disk of the spool, has no room.
    ErrSinkFull: since 2, Automatic, "Make room in the sink, or raise its quota. Nothing is lost, and the feed goes on by itself.";
    /// A topic is missing, cannot be created, or has settings that the feed cannot work with.
    ErrTopicConfig: since 1, AfterRemedy, "Create or change the topic as the message says.";
    /// The broker refused messages for their size although they were within the limit last read.
    ErrBatchRefused: since 1, Automatic,
        "Wait: the feed reads the topic's limit again, and sends smaller batches or names the row that does not fit.";
    ErrMessageTooLarge: since 1, AfterRemedy,
        "Raise the topic's max.message.bytes or the target's max_allowed_packet, or for storage raise or remove sink.max-message-bytes. The feed goes on by itself.";

    /// The target database refuses a row.
    ErrRowRefused: since 2, AfterRemedy,
        "Change the target so that it takes the row; the feed goes on by itself. To leave the row out: kubectl changefeed skip NAME.";
    /// The target database refuses a statement, or its table is not what the statement should have made it.
    ErrDdlRefused: since 2, AfterRemedy,
        "Change the target so that it takes the statement; the feed goes on by itself. To leave the statement out: kubectl changefeed skip NAME.";
    /// Two rows of the source would be one row of the target.
    ErrKeyCollision: since 2, AfterRemedy,
        "Give each source table a target of its own in sink.dispatchers, or give the target a key that tells the rows apart. To leave the row out: kubectl changefeed skip NAME.";
    /// Tables that are merged into one have definitions that no one table can serve.
    ErrShardDrift: since 2, AfterRemedy,
        "Make the definitions of the two tables agree, or give each a target of its own in sink.dispatchers.";
    /// A table of the target is gone, cannot hold the rows, or would change them.
    ErrTargetTable: since 2, AfterRemedy,
        "Change the target's table as the message says, or exclude the table in filter.rules. The feed goes on by itself.";
    /// A replay would repeat the rows of a table that has no key.
    ErrKeylessTable: since 2, AfterRemedy, "Set sink.delivery: exactly-once, or exclude the table in filter.rules.";
    /// The source changes a table's rows without logging it.
    ErrForeignKeyCascade: since 2, AfterRemedy,
        "Make the foreign key RESTRICT or NO ACTION at the source, or exclude its table in filter.rules.";

    ErrRegistryUnavailable: since 1, Automatic,
        "Check that the schema registry is up and that its URL in schema-registry can be reached from the worker.";
    ErrRegistryAccessDenied: since 1, AfterRemedy,
        "Check the credentials in the Secret that schema-registry-secret names.";
    /// The registry refuses a schema, or lacks one that the feed may not register.
    ErrSchemaRejected: since 1, AfterRemedy,
        "Change the subject's compatibility level in the registry. The feed goes on by itself.";
    ErrClaimStoreUnavailable: since 1, Automatic,
        "Check that the store at claim-check-storage-uri is up, has room, and can be reached from the worker.";
    ErrClaimStoreAccessDenied: since 1, AfterRemedy,
        "Check that the bucket exists, and that the credentials in claim-check-secret may write to it, or for a source read it.";

    /// The feed has run before, and the sink has no checkpoint or another one.
    ErrCheckpointLost: since 1, AfterRemedy,
        "Restore the checkpoint, or undo the change to sink.uri, sink.volume, sink.checkpoint-topic or sink.checkpoint-database. To accept a gap and go on from now: kubectl changefeed reset NAME.";
    /// Another feed's position says nothing about what this one has delivered.
    ErrCheckpointTaken: since 1, AfterRemedy, "Give each feed its own sink.checkpoint-topic or sink.checkpoint-database, or its own prefix in storage.";
    /// The checkpoint is damaged, or newer than this worker. It is left as it is.
    ErrCheckpointUnreadable: since 1, AfterRemedy,
        "Run the version that wrote the checkpoint, or restore it. If it is damaged, accept a gap and go on from now: kubectl changefeed reset NAME.";

    ErrInternal: since 1, Automatic, "This is a defect in changefeed. Please report it with the worker's log.";
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::REPORT_VERSION;

    #[test]
    fn every_error_has_a_remedy_and_a_released_version() {
        for reason in Reason::ALL {
            assert_eq!(reason.remedy().is_empty(), reason.retry() == Retry::NotNeeded, "{reason}");
            assert!(reason.since() <= REPORT_VERSION, "{reason}");
        }
    }

    /// A released reader rejects a whole report for a code that was added to its version later.
    #[test]
    fn a_version_gains_no_code() {
        let codes_of = |version| Reason::ALL.iter().filter(|reason| reason.since() == version).count();
        assert_eq!(Vec::from_iter((0..=REPORT_VERSION).map(codes_of)), [4, 49, 8, 6]);
    }
}
