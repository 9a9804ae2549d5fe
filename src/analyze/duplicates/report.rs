//! Turns the groups of every topic into findings and tables.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};

use super::business_key::Sample;
use super::collect::{Collected, Topic, TopicId};
use super::confirm::Confirmer;
use super::group::Group;
use super::keyed::Keyed;
use super::keyless::{self, Convicted, Keyless};
use super::repeats::{Narrator, Repeats};
use super::store::Store;
use super::{ABORTED_COPY_VISIBLE, Cause, Query, UNREADABLE_RECORDS};
use crate::analyze::Inspection;
use crate::log::{Catalog, Histories};
use crate::payload::{Schemas, Selector, Unreadable};
use crate::report::{EXAMPLES, Finding, NotCovered, Report, Table, words};
use crate::row;

/// In how many of the largest topics eos looks for fields to suggest.
const TOPICS_SAMPLED: usize = 5;

pub struct Verdict {
    pub report: Report,
    /// `duplicates` and `topics`.
    pub tables: Vec<Table>,
    /// The findings whose copies lack a producer id, which a config may explain.
    pub without_idempotence: Vec<Finding>,
}

/// The groups of one topic.
#[derive(Default)]
struct Groups {
    keyed: Keyed,
    keyless: Keyless,
    /// Keys that only read_uncommitted gets again.
    hidden: Repeats,
    /// The key of `--equals`, where it is no duplicate.
    single: Option<Group>,
}

impl Groups {
    fn add(&mut self, group: &Group, query: &Query) -> bool {
        if group.hidden.is_some() && group.count == 1 {
            self.hidden.add(group);
        }
        match group.count {
            ..2 if query.equals.is_some() => self.single = Some(group.clone()),
            ..2 => {}
            _ if group.is_whole => return self.keyless.add(group),
            _ => self.keyed.add(group),
        }
        group.count >= 2
    }
}

pub fn report(
    inspection: &Inspection,
    histories: &Histories,
    query: Rc<Query>,
    collected: Collected,
) -> Result<Verdict> {
    let (catalog, topics) = (&inspection.catalog, collected.topics);
    ensure_key_occurs(catalog, &query, &topics)?;
    let mut store = Store::new(catalog, &inspection.settings.spill);
    let mut groups = BTreeMap::<_, Groups>::new();
    let confirmer = Confirmer {
        inspection,
        histories,
        query: &query,
    };
    let confirmed = confirmer.confirm(collected.fingerprints, &mut store, |group| {
        groups.entry(group.topic).or_default().add(group, &query)
    })?;
    ensure!(
        query.equals.is_none() || !groups.is_empty(),
        "no record in scope has that value of the key; it is compared exactly"
    );

    let narrator = Narrator {
        inspection,
        query: &query,
        store: &store,
    };
    let mut writer = Writer {
        narrator,
        histories,
        report: Report::default(),
        without_idempotence: Vec::new(),
        listed: 0,
        tolerated: Vec::new(),
    };
    let mut convictions = BTreeMap::new();
    for (&id, topic) in &topics {
        let mut groups = groups.remove(&id).unwrap_or_default();
        groups.keyless.recurring += confirmed.recurring.get(&id).unwrap_or(&0);
        convictions.insert(id, writer.topic(id, topic, &groups));
    }
    writer.close(&topics, confirmed.gone);

    let Writer {
        report,
        without_idempotence,
        listed,
        ..
    } = writer;
    let names = catalog
        .partitions
        .iter()
        .map(|partition| (partition.topic.clone(), partition.index))
        .collect();
    let is_listed =
        move |group: &Group| !group.is_whole || convictions[&group.topic].includes(group.cause);
    let counts = topics.iter().map(|(&id, Topic { counts, .. })| {
        row![
            catalog.partitions[id].topic.clone(),
            counts.records,
            counts.tombstones,
            counts.unreadable
        ]
    });
    let counts = Table::listed(
        "topics",
        &["topic", "records", "tombstones", "unreadable"],
        counts,
    );
    let duplicates = store.into_table(
        (query, inspection.redaction.clone()),
        names,
        listed,
        is_listed,
    );
    Ok(Verdict {
        report,
        tables: vec![duplicates, counts],
        without_idempotence,
    })
}

