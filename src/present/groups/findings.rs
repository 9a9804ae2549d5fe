//! A finding for each fault of a group.

use super::kinds::{
    COMMIT_BELOW_LOG_START, COMMIT_BEYOND_LOG_END, COMMIT_FLOOD, COMMIT_OFF_BY_ONE, GROUP_REWOUND,
    PENDING_OFFSET_COMMIT, POISON_RECORD,
};
use crate::analyze::Inspection;
use crate::analyze::groups::{
    BelowStart, BeyondEnd, Commit, Encoding, Fault, Flood, GroupFault, Likelihood, PendingCommit,
    PoisonRecord, Rewind,
};
use crate::format::CONSUMER_OFFSETS;
use crate::log::PartitionIdx;
use crate::report::{EXAMPLES, Finding, Kind, Severity, words};

pub fn finding(inspection: &Inspection, found: &GroupFault<'_>) -> Finding {
    let writer = Writer { inspection, found };
    let finding = match &found.fault {
        Fault::Rewound { count, rewinds } => writer.rewound(*count, rewinds),
        Fault::BeyondEnd(commits) => writer.beyond_end(commits),
        Fault::BelowStart(commits) => writer.below_start(commits),
        Fault::Pending { commits, is_old } => writer.pending(commits, *is_old),
        Fault::Flood(flood) => writer.flood(flood),
        Fault::Poison {
            partition,
            commit,
            poison,
        } => writer.poison(*partition, *commit, poison),
        Fault::OffByOne(commits) => writer.off_by_one(commits),
    };
    finding.about(found.group).suspected_if(!found.is_proven)
}

struct Writer<'a> {
    inspection: &'a Inspection,
    found: &'a GroupFault<'a>,
}

/// A line of evidence about one commit.
struct Line {
    partition: i32,
    commit: Commit,
    text: String,
}

