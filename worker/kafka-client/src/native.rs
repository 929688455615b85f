//! What the `rdkafka` crate does not offer for secure connections.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{ptr, slice};

use changefeed_model::{Fault, Reason, Result};
use rdkafka::ClientContext;
use rdkafka::admin::AdminClient;
use rdkafka::bindings::{self as sys, rd_kafka_AclOperation_t as Operation};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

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

    /// What the ACLs allow on each of those topics that exists. Empty if there is no answer. Blocks the thread.
    pub fn allowed_operations(&self, topics: &[&str], patience: Duration) -> Vec<(String, Vec<Operation>)> {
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
            let (event, mut allowed) = (sys::rd_kafka_queue_poll(queue, 2 * millis), Vec::new());
            if !event.is_null() {
                if sys::rd_kafka_event_error(event) == sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
                    let (result, mut count) = (sys::rd_kafka_event_DescribeTopics_result(event), 0);
                    let described = sys::rd_kafka_DescribeTopics_result_topics(result, &mut count);
                    for topic in copied(described, count).into_iter().filter(|topic| !topic.is_null()) {
                        let operations = sys::rd_kafka_TopicDescription_authorized_operations(topic, &mut count);
                        allowed.push((text(sys::rd_kafka_TopicDescription_name(topic)), copied(operations, count)));
                    }
                }
                sys::rd_kafka_event_destroy(event);
            }
            sys::rd_kafka_queue_destroy(queue);
            sys::rd_kafka_AdminOptions_destroy(options);
            sys::rd_kafka_TopicCollection_destroy(collection);
            allowed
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
