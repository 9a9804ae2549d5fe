use super::{Check, Rule};
use crate::lint::key::{POLL_INTERVAL, POLL_RECORDS};
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

/// One slow call to a database or a service takes about this long.
const ENOUGH_MS_PER_RECORD: i64 = 100;

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "short-poll-interval",
        severity: Severity::Note,
        title: "There is little time for each record between polls",
        explanation: "A consumer that overruns max.poll.interval.ms loses its partitions, and another processes the \
            same records again. This is raised when the interval leaves less than 100 ms for each of \
            max.poll.records. Shown only with --pedantic.",
        remedy: "Lower max.poll.records, or raise max.poll.interval.ms.",
    },
    check: Check::Consumer(check),
    is_quiet: true,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let interval = client.get(POLL_INTERVAL)?;
    let records = client.get(POLL_RECORDS)?;
    let each = interval
        .number()?
        .checked_div(records.number()?)
        .filter(|each| *each < ENOUGH_MS_PER_RECORD)?;
    let finding = RULE.kind.finding(format!(
        "{} has {each} ms for each record of a full poll",
        client.label()
    ));
    Some(finding.evidence([
        interval.evidence("the time allowed"),
        records.evidence("the records to process in it"),
    ]))
}
