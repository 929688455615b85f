//! Kafka's transactions, for exactly-once delivery.
//!
//! Changes, notices and the checkpoint all go through the stream's producer, which always has a transaction begun.
//! It is committed only once all of its messages are acknowledged, and the checkpoint's offset has shown that no
//! successor claimed before it. A successor that claims later finds the checkpoint undecided, and waits for the outcome.
//! So safety rests on the claims, as without transactions. The transactional id only ends a predecessor's at once.
//!
//! After any failure the producer is dropped with its transaction open, and the next one aborts that.

use std::time::Duration;

use changefeed_model::{Fault, Reason, Result};
use rdkafka::ClientConfig;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{ProducerContext, ThreadedProducer};

use crate::client::{DELIVERY_TIMEOUT, blocking, fault_of_code};
use crate::connector::Connector;
use crate::native::{self, TransactionCall};
use crate::stream::Verdicts;

/// The broker aborts an older transaction, so a piece of a source transaction must be sent in this time.
const LIFETIME: Duration = Duration::from_secs(600);
/// A coordinator that is silent for this long is looked for again.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn configure(config: &mut ClientConfig, connector: &Connector) {
    config
        .set("transactional.id", connector.transactional_id())
        .set("transaction.timeout.ms", LIFETIME.as_millis().to_string())
        .set("socket.timeout.ms", REQUEST_TIMEOUT.as_millis().to_string());
}

/// Ends the transaction of any earlier producer of this slot.
pub(crate) async fn end_predecessors(connector: &Connector) -> Result<()> {
    let mut config = connector.producer_config();
    configure(&mut config, connector);
    let producer: ThreadedProducer<Verdicts> = connector.client(&config, Default::default())?;
    native::warm_up(producer.clone());
    begin_after(TransactionCall::Init, &producer, connector).await
}

/// Makes the call, and begins the next transaction, of which the broker hears with its first message.
pub(crate) async fn begin_after<C: ProducerContext + 'static>(
    call: TransactionCall,
    producer: &ThreadedProducer<C>,
    connector: &Connector,
) -> Result<()> {
    let (action, patience) = match call {
        TransactionCall::Init => ("take", connector.settings.dial_timeout),
        TransactionCall::Commit => ("commit under", DELIVERY_TIMEOUT),
        TransactionCall::Abort => ("abort under", REQUEST_TIMEOUT),
    };
    let action = format!("{action} transactional id {}", connector.transactional_id());
    let producer = producer.clone();
    let outcome = blocking(move || Ok(native::transact(&producer, call, patience))).await?;
    outcome.map_err(|code| match code {
        RDKafkaErrorCode::InvalidTransactionTimeout => {
            let message = format!("cannot {action}: the brokers allow no transaction of {} s", LIFETIME.as_secs());
            Fault::new(Reason::ErrTopicConfig, message).with_remedy(format!(
                "Set the brokers' transaction.max.timeout.ms to {} or more, or remove sink.delivery.",
                LIFETIME.as_millis()
            ))
        }
        RDKafkaErrorCode::OperationTimedOut if matches!(call, TransactionCall::Init) => {
            connector.explain(fault_of_code(&action, code).with_remedy(
                "Check that the brokers are up, and that there are as many as their transaction.state.log.replication.factor, which is 3 by default.",
            ))
        }
        code => connector.explain(fault_of_code(&action, code)),
    })
}
