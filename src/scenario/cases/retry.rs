//! One slow broker, and a producer without idempotence or with it.

use super::*;

pub const DUPLICATES: Scenario = Scenario {
    name: "retry-duplicates",
    summary: "Without idempotence, each slow response adds a copy",
    tuning: Tuning::Timeouts,
    play: |plan| {
        let cause = "the producer cannot tell a lost request from a slow response, so it sends \
            again whenever a response takes longer than request.timeout.ms. Its batches \
            have no producer id or sequence, so the broker takes each for new.";
        let fix = "set enable.idempotence=true and acks=all, and check with `eos lint` that \
            nothing turns it off again. The scenario retry-idempotent is the same run \
            with that fix.";
        play(plan, Guarantee::Plain, cause, fix)
    },
};

pub const IDEMPOTENT: Scenario = Scenario {
    name: "retry-idempotent",
    summary: "The same slow responses leave one copy with idempotence",
    tuning: Tuning::Timeouts,
    play: |plan| {
        let cause = "a retry has the producer id, epoch and sequence of the first attempt. The \
            broker remembers the last five batches of each producer, and responds with \
            the offset that it gave before.";
        let fix = "treat a timeout as unknown, not as failed. If the application sends the \
            payment again itself, it gets a new sequence and is written twice: see the \
            scenario epoch-bump.";
        play(plan, Guarantee::Idempotent, cause, fix)
    },
};

fn play(plan: &Plan, guarantee: Guarantee, cause: &str, fix: &str) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let mut producer = Producer::start(&mut stage, "checkout", guarantee)?;
    pay(&mut stage, &mut producer)?;

    producer.config.timeouts = plan.timeouts;
    let slow = stage.payments(1);
    let fault = format!("delay={},count=all", plan.delay_ms);
    let saw = failure(stage.with_fault(&fault, |stage| {
        producer.send(stage, &first(PAYMENTS), &slow)
    }))?;

    let order = named(&slow);
    let written = times(copies(&stage, PAYMENTS, &slow[0]));
    let told = saw.as_ref().map_or("was sent".into(), |exception| {
        format!("failed ({exception})")
    });
    stage.explain(
        format!("{order} is in the log {written}, and the application was told that it {told}."),
        cause,
        fix,
    );
    stage.note("producer_saw", json!({PAYMENTS: saw}));
    stage.note("deduplicated", stage.broker.activity.deduplicated.into());
    stage.show("the copies, and their cause", "dupes ./data --key order_id");
    stage.finish(Ending::Stop)
}
