use std::fs;
use std::path::Path;

use super::*;
use crate::format::NodeId;

pub const SCENARIO: Scenario = Scenario {
    name: "acks-one-loss",
    summary: "With acks=1, a leader dies before its follower has fetched",
    tuning: Tuning::None,
    play,
};

const LEADER: &str = "data/broker-1";
const FOLLOWER: &str = "data/broker-2";

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = Stage::open(plan.out.clone(), LEADER, plan.seed, plan.settings())?;
    stage.create_topic(PAYMENTS, 1, &[])?;
    let mut producer = Producer::start(&mut stage, "checkout", Guarantee::Plain)?;
    let mut sent = pay(&mut stage, &mut producer)?;

    copy(&plan.out.join(LEADER), &plan.out.join(FOLLOWER))?;
    let replicated = stage.history.clone();
    let end = stage.end_offset(&first(PAYMENTS), Isolation::ReadUncommitted)?;
    stage.tell(
        "broker 2",
        format!("has fetched all below offset {end} from the leader, broker 1"),
    );
    sent.extend(pay(&mut stage, &mut producer)?);
    stage.tell(
        "broker 1",
        "has acknowledged them, and dies before broker 2 fetches again",
    );

    let mut stage = stage.hand_over(Ending::Kill, plan.out.join(FOLLOWER), NodeId(2))?;
    stage.history = replicated;
    stage.tell(
        "broker 2",
        "was in sync, so it becomes the leader, with leader epoch 1",
    );
    let replacing = pay(&mut stage, &mut producer)?;
    sent.extend(replacing.clone());

    let lost = missing(&stage, PAYMENTS, &sent);
    stage.explain(
        format!(
            "{} were acknowledged and are lost. Other payments have their offsets.",
            named(lost.clone())
        ),
        "with acks=1 the leader responds before any follower has the batch. Only \
            broker 1's files still hold it, and broker 1 truncates them when it comes \
            back.",
        "set acks=all and min.insync.replicas=2. After such a failover, copy the old \
            leader's directory before it restarts.",
    );
    let diverged = json!({
        "topic": PAYMENTS,
        "partition": 0,
        "first_differing_offset": end,
        "lost_order_ids": order_ids(lost),
        "replacing_order_ids": order_ids(&replacing),
        "old_leader": 1,
        "new_leader": 2,
    });
    stage.note("diverged", diverged);
    export_orders(&stage, "outbox.csv", &sent)?;
    stage.show("where the replicas diverge", "diff ./data");
    stage.show(
        "the orders to send again",
        "audit ./data --key order_id --source-file ./outbox.csv --sink-topic payments",
    );
    stage.finish(Ending::Stop)
}

/// A follower's log has the bytes of its leader's.
fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir(target)?
        } else {
            _ = fs::copy(entry.path(), target)?
        }
    }
    Ok(())
}
