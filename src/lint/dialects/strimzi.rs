//! Strimzi's resources. They add no defaults, so each is unwrapped and left to the dialect inside.

use super::{Reading, broker, connect};
use crate::lint::document::{Document, Entry, last, sections, under};
use crate::lint::version::Release;

pub fn read(reading: &mut Reading<'_>) {
    let is_resource = |document: &Document| {
        document
            .get("apiVersion")
            .is_some_and(|api| api.value.starts_with("kafka.strimzi.io/"))
    };
    let resources = reading
        .documents
        .extract_if(.., |document| is_resource(document))
        .collect::<Vec<_>>();
    reading.documents.extend(resources.iter().flat_map(unwrap));
}

fn unwrap(resource: &Document) -> Vec<Document> {
    let Some(kind) = resource.get("kind") else {
        return Vec::new();
    };
    let name = resource
        .get("metadata.name")
        .map_or(resource.stem(), Entry::name);
    let cluster = resource
        .get("metadata.labels.strimzi.io/cluster")
        .map_or(name, |cluster| &cluster.value);
    let version = resource
        .get("spec.version")
        .and_then(|version| version.value.parse().ok());
    let release = version.map(|version| Release::stated(version, "the resource"));
    let spec = under(&resource.entries, "spec.");
    // The `kind` line keeps a resource without any config from vanishing.
    let part = |dialect, name: &str, entries: Vec<Entry>| {
        let part = resource.part(name, [vec![kind.clone()], entries].concat())?;
        Some(Document {
            dialect: Some(dialect),
            home: cluster.into(),
            release: release.clone(),
            project: None,
            ..part
        })
    };
    let with = |field, key, prefix| {
        Vec::from_iter(
            last(&spec, field)
                .map(|entry| entry.at(key))
                .into_iter()
                .chain(under(&spec, prefix)),
        )
    };
    let parts = match kind.value.as_str() {
        "Kafka" => vec![part(broker::BROKER, name, under(&spec, "kafka.config."))],
        "KafkaTopic" => vec![part(
            broker::TOPIC,
            name,
            with("replicas", "replication.factor", "config."),
        )],
        "KafkaConnect" => vec![part(connect::WORKER, name, under(&spec, "config."))],
        "KafkaConnector" => vec![part(
            connect::CONNECTOR,
            name,
            with("class", "connector.class", "config."),
        )],
        "KafkaBridge" => ["producer", "consumer"]
            .map(|role| {
                part(
                    "plain",
                    &format!("{name}-{role}"),
                    under(&spec, &format!("{role}.config.")),
                )
            })
            .into(),
        "KafkaMirrorMaker2" => {
            let mirrors = list(&spec, "mirrors.")
                .into_iter()
                .enumerate()
                .map(|(index, mirror)| {
                    let class = kind
                        .at("connector.class")
                        .with_value("MirrorSourceConnector");
                    part(
                        connect::CONNECTOR,
                        &format!("{name}-{index}"),
                        [vec![class], under(&mirror, "sourceConnector.config.")].concat(),
                    )
                });
            mirrors
                .chain([part(connect::WORKER, name, mirror_worker(&spec))])
                .collect()
        }
        _ => Vec::new(),
    };
    parts.into_iter().flatten().collect()
}

/// The target's config, which older resources keep in a list of clusters.
fn mirror_worker(spec: &[Entry]) -> Vec<Entry> {
    let value = |entries: &[Entry], path| last(entries, path).map(|entry| entry.value.clone());
    let listed = list(spec, "clusters.")
        .into_iter()
        .find(|cluster| value(cluster, "alias") == value(spec, "connectCluster"));
    under(&listed.unwrap_or_else(|| under(spec, "target.")), "config.")
}

fn list(entries: &[Entry], prefix: &str) -> Vec<Vec<Entry>> {
    sections(&under(entries, prefix), |path| path.split_once('.'))
        .into_values()
        .collect()
}
