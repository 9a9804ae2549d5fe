//! The broker, through its protocol. `interop/run` compares it with real Kafka, under real clients.

mod consumer_groups;
mod faults;
#[cfg(unix)]
mod gate;
mod groups;
pub mod lab;
mod log;
pub mod messages;
mod requests;
mod server;
#[cfg(unix)]
mod service;
mod transactions;
mod wire;
