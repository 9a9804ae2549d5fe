//! Each finding, and its healthy twin, on small logs that the test writes.

mod disk;
mod duplicates;
mod groups;
mod hostile;
mod partitioning;
mod producers;
mod replicas;
mod resources;
mod scope;
mod transactions;
