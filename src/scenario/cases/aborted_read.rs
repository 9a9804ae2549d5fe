use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "aborted-read",
    summary: "What each isolation level sees of an abort and its retry",
    tuning: Tuning::TransactionVersion,
    play,
};

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PAYMENTS])?;
    let mut producer = Producer::start(&mut stage, "billing", Guarantee::Transactional)?;
    let payments = pay(&mut stage, &mut producer)?;
    read_all(&mut stage, &first(PAYMENTS), Isolation::ReadUncommitted)?;
    read_all(&mut stage, &first(PAYMENTS), Isolation::ReadCommitted)?;
    producer.abort(&mut stage)?;

    producer.send(&mut stage, &first(PAYMENTS), &payments)?;
    producer.commit(&mut stage)?;
    let uncommitted = read_all(&mut stage, &first(PAYMENTS), Isolation::ReadUncommitted)?;
    let committed = read_all(&mut stage, &first(PAYMENTS), Isolation::ReadCommitted)?;

    let sent = payments.len();
    let all = uncommitted.len();
    let kept = committed.len();
    stage.explain(
        format!(
            "of {sent} payments, read_uncommitted delivers {all} records and \
                read_committed {kept}."
        ),
        "an abort removes nothing: it adds a marker. The broker sends the aborted \
            records to every consumer, and only one that reads committed waits for the \
            marker and drops them.",
        "set isolation.level=read_committed in every consumer of the topic. The Java \
            default is read_uncommitted.",
    );
    stage.note(
        "consumer_saw",
        json!({
            "read_uncommitted": order_ids(&uncommitted),
            "read_committed": order_ids(&committed),
        }),
    );
    stage.show(
        "each record's outcome",
        "dump ./data --topic payments --records",
    );
    stage.show(
        "what a default consumer gets twice",
        "dupes ./data --key order_id --isolation read_uncommitted",
    );
    stage.finish(Ending::Stop)
}
