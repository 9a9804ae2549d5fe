//! What becomes of a client.

use super::client::{Client, Role};
use super::document::MAYBE_UNSET;
use super::key::{ACKS, IDEMPOTENCE, IN_FLIGHT, RETRIES, TRANSACTIONAL_ID};
use super::setting::Setting;
use crate::report::{Evidence, Finding, Kind, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Transactional,
    Idempotent,
    SilentlyOff,
    Off,
    WillNotStart(Refusal),
    Unknown,
    /// A consumer that starts. Idempotence is no matter for it.
    Reads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    Conflict,
    Invalid,
    Timeout,
    Incomplete,
}

impl Verdict {
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Transactional => "transactional",
            Self::Idempotent => "idempotent",
            Self::SilentlyOff => "silently-off",
            Self::Off => "off",
            Self::WillNotStart(_) => "will-not-start",
            Self::Unknown => "unknown",
            Self::Reads => return None,
        })
    }

    pub fn is_on(self) -> bool {
        matches!(self, Self::Transactional | Self::Idempotent)
    }

    pub fn is_off(self) -> bool {
        matches!(self, Self::SilentlyOff | Self::Off)
    }

    pub fn starts(self) -> bool {
        !matches!(self, Self::WillNotStart(_))
    }
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The keys behind a verdict other than the default.
    pub cause: Vec<String>,
    pub evidence: Vec<Evidence>,
    /// A clause that follows a colon.
    pub why: String,
    pub fix: Option<String>,
}

impl Judgement {
    pub fn new(verdict: Verdict, why: impl Into<String>) -> Self {
        Self {
            verdict,
            cause: Vec::new(),
            evidence: Vec::new(),
            why: why.into(),
            fix: None,
        }
    }

    pub fn refusal(refusal: Refusal, why: impl Into<String>) -> Self {
        Self::new(Verdict::WillNotStart(refusal), why)
    }

    pub fn because(mut self, setting: &Setting, label: &str) -> Self {
        self.cause.push(setting.key.into());
        self.beside(setting, label)
    }

    /// Shows a setting that matters without being the cause.
    pub fn beside(mut self, setting: &Setting, label: &str) -> Self {
        self.evidence.push(setting.evidence(label));
        self
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }

    /// Tells the verdict as a finding; `outcome` follows the client's name.
    pub fn finding(&self, kind: &'static Kind, client: &Client, outcome: &str) -> Finding {
        let finding = kind.finding(format!("{} {outcome}: {}", client.label(), self.why));
        finding
            .evidence(self.evidence.clone())
            .next(self.fix.as_deref().unwrap_or(kind.remedy))
    }
}

/// For each key that decides the verdict, two values that pull it apart. An empty id is no id.
const DECIDING: [(&str, [&str; 2]); 5] = [
    (IDEMPOTENCE, ["true", "false"]),
    (ACKS, ["-1", "1"]),
    (RETRIES, ["1", "0"]),
    (IN_FLIGHT, ["1", "6"]),
    (TRANSACTIONAL_ID, ["", "some-id"]),
];

pub fn judge(client: &Client) -> Judgement {
    if let Some(ruling) = &client.ruling {
        return ruling.clone();
    }
    if let Some(refusal) = (client.library.refuse)(client) {
        return refusal;
    }
    if client.role == Role::Consumer {
        return Judgement::new(Verdict::Reads, "");
    }
    let is_unresolved = |key: &str| match client.settings.get(key) {
        // Any id makes the producer transactional, so only one that may be missing is open.
        Some(id) if key == TRANSACTIONAL_ID => id.value.starts_with(MAYBE_UNSET),
        Some(setting) => setting.is_unresolved(),
        None => false,
    };
    let open: Vec<_> = DECIDING
        .into_iter()
        .filter(|(key, _)| is_unresolved(key))
        .collect();
    let outcome = |choices: usize| {
        let mut client = client.clone();
        for (index, (key, values)) in open.iter().enumerate() {
            client
                .settings
                .entry(key)
                .and_modify(|setting| setting.value = values[choices >> index & 1].into());
        }
        client.library.judge(&client)
    };
    // A placeholder matters only if its value can change the verdict.
    let best = outcome(0);
    if (1..1 << open.len()).all(|choices| outcome(choices).verdict == best.verdict) {
        return best;
    }
    let changes_verdict = |index: &usize| {
        (0..1 << open.len())
            .any(|choices| outcome(choices).verdict != outcome(choices ^ (1 << index)).verdict)
    };
    let deciding: Vec<_> = (0..open.len())
        .filter(changes_verdict)
        .map(|index| &client.settings[open[index].0])
        .collect();
    let keys = words::list(deciding.iter().map(|setting| setting.key), deciding.len());
    let mut unknown = Judgement::new(
        Verdict::Unknown,
        format!("it depends on {keys}, and eos could not find the value"),
    );
    for setting in &deciding {
        unknown = unknown.because(setting, "eos lost the trail here");
    }
    if client.is_in_code || deciding.iter().any(|setting| setting.entry().is_none()) {
        let spelled = words::list(
            deciding.iter().map(|setting| client.spell(setting.key)),
            deciding.len(),
        );
        return unknown.fix(format!(
            "Give {spelled} a value or a default that eos can see."
        ));
    }
    unknown
}

/// The setting by which the user or the framework demands idempotence.
pub fn demand(client: &Client) -> Option<&Setting> {
    let explicit = client
        .settings
        .get(IDEMPOTENCE)
        .filter(|setting| setting.flag() == Some(true));
    client
        .settings
        .get(TRANSACTIONAL_ID)
        .filter(|id| !id.value.is_empty())
        .or(explicit)
}
