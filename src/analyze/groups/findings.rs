//! What is wrong with a group's commits.

use std::collections::BTreeMap;

use super::{Commit, Groups, Position};
use crate::analyze::Inspection;
use crate::format::CONSUMER_OFFSETS;
use crate::report::{EXAMPLES, Evidence, Finding, Kind, Severity, words};
use crate::scan::{CLOCK_SKEW_MS, Histories, History, LONG_WAIT_MS, Source};

pub static KINDS: &[&Kind] =
    &[&GROUP_REWOUND, &COMMIT_BEYOND_LOG_END, &COMMIT_BELOW_LOG_START, &PENDING_OFFSET_COMMIT, &COMMIT_FLOOD];

static GROUP_REWOUND: Kind = Kind {
    id: "group-rewound",
    severity: Severity::Warning,
    title: "A group's committed offset went back",
    explanation: "The group handles the records in between a second time, although the log holds each of them once. An offset \
        reset or a seek does this, and so does a member that commits late after a rebalance. Where the earlier commit had expired \
        or been deleted, it is only suspected, since a topic that was created anew looks the same.",
    remedy: "find out who reset the group or seeked. Unless its work is idempotent, check the results for that range with `eos audit`.",
};

static COMMIT_BEYOND_LOG_END: Kind = Kind {
    id: "commit-beyond-log-end",
    severity: Severity::Error,
    title: "A group has committed past the end of the log",
    explanation: "The group read records that the log has lost since, as after an unclean election, or someone set its offset by \
        hand. It will skip new records, or be reset by auto.offset.reset. Directories are copied one after another, so a commit \
        that is merely newer than the copy of the partition looks the same. eos tells them apart by leader epochs, by broker \
        timestamps and by a clean shutdown, and otherwise gives a note.",
    remedy: "compare the replicas with `eos diff`, then reset the group to the first offset that it has not really handled.",
};

static COMMIT_BELOW_LOG_START: Kind = Kind {
    id: "commit-below-log-start",
    severity: Severity::Warning,
    title: "Records were deleted before a group read them",
    explanation: "The group's commit lies below the log start, so it will be reset by auto.offset.reset and never see the records in \
        between. In a copy of a running broker it is only suspected, since the commits may have been copied first.",
    remedy: "recover that range from its source if the group needed it, and keep retention above the group's longest pause.",
};

static PENDING_OFFSET_COMMIT: Kind = Kind {
    id: "pending-offset-commit",
    severity: Severity::Note,
    title: "An offset commit waits in an open transaction",
    explanation: "Until that transaction ends, a consumer that takes over these partitions gets UNSTABLE_OFFSET_COMMIT and cannot \
        start, although the topic itself is not held back. Every exactly-once application is in this state for moments, so it is a \
        warning only after 15 minutes.",
    remedy: "restart the producer under the same transactional.id, which ends the transaction. `eos txns` says whose it is.",
};

static COMMIT_FLOOD: Kind = Kind {
    id: "commit-flood",
    severity: Severity::Note,
    title: "A group floods __consumer_offsets",
    explanation: "The group has at least 5,000 commits in the log, and either repeats the same offsets or commits ten times a second \
        in each partition. That fills one partition of __consumer_offsets and slows the coordinator's start. From 100 MB on it is \
        a warning.",
    remedy: "commit once for each poll and only after progress, and check that the log cleaner is running.",
};

/// One group's positions in one topic.
struct Check<'a> {
    inspection: &'a Inspection,
    histories: &'a Histories,
    group: &'a str,
    positions: Vec<&'a Position>,
}

pub fn findings(inspection: &Inspection, histories: &Histories, groups: &Groups) -> Vec<Finding> {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for position in groups
        .coordinator
        .positions
        .iter()
        .filter(|position| inspection.catalog.scope.has(&position.topic, position.partition))
    {
        by_topic.entry((position.group.as_str(), &position.topic)).or_default().push(position);
    }
    let checks = by_topic.into_iter().map(|((group, _), positions)| Check { inspection, histories, group, positions });
    checks
        .flat_map(|check| [check.rewound(), check.beyond_end(), check.below_start(), check.pending(), check.flood()])
        .flatten()
        .collect()
}

impl<'a> Check<'a> {
    fn topic(&self) -> &str {
        &self.positions[0].topic
    }

