use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "acks-zero-loss",
    summary: "With acks=0, a dropped request counts as sent",
    tuning: Tuning::None,
    play,
};

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let mut producer = Producer::start(&mut stage, "checkout", Guarantee::Unacknowledged)?;
    let mut sent = pay(&mut stage, &mut producer)?;
    sent.extend(stage.with_fault("drop", |stage| pay(stage, &mut producer))?);
    stage.tell(
        "checkout",
        "waits for no response, so it marks these as sent in its outbox too",
    );
    sent.extend(pay(&mut stage, &mut producer)?);

    let lost = missing(&stage, PAYMENTS, &sent);
    stage.explain(
        format!(
            "{} are sent according to outbox.csv, and are not in the log. No error was \
                raised.",
            named(lost.clone())
        ),
        "with acks=0 a send succeeds once it is handed to the socket. The broker \
            gives offsets only to what arrives, so the log has no gap: only the sender's \
            own records show the loss.",
        "set acks=all, and mark a row as sent only in the callback of a send that succeeded.",
    );
    stage.note("sent_but_missing", json!(order_ids(lost)));
    export_orders(&stage, "outbox.csv", &sent)?;
    stage.show(
        "what never arrived",
        "audit ./data --key order_id --source-file ./outbox.csv --sink-topic payments",
    );
    stage.finish(Ending::Stop)
}
