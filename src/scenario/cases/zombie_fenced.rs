use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "zombie-fenced",
    summary: "A paused instance wakes up after its successor has started",
    tuning: Tuning::TransactionVersion,
    play,
};

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let instance = |name: &str| ProducerConfig {
        name: name.into(),
        ..ProducerConfig::new("ledger", Guarantee::Transactional)
    };
    let mut zombie = instance("ledger A").start(&mut stage)?;
    let payments = pay(&mut stage, &mut zombie)?;
    stage.tell(
        "ledger A",
        "pauses for a long garbage collection, and is taken for dead",
    );
    stage.wait(45_000)?;

    let mut successor = instance("ledger B").start(&mut stage)?;
    successor.send(&mut stage, &first(PAYMENTS), &payments)?;
    successor.commit(&mut stage)?;

    stage.wait(1000)?;
    stage.tell("ledger A", "wakes up, and carries on");
    failure(pay(&mut stage, &mut zombie))?;
    let saw = failure(zombie.commit(&mut stage))?;

    let written = times(copies(&stage, PAYMENTS, &payments[0]));
    stage.explain(
        format!(
            "two instances wrote {}, and read_committed consumers get them {written}.",
            named(&payments)
        ),
        "both have the transactional.id ledger. The successor's start raised its \
            epoch and aborted the open transaction, and the broker refuses all that \
            comes under an older epoch.",
        "none is needed: close the fenced producer. Fencing works only if the \
            successor has the same transactional.id, so never make it random. If live \
            instances fence each other in turn, they share one by mistake.",
    );
    stage.note("fenced", "ledger".into());
    stage.note("zombie_saw", saw.into());
    stage.show("the fencing", "txns ./data --transactional-id ledger");
    stage.show("no duplicates", "dupes ./data --key order_id");
    stage.finish(Ending::Stop)
}
