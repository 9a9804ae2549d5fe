//! Holds each analyzer's report against what a run did.

mod consumers;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::analyze::duplicates::Query;
use crate::analyze::{Inspection, audit};
use crate::broker::TopicPartition;
use crate::checks::{producers, triage, txns};
use crate::log::{Catalog, LONG_WAIT_MS};
use crate::report::{Redaction, Report};
use crate::scan::Settings;
use crate::scenario::{End, Outcome, Session, WriteHistory, Written};
use crate::source::Scope;
use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::world::{Facts, PAYMENTS, REFUNDS, SETTLEMENT};
use crate::scenario::tests::truth::{Rows, agree, holds_cluster, project, rows};

pub struct Aftermath {
    pub seed: u64,
    pub data: PathBuf,
    pub truth: Value,
    pub history: WriteHistory,
    pub facts: Facts,
    pub now: i64,
}

/// The seed also chooses the threads and the size of a chunk, on which nothing may depend.
fn inspect(data: &Path, seed: u64) -> Result<Inspection> {
    let chunk_bytes = [600, 2 << 20][seed as usize / 2 % 2];
    let settings = Settings {
        threads: 1 + usize::from(seed.is_multiple_of(5)),
        chunk_bytes,
        ..Settings::default()
    };
    let paths = vec![data.into()];
    Ok(Inspection {
        is_illustrated: false,
        options: Vec::new(),
        catalog: Catalog::open(&paths, Scope::default(), 1)?,
        settings,
        redaction: Redaction::new(false),
        paths,
    })
}

fn as_json(report: Report) -> Result<Value> {
    let mut text = Vec::new();
    crate::render::json::write(&report, &mut text)?;
    Ok(serde_json::from_slice(&text)?)
}

fn by_order() -> Query {
    Query {
        key: "order_id".parse().ok(),
        ..Query::default()
    }
}

fn findings<'a>(report: &'a Value, id: &'a str) -> impl Iterator<Item = &'a Value> {
    rows(&report["findings"])
        .iter()
        .filter(move |finding| finding["id"] == id)
}

/// For what the files prove only under some conditions.
fn between(what: &str, found: &Rows, provable: &Rows, happened: &Rows) -> Result<()> {
    agree(what, found, &(&(found & happened) | provable))
}

fn place(record: &Written) -> String {
    json!([
        record.partition.topic,
        record.partition.partition,
        record.offset
    ])
    .to_string()
}

fn partition_of(row: &Value) -> TopicPartition {
    TopicPartition::new(
        row["topic"].as_str().unwrap(),
        row["partition"].as_i64().unwrap() as i32,
    )
}

pub fn no_error(data: &Path) -> Result<()> {
    let report = as_json(triage::check(&mut inspect(data, 0)?, Query::default())?.report)?;
    let errors = rows(&report["findings"])
        .iter()
        .filter(|finding| finding["severity"] == "error");
    agree("errors", &project(errors, &["id", "message"]), &Rows::new())
}

impl Aftermath {
    /// Returns the names of what was rightly found: finding ids, causes, verdicts and statuses.
    pub fn judge(&self, is_clean: bool) -> Result<BTreeSet<String>> {
        self.check_history()?;
        let inspection = &mut inspect(&self.data, self.seed)?;
        let (has_key, reads_uncommitted) =
            (self.seed.is_multiple_of(2), self.seed.is_multiple_of(3));
        let triage = as_json(
            triage::check(
                inspection,
                if has_key {
                    by_order()
                } else {
                    Query::default()
                },
            )?
            .report,
        )?;
        let dupes = as_json(crate::checks::dupes::check(
            inspection,
            Query {
                reads_uncommitted,
                ..by_order()
            },
        )?)?;
        let txns = as_json(txns::check(inspection, None)?)?;
        for report in [
            &triage,
            &txns,
            &as_json(producers::check(inspection, None)?)?,
        ] {
            holds_cluster(report, &self.truth)?;
        }
        self.check_duplicates(&dupes, reads_uncommitted)?;
        self.check_open_transactions(&triage)?;
        self.check_late_writes(&triage)?;
        self.check_split_transactions(&triage)?;
        self.check_groups(&triage)?;
        self.check_notes(&triage, has_key)?;
        self.check_alarms(&triage, has_key, is_clean)?;
        let audit = self.check_audit(inspection)?;

        let named = [
            (&triage["findings"], "id"),
            (&dupes["duplicates"], "cause"),
            (&txns["open_transactions"], "verdict"),
            (&audit["keys"], "status"),
        ];
        let names = named.into_iter().flat_map(|(table, column)| {
            rows(table)
                .iter()
                .filter_map(move |row| row[column].as_str())
        });
        let counted = ["fencings", "timeouts"].into_iter().filter(|column| {
            rows(&txns["transactional_ids"])
                .iter()
                .any(|row| row[column] != 0)
        });
        Ok(names.chain(counted).map(Into::into).collect())
    }

