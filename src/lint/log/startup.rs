//! One client's start, and the verdict that it proves.
//!
//! A block shows defaults and explicit values alike, and is printed after idempotence was turned off.
//! So it is never judged as if it were a config.

use super::line::Line;
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::dialects::CONNECT_DEFAULT;
use crate::lint::document::{Entry, last};
use crate::lint::key::*;
use crate::lint::libraries::{self, JAVA, MOST_IN_FLIGHT, has_broken_default};
use crate::lint::verdict::{Judgement, Refusal, Verdict};
use crate::lint::version::{Release, Version};
use crate::report::words;

pub struct Startup {
    pub role: Role,
    pub thread: Option<String>,
    pub anchor: Entry,
    pub name: Option<String>,
    pub version: Option<Version>,
    pub has_block: bool,
    pub rows: Vec<Entry>,
    /// The `Idempotence will be disabled` lines.
    pub causes: Vec<Entry>,
    /// The `Instantiated an idempotent producer` line, or its transactional twin, was seen.
    pub is_instantiated: bool,
    pub complaint: Option<Complaint>,
}

/// A `ConfigException`.
pub struct Complaint {
    pub key: &'static str,
    /// Whether the value is wrong by itself, and not only beside another.
    pub is_invalid: bool,
    pub line: Entry,
}

impl Startup {
    pub fn new(role: Role, line: &Line<'_>) -> Self {
        Self {
            role,
            thread: line.thread.map(String::from),
            anchor: line.entry("", "", ""),
            name: None,
            version: None,
            has_block: false,
            rows: Vec::new(),
            causes: Vec::new(),
            is_instantiated: false,
            complaint: None,
        }
    }

    pub fn is_on(&self, thread: Option<&str>) -> bool {
        self.thread
            .as_deref()
            .zip(thread)
            .is_none_or(|(own, other)| own == other)
    }

    /// Timeouts are checked after the block is printed. Since 3.0.1 the rest is checked before.
    pub fn could_fail_on(&self, key: &str) -> bool {
        let is_at = |key, is_wrong: fn(i64) -> bool| {
            last(&self.rows, key)
                .and_then(|row| row.value.parse().ok())
                .is_some_and(is_wrong)
        };
        let conflicts = is_at(ACKS, |acks| acks != -1)
            || is_at(RETRIES, |retries| retries == 0)
            || is_at(IN_FLIGHT, |count| count > MOST_IN_FLIGHT);
        !self.has_block || key == DELIVERY_TIMEOUT || (conflicts && self.causes.is_empty())
    }

    pub fn client(&self, of_process: Option<Version>, options: &Options) -> Client {
        let mut client = Client::new(
            self.role,
            "log",
            self.name.as_deref().unwrap_or("without a name"),
            &self.anchor,
            &JAVA,
        );
        let logged = self
            .version
            .or(of_process)
            .map(|version| Release::stated(version, "the log"));
        let given = options
            .version
            .map(|version| Release::stated(version.apache(), "--client-version"));
        client.release = logged.or(given).unwrap_or(client.release);
        client.apply(&[&self.rows[..], &self.causes].concat());
        if client.name.starts_with("connector-") && client.version() >= Version(3, 0, 2) {
            client.off_by_default = Some(CONNECT_DEFAULT);
        }
        let ruling = self.judge(&client);
        if ruling.verdict == Verdict::Idempotent
            && !self.is_instantiated
            && client.release.source.is_none()
        {
            client.doubt = Some(
                "the log ends before the client confirms it, and 3.0.0 and 3.1.0 print true when it is off",
            );
        }
        Client {
            ruling: Some(ruling),
            ..client
        }
    }

    fn judge(&self, client: &Client) -> Judgement {
        let version = client.version();
        let is_on_by_default =
            version.0 >= 3 && !has_broken_default(version) && client.off_by_default.is_none();
        let causes: Vec<_> = self
            .causes
            .iter()
            .filter_map(|cause| client.settings.get(cause.path.as_str()))
            .cloned()
            .collect();
        let blame = |judgement: Judgement| {
            let judgement = judgement.fix(format!("{}.", JAVA.advice(client, &causes)));
            causes.iter().fold(judgement, |judgement, cause| {
                judgement.because(cause, "the client logs this as the reason")
            })
        };
        let stated = client.settings.get(IDEMPOTENCE);
        let is_true = stated.is_some_and(|stated| stated.is("true"));
        match (
            &self.complaint,
            client.settings.get(TRANSACTIONAL_ID),
            stated,
        ) {
            _ if self.role == Role::Consumer => Judgement::new(Verdict::Reads, ""),
            (
                Some(Complaint {
                    key: IDEMPOTENCE,
                    is_invalid: false,
                    ..
                }),
                ..,
            ) if !causes.is_empty() => blame(Judgement::refusal(
                Refusal::Conflict,
                format!("transactions do not allow {}", words::list(&causes, 3)),
            )),
            (Some(complaint), ..) => refusal(complaint),
            _ if !causes.is_empty() => blame(Judgement::new(
                Verdict::SilentlyOff,
                format!("{} turns it off", words::list(&causes, 3)),
            )),
            (_, Some(id), _) => {
                Judgement::new(Verdict::Transactional, "").because(id, "makes it transactional")
            }
            (.., Some(on)) if is_true && !self.is_instantiated && has_broken_default(version) => {
                Judgement::new(Verdict::Off, "")
                    .beside(on, "this release prints true and leaves it off")
            }
            (.., Some(on)) if (is_true || self.is_instantiated) && !is_on_by_default => {
                Judgement::new(Verdict::Idempotent, "").because(on, "turns it on")
            }
            _ if is_true || self.is_instantiated => Judgement::new(Verdict::Idempotent, ""),
            (.., Some(off)) if is_on_by_default => {
                Judgement::new(Verdict::Off, "the log shows it turned off")
                    .because(off, "turns idempotence off")
            }
            (.., Some(off)) => Judgement::new(Verdict::Off, "").beside(off, "leaves it off"),
            _ => Judgement::new(Verdict::Unknown, "its block in the log is cut short")
                .fix("Pass the whole block of values."),
        }
    }
}

fn refusal(complaint: &Complaint) -> Judgement {
    let key = complaint.key;
    let (refusal, fix) = match key {
        _ if complaint.is_invalid => (
            Refusal::Invalid,
            format!("Give {key} a value that the exception allows."),
        ),
        DELIVERY_TIMEOUT => (
            Refusal::Timeout,
            format!("Raise {key} to {LINGER} plus {REQUEST_TIMEOUT}, or more."),
        ),
        TRANSACTION_TIMEOUT => (Refusal::Timeout, format!("Remove {key}.")),
        IDEMPOTENCE => (Refusal::Conflict, format!("Set {key} to true.")),
        _ => (
            Refusal::Conflict,
            format!("Set {key} to {}.", libraries::need(key, MOST_IN_FLIGHT)),
        ),
    };
    let judgement = Judgement::refusal(refusal, format!("the client refused its {key}")).fix(fix);
    Judgement {
        cause: vec![key.into()],
        evidence: vec![complaint.line.place("ConfigException")],
        ..judgement
    }
}
