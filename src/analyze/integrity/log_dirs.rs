//! What in a log directory's root keeps Kafka from starting, or makes it drop a partition.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::diagnosis::has_broker_files;
use super::faults::Faults;
use super::partition_files::check_kraft_snapshot;
use super::siblings::epoch_at;
use super::{Detail, Fault, FaultGroup, FaultyFile, Owner, Remedy};
use crate::format::checkpoint::{self, PARTITION_METADATA};
use crate::log::{Catalog, Coverage, ReplicaRef};
use crate::source::directory::Tree;

const META_PROPERTIES: &str = "meta.properties";
const METADATA_DIRECTORY: &str = "__cluster_metadata-0";
/// Kafka skips the first. The second comes from packing a copy on a Mac.
const HARMLESS_FOLDERS: [&str; 2] = ["remote-log-index-cache", "__MACOSX"];
/// Topic ids are random, so two that differ in no more characters than this were once the same.
const MAX_DAMAGED_ID_CHARACTERS: usize = 2;

pub(super) fn check<'a>(coverage: &Coverage<'a>) -> Vec<FaultGroup<'a>> {
    let catalog = coverage.catalog;
    let mut by_log_dir = BTreeMap::<_, Vec<_>>::new();
    let mut groups = Vec::new();
    for replica in catalog
        .all_replicas()
        .filter(|replica| is_whole_directory(*replica))
    {
        let path = replica.replica.files.log_dir.path.as_os_str();
        by_log_dir.entry(path).or_default().push(replica);
        groups.extend(on_two_disks(coverage, replica));
    }
    for replicas in by_log_dir.values() {
        groups.extend(check_root(catalog, replicas));
    }
    groups
}

fn is_whole_directory(replica: ReplicaRef<'_>) -> bool {
    has_broker_files(replica) && !replica.is_partial && !replica.is_composite
}

/// `replicas` are those of one log directory.
fn check_root<'a>(catalog: &Catalog, replicas: &[ReplicaRef<'a>]) -> Vec<FaultGroup<'a>> {
    let files = &replicas[0].replica.files;
    let tree = &files.tree;
    let log_dir = &*files.log_dir;
    let owner = Owner::LogDir(&log_dir.path);
    let mut faults = Faults::default();
    for (name, fault) in [
        (checkpoint::HIGH_WATERMARKS, Fault::HighWatermarks),
        (checkpoint::RECOVERY_POINTS, Fault::RecoveryPoints),
        (checkpoint::LOG_START_OFFSETS, Fault::LogStartOffsets),
        (checkpoint::CLEANER_OFFSETS, Fault::CleanerOffsets),
    ] {
        let parse = |text: &str| checkpoint::parse_offsets(text).map(drop);
        faults.parse(tree, &log_dir.path.join(name), fault, parse);
    }
    let bootstrap = log_dir.path.join("bootstrap.checkpoint");
    check_kraft_snapshot(tree, &bootstrap, Fault::Bootstrap, &mut faults);
    let meta = log_dir.path.join(META_PROPERTIES);
    let has_meta = faults.read(tree, &meta).is_some();
    if has_meta && log_dir.node_id.is_none() && log_dir.cluster_id.is_none() {
        faults.add(
            Fault::MetaProperties,
            FaultyFile::new(&meta, Detail::NoNodeId),
        );
    }

    // A directory for KRaft's log alone has no checkpoints, and Kafka does not search it.
    let is_searched = has_meta && tree.exists(&log_dir.path.join(checkpoint::RECOVERY_POINTS));
    let names = if is_searched {
        tree.names(&log_dir.path).unwrap_or_default()
    } else {
        Vec::new()
    };
    let registered = |topic: &str| catalog.metadata.topics.get(topic).map(|topic| &topic.id);
    let with_right_id: BTreeSet<_> = replicas
        .iter()
        .filter(|replica| replica.topic_id.as_ref() == registered(&replica.topic))
        .map(|replica| (replica.topic.as_str(), replica.partition_number))
        .collect();
    let mut groups = Vec::new();
    for name in &names {
        let path = log_dir.path.join(name);
        if let Some((topic, number)) = partition_of(name) {
            if catalog.scope.has(topic, number)
                && !with_right_id.contains(&(topic, number))
                && let Some(id) = registered(topic)
            {
                groups.extend(damaged_topic_id(tree, &path, id, owner));
            }
        } else if !is_accepted(name) && tree.is_dir(&path) {
            faults.add(
                Fault::ForeignDirectory,
                FaultyFile::new(&path, Detail::NotPartitionName),
            );
        }
    }
    groups.extend(faults.into_groups(owner, |fault, files| match fault {
        Fault::Unreadable => Remedy::Nothing,
        Fault::MetaProperties => Remedy::WriteMetaProperties,
        _ => Remedy::MoveAway(files.iter().map(|file| file.path.clone()).collect()),
    }));
    groups
}