impl Writer<'_> {
    /// `predicate` follows the group's name.
    fn finding(&self, kind: &'static Kind, predicate: &str, lines: Vec<Line>) -> Finding {
        let GroupFault { group, topic, .. } = self.found;
        let first = lines[0].partition;
        let is_one_partition = lines.iter().all(|line| line.partition == first);
        let catalog = &self.inspection.catalog;
        let coordinator = catalog.chosen(self.found.coordinator_partition);
        let evidence = lines.iter().take(EXAMPLES).map(|line| {
            let text = format!("{topic}-{}: {}", line.partition, line.text);
            coordinator.evidence(line.commit.address, line.commit.record_offset, text)
        });
        kind.finding(format!("group {group} {predicate}"))
            .at(topic, is_one_partition.then_some(first))
            .count(lines.len() as u64)
            .evidence(evidence)
            .rest(&self.history_command())
    }

    fn history_command(&self) -> String {
        self.inspection
            .command("groups", &["--group", self.found.group])
    }

    fn rewound(&self, count: u64, rewinds: &[(i32, Rewind)]) -> Finding {
        let lines = rewinds.iter().map(|(partition, rewind)| Line {
            partition: *partition,
            commit: rewind.to,
            text: describe_rewind(rewind),
        });
        let rewinds_counted = words::count(count, "rewind");
        let predicate = format!("went back in {} ({rewinds_counted})", self.found.topic);
        let may_be_new_topic = rewinds.iter().all(|(_, rewind)| rewind.after_expiry);
        let first_time = rewinds.iter().map(|(_, rewind)| rewind.to.time).min();
        self.finding(&GROUP_REWOUND, &predicate, lines.collect())
            .when(", first at", first_time)
            .count(count)
            .rest(&self.history_command())
            .severity(warning_if(!may_be_new_topic))
    }

    fn beyond_end(&self, commits: &[BeyondEnd]) -> Finding {
        let line = |beyond: &BeyondEnd| {
            let BeyondEnd { commit, end, .. } = *beyond;
            let text = if beyond.is_end_of_epoch {
                let epoch = commit.leader_epoch;
                let offset = commit.offset;
                format!("committed {offset} under leader epoch {epoch}, which now ends at {end}")
            } else {
                format!("{}; the log ends at {end}", committed(commit))
            };
            Line {
                partition: beyond.partition,
                commit,
                text,
            }
        };
        let predicate = format!("has committed past what {} holds", self.found.topic);
        let lines = commits.iter().map(line).collect();
        let finding = self.finding(&COMMIT_BEYOND_LOG_END, &predicate, lines);
        match commits.iter().map(|beyond| beyond.likelihood).max() {
            Some(Likelihood::Proven) => finding,
            Some(Likelihood::Likely) => finding.severity(Severity::Warning).next(
                "copy the partition again, after the commits. If the commit is still past its \
                 end, compare the replicas with `eos diff`.",
            ),
            _ => finding.severity(Severity::Note).next(
                "probably nothing: the partition may just have been copied before the commits. \
                 Copy it again to be sure.",
            ),
        }
    }

    fn below_start(&self, commits: &[BelowStart]) -> Finding {
        let lines = commits.iter().map(|below| Line {
            partition: below.partition,
            commit: below.commit,
            text: format!(
                "{}; the log starts at {}",
                committed(below.commit),
                below.log_start
            ),
        });
        let predicate = format!(
            "had not read records that are gone from {}",
            self.found.topic
        );
        self.finding(&COMMIT_BELOW_LOG_START, &predicate, lines.collect())
    }

    fn pending(&self, commits: &[(i32, PendingCommit)], is_old: bool) -> Finding {
        let lines = commits.iter().map(|(partition, pending)| Line {
            partition: *partition,
            commit: pending.commit,
            text: format!(
                "offset {} is pending in a transaction of producer {} since {}",
                pending.commit.offset,
                pending.producer_id,
                words::time(pending.commit.time)
            ),
        });
        let predicate = format!(
            "has a commit for {} in an open transaction, so no successor can start",
            self.found.topic
        );
        self.finding(&PENDING_OFFSET_COMMIT, &predicate, lines.collect())
            .severity(warning_if(is_old))
    }

    fn flood(&self, flood: &Flood<'_>) -> Finding {
        let predicate = format!(
            "wrote {} ({}) for {} to {CONSUMER_OFFSETS}; {} changed nothing",
            words::count(flood.commits, "commit"),
            words::bytes(flood.bytes),
            self.found.topic,
            words::number(flood.idle_commits)
        );
        let commits = words::count(flood.busiest.activity.commits.into(), "commit");
        let line = Line {
            partition: flood.busiest.partition,
            commit: flood.last,
            text: format!("{commits} in {}", words::duration(flood.span_ms)),
        };
        self.finding(&COMMIT_FLOOD, &predicate, vec![line])
            .count(flood.commits)
            .severity(warning_if(flood.is_heavy))
    }

    fn poison(&self, partition: PartitionIdx, commit: Commit, poison: &PoisonRecord) -> Finding {
        let replica = self.inspection.catalog.chosen(partition);
        let partition = replica.partition;
        let offset = poison.record.offset;
        let line = Line {
            partition: partition.index,
            commit,
            text: format!(
                "{}; members have joined {} since, last at {}",
                committed(commit),
                words::count(poison.restarts as u64, "time"),
                words::time(poison.last_restart)
            ),
        };
        let predicate = format!("keeps restarting at offset {offset} of {partition}");
        let mut finding = self.finding(&POISON_RECORD, &predicate, vec![line]);
        let oddity = oddity(poison);
        let text = format!("{partition} offset {offset}: the record that is unlike the others");
        finding
            .evidence
            .insert(0, replica.evidence_at_offset(offset, text));
        let number = partition.index.to_string();
        let offset = offset.to_string();
        let arguments = [
            "--topic",
            &partition.topic,
            "--partition",
            &number,
            "--at",
            &offset,
        ];
        finding
            .cause(oddity)
            .commands([self.inspection.command("dump", &arguments)])
    }

    fn off_by_one(&self, commits: &[(i32, Commit)]) -> Finding {
        let lines = commits.iter().map(|(partition, commit)| Line {
            partition: *partition,
            commit: *commit,
            text: format!(
                "{}, which leaves the last record to read",
                committed(*commit)
            ),
        });
        let predicate = format!(
            "rests exactly one record behind in every partition of {}, so it may commit the \
             offset that it read and not the next",
            self.found.topic
        );
        self.finding(&COMMIT_OFF_BY_ONE, &predicate, lines.collect())
    }
}

fn committed(commit: Commit) -> String {
    format!(
        "committed {} at {}",
        commit.offset,
        words::time(commit.time)
    )
}

fn describe_rewind(rewind: &Rewind) -> String {
    let from = rewind.from;
    let to = rewind.to.offset;
    let mut text = format!(
        "from {from} back to {to} at {}",
        words::time(rewind.to.time)
    );
    if rewind.after_expiry {
        text += ", after its commit had expired or been deleted";
    }
    let reread = rewind.reread();
    if reread.is_empty() {
        format!("{text}; offsets {to} to {} will be read again", from - 1)
    } else {
        format!("{text}; offsets {to} to {} were read again", reread.end - 1)
    }
}

fn oddity(poison: &PoisonRecord) -> String {
    let record = poison.record;
    let usual = match record.usual {
        Encoding::Framed => "start with a schema id",
        Encoding::Json => "are JSON",
        _ => "have a value",
    };
    let odd = match (record.encoding, record.usual) {
        (Encoding::Null, _) => "has a null value",
        (Encoding::Empty, _) => "has an empty value",
        (_, Encoding::Json) => "is not valid JSON",
        _ => "is not in Schema Registry's framing",
    };
    let others = words::count(record.usual_count as u64, "record");
    format!("this record {odd}, while {others} around it {usual}.")
}

fn warning_if(is_grave: bool) -> Severity {
    if is_grave {
        Severity::Warning
    } else {
        Severity::Note
    }
}
