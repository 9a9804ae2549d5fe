//! `--fault crash-each`: one run for each moment at which a service may lose or repeat an event.
//!
//! A first run without a crash shows which requests the service sends, and so which moments it has.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use kafka_protocol::messages::ApiKey;

use super::verdict::{Effects, Outcome, Verdict};
use super::{Args, tell};
use crate::broker::Activity;
use crate::cli::Exit;
use crate::present;
use crate::render::junit;
use crate::report::{NotCovered, Report, Table, Value, words};
use crate::row;

/// The first commit has no offset to go back to, and the second has. The third is for a service
/// that commits one batch behind.
const COMMITS_TO_CRASH_AT: u64 = 3;

/// The requests that change something, so that a client must cope with not knowing whether they
/// did.
const WRITES: [ApiKey; 7] = [
    ApiKey::InitProducerId,
    ApiKey::AddPartitionsToTxn,
    ApiKey::Produce,
    ApiKey::AddOffsetsToTxn,
    ApiKey::TxnOffsetCommit,
    ApiKey::EndTxn,
    ApiKey::OffsetCommit,
];

struct Moment {
    name: String,
    /// As `--fault` takes it.
    fault: Option<String>,
    /// A service that batches by time may commit less often than in the first run, but never not at
    /// all.
    may_not_come: bool,
}

struct Trial {
    moment: Moment,
    verdict: Verdict,
}

pub fn gate(args: &Args, directory: &Path) -> Result<Exit> {
    fs::create_dir_all(directory)?;
    ensure!(
        fs::read_dir(directory)?.next().is_none(),
        "--fault crash-each needs a new or empty --dir, to keep a log for each run in"
    );
    let no_crash = Moment {
        name: "no crash".into(),
        fault: None,
        may_not_come: false,
    };
    let mut first = Trial::run(args, directory, no_crash)?;
    if first.verdict.outcome == Outcome::Passed && first.verdict.activity.offset_commits == 0 {
        first.verdict.outcome = Outcome::Inconclusive;
        first.verdict.doubts.push(
            "the service commits no offsets, so there is no commit to crash it at; \
             aim a kill yourself, as in --fault kill-after,request=Fetch,nth=2"
                .into(),
        );
    }
    let moments = match first.verdict.outcome {
        Outcome::Passed => moments(&first.verdict.activity),
        Outcome::Inconclusive | Outcome::Failed => Vec::new(),
    };
    let mut trials = vec![first];
    for moment in moments {
        trials.push(Trial::run(args, directory, moment)?);
    }

    let cases: Vec<_> = trials.iter().map(Trial::junit_case).collect();
    let outcome = trials.iter().filter_map(Trial::outcome).max();
    let doubts: Vec<_> = trials.iter().filter_map(Trial::doubt).collect();
    args.conclude(
        report(trials),
        &cases,
        outcome.unwrap_or(Outcome::Inconclusive),
        &doubts,
    )
}

fn moments(activity: &Activity) -> Vec<Moment> {
    let mut moments = Vec::new();
    for nth in 1..=activity.offset_commits.min(COMMITS_TO_CRASH_AT) {
        moments.extend(["before", "after"].map(|side| Moment {
            name: format!("crash {side} commit {nth}"),
            fault: Some(format!("kill-{side},nth={nth}")),
            may_not_come: nth > 1,
        }));
    }
    let sent = WRITES
        .into_iter()
        .filter(|&request| activity.has_sent(request));
    moments.extend(sent.map(|request| Moment {
        name: format!("lost {request:?} response"),
        fault: Some(format!("lose-answer,request={request:?}")),
        may_not_come: false,
    }));
    moments
}

impl Moment {
    fn flags(&self) -> Option<String> {
        Some(format!("--fault {}", self.fault.as_ref()?))
    }
}

impl Trial {
    fn run(args: &Args, root: &Path, moment: Moment) -> Result<Self> {
        tell(format!("running with {}", moment.name));
        let mut faults = args.faults();
        faults.extend(moment.fault.as_deref().map(str::parse).transpose()?);
        let directory = root.join(moment.name.replace(' ', "-"));
        let verdict = Verdict::reach(args, &directory, &faults)?;
        Ok(Self { moment, verdict })
    }

