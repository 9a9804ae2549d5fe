//! Kafka's rule for pairing: a producer's next marker ends all its data, whatever the epochs.

use hashbrown::HashMap;

use crate::format::{Header, ProducerId};

/// What a reader has gathered about each transaction that has had no marker yet.
///
/// It is right only where no batch is left out. A pass, which may meet damage, asks the tracker in `log` instead.
pub struct OngoingTransactions<T>(HashMap<ProducerId, T>);

/// What a batch does to its producer's transaction.
pub enum Effect<'a, T> {
    /// The batch is no part of a transaction.
    None,
    Joins(&'a mut T),
    /// A marker ends the transaction. It may have written nothing here.
    Ends(Option<T>),
}

impl<T> Default for OngoingTransactions<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> OngoingTransactions<T> {
    /// Takes the next batch. `begin` is called if it opens a transaction.
    #[inline]
    pub fn apply(&mut self, header: &Header, begin: impl FnOnce() -> T) -> Effect<'_, T> {
        if header.is_control() {
            Effect::Ends(self.0.remove(&header.producer_id))
        } else if header.is_transactional() {
            Effect::Joins(self.0.entry(header.producer_id).or_insert_with(begin))
        } else {
            Effect::None
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        self.0.retain(|_, gathered| keeps(gathered));
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_values()
    }
}
