use changefeed_model::DdlKind::{DropDatabase, TruncateTable};
use changefeed_model::{Destination, Floor, Layout, Seat, Share};

use super::versions::rename;
use super::*;

impl Folder {
    fn slot(&self, index: u32) -> Box<dyn Destination> {
        crate::destination(self.settings.clone(), Arc::new(Plain), Arc::new(NoSecrets)).slot(index)
    }

    /// Ends the generation that slot 0 holds, if any, and starts that many workers at the lowest of its positions.
    async fn deal<const N: usize>(&self) -> [Run; N] {
        let head = self.slot(0).read().await.unwrap().checkpoint;
        let (mut states, mut old) = (Vec::new(), Vec::new());
        for index in 0..head.as_ref().map_or(0, |head| head.seat.share.layout.workers) {
            let slot = self.slot(index);
            slot.claim().await.unwrap();
            let stored = slot.read().await.unwrap().checkpoint.unwrap();
            states.push(slot.hand_over(Some(&stored)).await.unwrap());
            old.push(stored);
        }
        let state = self.slot(0).seed_state(&states).unwrap();
        let lowest = old.iter().min_by_key(|old| old.position.boundary.clock.commit_ts);
        let mut seed = lowest.cloned().unwrap_or_else(|| first_checkpoint(0));
        let floor = |old: &Checkpoint| {
            let Boundary { cursor, clock, copy, .. } = old.position.boundary.clone();
            Floor { share: old.seat.share.clone(), cursor, clock, partial: None, copy }
        };
        seed.position.boundary.floors = Arc::new(old.iter().map(floor).collect());

        let mut runs = Vec::new();
        for index in 0..N as u32 {
            let (slot, layout) = (self.slot(index), Layout { workers: N as u32, ..Layout::default() });
            let seat = Seat { share: Share { index, layout }, generation: seed.seat.generation + 1, ..Seat::default() };
            let sink = slot.open(slot.claim().await.unwrap(), &state).await.unwrap();
            let mut run = Run { sink, checkpoint: Checkpoint { seat, ..seed.clone() } };
            run.barrier().await.unwrap();
            runs.push(run);
        }
        runs.try_into().ok().unwrap()
    }

    async fn state_of(&self, index: u32) -> [serde_json::Value; 1] {
        [self.slot(0).records(index + 1).await.unwrap().pop().flatten().unwrap().sink().clone()]
    }
}

impl Run {
    async fn reach(&mut self, commit_ts: u64) {
        self.move_to(commit_ts);
        self.barrier().await.unwrap();
    }
}

#[tokio::test]
async fn metadata_is_the_lowest_of_all_workers_of_one_generation() {
    let folder = Folder::new();
    let [mut first, mut second] = folder.deal().await;
    first.reach(300).await;
    assert_eq!(folder.checkpoint_ts(), Some(START));
    second.reach(200).await;
    assert_eq!(folder.checkpoint_ts(), Some(200));

    first.reach(350).await;
    second.reach(400).await;
    assert_eq!(folder.checkpoint_ts(), Some(350));

    // Slot 1 still says 400, of other tables.
    first.checkpoint.seat.generation += 1;
    let slot = folder.slot(0);
    first.sink = slot.open(slot.claim().await.unwrap(), &folder.state_of(0).await[0]).await.unwrap();
    first.reach(380).await;
    assert_eq!(folder.checkpoint_ts(), Some(350));
}

#[tokio::test]
async fn metadata_names_no_time_within_the_copy_of_any_worker() {
    let folder = Folder::new();
    let [mut copier, mut other] = folder.deal().await;
    copier.set_copying(true);
    copier.reach(200).await;
    other.reach(300).await;
    assert_eq!(folder.checkpoint_ts(), Some(START));

    // Up to 300, the files have only a part of its table.
    copier.set_copying(false);
    copier.reach(400).await;
    other.reach(350).await;
    assert_eq!(folder.checkpoint_ts(), Some(START));

    let [mut only] = folder.deal().await;
    only.reach(399).await;
    assert_eq!(folder.checkpoint_ts(), Some(START));
    only.reach(400).await;
    assert_eq!(folder.checkpoint_ts(), Some(400));
}

