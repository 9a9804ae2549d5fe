//! The broker, through its protocol. `interop/run` compares it with real Kafka, under real clients.

mod client;
mod faults;
mod groups;
mod log;
mod requests;
mod server;
mod transactions;
