//! What is wrong with a group's commits.

use std::collections::BTreeMap;

use super::kinds::{
    COMMIT_BELOW_LOG_START, COMMIT_BEYOND_LOG_END, COMMIT_FLOOD, GROUP_REWOUND,
    PENDING_OFFSET_COMMIT,
};
use super::{Commit, Groups, Position};
use crate::analyze::Inspection;
use crate::format::CONSUMER_OFFSETS;
use crate::log::{CLOCK_SKEW_MS, Histories, History, LONG_WAIT_MS, ReplicaRef};
use crate::report::{EXAMPLES, Evidence, Finding, Kind, Severity, words};

/// One group's positions in one topic.
struct Check<'a> {
    inspection: &'a Inspection,
    histories: &'a Histories,
    group: &'a str,
    positions: Vec<&'a Position>,
}

pub fn findings(inspection: &Inspection, histories: &Histories, groups: &Groups) -> Vec<Finding> {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for position in groups.coordinator.positions.iter().filter(|position| {
        inspection
            .catalog
            .scope
            .has(&position.topic, position.partition)
    }) {
        by_topic
            .entry((&*position.group, &position.topic))
            .or_default()
            .push(&**position);
    }
    let checks = by_topic.into_iter().map(|((group, _), positions)| Check {
        inspection,
        histories,
        group,
        positions,
    });
    checks
        .flat_map(|check| {
            [
                check.rewound(),
                check.beyond_end(),
                check.below_start(),
                check.pending(),
                check.flood(),
            ]
        })
        .flatten()
        .collect()
}

impl<'a> Check<'a> {
    fn topic(&self) -> &str {
        &self.positions[0].topic
    }