/// A key that no record has is a typing error, and no clean bill of health.
fn ensure_key_occurs(
    catalog: &Catalog,
    query: &Query,
    topics: &BTreeMap<TopicId, Topic>,
) -> Result<()> {
    let Some(key) = query
        .key
        .as_ref()
        .filter(|_| !topics.values().any(|topic| topic.has_keys))
    else {
        return Ok(());
    };
    let reasons = topics
        .values()
        .flat_map(|topic| topic.reasons.keys().copied())
        .collect();
    Err(absent_key(
        catalog,
        &query.schemas,
        key,
        largest(topics).take(4 * TOPICS_SAMPLED),
        reasons,
    ))
}

/// Says why no record has the key, and which fields the topics do have.
pub fn absent_key(
    catalog: &Catalog,
    schemas: &Schemas,
    key: &Selector,
    topics: impl Iterator<Item = TopicId>,
    reasons: std::collections::BTreeSet<Unreadable>,
) -> anyhow::Error {
    let samples: Vec<_> = topics
        .map(|id| Sample::take(catalog, id, schemas))
        .collect();
    let fields: std::collections::BTreeSet<_> =
        samples.iter().flat_map(Sample::selectors).collect();
    let why = if reasons.is_empty() {
        "there are no records to search".into()
    } else {
        words::list(reasons.iter().rev(), 3)
    };
    let key = key.to_string();
    match &words::near_misses(
        key.rsplit(',').next().unwrap_or(&key),
        fields.iter().copied(),
    )[..]
    {
        [] if fields.is_empty() => anyhow!("no record has the key {key}: {why}"),
        [] => anyhow!(
            "no record has the key {key}: {why}\nthe records have {}",
            words::list(fields, 20)
        ),
        near => anyhow!(
            "no record has the key {key}: {why}\ndid you mean {}?",
            near.join(" or ")
        ),
    }
}

fn largest(topics: &BTreeMap<TopicId, Topic>) -> impl Iterator<Item = TopicId> {
    let mut ids: Vec<_> = topics
        .iter()
        .filter(|(_, topic)| topic.counts.records > 0)
        .collect();
    ids.sort_by_key(|(_, topic)| std::cmp::Reverse(topic.counts.records));
    ids.into_iter().map(|(id, _)| *id)
}

struct Writer<'a> {
    narrator: Narrator<'a>,
    histories: &'a Histories,
    report: Report,
    without_idempotence: Vec<Finding>,
    /// Rows of the `duplicates` table.
    listed: u64,
    /// Topics with equal records that show no fault.
    tolerated: Vec<&'a str>,
}

