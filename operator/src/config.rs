//! The command line. The chart sets it from its values.

use std::net::SocketAddr;

use clap::{Args, Parser};

/// Runs a worker for each Changefeed, and reports in the resource how it fares.
///
/// In a pod it uses its service account, and elsewhere the current kubeconfig. It must be able to reach pod addresses.
/// RUST_LOG sets the log level.
#[derive(Debug, Parser)]
#[command(name = "changefeed-operator", version)]
pub struct Arguments {
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,

    #[command(flatten)]
    pub config: Config,
}

// What an administrator decides, and a feed's author cannot.
#[derive(Args, Clone, Debug)]
pub struct Config {
    /// The image that holds /usr/local/bin/changefeed-worker
    #[arg(long, value_name = "IMAGE", default_value = concat!("changefeed:", env!("CARGO_PKG_VERSION")))]
    pub worker_image: String,

    /// When nodes pull that image
    #[arg(long, value_name = "POLICY", default_value = "IfNotPresent")]
    #[arg(value_parser = ["Always", "IfNotPresent", "Never"])]
    pub worker_image_pull_policy: String,

    /// A Secret, in each feed's namespace, to pull that image with; may be repeated
    #[arg(long = "worker-image-pull-secret", value_name = "NAME")]
    pub worker_image_pull_secrets: Vec<String>,

    /// The workers' RUST_LOG
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub worker_log_level: String,

    /// A service account that spec.pod.serviceAccountName may name, in any namespace or in one; may be repeated
    #[arg(long = "allow-service-account", value_name = "[NAMESPACE/]NAME")]
    pub allowed_service_accounts: Vec<String>,

    /// How long a deleted feed with deletion-policy: delete waits for its clean-up
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    pub cleanup_timeout: u32,
}

impl Config {
    pub fn allows_service_account(&self, namespace: &str, name: &str) -> bool {
        self.allowed_service_accounts.iter().any(|allowed| match allowed.split_once('/') {
            Some(qualified) => qualified == (namespace, name),
            None => allowed == name,
        })
    }
}
