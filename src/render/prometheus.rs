//! A report's metrics in the OpenMetrics text format, which Prometheus and node_exporter read.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::{TypedMetric, family::Family};
use prometheus_client::registry::{Metric, Registry};

use crate::report::Report;
use crate::report::metrics::{GroupTopic, MAX_SERIES, TopicCause, TopicPartition};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = [(&'static str, String); 2];

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let metrics = &report.metrics;
    let mut page = Page {
        registry: Registry::with_prefix("eos"),
        dropped_series: metrics.dropped_series,
    };
    page.add(
        "duplicate_records",
        "Records that a read_committed consumer gets again",
        &metrics.duplicate_records,
        count,
    );
    page.add(
        "open_transaction_age_seconds",
        "The least age of the partition's oldest open transaction",
        &metrics.open_transaction_ms,
        |gauge, ms| set(gauge, ms / 1000),
    );
    page.add(
        "hanging_transactions",
        "Open transactions that no coordinator will end",
        &metrics.hanging_transactions,
        set,
    );
    page.add(
        "group_records_behind",
        "Records after the group's commits, without markers and aborted records",
        &metrics.records_behind,
        set,
    );
    page.add(
        "group_rewinds",
        "Offset commits that went back",
        &metrics.rewinds,
        count,
    );
    page.add("findings", "Current findings", &findings(report), set);

    let mut registry = page.registry;
    registry.register(
        "not_covered",
        "Things that eos could not check",
        ConstGauge::new(report.not_covered.len() as i64),
    );
    registry.register(
        "dropped_series",
        "Series left out, past the limit for each metric",
        ConstGauge::new(page.dropped_series as i64),
    );
    registry.register(
        "last_success_timestamp_seconds",
        "When the last run began that read everything, or 0",
        ConstGauge::new(metrics.last_success.unwrap_or(0) as f64 / 1000.0),
    );
    let mut text = String::new();
    text::encode(&mut text, &registry).map_err(io::Error::other)?;
    out.write_all(text.as_bytes())
}

struct Page {
    registry: Registry,
    dropped_series: usize,
}

impl Page {
    fn add<L, M>(&mut self, name: &str, help: &str, series: &BTreeMap<L, u64>, put: fn(&M, u64))
    where
        L: Labelled,
        M: Metric + TypedMetric + Default,
    {
        let mut series: Vec<_> = series.iter().collect();
        series.sort_by_key(|(_, value)| Reverse(**value));
        self.dropped_series += series.len().saturating_sub(MAX_SERIES);
        let family = Family::<Labels, M>::default();
        for (labels, value) in series.into_iter().take(MAX_SERIES) {
            put(&family.get_or_create(&labels.labels()), *value);
        }
        self.registry.register(name, help, family);
    }
}

fn count(counter: &Counter, value: u64) {
    counter.inc_by(value);
}

fn set(gauge: &Gauge, value: u64) {
    gauge.set(value as i64);
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IdSeverity {
    id: &'static str,
    severity: &'static str,
}

fn findings(report: &Report) -> BTreeMap<IdSeverity, u64> {
    let mut counts = BTreeMap::new();
    let mut add = |id, severity| *counts.entry(IdSeverity { id, severity }).or_default() += 1;
    for finding in &report.findings {
        add(finding.id, finding.severity.name());
    }
    for finding in &report.allowed {
        add(finding.id, "allowed");
    }
    counts
}

trait Labelled {
    fn labels(&self) -> Labels;
}

macro_rules! labelled {
    ($($name:ty: $first:ident, $second:ident;)*) => {$(
        impl Labelled for $name {
            fn labels(&self) -> Labels {
                [
                    (stringify!($first), self.$first.to_string()),
                    (stringify!($second), self.$second.to_string()),
                ]
            }
        }
    )*};
}

labelled! {
    TopicCause: topic, cause;
    TopicPartition: topic, partition;
    GroupTopic: group, topic;
    IdSeverity: id, severity;
}