    fn cluster(&self, table: &str) -> &[Value] {
        rows(&self.truth["cluster"][table])
    }

    fn log(&self, partition: &TopicPartition, column: &str) -> i64 {
        self.cluster("partitions")
            .iter()
            .find(|log| partition_of(log) == *partition)
            .unwrap()[column]
            .as_i64()
            .unwrap()
    }

    fn records(&self, is_wanted: impl Fn(&Written) -> bool) -> impl Iterator<Item = &Written> {
        self.history
            .written
            .iter()
            .filter(move |record| is_wanted(record))
    }

    /// The two sources of truth, which know nothing of each other, must agree first.
    fn check_history(&self) -> Result<()> {
        let logs = self
            .cluster("partitions")
            .iter()
            .filter(|log| !partition_of(log).topic.starts_with("__"));
        let consumed = logs.flat_map(|log| {
            rows(&log["read_committed_offsets"])
                .iter()
                .map(|offset| json!([log["topic"], log["partition"], offset]).to_string())
        });
        let stable = self.records(|record| {
            record.is_delivered()
                && record.offset < self.log(&record.partition, "last_stable_offset")
        });
        agree(
            "the history, against what a consumer got",
            &stable.map(place).collect(),
            &consumed.collect(),
        )
    }

    fn repeats(
        &self,
        topic: &str,
        counts: impl Fn(&Written) -> bool,
    ) -> BTreeMap<&str, Vec<&Written>> {
        self.history
            .copies(topic, counts)
            .into_iter()
            .filter(|(_, copies)| copies.len() > 1)
            .collect()
    }

    fn check_duplicates(&self, dupes: &Value, reads_uncommitted: bool) -> Result<()> {
        const COLUMNS: [&str; 5] = [
            "partition",
            "offset",
            "producer_id",
            "producer_epoch",
            "sequence",
        ];
        let mut expected = Rows::new();
        for topic in [PAYMENTS, REFUNDS] {
            for (order, copies) in self.repeats(topic, |copy| {
                copy.is_delivered() || reads_uncommitted && !copy.is_deleted
            }) {
                let cause = match WriteHistory::cause(&copies) {
                    // The broker's timestamps hide that it was one send.
                    "retry" if topic == REFUNDS && self.facts.has_append_time => "no-producer-id",
                    cause => cause,
                };
                let copies = copies.iter().map(
                    |Written {
                         partition,
                         offset,
                         session,
                         sequence,
                         ..
                     }| {
                        let [id, epoch, sequence] = [
                            session.producer_id.0,
                            session.epoch.into(),
                            (*sequence).into(),
                        ]
                        .map(|number| (number >= 0).then_some(number));
                        json!([partition.partition, offset, id, epoch, sequence]).to_string()
                    },
                );
                expected.insert(json!([topic, order, cause, copies.collect::<Rows>()]).to_string());
            }
        }
        let found = rows(&dupes["duplicates"]).iter();
        let found = found.map(|row| {
            json!([
                row["topic"],
                row["key"],
                row["cause"],
                project(rows(&row["copies"]), &COLUMNS)
            ])
            .to_string()
        });
        agree("duplicates", &found.collect(), &expected)
    }

