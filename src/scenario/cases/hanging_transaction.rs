use super::*;
use crate::broker::Settings;

pub const SCENARIO: Scenario = Scenario {
    name: "hanging-transaction",
    summary: "A write lands after its abort marker, and blocks readers",
    tuning: Tuning::TransactionVersion,
    play,
};

const ROUNDS: i64 = 20;
const ROUND_MS: i64 = 60_000;

fn play(plan: &Plan) -> Result<Story> {
    // As before Kafka 3.6.
    let transaction_version = plan.transaction_version.unwrap_or(1);
    let settings = Settings {
        transaction_version,
        verify_transactions: false,
        ..plan.settings()
    };
    let mut stage = Stage::open(plan.out.clone(), "data", plan.seed, settings)?;
    let partition = first(PAYMENTS);
    stage.create_topic(PAYMENTS, 1, &[])?;
    let mut healthy = Producer::start(&mut stage, "billing", Guarantee::Transactional)?;
    pay(&mut stage, &mut healthy)?;
    healthy.commit(&mut stage)?;

    let mut unlucky = Producer::start(&mut stage, "checkout", Guarantee::Transactional)?;
    failure(stage.with_fault("hold", |stage| pay(stage, &mut unlucky)))?;
    stage.tell(
        "checkout",
        "gets an error that does not say whether the batch was written",
    );
    unlucky.abort(&mut stage)?;
    stage.tell(
        "checkout",
        "is shut down, with no transaction open as far as it and its coordinator know",
    );

    let mut consumer = Consumer::start(
        &mut stage,
        "settlement",
        &partition,
        Isolation::ReadCommitted,
    )?;
    for _ in 0..ROUNDS {
        stage.offstage(|stage| {
            stage.wait(ROUND_MS)?;
            pay(stage, &mut healthy)?;
            healthy.commit(stage)?;
            consumer.poll(stage, usize::MAX)?;
            consumer.commit(stage)
        })?;
    }
    stage.tell(
        "billing",
        format!("has committed {ROUNDS} more transactions, one a minute"),
    );
    stage.tell(
        "settlement",
        format!(
            "has polled all that time, and is at offset {}",
            consumer.position
        ),
    );

    let stable = stage.end_offset(&partition, Isolation::ReadCommitted)?;
    let end = stage.end_offset(&partition, Isolation::ReadUncommitted)?;
    let hangs = stage
        .history
        .written
        .iter()
        .any(|record| stage.history.hangs(record));
    let bounds =
        format!("the last stable offset of {partition} is {stable}, and the log ends at {end}.");
    if hangs {
        stage.explain(
            format!("{bounds} No timeout will free its readers."),
            "the late batch opened a transaction in the partition that the coordinator \
                knows nothing of, so no marker will come. Under the older protocol the epoch \
                stays the same after an abort, and the broker cannot tell.",
            "abort it with the command that `eos txns` gives. To prevent it, keep \
                transaction.partition.verification.enable=true (Kafka 3.6 on), or use \
                transaction.version=2 (4.0 on): add --transaction-version 2 to see that.",
        );
    } else {
        stage.explain(
            format!("nothing hangs: {bounds}"),
            "under transaction.version=2 every marker bumps the epoch, so the late batch \
                has an old one and is refused.",
            "none is needed, once the clients speak that protocol too.",
        );
    }
    stage.note(
        "hanging",
        if hangs {
            json!({PAYMENTS: "checkout"})
        } else {
            json!({})
        },
    );
    stage.show("what holds the readers back", "txns ./data");
    stage.finish(Ending::Kill)
}
