//! Faults as data: what happens, and to which requests.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

use super::requests;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Applies the request at once, and responds this many milliseconds later.
    Delay(u32),
    /// Applies the request, and closes the connection.
    LoseAnswer,
    /// Closes the connection.
    Drop,
    /// Responds with the error.
    Error(ResponseError),
    /// Applies the request, and responds with the error.
    ErrorAfter(ResponseError),
    /// Fails a transactional write, and applies it after the transaction's marker.
    Hold,
    /// Like `Drop`, and the caller kills the client.
    KillBefore,
    /// Like `LoseAnswer`, and the caller kills the client.
    KillAfter,
}

impl Action {
    pub fn kills(self) -> bool {
        matches!(self, Self::KillBefore | Self::KillAfter)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub action: Action,
    /// Without one, a kill aims at offset commits, in a transaction or not, and the other actions
    /// at Produce.
    pub request: Option<ApiKey>,
    pub topic: Option<String>,
    /// The first matching request to hit, from 1.
    pub nth: u64,
    /// The most requests to hit.
    pub count: u64,
    /// The probability of each hit.
    pub chance: f64,
}

/// What a fault can tell about a request.
#[derive(Default)]
pub(super) struct Subject {
    pub topics: Vec<String>,
    pub commits_offsets: bool,
    pub writes_in_transaction: bool,
}

impl Fault {
    /// Hits the first matching request, once.
    pub fn new(action: Action) -> Self {
        Self {
            action,
            request: None,
            topic: None,
            nth: 1,
            count: 1,
            chance: 1.0,
        }
    }

    fn matches(&self, request: ApiKey, subject: &Subject) -> bool {
        let is_of_type = match self.request {
            None if self.action.kills() => subject.commits_offsets,
            aim => aim.unwrap_or(ApiKey::Produce) == request,
        };
        is_of_type
            && self
                .topic
                .as_ref()
                .is_none_or(|topic| subject.topics.contains(topic))
            && (self.action != Action::Hold || subject.writes_in_transaction)
    }
}

/// A fault, and how far it has come.
#[derive(Clone, Debug)]
pub struct Armed {
    pub fault: Fault,
    pub matched: u64,
    pub fired: u64,
}

impl Armed {
    /// Counts a request, and tells whether the fault wants to hit it.
    pub(super) fn is_due(
        &mut self,
        request: ApiKey,
        subject: &Subject,
        random: &mut fastrand::Rng,
    ) -> bool {
        if !self.fault.matches(request, subject) {
            return false;
        }
        self.matched += 1;
        self.matched >= self.fault.nth
            && self.fired < self.fault.count
            && random.f64() < self.fault.chance
    }
}

const ACTIONS: &str = "delay=MS, lose-answer, drop, error=NAME, error-after=NAME, hold, \
    kill-before or kill-after, or is crash-each";

/// `ACTION[,request=TYPE][,topic=NAME][,nth=N][,count=N|all][,chance=P]`
impl FromStr for Fault {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text
            .split(',')
            .map(|part| part.split_once('=').unwrap_or((part, "")));
        let (name, value) = parts.next().unwrap_or_default();
        let mut fault = Self::new(parse_action(name.trim(), value.trim())?);
        let mut count = None;
        for (name, value) in parts.map(|(name, value)| (name.trim(), value.trim())) {
            let positive = || {
                value
                    .parse()
                    .ok()
                    .filter(|&n| n > 0)
                    .with_context(|| format!("{name} must be 1 or more"))
            };
            match normalized(name).as_str() {
                "request" => fault.request = Some(parse_request(value)?),
                "topic" => fault.topic = Some(value.into()),
                "nth" => fault.nth = positive()?,
                "count" => {
                    count = Some(if normalized(value) == "all" {
                        u64::MAX
                    } else {
                        positive()?
                    })
                }
                "chance" => {
                    let chance = value
                        .parse()
                        .ok()
                        .filter(|chance| *chance > 0.0 && *chance <= 1.0);
                    fault.chance = chance.context("chance must be above 0 and at most 1")?;
                }
                _ => bail!(
                    "'{name}' does not aim a fault; request=, topic=, nth=, count= and chance= do"
                ),
            }
        }
        fault.count = count.unwrap_or(if fault.chance < 1.0 { u64::MAX } else { 1 });
        if let Some(request) = fault.request {
            ensure!(
                fault.action != Action::Hold || request == ApiKey::Produce,
                "only a Produce request can be held"
            );
            ensure!(
                fault.topic.is_none() || requests::names_topics(request),
                "{request:?} cannot be aimed at by topic"
            );
        }
        Ok(fault)
    }
}

fn parse_action(name: &str, value: &str) -> Result<Action> {
    Ok(match (normalized(name).as_str(), value) {
        ("delay", _) => {
            let ms = value.trim_end_matches("ms").parse().ok();
            Action::Delay(ms.context("delay takes milliseconds, as in delay=600")?)
        }
        ("error", _) => Action::Error(parse_error(value)?),
        ("errorafter", _) => Action::ErrorAfter(parse_error(value)?),
        ("loseanswer", "") => Action::LoseAnswer,
        ("drop", "") => Action::Drop,
        ("hold", "") => Action::Hold,
        ("killbefore", "") => Action::KillBefore,
        ("killafter", "") => Action::KillAfter,
        _ => bail!("a fault begins with {ACTIONS}"),
    })
}

fn parse_request(name: &str) -> Result<ApiKey> {
    let names = || {
        requests::served()
            .map(|key| format!("{key:?}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    requests::served()
        .find(|key| normalized(&format!("{key:?}")) == normalized(name))
        .with_context(|| {
            format!(
                "the broker serves no request '{name}'; it serves {}",
                names()
            )
        })
}

fn parse_error(name: &str) -> Result<ResponseError> {
    let mut known = (-1..200)
        .filter_map(ResponseError::try_from_code)
        .filter(|e| !matches!(e, ResponseError::Unknown(_)));
    known
        .find(|error| {
            normalized(&format!("{error:?}")) == normalized(name)
                || name.parse() == Ok(error.code())
        })
        .with_context(|| {
            format!(
                "'{name}' is no Kafka error; give a name such as NOT_LEADER_OR_FOLLOWER, or a code"
            )
        })
}

/// So that `NOT_COORDINATOR`, `not-coordinator` and `NotCoordinator` are the same.
fn normalized(name: &str) -> String {
    name.replace(['_', '-'], "").to_ascii_lowercase()
}

/// As Kafka spells it: `NOT_COORDINATOR`.
pub fn error_name(error: ResponseError) -> String {
    let mut name = String::new();
    for letter in format!("{error:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Delay(ms) => write!(f, "delay={ms}"),
            Self::LoseAnswer => f.write_str("lose-answer"),
            Self::Drop => f.write_str("drop"),
            Self::Error(error) => write!(f, "error={}", error_name(error)),
            Self::ErrorAfter(error) => write!(f, "error-after={}", error_name(error)),
            Self::Hold => f.write_str("hold"),
            Self::KillBefore => f.write_str("kill-before"),
            Self::KillAfter => f.write_str("kill-after"),
        }
    }
}