#[tokio::test]
async fn workers_that_finish_at_different_places_leave_the_last_one_in_metadata() {
    let folder = Folder::new();
    let [mut first, mut second] = folder.deal().await;
    first.checkpoint.finished = Some("goal".into());
    first.reach(200).await;
    second.reach(300).await;
    assert_eq!(folder.checkpoint_ts(), Some(200));
    second.checkpoint.finished = Some("goal".into());
    second.reach(300).await;
    assert_eq!(folder.checkpoint_ts(), Some(300));
}

#[tokio::test]
async fn ddl_of_a_meeting_lies_between_the_versions_of_all_that_it_concerns() {
    let (folder, x, y) = (Folder::new(), table("x", "a"), table("y", "a"));
    let [mut deliverer, mut other] = folder.deal().await;
    // Its versions run ahead of the log's clock.
    other.ddl(&ddl(TruncateTable, &x, "truncate", origin("first", 1)), 500).await;
    other.store(&x, "1").await;
    let drop_all = ddl(DropDatabase, &table("", ""), "drop d", origin("first", 3));
    for (statement, commit_ts, row) in [(rename("x", "y", origin("first", 2)), 200, "2"), (drop_all, 300, "3")] {
        deliverer.sink.meet(&folder.state_of(1).await).await.unwrap();
        deliverer.ddl(&statement, commit_ts).await;
        deliverer.store(&y, row).await;
        other.sink.meet(&folder.state_of(0).await).await.unwrap();
        other.sink.follow(&statement).await.unwrap();
        // Of another table, whose CREATE was filtered.
        other.store(&x, row).await;
    }
    let expected = [
        "x@500 a:truncate",
        "x 1",
        "y@501 a:x to y",
        "y 2",
        "x@502 a:",
        "x 2",
        "@503 :drop d",
        "y@504 a:",
        "y 3",
        "x@505 a:",
        "x 3",
    ];
    assert_eq!(folder.replay(), expected);
}

#[tokio::test]
async fn a_table_keeps_its_version_its_numbers_and_its_unfinished_ddl_from_worker_to_worker() {
    let (folder, t, u, v) = (Folder::new(), table("t", "a"), table("u", "a"), table("v", "a"));
    let truncate = |table, gtid| ddl(TruncateTable, table, "truncate", origin("first", gtid));
    let [mut first, mut second, mut third] = folder.deal().await;
    first.store(&t, "1").await;
    second.move_to(199);
    second.ddl(&truncate(&u, 2), 200).await;
    third.move_to(299);
    third.ddl(&truncate(&v, 3), 300).await;

    // Nothing runs in between, and only the last worker knows the end of it.
    let [_, _] = folder.deal().await;
    let [mut only] = folder.deal().await;
    assert!(third.barrier().await.is_err(), "a slot that is given up is fenced too");
    only.store(&t, "2").await;
    only.ddl(&truncate(&t, 1), 150).await;
    only.store(&t, "3").await;
    only.ddl(&truncate(&u, 2), 200).await;
    only.store(&u, "4").await;
    only.ddl(&truncate(&v, 3), 300).await;
    let expected = ["t@100 a:", "t 1", "t 2", "u@200 a:truncate", "u 4", "v@300 a:truncate", "t@301 a:truncate", "t 3"];
    assert_eq!(folder.replay(), expected);

    folder.slot(0).forget().await.unwrap();
    let left = std::fs::read_dir(folder.path(".changefeed")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(std::collections::BTreeSet::from_iter(left), ["probe".into(), "staging".into()].into());
}

#[tokio::test]
async fn every_stored_prefix_is_slot_0_and_hands_its_state_on_as_it_is() {
    let formats = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")).unwrap();
    let fixtures = Vec::from_iter(formats.flat_map(|folder| std::fs::read_dir(folder.unwrap().path()).unwrap()));
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let (folder, bytes) = (Folder::new(), std::fs::read(fixture.unwrap().path()).unwrap());
        let objects: BTreeMap<String, String> = serde_json::from_slice(&bytes).unwrap();
        objects.iter().for_each(|(path, content)| folder.put(path, content));

        let slot = folder.slot(0);
        let stored = slot.read().await.unwrap().checkpoint.unwrap();
        assert_eq!(stored.seat, Seat::default());
        assert!(matches!(&slot.records(2).await.unwrap()[..], [Some(record), None] if record.id() == stored.id));
        let state = slot.hand_over(Some(&stored)).await.unwrap();
        assert_eq!(slot.seed_state(&[state]).unwrap(), stored.sink);
        assert!(objects.iter().all(|(path, content)| folder.get(path).as_ref() == Some(content)));
    }
}
