//! The broker, through its protocol. `interop/run` compares it with real Kafka, under real clients.

mod consumer_groups;
mod faults;
#[cfg(unix)]
mod gate;
mod groups;
mod lab;
mod log;
mod messages;
mod requests;
mod server;
#[cfg(unix)]
mod service;
mod transactions;
mod wire;
