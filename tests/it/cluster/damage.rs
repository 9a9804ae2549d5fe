//! Damage that arrives in a Fetch response.

use eos::internals::format::Batch;
use kafka_protocol::messages::{DescribeConfigsRequest, FetchRequest};

use super::*;

#[test]
fn a_batch_that_fails_its_crc_is_a_finding_without_a_file_or_a_repair() {
    let front = Front::start(lab_with_duplicates());
    let triage = || front.json(&["triage", "--topic", "orders"]);
    assert!(triage().findings("corrupt-batch").is_empty());
    front.edit(|_, _: FetchRequest, response| {
        for partition in response
            .responses
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
        {
            let mut bytes = partition.records.clone().unwrap_or_default().to_vec();
            if let Some(position) = memchr::memmem::find(&bytes, b"ORD-42") {
                bytes[position] ^= 1;
                partition.records = Some(bytes.into());
            }
        }
    });
    let run = triage();
    let [finding] = &run.findings("corrupt-batch")[..] else {
        panic!("{}{}", run.stdout, run.stderr)
    };
    assert_eq!(finding["evidence"][0]["offset"], 40);
    assert_eq!(finding["evidence"][0]["file"], Value::Null);
    assert_eq!(finding["commands"], json!([]));
}

#[test]
fn a_damaged_offset_hides_nothing_in_silence_even_where_holes_are_normal() {
    let front = Front::start(lab_with_duplicates());
    front.edit(|_, _: DescribeConfigsRequest, response| {
        for config in &mut response.results[0].configs {
            if config.name.as_str() == "cleanup.policy" {
                config.value = Some("compact".into());
            }
        }
    });
    front.edit(|_, _: FetchRequest, response| {
        let records = &mut response.responses[0].partitions[0].records;
        let damage = |batch: Batch<'_>| {
            let mut bytes = batch.bytes.to_vec();
            if batch.header.base_offset == 40 {
                bytes[6] ^= 1;
            }
            bytes
        };
        let sound = records.take().unwrap_or_default();
        *records = Some(Batch::all(&sound).flat_map(damage).collect());
    });
    let run = front.json(&["dupes", "--key", "order_id"]);
    assert!(
        not_covered(&run).contains("log is damaged"),
        "{}",
        run.stdout
    );
}
