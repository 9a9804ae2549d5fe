//! A one-node Kafka broker that injects faults and writes Kafka's files.
//!
//! [`Broker`] has no socket and no clock: it maps a request and a given time to a reply. [`Server`]
//! adds both.

mod activity;
mod coordinator;
mod event;
mod fault;
mod program;
mod requests;
mod server;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;
use kafka_protocol::protocol::Request;

pub use activity::Activity;
use coordinator::{Group, Transaction};
pub use event::Event;
pub use fault::{Action, Armed, Fault, error_name};
pub use program::Program;
pub use requests::{Reply, decode_response, encode_request, text};
pub use server::{Server, now};
pub use settings::Settings;
use store::Store;

use crate::format::NodeId;
pub use store::TopicPartition;

#[derive(Clone, Debug)]
pub struct Options {
    pub settings: Settings,
    pub node_id: NodeId,
    /// A directory keeps its own epoch if that is higher.
    pub leader_epoch: i32,
    /// Decides the faults that are left to chance and, with the time of opening, every id.
    pub seed: u64,
    /// Clients are told to use this host and port.
    pub advertised_host: String,
    pub advertised_port: u16,
    /// Whether a program is under test. The broker then also advertises some requests that it does not
    /// serve, so that a program that needs one shows it.
    pub is_gate: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            node_id: NodeId(1),
            leader_epoch: 0,
            seed: 1,
            advertised_host: Ipv4Addr::LOCALHOST.to_string(),
            advertised_port: 9092,
            is_gate: false,
        }
    }
}

/// What came of a request.
pub struct Handled<T> {
    pub reply: Reply<T>,
    /// The fault that hit it. The caller carries out a delay or a kill; `reply` already shows the
    /// rest.
    pub fault: Option<Action>,
}

/// Dropping it leaves the files as `kill -9` would. Times are in milliseconds since 1970.
/// An `Err` from any method means that the files could not be read or written, and the broker must
/// not go on.
pub struct Broker {
    /// Since the broker was opened, or this was last reset.
    pub activity: Activity,
    options: Options,
    now: i64,
    store: Store,
    transactions: BTreeMap<String, Transaction>,
    groups: BTreeMap<String, Group>,
    faults: Vec<Armed>,
    /// It is for faults alone, so that a seed hits the same requests in every run.
    fault_random: fastrand::Rng,
    held: Vec<write::Held>,
    events: Vec<Event>,
    /// Whether so many responses wait for their clients that further ones must be small.
    is_backlogged: bool,
}

impl Broker {
    pub fn open(directory: &Path, options: Options, now: i64) -> Result<Self> {
        let open = || -> Result<Self> {
            let mut broker = Self {
                store: Store::open(directory, &options, now)?,
                fault_random: fastrand::Rng::with_seed(options.seed),
                options,
                now,
                transactions: BTreeMap::new(),
                groups: BTreeMap::new(),
                faults: Vec::new(),
                held: Vec::new(),
                events: Vec::new(),
                activity: Activity::default(),
                is_backlogged: false,
            };
            broker.load_groups()?;
            broker.load_transactions()?;
            Ok(broker)
        };
        open().with_context(|| format!("cannot use {}", directory.display()))
    }

    /// Serves any bytes as one request, without the size that precedes it on the wire.
    pub fn handle(&mut self, request: Bytes, peer: IpAddr, now: i64) -> Result<Handled<Bytes>> {
        self.now = now;
        let handled = requests::dispatch(self, request, peer)?;
        self.release_held_writes()?;
        Ok(handled)
    }

    /// [`Broker::handle`] for a typed request.
    pub fn call<R: Request + 'static>(
        &mut self,
        request: &R,
        version: i16,
        client_id: &str,
        now: i64,
    ) -> Result<Handled<R::Response>> {
        let request = encode_request(request, version, client_id)?;
        let Handled { reply, fault } = self.handle(request, Ipv4Addr::LOCALHOST.into(), now)?;
        Ok(Handled {
            reply: reply.map(move |response| decode_response::<R>(response, version))?,
            fault,
        })
    }

    /// Lets time pass: transactions and members time out, and checkpoints are written.
    pub fn tick(&mut self, now: i64) -> Result<()> {
        self.now = now;
        self.abort_expired_transactions()?;
        self.release_held_writes()?;
        self.expire_members(now)?;
        self.store.tick(now)
    }

    /// A clean shutdown.
    pub fn stop(mut self) -> Result<()> {
        self.store.close()
    }

    /// Of several faults that are due, the one added first hits.
    pub fn add_fault(&mut self, fault: Fault) {
        self.faults.push(Armed {
            fault,
            matched: 0,
            fired: 0,
        });
    }

    pub fn clear_faults(&mut self) {
        self.faults.clear();
    }

    /// No fault hits from now on, but each keeps its counts.
    pub fn disarm_faults(&mut self) {
        for armed in &mut self.faults {
            armed.fault.count = armed.fired;
        }
    }

    pub fn faults(&self) -> &[Armed] {
        &self.faults
    }

    /// What has happened since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Creates a topic with the default settings, unless it exists.
    pub fn ensure_topic(&mut self, name: &str) -> Result<()> {
        if self.store.topics.contains_key(name) {
            return Ok(());
        }
        self.store.create_default_topic(name, self.now)
    }
}
