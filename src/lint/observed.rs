//! Holds configs against what a log directory showed. Batches carry no client id, so every link is only suspected.

use super::client::Role;
use super::key::{IDEMPOTENCE, ISOLATION};
use super::setup::{Judged, Setup};
use crate::report::{EXAMPLES, Evidence, Finding, Kind, Severity, words};

/// What the log showed, a topic at a time.
#[derive(Default)]
pub struct Observed {
    /// Counts batches without a producer id.
    pub without_producer_id: Vec<Seen>,
    /// Counts duplicates whose cause is `retry` or `no-producer-id`.
    pub retried: Vec<Seen>,
    /// The topics with transactional data.
    pub transactional: Vec<String>,
    /// The topics with aborted data.
    pub aborted: Vec<String>,
}

pub struct Seen {
    pub topic: String,
    pub count: u64,
    pub evidence: Evidence,
}

pub static KINDS: &[&Kind] = &[&CONTRADICTS, &EXPLAINS, &READS_ABORTED];

static CONTRADICTS: Kind = Kind {
    id: "config-contradicts-log",
    severity: Severity::Warning,
    title: "The config says idempotent, yet batches have no producer id",
    explanation: "An idempotent producer puts its producer id on every batch. Every producer in the given configs is \
        idempotent or transactional, so these batches were written with other settings or by another application. \
        Batches carry no client id, so eos cannot tell which.",
    remedy: "Run eos lint on the application's start-up log, which shows the settings that it really ran with. If that \
        is idempotent too, look for another writer.",
};

static EXPLAINS: Kind = Kind {
    id: "config-explains-log",
    severity: Severity::Warning,
    title: "A config could explain the duplicates or the missing producer ids",
    explanation: "The config leaves idempotence off, and the log holds what such a producer writes: batches without a \
        producer id, and a second copy whenever a response is lost. Batches carry no client id, so another writer may be \
        the source. Without duplicates this is a note.",
    remedy: "Turn idempotence on, and run eos triage on what is written afterwards.",
};

static READS_ABORTED: Kind = Kind {
    id: "config-reads-aborted",
    severity: Severity::Warning,
    title: "A consumer would receive the aborted records in the log",
    explanation: "The consumer's isolation.level is read_uncommitted, and the log holds transactional data. It gets an \
        aborted attempt as well as the retry that committed. Configs seldom name topics, so it may read other ones. \
        While nothing has been aborted this is a note.",
    remedy: "If it reads these topics, set isolation.level=read_committed.",
};

pub fn links(setup: &Setup, observed: &Observed) -> Vec<Finding> {
    let producers: Vec<_> = setup
        .with_role(Role::Producer)
        .filter(|judged| judged.judgement.verdict.starts())
        .collect();
    let are_all_on = producers
        .iter()
        .all(|judged| judged.judgement.verdict.is_on());
    let contradiction = match producers.first() {
        Some(first) if are_all_on => contradiction(first, observed),
        _ => None,
    };
    let off = producers
        .iter()
        .filter(|judged| judged.judgement.verdict.is_off());
    let readers = setup
        .with_role(Role::Consumer)
        .filter_map(|judged| reads_aborted(judged, observed));
    let links = contradiction
        .into_iter()
        .chain(off.filter_map(|judged| explanation(judged, observed)))
        .chain(readers);
    links.map(|finding| finding.suspected_if(true)).collect()
}

fn contradiction(judged: &Judged, observed: &Observed) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let (count, topics) = total(&observed.without_producer_id)?;
    let verdict = judgement.verdict.name()?;
    let batches = words::count(count, "batch");
    let have = words::verb(count, "has", "have");
    let message = format!(
        "{} is configured {verdict}, yet {batches} in {topics} {have} no producer id",
        client.label()
    );
    Some(located(
        client.own(
            CONTRADICTS
                .finding(message)
                .evidence(judgement.evidence.clone()),
        ),
        &observed.without_producer_id,
    ))
}

fn explanation(judged: &Judged, observed: &Observed) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let has_duplicates = !observed.retried.is_empty();
    let seen = if has_duplicates {
        &observed.retried
    } else {
        &observed.without_producer_id
    };
    let (count, topics) = total(seen)?;
    let effect = if has_duplicates {
        words::count(count, "duplicate")
    } else {
        format!("{} without a producer id", words::count(count, "batch"))
    };
    let line = judgement.evidence.iter().find_map(|evidence| {
        Some(format!(
            "line {} of {}",
            evidence.line?,
            evidence.file.as_ref()?
        ))
    });
    let cause = match line {
        Some(line) => format!("{line} leaves idempotence off"),
        None => format!("{} has idempotence off by default", client.label()),
    };
    let message = format!("{cause}, which could explain {effect} in {topics}");
    let severity = if has_duplicates {
        Severity::Warning
    } else {
        Severity::Note
    };
    let fix = judgement
        .fix
        .clone()
        .unwrap_or_else(|| format!("Set {} to true.", client.spell(IDEMPOTENCE)));
    let finding = EXPLAINS
        .finding(message)
        .severity(severity)
        .evidence(judgement.evidence.clone())
        .next(fix);
    Some(located(client.own(finding), seen))
}

fn reads_aborted(judged: &Judged, observed: &Observed) -> Option<Finding> {
    let client = &judged.client;
    let level = client
        .get(ISOLATION)
        .filter(|level| level.is("read_uncommitted"))?;
    let has_aborted = !observed.aborted.is_empty();
    let topics = if has_aborted {
        &observed.aborted
    } else {
        &observed.transactional
    };
    let what = if has_aborted {
        "the aborted records"
    } else {
        "any records that get aborted"
    };
    let severity = if has_aborted {
        Severity::Warning
    } else {
        Severity::Note
    };
    let message = format!(
        "{} would receive {what} in {}",
        client.label(),
        words::list(topics, EXAMPLES)
    );
    let finding = READS_ABORTED
        .finding(message)
        .severity(severity)
        .evidence([level.evidence("delivers aborted records")]);
    (!topics.is_empty()).then(|| client.own(finding))
}

fn total(seen: &[Seen]) -> Option<(u64, String)> {
    let count = seen.iter().map(|seen| seen.count).sum();
    (count > 0).then(|| {
        (
            count,
            words::list(seen.iter().map(|seen| &seen.topic), EXAMPLES),
        )
    })
}

fn located(finding: Finding, seen: &[Seen]) -> Finding {
    let finding = finding.count(seen.iter().map(|seen| seen.count).sum());
    let finding = finding.evidence(seen.iter().take(EXAMPLES).map(|seen| seen.evidence.clone()));
    if let [only] = seen {
        finding.at(&only.topic, None)
    } else {
        finding
    }
}
