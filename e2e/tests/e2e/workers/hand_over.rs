//! Changes of the layout, with worker 0 dying or freezing on the way.

use anyhow::Result;
use changefeed_e2e::{Signal, Worker};

use super::rig::{Rig, wait_for_words};

#[tokio::test]
async fn a_hand_over_that_is_cut_off_loses_and_repeats_nothing() -> Result<()> {
    let mut rig = Rig::new(3, "exactly-once").await?;
    let workers = rig.start().await?;
    let reports = workers.wait_until_ready().await?;
    assert!(reports.iter().all(|it| it["position"]["checkpointId"] == reports[0]["position"]["checkpointId"]));
    assert_eq!((&reports[2]["share"]["worker"], &reports[2]["share"]["workers"]), (&2.into(), &3.into()));
    rig.stop_apart(&workers, Signal::TERM).await?;

    rig.set("workers", 2);
    let second = rig.start_one(1)?;
    wait_for_words(&second, "HandingOver", "worker 0 to go from 3 to 2 workers").await?;
    rig.trip(0, "slot-seeded kill").await?;
    let _first = rig.start_one(0)?;
    rig.check(true).await?;

    let refused = Worker::command("run", &rig.feed.manifest(), &["--worker", "2"]).await?;
    assert!(refused.stderr.contains("there is no worker 2, since spec.workers is 2"), "{}", refused.stderr);
    Ok(())
}

mod acceptance {
    use changefeed_e2e::Workers;
    use serde_json::json;

    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn workers_that_nobody_has_stopped_give_way_and_repeat_nothing() -> Result<()> {
        let mut rig = Rig::new(3, "at-least-once").await?;
        let old = rig.start().await?;
        old[0].stop(Signal::TERM).await?;
        rig.write().await?;
        rig.set("workers", 2);
        let new = Workers::start(&rig.feed)?;
        while !new[1].is_ready().await.unwrap_or(false) {
            rig.write().await?;
            rig.wait_for_row("c", rig.rows).await?;
        }
        for dismissed in &old[1..] {
            wait_for_words(dismissed, "HandingOver", "from 2 to 3 workers").await?;
        }
        rig.check(true).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_worker_that_wakes_after_a_hand_over_leaves_its_slot_to_its_successor() -> Result<()> {
        let mut rig = Rig::new(2, "exactly-once").await?;
        let frozen = rig.start().await?;
        frozen[1].signal(Signal::STOP)?;
        rig.set("requests", json!([{"token": "none", "resnapshot": {"tables": ["no.table"]}}]));
        frozen[0].stop(Signal::TERM).await?;
        let workers = rig.start().await?;
        rig.check(true).await?;
        let epoch = workers[1].report().await?["position"]["epoch"].take();

        frozen[1].signal(Signal::CONT)?;
        wait_for_words(&frozen[1], "Superseded", &format!("epoch {epoch}")).await?;
        // Longer than it would wait before a claim.
        for _ in 0..5 {
            rig.check(true).await?;
        }
        let report = workers[1].report().await?;
        assert_eq!((&report["position"]["epoch"], &report["ready"]), (&epoch, &true.into()));
        Ok(())
    }

    mod tripwires {
        use super::*;

        const STEPS: [&str; 5] = ["handover-begun", "slots-claimed", "handover-stored", "slot-seeded", "handover-done"];

        /// Each successor finds what the last one left, and is given another layout.
        #[tokio::test]
        #[ignore = "make acceptance runs it"]
        async fn a_kill_at_each_step_of_a_hand_over_loses_and_repeats_nothing() -> Result<()> {
            let mut rig = Rig::new(3, "exactly-once").await?;
            let workers = rig.start().await?;
            rig.write().await?;
            rig.stop_apart(&workers, Signal::KILL).await?;

            rig.set("workers", 2);
            let second = rig.start_one(1)?;
            wait_for_words(&second, "HandingOver", "worker 0 to go from 3 to 2 workers").await?;
            for (step, count) in STEPS.into_iter().zip([2, 4, 2, 4, 2]) {
                rig.set("workers", count);
                rig.trip(0, &format!("{step} kill")).await?;
                rig.write().await?;
            }
            // It needs no worker 0 once the seeds are stored.
            rig.wait_for_row("b", rig.rows).await?;
            let _first = rig.start_one(0)?;
            rig.check(true).await
        }

        #[tokio::test]
        #[ignore = "make acceptance runs it"]
        async fn each_change_of_layout_survives_a_kill_at_each_step() -> Result<()> {
            for delivery in ["exactly-once", "at-least-once"] {
                let mut rig = Rig::new(3, delivery).await?;
                // A first start is a hand-over too.
                rig.trip(0, "slot-seeded kill").await?;
                let mut workers = rig.start().await?;
                for (step, count) in STEPS.into_iter().flat_map(|step| [2, 1, 3].map(|count| (step, count))) {
                    rig.stop_apart(&workers, Signal::KILL).await?;
                    rig.set("workers", count);
                    // One worker has no others to dismiss or to seed.
                    if !matches!((step, workers.len(), count), ("handover-begun", 1, _) | ("slot-seeded", _, 1)) {
                        rig.trip(0, &format!("{step} kill")).await?;
                    }
                    workers = rig.start().await?;
                    rig.check(delivery == "exactly-once").await?;
                }
            }
            Ok(())
        }

        #[tokio::test]
        #[ignore = "make acceptance runs it"]
        async fn a_worker_0_that_wakes_in_a_hand_over_moves_no_slot_back() -> Result<()> {
            let mut rig = Rig::new(2, "exactly-once").await?;
            let mut workers = rig.start().await?;
            for (step, count) in STEPS.into_iter().zip([3, 2, 3, 2, 3]) {
                rig.stop_apart(&workers, Signal::KILL).await?;
                rig.set("workers", count);
                let frozen = rig.trip(0, &format!("{step} freeze")).await?;
                workers = rig.start().await?;
                rig.check(true).await?;
                frozen.signal(Signal::CONT)?;
                frozen.wait_for_reason("Superseded").await?;
                frozen.stop(Signal::KILL).await?;
                rig.check(true).await?;
                for worker in workers.iter() {
                    let report = worker.report().await?;
                    assert_ne!(report["lastError"]["reason"], "Superseded", "after {step}: {report}");
                }
            }
            Ok(())
        }

        #[tokio::test]
        #[ignore = "make acceptance runs it"]
        async fn floors_outlast_a_second_change_and_a_change_of_pins() -> Result<()> {
            let mut rig = Rig::new(3, "exactly-once").await?;
            let workers = rig.start().await?;
            rig.stop_apart(&workers, Signal::KILL).await?;
            // Only one of the new workers runs, so the other's floors must be handed on.
            rig.set("workers", 2);
            rig.trip(0, "handover-done kill").await?;
            let second = rig.start_one(1)?;
            rig.wait_for_row("b", rig.rows).await?;
            second.stop(Signal::KILL).await?;
            rig.write().await?;

            let mut pins = rig.feed.spec["worker-pins"].clone();
            (pins[0]["worker"], pins[1]["worker"]) = (1.into(), 0.into());
            rig.set("worker-pins", pins);
            let _workers = rig.start().await?;
            rig.check(true).await
        }
    }
}
