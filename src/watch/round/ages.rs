//! How long each transaction has been open. Only one round reads its first batch.

use std::collections::BTreeMap;

use crate::analyze::transactions::Transactions;
use crate::log::Catalog;
use crate::present;
use crate::report::metrics::TopicPartition;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct OpenAt {
    partition: TopicPartition,
    first_offset: i64,
}

/// Makes each open transaction at least as old as earlier rounds have shown it, and returns when each had begun.
pub fn age(
    transactions: &mut Transactions,
    catalog: &Catalog,
    earlier: &BTreeMap<OpenAt, i64>,
    now: i64,
) -> BTreeMap<OpenAt, i64> {
    let mut began_by = BTreeMap::new();
    for open in &mut transactions.open {
        let place = OpenAt {
            partition: present::metrics::topic_partition(&catalog[open.partition]),
            first_offset: open.transaction.first_offset,
        };
        let age_ms = &mut open.judgement.age_ms;
        *age_ms = earlier.get(&place).map(|began| now - began).max(*age_ms);
        began_by.insert(place, now - age_ms.unwrap_or(0));
    }
    began_by
}
