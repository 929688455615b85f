//! `/healthz`, `/readyz`, `/report` and `/metrics`.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use changefeed_crds::report::UNANNOUNCED_VERSION;
use changefeed_model::{Fault, Reason, Result};
use tokio::net::TcpListener;

use super::Status;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves in the background for as long as the process lives.
pub async fn serve(address: SocketAddr, status: Status) -> Result<()> {
    let listener = bind(address).await.map_err(|error| {
        Fault::new(Reason::ErrInvalidSpec, format!("cannot listen on {address}: {error}"))
            .with_remedy("Choose another address with --listen.")
    })?;
    tracing::info!(address = %listener.local_addr().unwrap_or(address), "serving /healthz, /readyz, /report and /metrics");
    let routes = Router::new()
        // Liveness ignores progress: a restart cures nothing that the worker's own retries do not.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/report", get(report))
        .route("/metrics", get(async |State(status): State<Status>| ([(CONTENT_TYPE, OPEN_METRICS)], status.metrics())))
        .with_state(status);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

/// `[::]` means every address, also where there is no IPv6.
async fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if address.ip() == IpAddr::V6(Ipv6Addr::UNSPECIFIED) && error.kind() != ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        bound => bound,
    }
}

async fn ready(State(status): State<Status>) -> (StatusCode, String) {
    let report = status.report();
    let code = if report.ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (code, format!("{}: {}\n", report.reason, report.message))
}

async fn report(State(status): State<Status>, RawQuery(query): RawQuery) -> Response {
    let announced = query.iter().flat_map(|query| query.split('&')).find_map(|pair| pair.strip_prefix("version="));
    let Ok(version) = announced.map_or(Ok(UNANNOUNCED_VERSION), str::parse) else {
        return (StatusCode::BAD_REQUEST, "version must be a whole number\n").into_response();
    };
    match serde_json::to_string(&status.report().for_reader(version)) {
        Ok(json) => ([(CONTENT_TYPE, "application/json")], json + "\n").into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
