//! One file for each rule, holding its manual page and its check, and one line in the list below.

use hashbrown::HashSet;

use super::Options;
use super::client::Role;
use super::server::Server;
use super::setup::{Judged, Setup};
use crate::report::{Finding, Kind};

mod acks_zero;
mod auto_commit;
mod auto_commit_conflict;
mod breaks_on_upgrade;
mod differs_on_3x;
mod exactly_once_incomplete;
mod few_retries;
mod idempotence_conflict;
mod idempotence_disabled;
mod idempotence_off_by_default;
mod idempotence_silently_disabled;
mod ignored_key;
mod invalid_value;
mod min_isr_equals_replicas;
mod min_isr_too_low;
pub mod no_kafka_client;
mod offset_reset_latest;
pub mod producer_not_seen;
mod reads_uncommitted;
mod shared_transactional_id;
mod short_poll_interval;
mod short_producer_id_expiry;
mod short_request_timeout;
mod single_replica;
mod timeout_conflict;
mod transaction_timeout_above_maximum;
mod transaction_verification_off;
mod unclean_election;
pub mod unreadable_config;
mod unresolved_value;

/// Findings of one severity keep this order.
pub static RULES: &[&Rule] = &[
    &idempotence_silently_disabled::RULE,
    &idempotence_off_by_default::RULE,
    &idempotence_conflict::RULE,
    &invalid_value::RULE,
    &timeout_conflict::RULE,
    &exactly_once_incomplete::RULE,
    &ignored_key::RULE,
    &transaction_timeout_above_maximum::RULE,
    &auto_commit_conflict::RULE,
    &acks_zero::RULE,
    &unclean_election::RULE,
    &min_isr_too_low::RULE,
    &transaction_verification_off::RULE,
    &idempotence_disabled::RULE,
    &reads_uncommitted::RULE,
    &breaks_on_upgrade::RULE,
    &differs_on_3x::RULE,
    &unresolved_value::RULE,
    &short_request_timeout::RULE,
    &auto_commit::RULE,
    &offset_reset_latest::RULE,
    &short_poll_interval::RULE,
    &single_replica::RULE,
    &min_isr_equals_replicas::RULE,
    &few_retries::RULE,
    &short_producer_id_expiry::RULE,
    &shared_transactional_id::RULE,
    &producer_not_seen::RULE,
    &unreadable_config::RULE,
    &no_kafka_client::RULE,
];

pub struct Rule {
    pub kind: &'static Kind,
    check: Check,
    /// Runs only on request: it flags a default, or depends on code that eos cannot see.
    is_quiet: bool,
}

/// What a rule looks at.
enum Check {
    Producer(fn(&Judged, &Setup) -> Option<Finding>),
    Consumer(fn(&Judged, &Setup) -> Option<Finding>),
    Client(fn(&Judged, &Setup) -> Option<Finding>),
    /// Each key of each client.
    Keys(fn(&Judged, &Setup) -> Vec<Finding>),
    Server(fn(&Server, &Setup) -> Option<Finding>),
    /// Raised as the input is read.
    Input,
}

pub fn check(setup: &Setup, options: &Options) -> Vec<Finding> {
    let rules = RULES
        .iter()
        .filter(|rule| options.is_pedantic || !rule.is_quiet);
    let mut findings: Vec<_> = rules.flat_map(|rule| rule.findings(setup)).collect();
    findings.retain(|finding| !setup.allowances.allow(finding));
    // Producers, profiles and deployments share lines, and one line is one cause.
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert((finding.id, finding.severity.name(), cause(finding))));
    for finding in &mut findings {
        let file = finding
            .evidence
            .iter()
            .find_map(|evidence| evidence.file.as_deref());
        finding.subject = format!("{} {}", file.unwrap_or_default(), finding.subject);
    }
    findings
}

/// The lines that cause a finding: those that it quotes, or else all that it points at.
fn cause(finding: &Finding) -> Vec<String> {
    let quotes = finding
        .evidence
        .iter()
        .any(|evidence| evidence.excerpt.is_some());
    let places = finding
        .evidence
        .iter()
        .filter(|evidence| evidence.excerpt.is_some() || !quotes);
    places
        .map(|evidence| format!("{:?}:{:?} {}", evidence.file, evidence.line, evidence.text))
        .collect()
}

impl Rule {
    fn findings(&self, setup: &Setup) -> Vec<Finding> {
        let each = |role: Option<Role>, check: &dyn Fn(&Judged) -> Vec<Finding>| {
            let clients = setup
                .clients
                .iter()
                .filter(|judged| role.is_none_or(|role| judged.client.role == role));
            clients
                .flat_map(|judged| {
                    check(judged)
                        .into_iter()
                        .map(|finding| judged.client.own(finding))
                })
                .collect()
        };
        match self.check {
            Check::Producer(check) => each(Some(Role::Producer), &|judged| {
                Vec::from_iter(check(judged, setup))
            }),
            Check::Consumer(check) => each(Some(Role::Consumer), &|judged| {
                Vec::from_iter(check(judged, setup))
            }),
            Check::Client(check) => each(None, &|judged| Vec::from_iter(check(judged, setup))),
            Check::Keys(check) => each(None, &|judged| check(judged, setup)),
            Check::Server(check) => setup
                .servers
                .iter()
                .filter_map(|server| Some(check(server, setup)?.about(server.label())))
                .collect(),
            Check::Input => setup
                .problems
                .iter()
                .filter(|problem| problem.id == self.kind.id)
                .cloned()
                .collect(),
        }
    }
}