impl Writer<'_> {
    fn topic(&mut self, id: TopicId, topic: &Topic, groups: &Groups) -> Convicted {
        let Narrator {
            inspection: Inspection { catalog, .. },
            query,
            ..
        } = self.narrator;
        let name = catalog.partitions[id].topic.as_str();
        let mut findings = Vec::new();
        if let Some(key) = query.key.as_ref().map(ToString::to_string) {
            let mut histories = catalog
                .topic(name)
                .filter_map(|id| self.histories.get(catalog.chosen(id)));
            let has_losses =
                histories.any(|history| history.has_losses() || !history.unmarked.is_empty());
            findings.extend(groups.keyed.0.keys().copied().zip(groups.keyed.findings(
                &self.narrator,
                &key,
                has_losses,
            )));
            self.unreadable(name, topic, &key);
        }
        let sample = LazyCell::new(|| Sample::take(catalog, id, &query.schemas));
        let convicted = groups
            .keyless
            .convict(&self.narrator, topic, || sample.has_unique_id());
        let causes: Vec<_> = groups
            .keyless
            .suspects
            .keys()
            .copied()
            .filter(|cause| convicted.includes(*cause))
            .collect();
        if !causes.is_empty() {
            let key = sample.identifiers(70).first().copied();
            findings.extend(causes.into_iter().zip(groups.keyless.findings(
                &self.narrator,
                convicted,
                key,
            )));
        }
        self.listed += findings
            .iter()
            .map(|(_, finding)| finding.count)
            .sum::<u64>();
        if findings.is_empty() && (query.key.is_none() || query.falls_back && !topic.has_keys) {
            match keyless::resent_batches(name, topic).filter(|_| catalog.scope.has_whole_topics())
            {
                Some(finding) => findings.push((Cause::Retry, finding)),
                None if groups.keyless.recurring > 0 || !groups.keyless.suspects.is_empty() => {
                    self.tolerated.push(name)
                }
                None => {}
            }
        }
        for (cause, finding) in findings {
            self.without_idempotence.extend(
                matches!(cause, Cause::Retry | Cause::NoProducerId).then(|| finding.clone()),
            );
            self.report.findings.push(finding);
        }
        self.hidden(name, &groups.hidden);
        if let Some(single) = &groups.single {
            let copies = Vec::from_iter(single.head.first().or(single.hidden.as_ref()).cloned());
            let times = if single.count == 1 {
                "delivered once"
            } else {
                "never delivered to a read_committed consumer"
            };
            self.report.all_clear.push(format!(
                "{}: {times}.",
                self.narrator.evidence(single, &copies).text
            ));
        }
        convicted
    }

    fn unreadable(&mut self, name: &str, topic: &Topic, key: &str) {
        let (counts, reasons) = (topic.counts, words::list(topic.reasons.keys().rev(), 2));
        // The registry's own records are here to explain the others.
        if counts.unreadable == 0 || name == crate::format::SCHEMAS {
            return;
        }
        let instead = if self.narrator.query.falls_back {
            ", so they were compared whole"
        } else {
            ""
        };
        let message = format!(
            "{} of {} in {name} gave no {key}{instead}: {reasons}",
            words::number(counts.unreadable),
            words::count(counts.records, "record")
        );
        if topic
            .reasons
            .keys()
            .any(|reason| matches!(reason, Unreadable::MissingSchema(_)))
        {
            self.report.findings.push(
                UNREADABLE_RECORDS
                    .finding(&message)
                    .at(name, None)
                    .count(counts.unreadable),
            );
        }
        self.report
            .not_covered
            .push(NotCovered::new(message).at(name, None));
    }

    fn hidden(&mut self, name: &str, hidden: &Repeats) {
        let Some(example) = hidden.sample.first() else {
            return;
        };
        let evidence = hidden.sample.iter().take(EXAMPLES - 1).map(|group| {
            let mut copies: Vec<_> = group.hidden.iter().chain(&group.head).cloned().collect();
            copies.sort_by_key(|copy| (copy.timestamp, copy.offset));
            self.narrator.evidence(group, &copies)
        });
        let message = format!(
            "a read_uncommitted consumer, Java's default, gets {} of {name} again from an aborted or open transaction",
            words::count(hidden.keys, "record")
        );
        let finding = ABORTED_COPY_VISIBLE
            .finding(message)
            .at(name, None)
            .count(hidden.keys)
            .evidence(evidence);
        self.report.findings.push(
            finding.rest(
                &self
                    .narrator
                    .command(example, &["--isolation", "read_uncommitted"]),
            ),
        );
    }

    fn close(&mut self, topics: &BTreeMap<TopicId, Topic>, gone: u64) {
        let (
            Narrator {
                inspection: Inspection { catalog, .. },
                query,
                ..
            },
            report,
        ) = (&self.narrator, &mut self.report);
        let searched = words::count(
            topics.values().map(|topic| topic.counts.searched()).sum(),
            "record",
        );
        let is_clean = gone == 0
            && !report
                .findings
                .iter()
                .any(|finding| finding.id == super::DUPLICATE_RECORDS.id);
        match &query.key {
            _ if !is_clean
                || query.equals.is_some()
                || topics.values().all(|topic| topic.counts.searched() == 0) => {}
            Some(key) => report.all_clear.push(format!(
                "no {key} is repeated among the {searched} that have one."
            )),
            None => report
                .all_clear
                .push(format!("no sign of a retry or a re-send among {searched}.")),
        }
        if gone > 0 {
            report.not_covered.push(NotCovered::new(format!(
                "{} deleted during the scan, which may be duplicates",
                words::count(gone, "record")
            )));
        }
        if !self.tolerated.is_empty() {
            report.summary.push(format!(
                "Equal records recur in {} in a way that shows no fault.",
                words::list(&self.tolerated, 4)
            ));
        }
        if query.key.is_none() && topics.values().any(|topic| topic.counts.searched() > 0) {
            let is_of_events = |id: &TopicId| {
                !catalog.partitions[*id].is_compacted
                    && !catalog.partitions[*id].topic.starts_with('_')
            };
            let suggest = |id| {
                Some(format!(
                    "{} in {}",
                    Sample::take(catalog, id, &query.schemas)
                        .identifiers(70)
                        .first()?,
                    catalog.partitions[id].topic
                ))
            };
            let likely: Vec<_> = largest(topics)
                .filter(is_of_events)
                .take(TOPICS_SAMPLED)
                .filter_map(suggest)
                .collect();
            let hint = if likely.is_empty() {
                String::new()
            } else {
                format!(", such as {}", words::list(likely, 3))
            };
            report.not_covered.push(NotCovered::new(format!(
                "re-sends whose bytes differ: give a business key with --key{hint}"
            )));
        }
    }
}
