//! The records of Kafka's internal topics.
#![no_main]

use eos::internals::format::message::{self, ConsumerProtocol, Family, Value};
use eos_fuzz::{join, records, seed, split};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    records("kafka")
        .into_iter()
        .filter(|[topic, ..]| topic.starts_with(b"__"))
        .map(|[_, key, value]| join(&[key, value]))
}

/// Values decode when they are looked at.
fn visit(value: Value<'_>) {
    match value {
        Value::List(items) => items.for_each(visit),
        Value::Struct(fields) => fields.shown().for_each(|(_, value)| visit(value)),
        Value::Bytes(bytes) => {
            let decoded = [ConsumerProtocol::Subscription, ConsumerProtocol::Assignment]
                .map(|protocol| protocol.decode(bytes));
            decoded
                .into_iter()
                .flatten()
                .map(Value::Struct)
                .for_each(visit);
        }
        _ => {}
    }
}

libfuzzer_sys::fuzz_target!(init: seed("message", seeds()), |input: &[u8]| {
    use Family::*;
    let [key, value] = split(input).map(|bytes| Some(bytes).filter(|bytes| !bytes.is_empty()));
    for family in [ConsumerOffsets, TransactionState, ShareGroupState, ClusterMetadata, RemoteLogMetadata, Control] {
        if let Ok(decoded) = message::decode(family, key, value) {
            [decoded.key].into_iter().chain(decoded.value).map(Value::Struct).for_each(visit);
        }
    }
});
