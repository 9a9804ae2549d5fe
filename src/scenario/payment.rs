//! The one kind of record that scenarios send.

use serde::{Deserialize, Serialize};

use crate::report::words;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payment {
    pub order_id: String,
    pub customer: u32,
    pub amount: u32,
}

impl Payment {
    pub(super) fn new(number: usize, random: &mut fastrand::Rng) -> Self {
        let order_id = format!("ORD-{}", 100_000 + number);
        Self {
            order_id,
            customer: random.u32(1000..1040),
            amount: 100 * random.u32(1..=900),
        }
    }
}

pub fn order_ids<'a>(payments: impl IntoIterator<Item = &'a Payment>) -> Vec<&'a str> {
    payments
        .into_iter()
        .map(|payment| payment.order_id.as_str())
        .collect()
}

/// Lists the order ids for a story.
pub fn named<'a>(payments: impl IntoIterator<Item = &'a Payment>) -> String {
    let ids = order_ids(payments);
    if ids.is_empty() {
        "nothing".into()
    } else {
        words::list(ids, 6)
    }
}
