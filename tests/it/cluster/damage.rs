//! Damage that arrives in a Fetch response.

use kafka_protocol::messages::FetchRequest;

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
