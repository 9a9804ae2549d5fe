use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "restart-resend",
    summary: "An idempotent producer restarts, and sends a batch again",
    tuning: Tuning::None,
    play,
};

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let mut relay = Producer::start(&mut stage, "relay", Guarantee::Idempotent)?;
    pay(&mut stage, &mut relay)?;
    stage.tell("relay", "marks those rows of its outbox table as sent");
    let unmarked = pay(&mut stage, &mut relay)?;

    let mut relay = crash(&mut stage, relay, "before it marks these")?.start(&mut stage)?;
    stage.tell(
        "relay",
        format!(
            "finds {} unsent in its outbox",
            words::count(unmarked.len() as u64, "row")
        ),
    );
    relay.send(&mut stage, &first(PAYMENTS), &unmarked)?;
    pay(&mut stage, &mut relay)?;

    let written = times(copies(&stage, PAYMENTS, &unmarked[0]));
    stage.explain(
        format!(
            "{} are in the log {written}, although idempotence was on.",
            named(&unmarked)
        ),
        "idempotence covers the client's own retries within one session. A restart \
            gets a new producer id, so the broker has nothing to hold the batch \
            against.",
        "no producer setting prevents this. Deduplicate on order_id in the consumer, \
            as the inbox of the scenario crash-matrix does.",
    );
    stage.show("the copies, and their cause", "dupes ./data --key order_id");
    stage.show("the two sessions", "producers ./data");
    stage.finish(Ending::Stop)
}
