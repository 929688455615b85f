//! Claim-check to a folder, on a volume that at first only root may enter.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use anyhow::{Context, Result};
use changefeed_e2e::scratch_dir;
use serde_json::{Value, json};

use super::scenario;

const ROW_BYTES: usize = 200_000;

#[test]
fn a_row_above_the_topics_limit_is_stored_on_the_feeds_volume() -> Result<()> {
    scenario("claims", async |s| {
        let disk = scratch_dir("volume")?;
        fs::set_permissions(&disk, fs::Permissions::from_mode(0o700))?;
        s.kubectl.apply(&volume_and_claim("big-rows", &disk.path().to_string_lossy()).to_string()).await?;
        s.kafka.create_topic(&s.feed.topic, 1, &[("max.message.bytes", "100000")]).await?;
        let handle = json!({
            "large-message-handle-option": "claim-check", "claim-check-raw-value": true,
            "claim-check-storage-uri": "file:///mnt/claims", "claim-check-volume": "big-rows",
        });
        s.start(&s.feed.clone().set("sink.kafka-config.large-message-handle", handle)).await?;

        s.orders.insert_sized(&[(1, 1), (2, ROW_BYTES), (3, 1)]).await?;
        s.orders.wait_for_exactly(&[1, 2, 3]).await?;
        let claim = fs::read_dir(&disk)?.next().context("the volume is empty")??;
        assert_ne!(claim.metadata()?.uid(), 0);
        let message: Value = serde_json::from_slice(&fs::read(claim.path())?)?;
        assert_eq!(message["payload"]["after"], json!({"id": 2, "note": "x".repeat(ROW_BYTES)}));

        let location = format!("file:///mnt/claims/{}", claim.file_name().display());
        let stub = s.kafka.records(&s.feed.topic).await?[1].value_json()?.to_string();
        assert!(stub.contains(&location), "{stub}");
        Ok(())
    })
}

/// A `local` volume, unlike a `hostPath`, takes the pod's group as a disk does.
pub(super) fn volume_and_claim(name: &str, folder: &str) -> Value {
    let (modes, size) = (["ReadWriteOnce"], json!({"storage": "1Gi"}));
    let any_node = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]});
    let volume = json!({
        "accessModes": modes, "capacity": size, "local": {"path": folder},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}},
    });
    let claim = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": name});
    let object = |kind, spec| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let items = [object("PersistentVolume", volume), object("PersistentVolumeClaim", claim)];
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}
