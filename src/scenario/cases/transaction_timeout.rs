use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "transaction-timeout",
    summary: "A slow transaction holds readers back until it is aborted",
    tuning: Tuning::TransactionVersion,
    play,
};

/// The coordinator looks for expired transactions this often.
const SWEEP_MS: i64 = 10_000;

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let mut slow = Producer::start(&mut stage, "export", Guarantee::Transactional)?;
    let mut quick = Producer::start(&mut stage, "checkout", Guarantee::Transactional)?;
    let began = stage.now;
    let stalled = pay(&mut stage, &mut slow)?;
    stage.tell(
        "export",
        "waits for a slow database, with its transaction open",
    );
    pay(&mut stage, &mut quick)?;
    quick.commit(&mut stage)?;
    read_all(&mut stage, &first(PAYMENTS), Isolation::ReadCommitted)?;

    while stage.history.ongoing("export").is_some() {
        stage.wait(SWEEP_MS)?;
    }
    let blocked = words::duration(stage.now - began);
    read_all(&mut stage, &first(PAYMENTS), Isolation::ReadCommitted)?;
    stage.wait(SWEEP_MS)?;
    let saw = failure(slow.commit(&mut stage))?;

    stage.explain(
        format!(
            "readers got nothing for {blocked}, not even what checkout had committed. {} \
                were aborted.",
            named(&stalled)
        ),
        "read_committed consumers stop at the last stable offset: the first record \
            of the oldest open transaction. The coordinator ends it after \
            transaction.timeout.ms, here 60 s, and fences its producer.",
        "do slow work before the transaction begins. Keep transaction.timeout.ms as \
            low as the work allows, since a crashed producer blocks readers that long. \
            The aborted payments must be sent again.",
    );
    stage.note("timed_out", "export".into());
    stage.note("producer_saw", json!({PAYMENTS: saw}));
    stage.show("the timeout", "txns ./data --transactional-id export");
    stage.finish(Ending::Stop)
}
