//! What the `rdkafka` crate does not offer for secure connections, topics and headers.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{ptr, slice};

use changefeed_model::{Fault, Reason, Result};
use rdkafka::admin::AdminClient;
use rdkafka::bindings::{self as sys, rd_kafka_AclOperation_t as Operation};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientContext, TopicPartitionList};

use crate::connector::Context;

const POLL_MILLIS: c_int = 250;

/// OpenSSL would free its state when the process exits, under the threads of clients that are still closing.
pub(crate) fn keep_openssl_at_exit() {
    const NO_ATEXIT: u64 = 0x0008_0000;
    unsafe extern "C" {
        fn OPENSSL_init_crypto(options: u64, settings: *const c_void) -> c_int;
    }
    static ONCE: Once = Once::new();
    // SAFETY: this is OpenSSL's signature since 1.1, and null asks for the default settings.
    ONCE.call_once(|| _ = unsafe { OPENSSL_init_crypto(NO_ATEXIT, ptr::null()) });
}

pub struct Described {
    pub name: String,
    /// If set, the other fields are empty.
    pub error: Option<RDKafkaErrorCode>,
    /// As Kafka's tools print it. A topic that is made again has another. `None` before Kafka 2.8.
    pub id: Option<String>,
    pub partitions: i32,
    allowed: Vec<Operation>,
}

impl Described {
    /// Whether the ACLs are known not to allow that.
    pub fn forbids(&self, operation: Operation) -> bool {
        // Having been described, the topic lacks this only on a broker that does not tell.
        self.allowed.contains(&Operation::RD_KAFKA_ACL_OPERATION_DESCRIBE) && !self.allowed.contains(&operation)
    }

    /// `topic` must be a live description.
    unsafe fn copied(topic: *const sys::rd_kafka_TopicDescription_t) -> Self {
        // SAFETY: all that the accessors return belongs to the description, and is copied.
        unsafe {
            let (mut partitions, mut count) = (0, 0);
            sys::rd_kafka_TopicDescription_partitions(topic, &mut partitions);
            let operations = sys::rd_kafka_TopicDescription_authorized_operations(topic, &mut count);
            let code = RDKafkaErrorCode::from(sys::rd_kafka_error_code(sys::rd_kafka_TopicDescription_error(topic)));
            let id = text(sys::rd_kafka_Uuid_base64str(sys::rd_kafka_TopicDescription_topic_id(topic)));
            Self {
                name: text(sys::rd_kafka_TopicDescription_name(topic)),
                error: Some(code).filter(|code| *code != RDKafkaErrorCode::NoError),
                // All its bits are zero where there is none.
                id: id.bytes().any(|digit| digit != b'A').then(|| id.replace('+', "-").replace('/', "_")),
                partitions: partitions as i32,
                allowed: copied(operations, count),
            }
        }
    }
}

/// The crate's admin client never looks at its errors, nor at its requests for a token. This one has a thread for them.
pub struct PolledAdmin {
    client: Arc<AdminClient<Context>>,
    is_dropped: Arc<AtomicBool>,
}

impl PolledAdmin {
    pub fn new(client: AdminClient<Context>) -> Result<Self> {
        let polled = Self { client: Arc::new(client), is_dropped: Arc::default() };
        let (client, is_dropped) = (polled.client.clone(), polled.is_dropped.clone());
        // SAFETY: the thread keeps the client alive, and destroys each event, and then its reference to the queue.
        let poll = move || unsafe {
            let queue = sys::rd_kafka_queue_get_main(client.inner().native_ptr());
            while !is_dropped.load(Ordering::Relaxed) {
                let event = sys::rd_kafka_queue_poll(queue, POLL_MILLIS);
                if !event.is_null() {
                    serve(&client, event);
                    sys::rd_kafka_event_destroy(event);
                }
            }
            sys::rd_kafka_queue_destroy(queue);
        };
        match std::thread::Builder::new().name("kafka-admin".to_owned()).spawn(poll) {
            Ok(_) => Ok(polled),
            Err(error) => Err(Fault::new(Reason::ErrInternal, format!("cannot start a thread: {error}"))),
        }
    }

    /// Replaces each time in the list by its partition's first offset from then on, or by `Offset::End` if there is
    /// none. `Offset::Beginning` and `Offset::End` ask for those offsets. Blocks the thread.
    pub fn find_offsets(&self, list: &mut TopicPartitionList, patience: Duration) -> Result<(), RDKafkaErrorCode> {
        let (client, millis) = (self.client.inner().native_ptr(), patience.as_millis() as c_int);
        // SAFETY: both are alive, and nothing else uses the list.
        match unsafe { sys::rd_kafka_offsets_for_times(client, list.ptr(), millis) }.into() {
            RDKafkaErrorCode::NoError => Ok(()),
            code => Err(code),
        }
    }

