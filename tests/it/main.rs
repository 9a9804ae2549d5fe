//! Tests that run the real binary.

mod audit;
mod broker;
mod dump;
mod lint;
mod payload;
mod scenario;
mod support;
mod verify;
