//! Kafka Connect: a worker's file, a connector's, or both.

use super::{Reading, connect_support, from_image, java, mirror_maker};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::{BOM, Document, Entry, last, under};
use crate::lint::key::{self, *};
use crate::lint::libraries::has_broken_default;
use crate::lint::setting::Setting;
use crate::lint::verdict::{self, Judgement, Refusal, Verdict};
use crate::lint::version::Version;

pub const WORKER: &str = "connect-worker";
pub const CONNECTOR: &str = "connector";
pub const OFF_BY_DEFAULT: &str = "Kafka Connect turns it off unless told otherwise";
pub const CONNECT: &str = "Kafka Connect";
const CLASS: &str = "connector.class";
pub const STANDALONE: &str = "offset.storage.file.filename";
const POLICY: &str = "connector.client.config.override.policy";

pub fn read(reading: &mut Reading<'_>) {
    let in_image = |document: &Document| from_image(document, &["connect."]);
    let connectors = reading.take(CONNECTOR, |document| document.entries.iter().any(is_class));
    let is_worker = |document: &Document| {
        let keys = [
            STANDALONE,
            "offset.storage.topic",
            "config.storage.topic",
            "key.converter",
            "plugin.path",
            SOURCE_SUPPORT,
        ];
        document.has_any(&keys)
            || (document.has_prefix("connect.") && in_image(document).has_any(&keys))
    };
    let workers: Vec<_> = reading
        .take(WORKER, is_worker)
        .iter()
        .map(in_image)
        .collect();
    let mut is_idle = vec![true; workers.len()];
    for connector in connectors.iter().flat_map(split) {
        let near = workers_of(&connector, &workers);
        if near.is_empty() {
            reading
                .clients
                .push(task(None, Some(&connector), reading.options));
        }
        let mut tasks = Vec::<Client>::new();
        for index in near {
            is_idle[index] = false;
            let task = task(Some(&workers[index]), Some(&connector), reading.options);
            if tasks.iter().all(|known| !known.behaves_as(&task)) {
                tasks.push(task);
            }
        }
        reading.clients.extend(tasks);
    }
    let idle = workers.iter().zip(is_idle).filter(|(_, is_idle)| *is_idle);
    reading
        .clients
        .extend(idle.map(|(worker, _)| task(Some(worker), None, reading.options)));
}

/// The workers in the connector's folder; failing those, the only one of its application, or the only one of all.
fn workers_of(connector: &Document, workers: &[Document]) -> Vec<usize> {
    let all = Vec::from_iter(0..workers.len());
    let at_home: Vec<_> = all
        .iter()
        .copied()
        .filter(|index| workers[*index].home == connector.home)
        .collect();
    let beside: Vec<_> = at_home
        .iter()
        .copied()
        .filter(|index| workers[*index].file.parent() == connector.file.parent())
        .collect();
    if beside.is_empty() {
        [at_home, all]
            .into_iter()
            .find(|found| found.len() == 1)
            .unwrap_or_default()
    } else {
        beside
    }
}

fn is_class(entry: &Entry) -> bool {
    entry.path.strip_suffix(CLASS).is_some_and(|prefix| {
        let owner = prefix
            .trim_start_matches(BOM)
            .trim_end_matches('.')
            .rsplit('.')
            .next()
            .unwrap_or_default();
        owner == "config" || owner.bytes().all(|c| c.is_ascii_digit())
    })
}

/// The connectors of a document: flat, as the REST API takes them, or in a list.
fn split(document: &Document) -> Vec<Document> {
    let entries = &document.entries;
    let connector = |(index, class): (usize, &Entry)| {
        let prefix = class.path.strip_suffix(CLASS)?.trim_start_matches(BOM);
        let owner = prefix.strip_suffix("config.").unwrap_or(prefix);
        let is_outside = |entry: &Entry| !entry.path.starts_with(owner);
        let start = entries[..index]
            .iter()
            .rposition(is_outside)
            .map_or(0, |outside| outside + 1);
        let own = &entries[start
            ..entries[index..]
                .iter()
                .position(is_outside)
                .map_or(entries.len(), |length| index + length)];
        let name = [owner, prefix]
            .iter()
            .find_map(|prefix| last(own, &format!("{prefix}name")));
        // Connect's own messages spell a key without the `config` around it.
        let bare = |entry: Entry| Entry {
            key: entry.path.trim_start_matches(BOM).into(),
            ..entry
        };
        document.part(
            name.map_or(document.stem(), Entry::name),
            under(own, prefix).into_iter().map(bare).collect(),
        )
    };
    let classes = entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| is_class(entry));
    let mut seen = hashbrown::HashSet::new();
    classes
        .filter(|(_, class)| seen.insert(&class.path))
        .filter_map(connector)
        .collect()
}

