use std::fs;
use std::path::Path;

use changefeed_crds::settings::StoreAddress;
use changefeed_model::{Reason, Result};
use changefeed_store::{Created, Payload, Store};
use futures::future::try_join_all;

const STAGING: &str = ".changefeed/staging";

fn store(folder: &Path) -> Store {
    super::store(StoreAddress::Folder { path: folder.display().to_string() })
}

#[tokio::test]
async fn reading_and_checking_create_nothing_and_the_first_write_makes_the_folder() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let store = store(&dir.path().join("not/yet"));
    store.check().await?;
    assert!(store.get("a").await?.is_none() && store.list("").await?.files.is_empty());
    store.delete("a").await?;
    store.sweep(0).await?;
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);

    assert_eq!(store.create("a/b", b"x".to_vec()).await?, Created::Now);
    assert_eq!(fs::read(dir.path().join("not/yet/a/b")).unwrap(), b"x");
    store.prune("a").await?;
    store.delete("a/b").await?;
    assert_eq!(store.list("").await?.folders, [".changefeed", "a"]);
    store.prune("a").await?;
    assert_eq!(store.list("").await?.folders, [".changefeed"]);
    Ok(())
}

#[tokio::test]
async fn a_path_cannot_leave_the_folder_and_a_file_is_no_folder() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    for path in ["../x", "a/../../x", "a//x", "a\nb"] {
        assert!(store(&dir.path().join("prefix")).create(path, b"x".to_vec()).await.is_err(), "{path:?}");
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);

    fs::write(dir.path().join("file"), "").unwrap();
    assert_eq!(store(&dir.path().join("file")).check().await.unwrap_err().reason, Reason::ErrSinkAccessDenied);
    Ok(())
}

#[tokio::test]
async fn a_write_that_fails_halfway_leaves_nothing_and_a_sweep_removes_what_a_crash_left() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let store = store(dir.path());
    let mut cut_short = Payload::from(b"start".to_vec());
    cut_short.push_file(tempfile::tempfile().unwrap().into(), 0, 10);
    assert!(store.create("data", cut_short).await.is_err());
    assert!(store.list("").await?.files.is_empty() && store.list(STAGING).await?.files.is_empty());

    fs::write(dir.path().join(STAGING).join("new-1"), "half").unwrap();
    fs::write(dir.path().join(STAGING).join("new2-1"), "another writer's").unwrap();
    store.sweep(0).await?;
    assert_eq!(store.list(STAGING).await?.files, ["new2-1"]);
    store.sweep(2).await?;
    assert!(store.list(STAGING).await?.files.is_empty());
    Ok(())
}

/// Workers of different versions must agree on that name.
#[tokio::test]
async fn a_replacement_voids_the_one_that_a_frozen_writer_has_staged_and_no_other() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir_all(dir.path().join(STAGING)).unwrap();
    for name in ["80736701-frozen", "00000000-other", "new-data"] {
        fs::write(dir.path().join(STAGING).join(name), "").unwrap();
    }
    let store = store(dir.path());
    assert!(store.replace("index", "1".into(), None).await?.is_some());
    assert_eq!(store.list(STAGING).await?.files, ["00000000-other", "new-data"]);
    Ok(())
}

/// Each writer appends its own name, so an entry is missing if two replaced one version.
#[tokio::test(flavor = "multi_thread")]
async fn writers_that_race_lose_no_update() -> Result<()> {
    const WRITERS: u8 = 4;
    const EACH: usize = 40;
    let dir = tempfile::tempdir().unwrap();
    let append = async |name: u8| {
        let (store, mut done) = (store(dir.path()), 0);
        while done < EACH {
            let read = store.get("list").await?;
            let longer = [read.as_ref().map_or(&[][..], |read| &read.bytes), &[name]].concat();
            let stored = store.replace("list", longer.into(), read.as_ref().map(|read| &read.version)).await?;
            done += usize::from(stored.is_some());
        }
        Result::<()>::Ok(())
    };
    try_join_all((0..WRITERS).map(append)).await?;
    let list = fs::read(dir.path().join("list")).unwrap();
    for name in 0..WRITERS {
        assert_eq!(list.iter().filter(|&&entry| entry == name).count(), EACH);
    }
    Ok(())
}
