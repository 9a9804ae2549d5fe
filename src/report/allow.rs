//! Findings that the user knows of, and accepts.

use globset::GlobMatcher;

use super::{Finding, Report, Table};
use crate::row;

/// One `--allow ID[:TOPIC]`.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub id: &'static str,
    pub topic: Option<GlobMatcher>,
}

impl Allowance {
    fn covers(&self, id: &str, topic: Option<&str>) -> bool {
        let is_in_topic = |pattern: &GlobMatcher| topic.is_some_and(|it| pattern.is_match(it));
        self.id == id && self.topic.as_ref().is_none_or(is_in_topic)
    }
}

impl Report {
    /// Moves the findings that are allowed to `allowed`, and drops the metrics that would alert on them.
    pub fn allow(&mut self, allowances: &[Allowance]) {
        let is_allowed = |id: &str, topic: Option<&str>| {
            allowances
                .iter()
                .any(|allowance| allowance.covers(id, topic))
        };
        let is_accepted = |finding: &mut Finding| is_allowed(finding.id, finding.topic.as_deref());
        self.allowed
            .extend(self.findings.extract_if(.., is_accepted));

        let alerts = |id: &str, topic: &str| !is_allowed(id, Some(topic));
        let metrics = &mut self.metrics;
        let duplicates = &mut metrics.duplicate_records;
        duplicates.retain(|labels, _| alerts("duplicate-records", &labels.topic));
        let hanging = &mut metrics.hanging_transactions;
        metrics.open_transaction_ms.retain(|labels, _| {
            let id = match hanging.get(labels) {
                Some(1..) => "hanging-transaction",
                _ => "open-transaction",
            };
            alerts(id, &labels.topic)
        });
        hanging.retain(|labels, _| alerts("hanging-transaction", &labels.topic));
        let rewinds = &mut metrics.rewinds;
        rewinds.retain(|labels, _| alerts("group-rewound", &labels.topic));
    }

    pub fn allowed_table(&self) -> Table {
        const COLUMNS: [&str; 5] = ["id", "topic", "partition", "count", "message"];
        let table = Table::of("allowed", &COLUMNS, self.allowed.clone(), |finding| {
            row![
                finding.id,
                finding.topic.as_ref(),
                finding.partition,
                finding.count,
                &finding.message
            ]
        });
        table.showing(&["id:allowed", "message:finding"])
    }
}
