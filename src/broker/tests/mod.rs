//! The broker, through its protocol. `interop/run` compares it with real Kafka, under real clients.

mod consumer_groups;
mod faults;
mod groups;
mod lab;
mod log;
mod messages;
mod requests;
mod transactions;

use super::{Broker, Handled, Options, Reply};
use crate::analyze::Inspection;
use crate::checks::verify;
use crate::log::Catalog;
use crate::report::Severity;
use crate::source::Scope;

impl lab::Lab {
    /// What `eos verify` has against the files.
    fn alarms(&self) -> Vec<String> {
        let paths = [self.directory.path().into()];
        let mut inspection = Inspection {
            catalog: Catalog::open(&paths, Scope::default(), 1).unwrap(),
            ..Inspection::default()
        };
        let findings = verify::check(&mut inspection).unwrap().findings.into_iter();
        let alarms = findings.filter(|finding| finding.severity > Severity::Note);
        alarms.map(|finding| finding.message).collect()
    }
}
