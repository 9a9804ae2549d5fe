//! Did a service write its effects in the order of their events?
//!
//! Kafka orders records within a partition only, and applications rely on that for each record key.
//! So two events are compared if they share a source partition and a record key, or both have none,
//! and their effects share a sink partition. A repeated effect is a duplicate, and is not compared.

use hashbrown::HashMap;

use crate::format::Record;
use crate::report::EXAMPLES;

#[derive(Default)]
pub struct Order {
    /// The effects that had an earlier one to be compared with.
    pub compared: u64,
    /// Among events with the same record key.
    pub keyed: Reorderings,
    /// Among events without a record key, whose order may not matter.
    pub keyless: Reorderings,
}

#[derive(Default)]
pub struct Reorderings {
    pub count: u64,
    pub examples: Vec<Reordering>,
}

pub struct Reordering {
    pub late: Effect,
    /// The effect of a later event, which was written first.
    pub early: Effect,
}

#[derive(Clone)]
pub struct Effect {
    pub key: Vec<u8>,
    pub event_at: Place,
    pub at: Place,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub partition: i32,
    pub offset: i64,
}

impl Order {
    pub fn reordered(&self) -> u64 {
        self.keyed.count + self.keyless.count
    }
}

struct Event {
    at: Place,
    record_key: Option<Vec<u8>>,
}

/// The effects that must keep their order among themselves.
#[derive(PartialEq, Eq, Hash)]
struct Sequence {
    source_partition: i32,
    sink_partition: i32,
    record_key: Option<Vec<u8>>,
}

/// Takes all events first, and then the effects of each sink partition in order.
#[derive(Default)]
pub struct OrderAnalyzer {
    /// By business key. `None` once an event has had its effect, or if the source repeats it.
    events: HashMap<Vec<u8>, Option<Event>>,
    /// The effect of the latest event so far.
    latest: HashMap<Sequence, Effect>,
    order: Order,
}

impl OrderAnalyzer {
    pub fn add_event(&mut self, key: &[u8], partition: i32, record: &Record<'_>) {
        let event = Event {
            at: Place {
                partition,
                offset: record.offset,
            },
            record_key: record.key.map(<[u8]>::to_vec),
        };
        let entry = self.events.entry(key.to_vec());
        entry
            .and_modify(|repeated| *repeated = None)
            .or_insert(Some(event));
    }

    pub fn add_effect(&mut self, key: &[u8], partition: i32, offset: i64) {
        let Some(event) = self.events.get_mut(key).and_then(Option::take) else {
            return;
        };
        let reorderings = match event.record_key {
            Some(_) => &mut self.order.keyed,
            None => &mut self.order.keyless,
        };
        let effect = Effect {
            key: key.to_vec(),
            event_at: event.at,
            at: Place { partition, offset },
        };
        let sequence = Sequence {
            source_partition: event.at.partition,
            sink_partition: partition,
            record_key: event.record_key,
        };
        let latest = self.latest.get(&sequence);
        self.order.compared += u64::from(latest.is_some());
        match latest {
            Some(early) if early.event_at.offset > effect.event_at.offset => {
                reorderings.count += 1;
                if reorderings.examples.len() < EXAMPLES {
                    reorderings.examples.push(Reordering {
                        late: effect,
                        early: early.clone(),
                    });
                }
            }
            _ => _ = self.latest.insert(sequence, effect),
        }
    }

    pub fn finish(self) -> Order {
        self.order
    }
}
