use std::sync::Arc;

use changefeed_crds::settings::{StorageSettings, StoreAddress};
use changefeed_model::Secrets;
use tempfile::TempDir;

use super::*;

struct NoSecrets;

impl Secrets for NoSecrets {
    fn optional(&self, _: &str, _: &str) -> Result<Option<Vec<u8>>> {
        unreachable!("a folder needs no Secret")
    }

    fn required(&self, _: &str, _: &str) -> Result<Vec<u8>> {
        unreachable!("a folder needs no Secret")
    }
}

struct Prefix {
    dir: TempDir,
    reader: Reader,
}

impl Prefix {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let path = dir.path().to_str().unwrap().to_owned();
        let settings = StorageSettings::new(format!("file://{path}"), StoreAddress::Folder { path });
        Self { dir, reader: Reader::new(Store::new(&settings, Arc::new(NoSecrets))) }
    }

    fn put(&self, path: &str, content: &str) {
        let file = self.dir.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
    }

    fn schema(&self, subject: &str, version: u64) {
        self.put(&format!("{subject}/meta/schema_{version}_0000000001.json"), "");
    }

    fn data(&self, folder: &str, number: u64) {
        let name = layout::data_name(number, 6, "csv");
        self.put(&format!("{folder}/{name}"), "");
        self.put(&format!("{folder}/meta/CDC.index"), &format!("{name}\n"));
    }

    async fn poll(&mut self) -> Vec<String> {
        let describe = |stretch: Stretch| match stretch.data {
            Some(data) => format!("{} {:?}", data.folder, data.numbers),
            None => format!("{} at {}", stretch.subject, stretch.version.0),
        };
        self.reader.poll().await.unwrap().into_iter().map(describe).collect()
    }
}

#[tokio::test]
async fn versions_come_by_number_over_all_tables_and_each_file_comes_once() {
    let mut prefix = Prefix::new();
    for (subject, version) in [("d", 8), ("d/z", 9), ("d/meta", 10), ("d/z", 100), (".changefeed/x", 1)] {
        prefix.schema(subject, version);
    }
    for (folder, number) in [("d/z/9/2026-01-02", 1), ("d/z/9/2025-12-31", 1), ("d/meta/10", 1), ("d/meta/10", 2)] {
        prefix.data(folder, number);
    }
    let of_z = ["d at 8", "d/z at 9", "d/z/9/2025-12-31 1..=1", "d/z/9/2026-01-02 1..=1"];
    assert_eq!(prefix.poll().await, [&of_z[..], &["d/meta at 10", "d/meta/10 1..=2", "d/z at 100"]].concat());
    assert!(prefix.poll().await.is_empty());

    prefix.data("d/z/100/2026-01-02", 1);
    prefix.data("d/meta/10", 3);
    assert_eq!(prefix.poll().await, ["d/meta/10 3..=3", "d/z/100/2026-01-02 1..=1"]);
    prefix.data("d/z/100/2026-01-02", 2);
    prefix.data("d/z/100/2026-01-03", 1);
    assert_eq!(prefix.poll().await, ["d/z/100/2026-01-02 2..=2", "d/z/100/2026-01-03 1..=1"]);
}

#[tokio::test]
async fn ticdcs_unescaped_names_are_found_and_its_partitions_grow_side_by_side() {
    let mut prefix = Prefix::new();
    prefix.schema("d/100%", 7);
    prefix.data("d/100%/7/100/2026-01-02", 1);
    prefix.data("d/100%/7/99/2026-01-01", 1);
    assert_eq!(prefix.poll().await[1..], ["d/100%/7/99/2026-01-01 1..=1", "d/100%/7/100/2026-01-02 1..=1"]);
    prefix.data("d/100%/7/99/2026-01-01", 2);
    assert_eq!(prefix.poll().await, ["d/100%/7/99/2026-01-01 2..=2"]);
}
