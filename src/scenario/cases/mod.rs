//! One file for each scenario, and one line to register it.

mod aborted_read;
mod acks_one_loss;
mod acks_zero_loss;
mod crash_after_commit;
mod crash_matrix;
mod epoch_bump;
mod exactly_once_loop;
mod hanging_transaction;
mod partial_write;
mod restart_resend;
mod retry;
mod transaction_timeout;
mod zombie_fenced;

use anyhow::Result;
use serde_json::json;

use super::payment::{named, order_ids};
use super::{
    Consumer, Ending, Guarantee, Isolation, Payment, Plan, Producer, ProducerConfig, Scenario,
    Stage, Story, Tuning, Written, failure,
};
use crate::broker::TopicPartition;
use crate::report::words;

pub static SCENARIOS: &[Scenario] = &[
    retry::DUPLICATES,
    retry::IDEMPOTENT,
    restart_resend::SCENARIO,
    epoch_bump::SCENARIO,
    acks_zero_loss::SCENARIO,
    acks_one_loss::SCENARIO,
    partial_write::SCENARIO,
    aborted_read::SCENARIO,
    zombie_fenced::SCENARIO,
    transaction_timeout::SCENARIO,
    crash_after_commit::SCENARIO,
    exactly_once_loop::SCENARIO,
    hanging_transaction::SCENARIO,
    crash_matrix::SCENARIO,
];

const PAYMENTS: &str = "payments";
/// How long an application takes to come back.
const RESTART_MS: i64 = 3000;

/// A topic's first partition.
fn first(topic: &str) -> TopicPartition {
    TopicPartition::new(topic, 0)
}

/// Sends a few new payments to `payments`.
fn pay(stage: &mut Stage, producer: &mut Producer) -> Result<Vec<Payment>> {
    let payments = stage.a_few_payments();
    producer.send(stage, &first(PAYMENTS), &payments)?;
    Ok(payments)
}

/// Takes the producer, whose memory is gone.
fn crash(stage: &mut Stage, producer: Producer, moment: &str) -> Result<ProducerConfig> {
    stage.tell(&producer.config.name, format!("crashes {moment}"));
    stage.wait(RESTART_MS)?;
    Ok(producer.config)
}

/// What a new consumer gets of a partition.
fn read_all(
    stage: &mut Stage,
    partition: &TopicPartition,
    isolation: Isolation,
) -> Result<Vec<Payment>> {
    let payments = Consumer::new("", partition, isolation).poll(stage, usize::MAX)?;
    let level = if isolation == Isolation::ReadCommitted {
        "read_committed"
    } else {
        "read_uncommitted"
    };
    stage.tell(
        "consumer",
        format!(
            "reads {partition} with {level}, and gets {}",
            named(&payments)
        ),
    );
    Ok(payments)
}

/// Writes a table of orders beside the data.
fn export_orders<'a>(
    stage: &Stage,
    name: &str,
    payments: impl IntoIterator<Item = &'a Payment>,
) -> Result<()> {
    let rows = payments
        .into_iter()
        .map(|payment| format!("{},{}", payment.order_id, payment.amount));
    stage.export(name, ["order_id,amount".into()].into_iter().chain(rows))
}

/// How often a read_committed consumer of the topic gets a payment.
fn copies(stage: &Stage, topic: &str, payment: &Payment) -> u64 {
    stage
        .history
        .copies(topic, Written::is_delivered)
        .get(payment.order_id.as_str())
        .map_or(0, |all| all.len() as u64)
}

/// Those that a read_committed consumer of the topic never gets.
fn missing<'a>(stage: &Stage, topic: &str, payments: &'a [Payment]) -> Vec<&'a Payment> {
    payments
        .iter()
        .filter(|payment| copies(stage, topic, payment) == 0)
        .collect()
}

fn times(count: u64) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => words::count(count, "time"),
    }
}
