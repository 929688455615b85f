//! One true prefix, which the inspector has seen, and then a violation for each verdict.

use std::fs;
use std::path::PathBuf;

use changefeed_e2e::{Feed, scratch_dir};
use serde_json::{Value, json};

use super::marks::{CHECKPOINT, METADATA};
use super::*;
use crate::faults::judge::message::seal_of;
use crate::faults::judge::{Allowance, Judge};
use crate::faults::plan::block_on;

const CRASH: Allowance = Allowance { repeats: true, overlaps: false };
const STALE_WORKER: Allowance = Allowance { repeats: true, overlaps: true };

/// The files of one teller, whose row gets the version N at the time 10 N.
struct Scene {
    folder: PathBuf,
    inspector: Inspector,
    bench: Bench,
    latest: i64,
}

fn record(operation: char, commit_ts: i64, version: i64) -> String {
    format!("{operation},tellers,bank,{commit_ts},0,{version},0,n,{}\r\n", seal_of(0, version, 0, "n"))
}

fn update(version: i64) -> String {
    record('D', 10 * version, version - 1) + &record('I', 10 * version, version)
}

fn data_path(version: u64, number: u64) -> String {
    format!("bank/tellers/{version}/2030-01-01/CDC{number:020}.csv")
}

impl Scene {
    fn new() -> Self {
        let folder = scratch_dir("planted").unwrap().keep();
        let spec = json!({"sink": {"protocol": "csv", "csv": {"include-commit-ts": true}}});
        let (name, namespace, topic, sink_credentials) = Default::default();
        let format = Format::of(&Feed { name, namespace, topic, spec, sink_credentials });
        let inspector = Inspector::new(Prefix::in_folder(&folder).unwrap(), format);
        let scene = Self { folder, inspector, bench: Bench::new(Judge::of_tables()), latest: 2 };
        scene.schema(1).indexed(1, 1, &update(1)).indexed(1, 2, &update(2)).marks(20).seen()
    }

    fn put(self, path: &str, content: &str) -> Self {
        let file = self.folder.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        self
    }

    fn remove(self, path: &str) -> Self {
        fs::remove_file(self.folder.join(path)).unwrap();
        self
    }

    fn schema(self, version: u64) -> Self {
        let column = |name| json!({"ColumnName": name, "ColumnType": "TEXT"});
        let columns = ["id", "version", "amount", "note", "seal"].map(column);
        let file = json!({
            "Table": "tellers", "Schema": "bank", "Version": 1, "TableVersion": version, "Query": "", "Type": 0,
            "TableColumns": columns, "TableColumnsTotal": 5,
        });
        self.put(&format!("bank/tellers/meta/schema_{version}_2338149269.json"), &file.to_string())
    }

    fn index(self, version: u64, content: &str) -> Self {
        self.put(&format!("bank/tellers/{version}/2030-01-01/meta/CDC.index"), content)
    }

    fn indexed(self, version: u64, number: u64, content: &str) -> Self {
        self.put(&data_path(version, number), content).index(version, &format!("CDC{number:020}.csv\n"))
    }

    fn checkpoint(self, epoch: u64, commit_ts: u64) -> Self {
        let lines: [Value; 2] = [json!({"claim": {"epoch": epoch}}), json!({"clock": {"commit_ts": commit_ts}})];
        self.put(CHECKPOINT, &format!("{}\n{}\n", lines[0], lines[1]))
    }

    fn metadata(self, commit_ts: u64) -> Self {
        self.put(METADATA, &json!({"checkpoint-ts": commit_ts}).to_string())
    }

    fn marks(self, commit_ts: u64) -> Self {
        self.checkpoint(2, commit_ts).metadata(commit_ts)
    }

    fn during(self, allowance: Allowance) -> Self {
        self.bench.judge().allow(allowance);
        self
    }

    /// The source has come to that version.
    fn at(self, latest: i64) -> Self {
        Self { latest, ..self }
    }

    #[track_caller]
    fn seen(mut self) -> Self {
        block_on(self.inspector.inspect(&self.bench)).unwrap();
        self
    }

    fn judged(mut self) -> Result<u64> {
        let rows = [((Table::Tellers, 0), (self.latest, seal_of(0, self.latest, 0, "n")))].into();
        let source = Tables { rows, ..Tables::default() };
        block_on(self.inspector.inspect(&self.bench))?;
        let tally = self.bench.judge().conclude(&source)?;
        block_on(self.inspector.conclude(&self.bench, &source)).map(|()| tally.repeats)
    }

