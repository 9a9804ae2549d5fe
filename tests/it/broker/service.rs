//! The services that the gate's tests run. Each reads "orders" two at a time, and writes to "invoices".
//!
//! They live in this test binary, so that a test needs no other program, and yet has a process to kill.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, DescribeAclsRequest};

use super::messages::*;
use super::wire::{ask, insist, now};

pub const ORDERS: usize = 8;
pub const BATCH: usize = 2;

/// The shell command that runs a service.
pub fn command(behaviour: &str) -> String {
    let tests = std::env::current_exe().unwrap();
    format!(
        "BEHAVIOUR={behaviour} '{}' --exact broker::service::serve --ignored --nocapture",
        tests.display()
    )
}

#[test]
#[ignore = "the gate's tests run it"]
fn serve() {
    let (Ok(address), Ok(behaviour)) = (
        std::env::var("KAFKA_BOOTSTRAP_SERVERS"),
        std::env::var("BEHAVIOUR"),
    ) else {
        return;
    };
    match behaviour.as_str() {
        "seed" => seed(&address, |_| None),
        "seed-one-customer" => seed(&address, |_| Some("customer".into())),
        "seed-many-customers" => seed(&address, |order| Some(format!("customer-{order}"))),
        "wrong-topic" => _ = insist(&address, &fetch("odrers", 0), 12),
        "acls" => {
            let served = insist(&address, &ApiVersionsRequest::default(), 3).api_keys;
            assert!(
                served
                    .iter()
                    .any(|api| api.api_key == ApiKey::DescribeAcls as i16)
            );
            ask(&address, &DescribeAclsRequest::default(), 2);
        }
        behaviour => invoice(&address, behaviour),
    }
}

fn seed(address: &str, record_key: fn(usize) -> Option<String>) {
    insist(address, &metadata("orders"), 12);
    for order in 0..ORDERS {
        let value = format!(r#"{{"id":"ORD-{order}"}}"#);
        let batch = PLAIN.keyed_batch(-1, now(), record_key(order).as_deref(), &[&value]);
        insist(address, &PLAIN.produce("orders", batch), 9);
    }
}

fn invoice(address: &str, behaviour: &str) {
    let kind = if behaviour == "txn" {
        Kind::Classic
    } else {
        Kind::Idempotent
    };
    let given = insist(address, &Producer { kind, ..PLAIN }.init(), 4);
    let producer = Producer {
        id: given.producer_id.0,
        epoch: given.producer_epoch,
        kind,
    };
    let committed = insist(address, &fetch_offset(), 7).topics[0].partitions[0].committed_offset;
    insist(address, &metadata("invoices"), 12);
    let mut position = committed.max(0);
    let mut sequence = 0;
    loop {
        let fetched = insist(address, &fetch("orders", position), 12);
        let mut orders = values(fetched.responses[0].partitions[0].records.as_ref().unwrap());
        orders.truncate(BATCH);
        if orders.is_empty() && behaviour == "forever" {
            std::thread::sleep(Duration::from_millis(50));
            continue;
        }
        if orders.is_empty() || behaviour == "quits" && position > 0 {
            return;
        }
        position += orders.len() as i64;
        match behaviour {
            "first" => _ = insist(address, &commit_offset(position), 8),
            "txn" => _ = insist(address, &producer.add("invoices"), 3),
            "swaps" => orders.reverse(),
            _ => {}
        }
        write(address, producer, sequence, &orders);
        sequence += orders.len() as i32;
        match behaviour {
            "first" => {}
            "txn" => {
                insist(address, &producer.add_offsets(), 3);
                insist(address, &producer.commit_offset(position), 3);
                insist(address, &producer.end(true), 3);
            }
            "fragile" => {
                if ask(address, &commit_offset(position), 8).is_none() {
                    std::process::exit(1);
                }
            }
            _ => _ = insist(address, &commit_offset(position), 8),
        }
    }
}

/// Writes to the file that `TABLE` names, or else to the topic.
fn write(address: &str, producer: Producer, sequence: i32, orders: &[String]) {
    if let Ok(table) = std::env::var("TABLE") {
        let mut table = File::options().append(true).open(table).unwrap();
        table
            .write_all((orders.join("\n") + "\n").as_bytes())
            .unwrap();
        return;
    }
    let orders: Vec<_> = orders.iter().map(String::as_str).collect();
    let batch = producer.batch(sequence, now(), &orders);
    let written = insist(address, &producer.produce("invoices", batch), 9);
    assert_eq!(written.responses[0].partition_responses[0].error_code, 0);
}
