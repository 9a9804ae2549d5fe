//! A small, synchronous Kafka client that can only read. `requests.rs` lists all that it can send.
//!
//! A [`Client`] is shared between threads and lives as long as it is needed. Each request borrows a
//! connection, and a connection that broke, or whose SASL session nears its end, is replaced. What
//! may pass, such as a leader change or a restart, is retried for `default.api.timeout.ms`.

mod address;
mod admin;
mod buffers;
mod config;
mod connection;
mod error;
mod http;
mod leaders;
mod metadata;
mod registry;
mod requests;
mod sasl;
mod stores;
mod tls;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use std::time::{Duration, Instant};

pub use address::Address;
pub use admin::{Group, Transaction};
pub use config::Config;
use connection::{Connection, Connector};
pub use error::{Error, Result};
pub use leaders::{FetchFrom, Fetched, MAX_PIPELINED, OffsetSpec};
use metadata::Routes;
pub use metadata::TopicPartition;
pub use registry::Registry;
use requests::ReadOnly;

use crate::format::NodeId;

/// A dead broker is fenced after 9 s, or 18 s with ZooKeeper, and its partitions then get new
/// leaders.
const PATIENCE: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_LOCAL_ROUND_TRIP: Duration = Duration::from_millis(5);

pub struct Client {
    bootstrap: Vec<Address>,
    connector: Connector,
    patience: Duration,
    routes: Mutex<Routes>,
    idle: Mutex<HashMap<Address, Vec<Connection>>>,
}

impl Client {
    /// Reads the stores that the config names, and connects to nothing yet.
    pub fn new(bootstrap: Vec<Address>, config: &Config) -> anyhow::Result<Self> {
        Ok(Self {
            bootstrap,
            connector: Connector::of(config)?,
            patience: config.duration(&["default.api.timeout.ms"], PATIENCE)?,
            routes: Mutex::default(),
            idle: Mutex::default(),
        })
    }

    /// Whether the brokers lie beyond the local network, where a link is slower than they are.
    pub fn is_far(&self) -> bool {
        self.connector.round_trip() > LONGEST_LOCAL_ROUND_TRIP
    }

    /// Opens connections to a broker in the background, until so many are idle. Each takes up to
    /// seven round trips. One that fails is no loss, since a request opens its own.
    pub fn connect_ahead(self: &Arc<Self>, broker: NodeId, count: usize) {
        let Ok(address) = lock(&self.routes).address(broker) else {
            return;
        };
        let idle = lock(&self.idle).get(&address).map_or(0, Vec::len);
        for _ in idle..count {
            let (client, address) = (Arc::clone(self), address.clone());
            _ = std::thread::Builder::new().spawn(move || {
                if let Ok(connection) = client.connector.connect(&address) {
                    client.keep(&address, connection);
                }
            });
        }
    }

    pub fn backoff(&self) -> Backoff {
        Backoff {
            patience: self.patience,
            deadline: None,
            pause: FIRST_BACKOFF,
        }
    }

    fn call<R: ReadOnly>(&self, broker: NodeId, request: &R) -> Result<R::Response> {
        Ok(self
            .call_all(broker, std::slice::from_ref(request))?
            .remove(0))
    }

    fn call_all<R: ReadOnly>(&self, broker: NodeId, requests: &[R]) -> Result<Vec<R::Response>> {
        let address = lock(&self.routes).address(broker)?;
        self.call_address(&address, requests).map_err(|error| {
            error.during(format!(
                "cannot use broker {broker} at {address}, the address that it advertises"
            ))
        })
    }

    fn call_address<R: ReadOnly>(
        &self,
        address: &Address,
        requests: &[R],
    ) -> Result<Vec<R::Response>> {
        let call = |mut connection: Connection| {
            let responses = connection.call_all(requests)?;
            self.keep(address, connection);
            Ok(responses)
        };
        let idle = lock(&self.idle).get_mut(address).and_then(Vec::pop);
        match idle.filter(Connection::is_fresh).map(call) {
            None => call(self.connector.connect(address)?),
            // A broker closes idle connections, so this says nothing yet, except about the others.
            Some(Err(Error::Unreachable(_))) => {
                lock(&self.idle).remove(address);
                call(self.connector.connect(address)?)
            }
            Some(outcome) => outcome,
        }
    }

    fn keep(&self, address: &Address, connection: Connection) {
        lock(&self.idle)
            .entry(address.clone())
            .or_default()
            .push(connection);
    }
}

/// Pauses that grow, until the client's patience ends.
pub struct Backoff {
    patience: Duration,
    /// It counts from the first failure, which may itself have taken a whole request timeout.
    deadline: Option<Instant>,
    pause: Duration,
}

impl Backoff {
    /// Returns whether to try again.
    pub fn wait(&mut self) -> bool {
        let now = Instant::now();
        let left = self
            .deadline
            .get_or_insert(now + self.patience)
            .saturating_duration_since(now);
        std::thread::sleep(self.pause.min(left));
        self.pause = (self.pause * 2).min(LONGEST_BACKOFF);
        !left.is_zero()
    }
}

/// Runs `work` on every item at once, so that they share one round trip.
pub fn concurrently<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let mut items = items.into_iter();
    let first = items.next();
    std::thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        let joined = others.into_iter().map(|other| {
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        first.map(&work).into_iter().chain(joined).collect()
    })
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