    #[track_caller]
    fn is(self, verdict: Verdict, words: &str) {
        let finding: Finding = self.judged().expect_err("the judge passed it").downcast().unwrap();
        assert!(finding.verdict == verdict && finding.text.contains(words), "{finding}");
    }
}

#[test]
fn a_true_prefix_passes_also_after_a_crash_between_data_and_index() {
    assert_eq!(Scene::new().put(".changefeed/staging/1", "half").judged().unwrap(), 0);
    let crashed = Scene::new().during(CRASH).put(&data_path(1, 3), &update(3)).seen();
    assert_eq!(crashed.indexed(1, 4, &update(3)).marks(30).at(3).judged().unwrap(), 1);
}

#[test]
fn a_file_that_changes_is_found() {
    Scene::new().put(&data_path(1, 1), &(update(1) + &update(2))).is(Verdict::Rewritten, "other content");
    Scene::new().put(&data_path(1, 1), &update(1).replace(",n,", ",m,")).is(Verdict::Rewritten, "other content");
    Scene::new().remove(&data_path(1, 1)).is(Verdict::Rewritten, "is gone");
}

#[test]
fn half_a_file_is_found() {
    Scene::new().put(&data_path(1, 3), &update(3)[..50]).is(Verdict::Partial, "ends within a line");
    Scene::new().put(&data_path(1, 3), "").is(Verdict::Partial, "ends within a line");
    Scene::new().put(&(data_path(1, 3) + "#1"), &update(3)).is(Verdict::Partial, "no name of the layout");
    Scene::new().put("bank/tellers/meta/schema_25_0000000001.json", "{").is(Verdict::Partial, "schema_25");
    Scene::new().index(1, "CDC000").is(Verdict::Partial, "CDC.index");
    Scene::new().put(METADATA, "").is(Verdict::Partial, METADATA);
    Scene::new().put(CHECKPOINT, "{}\n{\"clock\"").is(Verdict::Partial, CHECKPOINT);
}

#[test]
fn a_move_back_is_found() {
    let first = format!("CDC{:020}.csv\n", 1);
    Scene::new().index(1, &first).is(Verdict::Regressed, "from 2 to 1");
    let passed = Scene::new().schema(25).indexed(25, 1, &update(3)).marks(30).at(3).seen();
    passed.index(1, &first).is(Verdict::Regressed, "from 2 to 1");
    Scene::new().metadata(10).is(Verdict::Regressed, "metadata");
    Scene::new().remove(METADATA).is(Verdict::Regressed, "metadata");
    Scene::new().checkpoint(2, 30).seen().checkpoint(2, 20).is(Verdict::Regressed, "the checkpoint");
    Scene::new().checkpoint(1, 20).is(Verdict::Regressed, "the epoch");
}

#[test]
fn a_row_that_is_not_there_with_its_checkpoint_ts_is_found() {
    Scene::new().marks(30).seen().indexed(1, 3, &update(3)).is(Verdict::Late, "watermark 30");
    Scene::new().put(&data_path(1, 3), &update(3)).marks(30).at(3).is(Verdict::Lost, "(Tellers, 0)");
    Scene::new().indexed(1, 3, &update(3)).metadata(30).is(Verdict::Late, "the checkpoint only");
    Scene::new().indexed(1, 4, &update(3)).is(Verdict::Lost, "not there");
    Scene::new().indexed(25, 1, &update(3)).is(Verdict::Lost, "no schema file");
    Scene::new().indexed(1, 3, &update(3).replace(",n,", ",m,")).is(Verdict::Altered, "seal");
}

#[test]
fn a_stale_workers_file_may_lie_only_before_its_successors() {
    let succeeded = |allowance| {
        let rows = update(3) + &update(4);
        Scene::new().during(allowance).schema(25).indexed(25, 1, &rows).marks(40).at(4).seen()
    };
    assert_eq!(succeeded(STALE_WORKER).indexed(1, 3, &update(3)).judged().unwrap(), 1);
    succeeded(CRASH).indexed(1, 3, &update(3)).is(Verdict::Disordered, "has passed");
    succeeded(STALE_WORKER).indexed(25, 2, &update(3)).is(Verdict::Disordered, "takes its table back");
    succeeded(STALE_WORKER).put(&data_path(25, 2), &update(3)).is(Verdict::Disordered, "a replay of all files");
}
