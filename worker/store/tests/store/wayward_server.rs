//! A stand-in for S3 that ignores conditions, loses answers, resets a connection or refuses.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use changefeed_crds::settings::StoreAddress;
use changefeed_model::{Reason, Result};
use changefeed_store::{Created, Store};
use tokio::net::TcpListener;

use super::KEY;

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Faithful,
    Ignores(&'static str),
    /// Stores the object, and reports a failure.
    LosesAnswers,
    ResetsFirstConnection,
    Refuses(u16, &'static str),
}

type Objects = Arc<Mutex<HashMap<String, Bytes>>>;

async fn serve(habit: Habit) -> Store {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Some(format!("http://{}", listener.local_addr().unwrap()));
    let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
    tokio::spawn(async move {
        if habit == Habit::ResetsFirstConnection {
            // Closing a socket with unread bytes resets it.
            listener.accept().await?.0.peek(&mut [0]).await?;
        }
        axum::serve(listener, router.with_state((habit, Objects::default()))).await
    });
    let (bucket, prefix) = ("bucket".to_owned(), "feed".to_owned());
    super::store(StoreAddress::S3 { bucket, prefix, endpoint, region: None, force_path_style: None })
}

async fn answer(
    State((habit, objects)): State<(Habit, Objects)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if let Habit::Refuses(status, code) = habit {
        let text = format!("<Error><Code>{code}</Code><AWSAccessKeyId>{KEY}</AWSAccessKeyId></Error>");
        return (StatusCode::from_u16(status).unwrap(), text).into_response();
    }
    let tag = |bytes: &Bytes| format!("\"{}\"", crc32fast::hash(bytes));
    let mut objects = objects.lock().unwrap();
    let present = objects.get(uri.path()).cloned();
    if method == Method::GET {
        let Some(bytes) = present else { return StatusCode::NOT_FOUND.into_response() };
        let modified = "Thu, 01 Jan 2026 00:00:00 GMT".to_owned();
        return ([("etag", tag(&bytes)), ("last-modified", modified)], bytes).into_response();
    }
    let condition = |name: &'static str| headers.get(name).filter(|_| habit != Habit::Ignores(name));
    if condition("if-none-match").is_some() && present.is_some()
        || condition("if-match").is_some_and(|wanted| present.as_ref().is_none_or(|bytes| *wanted != tag(bytes)))
    {
        return StatusCode::PRECONDITION_FAILED.into_response();
    }
    objects.insert(uri.path().to_owned(), body.clone());
    let status = if habit == Habit::LosesAnswers { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
    (status, [("etag", tag(&body))]).into_response()
}

#[tokio::test]
async fn a_store_that_ignores_either_condition_is_refused_at_every_start() -> Result<()> {
    for habit in [Habit::Faithful, Habit::LosesAnswers] {
        let store = serve(habit).await;
        store.prove_conditions("probe").await?;
        store.prove_conditions("probe").await?;
    }
    for (header, told) in [("if-match", "had changed"), ("if-none-match", "only if absent")] {
        let store = serve(Habit::Ignores(header)).await;
        for _ in 0..2 {
            let fault = store.prove_conditions("probe").await.unwrap_err();
            assert!(fault.reason == Reason::ErrInvalidSpec && fault.message.contains(told), "{fault}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_not_taken_for_anothers() -> Result<()> {
    let store = serve(Habit::LosesAnswers).await;
    for (name, size) in [("small", 10), ("streamed", 2 << 20)] {
        assert_eq!(store.create(name, vec![1; size]).await?, Created::Same);
        assert_eq!(store.create(name, vec![2; size]).await?, Created::Taken);
    }
    let first = store.replace("index", "1".into(), None).await?.expect("its own write");
    let second = store.replace("index", "2".into(), Some(&first)).await?.expect("its own write");
    assert_eq!(store.replace("index", "3".into(), Some(&first)).await?, None);
    assert!(store.replace("index", "3".into(), Some(&second)).await?.is_some());
    Ok(())
}

#[tokio::test]
async fn a_write_whose_connection_is_reset_is_sent_again() -> Result<()> {
    assert_eq!(serve(Habit::ResetsFirstConnection).await.create("file", vec![1; 10]).await?, Created::Now);
    assert!(serve(Habit::ResetsFirstConnection).await.replace("index", "1".into(), None).await?.is_some());
    Ok(())
}

#[tokio::test]
async fn a_refusal_has_its_reason_and_no_credential() {
    let refusals = [
        (403, "InvalidAccessKeyId", Reason::ErrSinkLoginFailed),
        (403, "AccessDenied", Reason::ErrSinkAccessDenied),
        (404, "NoSuchBucket", Reason::ErrSinkAccessDenied),
        (507, "XMinioStorageFull", Reason::ErrSinkFull),
        (503, "SlowDown", Reason::ErrSinkUnavailable),
        (409, "ConditionalRequestConflict", Reason::ErrSinkUnavailable),
    ];
    futures::future::join_all(refusals.map(async |(status, code, reason)| {
        let store = serve(Habit::Refuses(status, code)).await;
        let (read, listed, created, replaced) = tokio::join!(
            store.get("a"),
            store.list(""),
            store.create("a", vec![0; 2 << 20]),
            store.replace("a", "1".into(), None)
        );
        for fault in [read.err(), listed.err(), created.err(), replaced.err()] {
            let fault = fault.expect(code);
            assert!(
                fault.reason == reason && fault.message.ends_with(&format!("the-uri: it answered {code}")),
                "{fault}"
            );
        }
    }))
    .await;
}