fn partition_of(name: &str) -> Option<(&str, i32)> {
    let (topic, number) = name.rsplit_once('-')?;
    Some((topic, number.parse().ok()?))
}

/// A hidden folder, such as `.git`, is taken to have come with the copy.
fn is_accepted(name: &str) -> bool {
    HARMLESS_FOLDERS.contains(&name)
        || name.starts_with('.')
        || ["-delete", "-future", "-stray"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// The file parses, but a broker takes the directory for a deleted topic's.
fn damaged_topic_id<'a>(
    tree: &Tree,
    directory: &Path,
    registered: &str,
    owner: Owner<'a>,
) -> Option<FaultGroup<'a>> {
    let path = directory.join(PARTITION_METADATA);
    let text = tree.text(&path);
    checkpoint::check_partition_metadata(&text).ok()?;
    let stated = value_of(&text, "topic_id: ")?;
    let differing = stated
        .bytes()
        .zip(registered.bytes())
        .filter(|(a, b)| a != b)
        .count();
    let detail = Detail::OtherTopicId {
        stated: stated.into(),
        registered: registered.into(),
    };
    (1..=MAX_DAMAGED_ID_CHARACTERS)
        .contains(&differing)
        .then(|| FaultGroup {
            owner,
            fault: Fault::TopicId,
            files: vec![FaultyFile::new(&path, detail)],
            remedy: Remedy::WriteTopicId {
                path,
                id: registered.into(),
            },
        })
}

/// Reports the replica if a better copy lies on another disk of the same broker.
fn on_two_disks<'a>(coverage: &Coverage<'a>, lesser: ReplicaRef<'a>) -> Option<FaultGroup<'a>> {
    if !lesser.partition.is_selected || lesser.partition.is_metadata() {
        return None;
    }
    let mut better_copies = coverage
        .catalog
        .copies(lesser.idx())
        .take_while(|it| it.rank < lesser.rank);
    let better = better_copies.find(|it| !it.is_partial && are_disks_of_one_broker(*it, lesser))?;
    let is_proven = better
        .files
        .log_dir
        .is_of_one_stop_with(&lesser.files.log_dir);
    let remedy = if !is_proven {
        Remedy::CopyAgain
    } else if contains(coverage, better, lesser) == Some(true) {
        Remedy::MoveAway(vec![lesser.files.directory.clone()])
    } else {
        Remedy::CompareCopies
    };
    let detail = Detail::AlsoIn(better.files.directory.clone());
    Some(FaultGroup {
        owner: Owner::Replica(lesser),
        fault: if is_proven {
            Fault::OnTwoDisks
        } else {
            Fault::MaybeOnTwoDisks
        },
        files: vec![FaultyFile::new(&lesser.files.directory, detail)],
        remedy,
    })
}

/// Two copies of one disk share a directory id. A disk and its re-formatted successor do not, but
/// each has KRaft's log, which a broker keeps on one disk only.
fn are_disks_of_one_broker(a: ReplicaRef<'_>, b: ReplicaRef<'_>) -> bool {
    let in_root = |copy: ReplicaRef<'_>, name| copy.files.log_dir.path.join(name);
    let directory_id = |copy: ReplicaRef<'_>| {
        let meta = copy.files.tree.text(&in_root(copy, META_PROPERTIES));
        value_of(&meta, "directory.id=").map(String::from)
    };
    let has_metadata =
        |copy: ReplicaRef<'_>| copy.files.tree.exists(&in_root(copy, METADATA_DIRECTORY));
    a.node_id.is_some()
        && a.node_id == b.node_id
        && directory_id(a)
            .zip(directory_id(b))
            .is_some_and(|(a, b)| a != b)
        && !(has_metadata(a) && has_metadata(b))
}

/// Whether `whole` has every offset of `part`, from the same leaders.
fn contains(coverage: &Coverage<'_>, whole: ReplicaRef<'_>, part: ReplicaRef<'_>) -> Option<bool> {
    let of_whole = coverage.histories.get(whole)?;
    let of_part = coverage.histories.get(part)?;
    let last = of_part.log_end - 1;
    Some(
        !of_whole.has_losses()
            && whole.first_offset <= of_part.first_read
            && of_part.log_end <= of_whole.log_end
            && epoch_at(&of_whole.leader_epochs, last) == epoch_at(&of_part.leader_epochs, last),
    )
}

fn value_of<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    text.lines().find_map(|line| line.strip_prefix(prefix))
}
