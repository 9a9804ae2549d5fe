//! Tests that run the real binary.

mod analyze;
mod audit;
mod broker;
mod cluster;
mod dump;
mod html;
mod layers;
mod lint;
mod manual;
mod oracle;
mod output;
mod parquet;
mod paths;
mod payload;
mod scenario;
mod spoiled;
mod support;
mod verify;