/// The producer of a source task, or the consumer of a sink task.
pub fn task(worker: Option<&Document>, connector: Option<&Document>, options: &Options) -> Client {
    let document = connector
        .or(worker)
        .expect("a task has a worker or a connector");
    let class = document.get(CLASS).map_or("", |class| &class.value);
    let is_sink = class.contains("Sink")
        || (connector.is_some()
            && !class.contains("Source")
            && !class.contains("Mirror")
            && document.has_any(&["topics", "topics.regex"]));
    let role = if is_sink {
        Role::Consumer
    } else {
        Role::Producer
    };
    // A worker brings its own client, whatever the project beside it builds with.
    let runtime = Document {
        project: None,
        ..worker.unwrap_or(document).clone()
    };
    let mut client = java(role, "kafka-connect", document.stem(), &runtime, options);
    client.anchor = document.get(CLASS).unwrap_or(&document.entries[0]).clone();
    preset(&mut client);
    let direct = format!("{}.", role.name());
    let overriding = format!("{}.override.", role.name());
    for (document, prefix, why) in [
        (
            worker,
            &direct,
            "a worker passes only producer.* and consumer.* keys to its tasks",
        ),
        (
            connector,
            &overriding,
            "a connector reaches its task's client only through producer.override.* and consumer.override.*",
        ),
    ] {
        let Some(document) = document else { continue };
        client.apply(&under(&document.entries, prefix));
        client.prefix.clone_from(prefix);
        // Connectors have keys of their own called `retries` and the like, and a worker's go to its own clients.
        let is_misplaced = |entry: &&Entry| {
            let is_telling = key::meant(
                &entry.path,
                &[ACKS, IDEMPOTENCE, TRANSACTIONAL_ID, IN_FLIGHT, ISOLATION],
            )
            .is_some();
            !entry.path.starts_with(prefix)
                && (is_telling || entry.path.trim_start_matches(BOM).starts_with(&direct))
        };
        document
            .entries
            .iter()
            .filter(is_misplaced)
            .for_each(|entry| client.stray(entry, why));
    }
    let refusal = worker
        .zip(connector)
        .and_then(|(worker, connector)| forbidden_override(&client, worker, connector));
    let ruling = match worker {
        _ if is_sink => None,
        Some(worker) => connect_support::rule(&mut client, worker, connector),
        None => Some(without_worker(&client)),
    };
    if class.contains("MirrorSource")
        && ruling
            .as_ref()
            .is_some_and(|ruling| ruling.verdict == Verdict::Transactional)
    {
        client.missing = worker.and_then(|worker| mirror_maker::reads_aborted(worker, document));
    }
    Client {
        ruling: refusal.or(ruling),
        ..client
    }
}

fn preset(client: &mut Client) {
    if client.role == Role::Consumer {
        return client.preset(
            CONNECT,
            &[(AUTO_COMMIT, "false"), (OFFSET_RESET, "earliest")],
        );
    }
    client.preset(
        CONNECT,
        &[
            (ACKS, "all"),
            (IN_FLIGHT, "1"),
            (DELIVERY_TIMEOUT, "2147483647"),
        ],
    );
    if client.version() >= Version(3, 0, 2) && !has_broken_default(client.version()) {
        client.preset(CONNECT, &[(IDEMPOTENCE, "false")]);
        client.off_by_default = Some(OFF_BY_DEFAULT);
    }
}

fn without_worker(client: &Client) -> Judgement {
    let judgement = verdict::judge(client);
    let unknown = Judgement::new(Verdict::Unknown, "it depends on the worker's file")
        .fix("Pass the worker's properties file too.");
    if judgement.verdict.starts() {
        Judgement {
            cause: vec![SOURCE_SUPPORT.into()],
            ..unknown
        }
    } else {
        judgement
    }
}

fn forbidden_override(
    client: &Client,
    worker: &Document,
    connector: &Document,
) -> Option<Judgement> {
    let default = Setting::default(
        POLICY,
        if client.version().0 >= 3 {
            "All"
        } else {
            "None"
        },
    );
    let policy = worker
        .get(POLICY)
        .map_or(default, |entry| Setting::written(POLICY, entry));
    let name = policy
        .value
        .rsplit('.')
        .next()?
        .trim_end_matches("ConnectorClientConfigOverridePolicy");
    let allowed = match name {
        "None" => "",
        "Principal" => "security.protocol,sasl.jaas.config,sasl.mechanism",
        "Allowlist" => worker
            .get("connector.client.config.override.allowlist")
            .map_or("", |list| &list.value),
        _ => return None,
    };
    let overrides = under(&connector.entries, &client.prefix);
    let forbidden = overrides
        .iter()
        .find(|entry| !allowed.split(',').any(|key| key.trim() == entry.path))?;
    let refusal = Judgement::refusal(
        Refusal::Invalid,
        format!(
            "the worker's override policy {name} rejects {}",
            forbidden.key
        ),
    );
    let mut refusal = refusal
        .because(&policy, "forbids the override")
        .fix(format!(
            "Set {POLICY}=All on the worker, or move the key there."
        ));
    refusal.evidence.push(forbidden.place("the override"));
    Some(refusal)
}
