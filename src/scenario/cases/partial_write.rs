use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "partial-write",
    summary: "A crash between two writes, without and with a transaction",
    tuning: Tuning::TransactionVersion,
    play,
};

const PLAIN: [&str; 2] = ["debits", "credits"];
const ATOMIC: [&str; 2] = ["txn-debits", "txn-credits"];

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[PLAIN, ATOMIC].concat())?;
    let plain = transfer(
        &mut stage,
        ProducerConfig::new("plain", Guarantee::Idempotent),
        PLAIN,
    )?;
    let atomic = transfer(
        &mut stage,
        ProducerConfig::new("atomic", Guarantee::Transactional),
        ATOMIC,
    )?;

    stage.explain(
        format!(
            "debited and never credited: {} without a transaction, {} with one.",
            named(&plain),
            named(&atomic)
        ),
        "writes to two partitions are independent, and idempotence does not tie \
            them. In a transaction the debit is written too, but the successor's start \
            aborts it, and read_committed consumers skip it.",
        "write both in one transaction, under a transactional.id that survives a \
            restart, and read with isolation.level=read_committed.",
    );
    stage.note(
        "half_written",
        json!({PLAIN[0]: order_ids(&plain), ATOMIC[0]: order_ids(&atomic)}),
    );
    stage.show(
        "the half transfer",
        "audit ./data --key order_id --source-topic debits --sink-topic credits",
    );
    stage.show(
        "none with transactions",
        "audit ./data --key order_id --source-topic txn-debits --sink-topic txn-credits",
    );
    stage.finish(Ending::Stop)
}

/// Makes three transfers, and crashes within the second. Returns those that readers see only half
/// of.
fn transfer(
    stage: &mut Stage,
    config: ProducerConfig,
    [debits, credits]: [&str; 2],
) -> Result<Vec<Payment>> {
    let mut producer = config.start(stage)?;
    let transfers = stage.payments(3);
    for (index, transfer) in transfers.chunks(1).enumerate() {
        producer.send(stage, &first(debits), transfer)?;
        if index == 1 {
            producer = crash(stage, producer, "before it writes the credit")?.start(stage)?;
            continue;
        }
        producer.send(stage, &first(credits), transfer)?;
        if config.guarantee == Guarantee::Transactional {
            producer.commit(stage)?;
        }
    }
    Ok(transfers
        .into_iter()
        .filter(|transfer| copies(stage, debits, transfer) != copies(stage, credits, transfer))
        .collect())
}
