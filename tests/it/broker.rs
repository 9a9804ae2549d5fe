//! `eos broker` as a process. The unit tests in `src/broker` cover its protocol, and lend their client.

#[cfg(unix)]
mod gate;
#[allow(dead_code, reason = "the unit tests use the rest")]
#[path = "../../src/broker/tests/lab.rs"]
pub mod lab;
#[allow(dead_code, reason = "the unit tests use the rest")]
#[path = "../../src/broker/tests/messages.rs"]
pub mod messages;
mod server;
#[cfg(unix)]
mod service;
mod wire;

use eos::internals::broker::{Broker, Handled, Options, Reply};
