//! A feed to a folder within a volume: imported, checked, read back and deleted.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{PATIENCE, eventually, scratch_dir};
use serde_json::{Value, json};

use super::{assert_has, plugin, plugin_with_input};
use crate::cluster::claims::volume_and_claim;
use crate::cluster::scenario;

#[test]
#[ignore = "make acceptance runs it"]
fn an_imported_feed_to_a_volume_is_checked_and_read_and_leaves_only_its_files() -> Result<()> {
    scenario("storing", async |s| {
        let disk = scratch_dir("volume")?;
        fs::set_permissions(&disk, fs::Permissions::from_mode(0o700))?;
        s.kubectl.apply(&volume_and_claim("lake", &disk.path().to_string_lossy()).to_string()).await?;
        let uris = "--source-uri mysql://db --sink-uri file:///mnt/lake/shop?protocol=csv&flush-interval=200ms";
        let toml = "[sink.csv]\ndelimiter = \"\\t\"\nnull = ''\ninclude-commit-ts = true\n";
        let imported = plugin_with_input(s, &format!("import - -o json {uris}"), toml, 0).await?;
        assert_has(&imported.stderr, &["PersistentVolumeClaim in sink.volume"]);
        let imported: Value = serde_json::from_str(&imported.stdout)?;
        let sink = &imported["items"].as_array().and_then(|items| items.last()).context("no feed")?["spec"]["sink"];
        let feed = s.feed.clone().set("sink", sink.clone()).set("sink.volume", json!("lake"));
        let feed = feed.set("deletion-policy", json!("delete"));

        let folder = disk.path().join("shop");
        plugin_with_input(s, "check -f -", &feed.manifest(), 0).await?;
        assert!(!folder.exists());

        s.start(&feed).await?;
        s.orders.insert(1).await?;
        let prefix = Prefix::in_folder(&folder)?;
        let data = eventually("a data file", PATIENCE, async || {
            let mut files = prefix.contents().await?;
            files.retain(|path, _| path.ends_with(".csv") || path.ends_with(".index"));
            ensure!(files.len() == 2, "{:?}", files.keys());
            Ok(files)
        })
        .await?;
        assert_has(&plugin(s, "status FEED", 0).await?.stdout, &["file:///mnt/lake/shop, as csv"]);
        assert_has(&plugin(s, "tail FEED", 0).await?.stdout, &[".csv", r#""id""#]);
        assert_has(&plugin(s, "tail FEED --topic orders", 2).await?.stderr, &["writes files"]);

        let checkpoint = folder.join(".changefeed/checkpoint");
        assert!(checkpoint.exists());
        s.kubectl.run(&["delete", &s.object, "--timeout=150s"]).await?;
        let left = prefix.contents().await?;
        assert!(
            !checkpoint.exists() && data.iter().all(|(path, bytes)| left.get(path) == Some(bytes)),
            "{:?}",
            left.keys()
        );
        Ok(())
    })
}