    /// Blocks the thread.
    pub fn describe(&self, topics: &[&str], patience: Duration) -> Result<Vec<Described>, RDKafkaErrorCode> {
        let names: Vec<CString> = topics.iter().filter_map(|topic| CString::new(*topic).ok()).collect();
        let mut names: Vec<*const c_char> = names.iter().map(|name| name.as_ptr()).collect();
        let (client, millis) = (self.client.inner().native_ptr(), patience.as_millis() as c_int);
        // SAFETY: the client and the names outlive the calls, which copy their arguments. The result belongs to the
        // event and is copied before that is destroyed. All that is made here is destroyed once.
        unsafe {
            let collection = sys::rd_kafka_TopicCollection_of_topic_names(names.as_mut_ptr(), names.len());
            let options =
                sys::rd_kafka_AdminOptions_new(client, sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
            sys::rd_kafka_AdminOptions_set_request_timeout(options, millis, ptr::null_mut(), 0);
            sys::rd_kafka_error_destroy(sys::rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
            let queue = sys::rd_kafka_queue_new(client);
            sys::rd_kafka_DescribeTopics(client, collection, options, queue);
            // The request's own time-out brings an event too.
            let event = sys::rd_kafka_queue_poll(queue, 2 * millis);
            let mut outcome = Err(RDKafkaErrorCode::OperationTimedOut);
            if !event.is_null() {
                outcome = match sys::rd_kafka_event_error(event).into() {
                    RDKafkaErrorCode::NoError => {
                        let (result, mut count) = (sys::rd_kafka_event_DescribeTopics_result(event), 0);
                        let first = sys::rd_kafka_DescribeTopics_result_topics(result, &mut count);
                        let topics = copied(first, count).into_iter().filter(|topic| !topic.is_null());
                        Ok(topics.map(|topic| Described::copied(topic)).collect())
                    }
                    code => Err(code),
                };
                sys::rd_kafka_event_destroy(event);
            }
            sys::rd_kafka_queue_destroy(queue);
            sys::rd_kafka_AdminOptions_destroy(options);
            sys::rd_kafka_TopicCollection_destroy(collection);
            outcome
        }
    }
}

impl Deref for PolledAdmin {
    type Target = AdminClient<Context>;

    fn deref(&self) -> &Self::Target {
        &self.client
    }
}

impl Drop for PolledAdmin {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
    }
}

/// Each name and value. The crate's own panic at a name that is not UTF-8.
pub fn headers<'a>(message: &'a BorrowedMessage<'_>) -> Vec<(&'a [u8], Option<&'a [u8]>)> {
    const FINE: sys::rd_kafka_resp_err_t = sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
    let (mut list, mut name, mut value, mut length) = (ptr::null_mut(), ptr::null(), ptr::null(), 0);
    let mut headers = Vec::new();
    // SAFETY: a success sets the pointers, to what the message owns. Only a value may be null.
    unsafe {
        if sys::rd_kafka_message_headers(message.ptr(), &mut list) == FINE {
            while sys::rd_kafka_header_get_all(list, headers.len(), &mut name, &mut value, &mut length) == FINE {
                let bytes = (!value.is_null()).then(|| slice::from_raw_parts(value.cast::<u8>(), length));
                headers.push((CStr::from_ptr(name).to_bytes(), bytes));
            }
        }
    }
    headers
}

/// `event` must be a live event of that client.
unsafe fn serve(client: &AdminClient<Context>, event: *mut sys::rd_kafka_event_t) {
    let (context, client) = (client.inner().context(), client.inner().native_ptr());
    // SAFETY: each accessor suits the event's type, and the client copies the strings that it is given.
    unsafe {
        match sys::rd_kafka_event_type(event) {
            sys::RD_KAFKA_EVENT_ERROR => {
                let error = KafkaError::Global(sys::rd_kafka_event_error(event).into());
                context.error(error, &text(sys::rd_kafka_event_error_string(event)));
            }
            sys::RD_KAFKA_EVENT_LOG => {
                let (mut facility, mut message) = (ptr::null(), ptr::null());
                sys::rd_kafka_event_log(event, &mut facility, &mut message, &mut 0);
                context.log(RDKafkaLogLevel::Info, &text(facility), &text(message));
            }
            sys::RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH => {
                let set = context.generate_oauth_token(None).ok().and_then(|token| {
                    let (value, name) = (CString::new(token.token).ok()?, CString::new(token.principal_name).ok()?);
                    let (value, name, mut complaint) = (value.as_ptr(), name.as_ptr(), [0; 256]);
                    let (no_extensions, room) = (ptr::null_mut(), complaint.len());
                    Some(sys::rd_kafka_oauthbearer_set_token(
                        client,
                        value,
                        token.lifetime_ms,
                        name,
                        no_extensions,
                        0,
                        complaint.as_mut_ptr(),
                        room,
                    ))
                });
                // Or the client would never ask again.
                if set != Some(sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR) {
                    sys::rd_kafka_oauthbearer_set_token_failure(client, c"there is none".as_ptr());
                }
            }
            _ => {}
        }
    }
}

/// `pointer` must be null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: by the contract.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// `first` must be null or the start of `count` elements.
unsafe fn copied<T: Copy>(first: *const T, count: usize) -> Vec<T> {
    // SAFETY: by the contract.
    if first.is_null() { Vec::new() } else { unsafe { slice::from_raw_parts(first, count) }.to_vec() }
}