    fn check_notes(&self, triage: &Value, has_key: bool) -> Result<()> {
        let topic = |record: &Written| json!([record.partition.topic]).to_string();
        let found = |id| project(findings(triage, id), &["topic"]);
        let plain = || self.records(|record| record.session == Session::NONE);
        let kept = plain()
            .filter(|record| !record.is_deleted)
            .map(topic)
            .collect();
        // One note names them all.
        let is_named = |topic: &&str| {
            let mut notes = findings(triage, "non-idempotent-producer");
            notes.any(|note| note["message"].to_string().contains(*topic))
        };
        let named = [PAYMENTS, REFUNDS].into_iter().filter(is_named);
        between(
            "topics without idempotence",
            &named.map(|topic| json!([topic]).to_string()).collect(),
            &kept,
            &plain().map(topic).collect(),
        )?;

        let repeats = [PAYMENTS, REFUNDS]
            .into_iter()
            .flat_map(|topic| self.repeats(topic, |copy| !copy.is_deleted).into_values());
        let retried =
            repeats.filter(|copies| copies.iter().filter(|copy| copy.is_delivered()).count() == 1);
        let visible: Rows = retried.map(|copies| topic(copies[0])).collect();
        let provable = if has_key {
            visible.clone()
        } else {
            Rows::new()
        };
        between(
            "aborted copies",
            &found("aborted-copy-visible"),
            &provable,
            &visible,
        )
    }

    /// Whether a client's retry left a batch of several records twice, which shows a fault even without a key.
    fn has_equal_batches(&self, topic: &str) -> bool {
        let retried = self
            .repeats(topic, Written::is_delivered)
            .into_values()
            .filter(|copies| WriteHistory::cause(copies) == "retry");
        let sends = Vec::from_iter(retried.map(|copies| copies[0].timestamp));
        !(topic == REFUNDS && self.facts.has_append_time)
            && sends.windows(2).any(|pair| pair[0] == pair[1])
    }

    fn check_alarms(&self, triage: &Value, has_key: bool, is_clean: bool) -> Result<()> {
        let alarm = |id: &str, topic: &str| json!([id, topic]).to_string();
        let (mut provable, mut happened) = (Rows::new(), Rows::new());
        for topic in [PAYMENTS, REFUNDS]
            .into_iter()
            .filter(|topic| !self.repeats(topic, Written::is_delivered).is_empty())
        {
            if has_key || self.has_equal_batches(topic) {
                &mut provable
            } else {
                &mut happened
            }
            .insert(alarm("duplicate-records", topic));
        }
        provable.extend((self.facts.rewinds > 0).then(|| alarm("group-rewound", PAYMENTS)));
        let is_overtaken = |row: &Value| {
            row["committed_offset"].as_i64()
                < Some(self.log(&partition_of(row), "log_start_offset"))
        };
        provable.extend(
            self.cluster("groups")
                .iter()
                .any(is_overtaken)
                .then(|| alarm("commit-below-log-start", PAYMENTS)),
        );
        happened.extend(
            self.swallowed()
                .map(|record| alarm("late-write", &record.partition.topic)),
        );
        happened.extend(
            self.split()
                .map(|first| alarm("split-transaction", &first.partition.topic)),
        );
        let old = self.records(|record| {
            record.outcome == Outcome::Open && self.now - record.timestamp >= LONG_WAIT_MS
        });
        happened.extend(old.map(|record| alarm("open-transaction", &record.partition.topic)));
        let hanging = rows(&triage["open_transactions"])
            .iter()
            .filter(|row| row["verdict"] == "hanging");
        let hanging = hanging.map(partition_of).filter(|it| {
            self.records(|record| self.history.hangs(record))
                .any(|record| record.partition == *it)
        });
        provable.extend(hanging.map(|partition| alarm("hanging-transaction", &partition.topic)));
        ensure!(
            !is_clean || provable.is_empty() && happened.is_empty(),
            "the run is not clean: {provable:?} {happened:?}"
        );
        if self
            .history
            .ends
            .values()
            .flatten()
            .any(|end| *end == End::Timeout)
        {
            let never_came = |aborted: &&Written| {
                let mut copies = self.records(Written::is_delivered);
                !copies.any(|copy| {
                    copy.order_id == aborted.order_id
                        && copy.partition.topic == aborted.partition.topic
                })
            };
            let aborted = self.records(|record| record.outcome == Outcome::Aborted);
            let lost = aborted.filter(never_came);
            happened
                .extend(lost.map(|record| alarm("aborted-never-resent", &record.partition.topic)));
        }
        let alarms = rows(&triage["findings"])
            .iter()
            .filter(|finding| finding["severity"] != "note");
        between(
            "alarms",
            &project(alarms, &["id", "topic"]),
            &provable,
            &happened,
        )
    }
}