    fn home(&self) -> Source<'a> {
        self.inspection.catalog.leading(self.positions[0].home)
    }

    /// Each position whose partition the copy holds.
    fn with_logs(&self) -> impl Iterator<Item = (&'a Position, Commit, Source<'a>, &'a History)> {
        self.positions.iter().filter_map(|&position| {
            let source = self
                .inspection
                .catalog
                .find(&position.topic, position.partition)
                .filter(|source| !source.replica.is_partial)?;
            Some((position, position.committed?, source, self.histories.get(source)?))
        })
    }

    /// A finding with a line of evidence for each `(position, commit, text)`, if there are any.
    fn finding(
        &self,
        kind: &'static Kind,
        message: String,
        lines: Vec<(&Position, Commit, String)>,
    ) -> Option<Finding> {
        let partition =
            Some(lines.first()?.0.partition).filter(|&first| lines.iter().all(|line| line.0.partition == first));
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
        Some(finding.evidence(lines.iter().take(EXAMPLES).map(evidence)).rest(&self.history_command()))
    }

    fn history_command(&self) -> String {
        self.inspection.command("groups", &["--group", self.group])
    }

    fn rewound(&self) -> Option<Finding> {
        let rewinds = || {
            self.positions
                .iter()
                .flat_map(|&position| position.rewinds.iter().rev().map(move |rewind| (position, rewind)))
        };
        let lines = rewinds().map(|(position, rewind)| {
            let (from, to) = (rewind.from, rewind.to.offset);
            let again = match rewind.reached.min(from) {
                reached if reached > to => format!("offsets {to} to {} were read again", reached - 1),
                _ => format!("offsets {to} to {} will be read again", from - 1),
            };
            let expiry = if rewind.after_expiry { ", after its commit had expired or been deleted" } else { "" };
            (
                position,
                rewind.to,
                format!("from {from} back to {to} at {}{expiry}; {again}", words::time(rewind.to.time)),
            )
        });
        let count = self.positions.iter().map(|position| position.rewind_count).sum();
        let finding = self.finding(
            &GROUP_REWOUND,
            format!("went back in {} ({})", self.topic(), words::count(count, "rewind")),
            lines.collect(),
        )?;
        Some(
            finding
                .count(count)
                .rest(&self.history_command())
                .suspected_if(rewinds().all(|(_, rewind)| rewind.after_expiry)),
        )
    }

    /// Whether the partition and the commits are of one moment.
    fn is_consistent(&self, source: Source<'_>) -> bool {
        source.replica.log_dir.is_shut_down && source.replica.log_dir.path == self.home().replica.log_dir.path
    }

    fn beyond_end(&self) -> Option<Finding> {
        let mut severity = Severity::Note;
        let lines = self.with_logs().filter_map(|(position, commit, source, history)| {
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
            (commit.offset > history.log_end && !history.has_loss_from(history.log_end)).then(|| {
                let is_later = |time: Option<i64>, margin| time > Some(commit.time.saturating_add(margin));
                let is_whole = self.is_consistent(source) && self.inspection.catalog.metadata.brokers.len() == 1;
                severity = severity.max(match () {
                    () if is_whole || is_later(history.broker_time, CLOCK_SKEW_MS) => Severity::Error,
                    () if self.is_consistent(source) || is_later(history.last_timestamp, 10 * CLOCK_SKEW_MS) => {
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
        let finding =
            self.finding(&COMMIT_BEYOND_LOG_END, format!("has committed past what {} holds", self.topic()), lines)?;
        let finding = finding.severity(severity).suspected_if(severity < Severity::Error);
        Some(match severity {
            Severity::Note => finding.next("probably nothing: the partition may just have been copied before the commits. Copy it again to be sure."),
            _ => finding,
        })
    }

    fn below_start(&self) -> Option<Finding> {
        let mut is_proven = false;
        let lines = self.with_logs().filter_map(|(position, commit, source, history)| {
            let is_tiered =
                self.inspection.catalog.metadata.config(self.topic(), "remote.storage.enable") == Some("true");
            // Streams deletes from its repartition topics right behind its own commits.
            let is_expected = is_tiered || self.topic().ends_with("-repartition") && !self.is_consistent(source);
            let is_uncopied = || source.partition.replicas.iter().any(|copy| copy.uncopied().contains(&commit.offset));
            ((0..history.log_start).contains(&commit.offset) && !is_expected && !is_uncopied()).then(|| {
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
        let pending = || self.positions.iter().filter_map(|&position| Some((position, position.pending?)));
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
        let is_old = self.histories.get(self.home())?.broker_time >= Some(since.saturating_add(LONG_WAIT_MS));
        let message = format!("has a commit for {} in an open transaction, so no successor can start", self.topic());
        Some(self.finding(&PENDING_OFFSET_COMMIT, message, lines.collect())?.severity(if is_old {
            Severity::Warning
        } else {
            Severity::Note
        }))
    }

    fn flood(&self) -> Option<Finding> {
        let sum = |figure: fn(&Position) -> u64| self.positions.iter().map(|position| figure(position)).sum::<u64>();
        let (commits, idle, bytes) = (sum(|p| p.commits), sum(|p| p.idle_commits), sum(|p| p.bytes));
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
        let line = (busiest, last, format!("{} in {}", words::count(busiest.commits, "commit"), words::duration(span)));
        let severity = if bytes >= 100_000_000 { Severity::Warning } else { Severity::Note };
        Some(self.finding(&COMMIT_FLOOD, message, vec![line])?.count(commits).severity(severity))
    }
}
