//! Checks `spec.pod` for what would break the operator's selectors or widen a feed author's powers.
//! Whether labels and quantities are well-formed is for the API server to say.

use super::SpecError;
use crate::resource::PodOptions;

/// Prefixes, subdomains included, whose keys steer the operator, Kubernetes, the network plugin or a sidecar
/// injector. Among them are annotations that pick a sidecar's image, mount volumes and lift AppArmor.
const RESERVED_DOMAINS: &[&str] = &[
    "changefeed.dev",
    "cilium.io",
    "cncf.io",
    "dapr.io",
    "hashicorp.com",
    "istio.io",
    "k8s.io",
    "kubernetes.io",
    "linkerd.io",
    "projectcalico.org",
];

/// Container runtimes read annotations of this form, which have no domain before a `/`.
const RESERVED_PREFIXES: &[&str] =
    &["dev.gvisor.", "io.containerd.", "io.katacontainers.", "io.kubernetes.", "org.systemd.", "run.oci."];

/// Controllers find their pods by these.
const RESERVED_KEYS: &[&str] = &["controller-uid", "job-name", "pod-template-hash"];

/// Keys within the reserved domains that only describe, or switch on and off what an administrator has set up.
const HARMLESS_KEYS: &[&str] = &[
    "app.kubernetes.io/part-of",
    "app.kubernetes.io/version",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "config.linkerd.io/opaque-ports",
    "config.linkerd.io/skip-inbound-ports",
    "istio.io/dataplane-mode",
    "kubectl.kubernetes.io/restartedAt",
    "linkerd.io/inject",
    "sidecar.istio.io/inject",
    "traffic.sidecar.istio.io/excludeInboundPorts",
];

pub(super) fn check(pod: &PodOptions) -> Result<(), SpecError> {
    for (field, entries) in [("labels", &pod.labels), ("annotations", &pod.annotations)] {
        if let Some((key, _)) = entries.iter().flatten().find(|(key, _)| is_reserved(key)) {
            let problem = "is reserved, since it steers the operator, Kubernetes or a sidecar; remove it";
            return Err(SpecError::new(format!("spec.pod.{field}[{key}]"), problem));
        }
    }
    if pod.priority_class_name.as_ref().is_some_and(|name| name.starts_with("system-")) {
        return Err(SpecError::new("spec.pod.priorityClassName", "names a class that is reserved for Kubernetes"));
    }
    Ok(())
}

fn is_reserved(key: &str) -> bool {
    if HARMLESS_KEYS.contains(&key) {
        return false;
    }
    // Kubernetes takes an annotation's domain in any case.
    let key = key.to_ascii_lowercase();
    let domain = key.split_once('/').map_or(String::new(), |(domain, _)| format!(".{domain}"));
    RESERVED_DOMAINS.iter().any(|reserved| domain.strip_suffix(reserved).is_some_and(|rest| rest.ends_with('.')))
        || RESERVED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        || RESERVED_KEYS.contains(&key.as_str())
}