    /// `None` if the run was sound, and ended before its moment came.
    fn outcome(&self) -> Option<Outcome> {
        let verdict = &self.verdict;
        let has_not_come = verdict.faults.last().is_some_and(|armed| armed.fired == 0);
        let is_otherwise_sound = verdict.outcome == Outcome::Inconclusive
            && verdict.effects.is_some()
            && verdict.doubts.len() == 1;
        let is_skipped = self.moment.may_not_come && has_not_come && is_otherwise_sound;
        (!is_skipped).then_some(verdict.outcome)
    }

    fn doubt(&self) -> Option<String> {
        (self.outcome()? == Outcome::Inconclusive).then(|| {
            format!(
                "with {}, {}",
                self.moment.name,
                self.verdict.doubts.join("; ")
            )
        })
    }

    fn junit_case(&self) -> junit::Case {
        let name = match self.moment.flags() {
            Some(flags) => format!("{} ({flags})", self.moment.name),
            None => self.moment.name.clone(),
        };
        let mut case = self.verdict.junit_case(&name);
        if self.outcome().is_none() {
            case.result = junit::CaseResult::Skipped(self.verdict.doubts.join("; "));
        }
        case
    }

    fn row(&self) -> [Value<'static>; 7] {
        let result: &str = self.outcome().map_or("skipped", Into::into);
        let effects = self.outcome().and(self.verdict.effects);
        row![
            self.moment.name.clone(),
            result,
            effects.map(|effects| effects.lost),
            effects.map(|effects| effects.duplicated),
            effects.and_then(|effects| effects.reordered),
            self.moment.flags(),
            self.verdict.doubts.iter().cloned().collect::<Value<'_>>(),
        ]
    }

    /// What it did to the events, as in `lost 50 and duplicated 3`.
    fn harm(&self) -> Option<String> {
        let Effects {
            lost,
            duplicated,
            reordered,
        } = self.verdict.effects?;
        let counts = [
            ("lost", lost),
            ("duplicated", duplicated),
            ("reordered", reordered.unwrap_or(0)),
        ];
        let harms = counts.into_iter().filter(|&(_, count)| count > 0);
        let harms: Vec<_> = harms
            .map(|(harm, count)| format!("{harm} {}", words::count(count, "event")))
            .collect();
        (!harms.is_empty()).then(|| words::list(harms, counts.len()))
    }
}

/// The matrix, and each kind of finding as the first run that raised it shows it.
fn report(trials: Vec<Trial>) -> Report {
    const COLUMNS: &[&str; 7] = &[
        "moment",
        "result",
        "lost",
        "duplicated",
        "reordered",
        "flags",
        "doubts",
    ];
    let mut report = Report::default();
    let matrix = Table::listed("runs", COLUMNS, trials.iter().map(Trial::row));
    report
        .tables
        .push(matrix.showing(&["moment", "result", "lost", "duplicated", "reordered"]));

    let outcomes: Vec<_> = trials.iter().filter_map(Trial::outcome).collect();
    if outcomes.iter().all(|&outcome| outcome == Outcome::Passed) {
        present::gate::passed_every_run(&mut report, outcomes.len() as u64);
    }
    if trials.len() == 1 {
        report.not_covered.push(NotCovered::new(
            "crashes and lost responses, which are tried once a run without them passes",
        ));
    }
    for trial in trials {
        let name = &trial.moment.name;
        match (trial.outcome(), trial.moment.flags()) {
            (None, _) => report.not_covered.push(NotCovered::new(format!(
                "a {name}: that run ended with fewer commits"
            ))),
            (Some(Outcome::Failed), Some(flags)) => report.summary.push(format!(
                "{flags} repeats the {name}, which {}.",
                trial.harm().unwrap_or_else(|| "failed the run".into())
            )),
            _ => {}
        }
        let mut findings = trial.verdict.report.findings;
        findings.retain(|finding| {
            !report
                .findings
                .iter()
                .any(|known| known.id == finding.id && known.severity >= finding.severity)
        });
        for mut finding in findings {
            finding.message = format!("with {name}, {}", finding.message);
            finding.more = None;
            report.findings.push(finding);
        }
        report.not_covered.extend(trial.verdict.report.not_covered);
    }
    report
}