    fn home(&self) -> ReplicaRef<'a> {
        self.inspection.catalog.chosen(self.positions[0].home)
    }

    /// Each position whose partition the copy holds.
    fn with_logs(
        &self,
    ) -> impl Iterator<Item = (&'a Position, Commit, ReplicaRef<'a>, &'a History)> {
        self.positions.iter().filter_map(|&position| {
            let source = self
                .inspection
                .catalog
                .find(&position.topic, position.partition)
                .filter(|source| !source.replica.is_partial)?;
            Some((
                position,
                position.committed?,
                source,
                self.histories.get(source)?,
            ))
        })
    }

    /// A finding with a line of evidence for each `(position, commit, text)`, if there are any.
    fn finding(
        &self,
        kind: &'static Kind,
        message: String,
        lines: Vec<(&Position, Commit, String)>,
    ) -> Option<Finding> {
        let partition = Some(lines.first()?.0.partition)
            .filter(|&first| lines.iter().all(|line| line.0.partition == first));
        let evidence = |(position, commit, text): &(&Position, Commit, String)| -> Evidence {
            self.home().evidence(
                commit.place,
                commit.record_offset,
                format!("{}-{}: {text}", position.topic, position.partition),
            )
        };
        let finding = kind
            .finding(format!("group {} {message}", self.group))
            .at(self.topic(), partition)
            .count(lines.len() as u64);
        Some(
            finding
                .evidence(lines.iter().take(EXAMPLES).map(evidence))
                .rest(&self.history_command()),
        )
    }

    fn history_command(&self) -> String {
        self.inspection.command("groups", &["--group", self.group])
    }

    fn rewound(&self) -> Option<Finding> {
        let rewinds = || {
            self.positions.iter().flat_map(|&position| {
                position
                    .rewinds
                    .iter()
                    .rev()
                    .map(move |rewind| (position, rewind))
            })
        };
        let lines = rewinds().map(|(position, rewind)| {
            let (from, to) = (rewind.from, rewind.to.offset);
            let again = match rewind.reached.min(from) {
                reached if reached > to => {
                    format!("offsets {to} to {} were read again", reached - 1)
                }
                _ => format!("offsets {to} to {} will be read again", from - 1),
            };
            let expiry = if rewind.after_expiry {
                ", after its commit had expired or been deleted"
            } else {
                ""
            };
            (
                position,
                rewind.to,
                format!(
                    "from {from} back to {to} at {}{expiry}; {again}",
                    words::time(rewind.to.time)
                ),
            )
        });
        let count = self
            .positions
            .iter()
            .map(|position| position.rewind_count)
            .sum();
        let finding = self.finding(
            &GROUP_REWOUND,
            format!(
                "went back in {} ({})",
                self.topic(),
                words::count(count, "rewind")
            ),
            lines.collect(),
        )?;
        let may_be_new_topic = rewinds().all(|(_, rewind)| rewind.after_expiry);
        let severity = if may_be_new_topic {
            Severity::Note
        } else {
            Severity::Warning
        };
        Some(
            finding
                .count(count)
                .rest(&self.history_command())
                .suspected_if(may_be_new_topic)
                .severity(severity),
        )
    }

    /// Whether the partition and the commits are of one moment.
    fn is_consistent(&self, source: ReplicaRef<'_>) -> bool {
        self.histories.are_of_one_moment(source, self.home())
    }

    fn beyond_end(&self) -> Option<Finding> {
        let mut severity = Severity::Note;
        let lines =
            self.with_logs()
                .filter_map(|(position, commit, source, history)| {
                    let lost_from = history
                        .end_of_epoch(commit.leader_epoch)
                        .filter(|&end| commit.leader_epoch >= 0 && end < commit.offset);
                    // Compaction may have taken the first records of the next epoch, but that only moves its start up.
                    if let Some(end) = lost_from {
                        severity = Severity::Error;
                        return Some((
                            position,
                            commit,
                            format!(
                                "committed {} under leader epoch {}, which now ends at {end}",
                                commit.offset, commit.leader_epoch
                            ),
                        ));
                    }
                    (commit.offset > history.log_end && !history.has_loss_from(history.log_end))
                        .then(|| {
                            let is_later = |time: Option<i64>, margin| {
                                time > Some(commit.time.saturating_add(margin))
                            };
                            let is_whole = self.is_consistent(source)
                                && self.inspection.catalog.metadata.has_one_broker();
                            severity = severity.max(match () {
                                () if is_whole || is_later(history.broker_time, CLOCK_SKEW_MS) => {
                                    Severity::Error
                                }
                                () if source.replica.is_shut_down
                                    || is_later(history.last_timestamp, 10 * CLOCK_SKEW_MS) =>
                                {
                                    Severity::Warning
                                }
                                () => Severity::Note,
                            });
                            (
                                position,
                                commit,
                                format!(
                                    "committed {} at {}; the log ends at {}",
                                    commit.offset,
                                    words::time(commit.time),
                                    history.log_end
                                ),
                            )
                        })
                });
        let lines = lines.collect();
        let finding = self.finding(
            &COMMIT_BEYOND_LOG_END,
            format!("has committed past what {} holds", self.topic()),
            lines,
        )?;
        let finding = finding
            .severity(severity)
            .suspected_if(severity < Severity::Error);
        Some(match severity {
            Severity::Note => finding.next("probably nothing: the partition may just have been copied before the commits. Copy it again to be sure."),
            _ => finding,
        })
    }

    fn below_start(&self) -> Option<Finding> {
        let mut is_proven = false;
        let lines = self
            .with_logs()
            .filter_map(|(position, commit, source, history)| {
                let is_tiered = self.inspection.catalog.metadata.is_tiered(self.topic());
                // Streams deletes from its repartition topics right behind its own commits.
                let is_expected = is_tiered
                    || self.topic().ends_with("-repartition") && !self.is_consistent(source);
                let is_uncopied = || {
                    source
                        .partition
                        .replicas
                        .iter()
                        .any(|copy| copy.uncopied().contains(&commit.offset))
                };
                ((0..history.log_start).contains(&commit.offset) && !is_expected && !is_uncopied())
                    .then(|| {
                        is_proven |= self.is_consistent(source);
                        (
                            position,
                            commit,
                            format!(
                                "committed {} at {}; the log starts at {}",
                                commit.offset,
                                words::time(commit.time),
                                history.log_start
                            ),
                        )
                    })
            });
        let lines = lines.collect();
        Some(
            self.finding(
                &COMMIT_BELOW_LOG_START,
                format!("had not read records that are gone from {}", self.topic()),
                lines,
            )?
            .suspected_if(!is_proven),
        )
    }

    fn pending(&self) -> Option<Finding> {
        let pending = || {
            self.positions
                .iter()
                .filter_map(|&position| Some((position, position.pending?)))
        };
        let lines = pending().map(|(position, (producer_id, commit))| {
            (
                position,
                commit,
                format!(
                    "offset {} is pending in a transaction of producer {producer_id} since {}",
                    commit.offset,
                    words::time(commit.time)
                ),
            )
        });
        let since = pending().map(|(_, (_, commit))| commit.time).min()?;
        let is_old = self.histories.get(self.home())?.broker_time
            >= Some(since.saturating_add(LONG_WAIT_MS));
        let message = format!(
            "has a commit for {} in an open transaction, so no successor can start",
            self.topic()
        );
        Some(
            self.finding(&PENDING_OFFSET_COMMIT, message, lines.collect())?
                .severity(if is_old {
                    Severity::Warning
                } else {
                    Severity::Note
                }),
        )
    }

    fn flood(&self) -> Option<Finding> {
        let sum = |figure: fn(&Position) -> u64| {
            self.positions
                .iter()
                .map(|position| figure(position))
                .sum::<u64>()
        };
        let (commits, idle, bytes) = (
            sum(|p| p.commits),
            sum(|p| p.idle_commits),
            sum(|p| p.bytes),
        );
        let (busiest, last) = self
            .positions
            .iter()
            .filter_map(|&position| Some((position, position.committed?)))
            .max_by_key(|(position, _)| position.commits)?;
        let span = last.time.saturating_sub(busiest.first_time).max(1);
        if commits < 5000 || idle * 10 < commits * 9 && busiest.commits * 100 < span as u64 {
            return None;
        }
        let message = format!(
            "wrote {} ({}) for {} to {CONSUMER_OFFSETS}; {} changed nothing",
            words::count(commits, "commit"),
            words::bytes(bytes),
            self.topic(),
            words::number(idle)
        );
        let line = (
            busiest,
            last,
            format!(
                "{} in {}",
                words::count(busiest.commits, "commit"),
                words::duration(span)
            ),
        );
        let severity = if bytes >= 100_000_000 {
            Severity::Warning
        } else {
            Severity::Note
        };
        Some(
            self.finding(&COMMIT_FLOOD, message, vec![line])?
                .count(commits)
                .severity(severity),
        )
    }
}
