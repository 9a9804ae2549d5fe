use super::*;

pub const SCENARIO: Scenario = Scenario {
    name: "exactly-once-loop",
    summary: "A read-process-write loop crashes at each step",
    tuning: Tuning::TransactionVersion,
    play,
};

const ORDERS: &str = "orders";
const NAME: &str = "processor";
const MAX_POLL_RECORDS: usize = 2;

/// How far a round gets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Read,
    Written,
    PositionSent,
    Committed,
}

fn play(plan: &Plan) -> Result<Story> {
    let (mut stage, orders) = open(plan, 2)?;
    for (progress, moment) in [
        (Progress::Read, "after reading"),
        (Progress::Written, "after writing"),
        (Progress::PositionSent, "before committing"),
        (Progress::Committed, "after committing"),
    ] {
        let mut processor = Processor::start(&mut stage)?;
        processor.work(&mut stage, progress)?;
        crash(&mut stage, processor.producer, moment)?;
    }
    Processor::start(&mut stage)?.work(&mut stage, Progress::Committed)?;

    conclude(
        stage,
        &orders,
        "the output and the position commit together or not at all. Each start \
            aborts what its predecessor left open, and only then asks where to resume.",
        "none is needed from Kafka to Kafka. The processing itself ran several \
            times, so a database write or an API call in it would have been repeated: \
            see the scenario crash-matrix.",
    )
}

/// A stage with orders for so many rounds.
pub fn open(plan: &Plan, rounds: usize) -> Result<(Stage, Vec<Payment>)> {
    let mut stage = plan.stage(&[ORDERS, PAYMENTS])?;
    let orders = stage.payments(rounds * MAX_POLL_RECORDS);
    Producer::start(&mut stage, "shop", Guarantee::Idempotent)?.send(
        &mut stage,
        &first(ORDERS),
        &orders,
    )?;
    Ok((stage, orders))
}

/// Turns each order into a payment.
pub struct Processor {
    pub producer: Producer,
    consumer: Consumer,
}

impl Processor {
    pub fn start(stage: &mut Stage) -> Result<Self> {
        let producer = Producer::start(stage, NAME, Guarantee::Transactional)?;
        Ok(Self {
            producer,
            consumer: Consumer::start(stage, NAME, &first(ORDERS), Isolation::ReadCommitted)?,
        })
    }

    pub fn work(&mut self, stage: &mut Stage, until: Progress) -> Result<()> {
        let position = self.consumer.position;
        let orders = self.consumer.poll(stage, MAX_POLL_RECORDS)?;
        stage.tell(
            NAME,
            format!("reads {} from offset {position}", named(&orders)),
        );
        if until >= Progress::Written {
            self.producer.send(stage, &first(PAYMENTS), &orders)?;
        }
        if until >= Progress::PositionSent {
            self.producer.send_offsets(stage, &self.consumer)?;
        }
        if until == Progress::Committed {
            self.producer.commit(stage)
        } else {
            Ok(())
        }
    }
}

pub fn conclude(mut stage: Stage, orders: &[Payment], cause: &str, fix: &str) -> Result<Story> {
    let paid = |is_wanted: fn(u64) -> bool| {
        order_ids(
            orders
                .iter()
                .filter(|order| is_wanted(copies(&stage, PAYMENTS, order))),
        )
    };
    let lost = paid(|count| count == 0);
    let once = paid(|count| count == 1);
    let duplicated = paid(|count| count > 1);
    stage.explain(
        format!(
            "{} of {} orders were paid exactly once.",
            once.len(),
            orders.len()
        ),
        cause,
        fix,
    );
    stage.note(
        "audit",
        json!({NAME: {"lost": lost, "duplicated": duplicated, "pending": 0}}),
    );
    stage.show(
        "each transaction",
        "txns ./data --transactional-id processor",
    );
    stage.show(
        "nothing lost, nothing repeated",
        "audit ./data --key order_id --source-topic orders --sink-topic payments --group processor",
    );
    stage.finish(Ending::Stop)
}
