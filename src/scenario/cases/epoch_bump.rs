use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "epoch-bump",
    summary: "An application sends again after a timeout",
    tuning: Tuning::Timeouts,
    play,
};

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let mut producer = Producer::start(&mut stage, "checkout", Guarantee::Idempotent)?;
    pay(&mut stage, &mut producer)?;

    producer.config.timeouts = plan.timeouts;
    let slow = stage.a_few_payments();
    let fault = format!("delay={},count=all", plan.delay_ms);
    let saw = failure(stage.with_fault(&fault, |stage| {
        producer.send(stage, &first(PAYMENTS), &slow)
    }))?;
    if saw.is_some() {
        stage.tell(
            "checkout",
            "takes the exception for a failure, and calls send() again",
        );
        producer.send(&mut stage, &first(PAYMENTS), &slow)?;
    }
    pay(&mut stage, &mut producer)?;

    let written = times(copies(&stage, PAYMENTS, &slow[0]));
    stage.explain(
        format!(
            "{} are in the log {written}, all under producer id {}.",
            named(&slow),
            producer.session.producer_id
        ),
        "the broker recognises the client's retries. But a client that gives up on a \
            batch bumps its epoch and counts from 0, so what the application sends after \
            that is new to the broker.",
        "leave retrying to the client: keep retries at its default and raise \
            delivery.timeout.ms. Where the application must send again, deduplicate on \
            order_id in the consumer.",
    );
    stage.note("producer_saw", json!({PAYMENTS: saw}));
    stage.show("the copies, and their cause", "dupes ./data --key order_id");
    stage.finish(Ending::Stop)
}
