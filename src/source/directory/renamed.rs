//! People rename the folders that they copy. A folder's name must not make one partition pass for
//! two, or for another topic.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use hashbrown::HashMap;

use super::seek;
use crate::parallel;
use crate::source::{Metadata, Replica, Shortfall};

/// Without a topic id, this many equal batches in a row show two folders to be one partition.
const EQUAL_BATCHES: usize = 3;

/// Gives each replica the name that the cluster has for its topic id.
pub(super) fn restore_names(replicas: &mut Vec<Replica>, metadata: &Metadata) -> Vec<Shortfall> {
    let mut left_out = Vec::new();
    replicas.retain_mut(|replica| {
        let listed = replica
            .topic_id
            .as_ref()
            .and_then(|id| metadata.names.get(id));
        let Some(topic) = listed.filter(|topic| **topic != replica.topic) else {
            return true;
        };
        let has_one_partition = metadata
            .topics
            .get(topic)
            .is_some_and(|it| it.partitions == 1);
        let Some(number) = number_in_name(replica, topic).or(has_one_partition.then_some(0)) else {
            left_out.push(Shortfall {
                topic: Some(topic.clone()),
                partition: None,
                message: format!(
                    "{} holds a partition of {topic}, and its name does not say which; call it \
                     {topic}-N",
                    replica.files.directory.display()
                ),
                hides_records: true,
            });
            return false;
        };
        replica.topic = topic.clone();
        replica.partition_number = number;
        replica.checkpointed = replica.files.log_dir.checkpointed(topic, number);
        true
    });
    left_out
}

/// The 3 of `payments-3.bak`, or of `copy of payments-3`.
fn number_in_name(replica: &Replica, topic: &str) -> Option<i32> {
    let name = replica.files.directory.file_name()?.to_string_lossy();
    let (_, rest) = name.split_once(&format!("{topic}-"))?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// Refuses folders whose names say that they are different partitions, while their batches are the
/// same. Read as partitions, two replicas would prove every record a duplicate.
pub(super) fn ensure_distinct(replicas: &[Replica], threads: usize) -> Result<()> {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for replica in replicas {
        by_topic
            .entry(replica.topic_id.as_ref().unwrap_or(&replica.topic))
            .or_default()
            .push(replica);
    }
    // A broker's checkpoints vouch for the names in its directory.
    let is_vouched_for = |replica: &Replica| replica.checkpointed.high_watermark.is_some();
    for folders in by_topic.into_values() {
        if folders.len() < 2 || folders.iter().all(|replica| is_vouched_for(replica)) {
            continue;
        }
        for (a, b) in pairs_to_compare(folders, threads) {
            let is_one_name = a.topic == b.topic && a.partition_number == b.partition_number;
            let are_vouched_for = is_vouched_for(a) && is_vouched_for(b);
            if !is_one_name && !are_vouched_for && hold_same_batches(a, b) {
                bail!(
                    "{} and {} hold the same batches, so they look like copies of one partition. \
                     Give each its own folder and its real name, as in broker-1/payments-0. If they \
                     are two partitions, copy replication-offset-checkpoint beside them",
                    a.files.directory.display(),
                    b.files.directory.display()
                );
            }
        }
    }
    Ok(())
}

/// Of many folders, only those that begin with the same batch are compared.
fn pairs_to_compare(folders: Vec<&Replica>, threads: usize) -> Vec<(&Replica, &Replica)> {
    const FEW_FOLDERS: usize = 8;
    if folders.len() <= FEW_FOLDERS {
        let with_each = |a| folders.iter().map(move |b| (a, *b));
        return folders.iter().copied().flat_map(with_each).collect();
    }
    let first_batch = |replica: &Replica| replica.files.segments.first()?.first_crc();
    let mut folders = parallel::map(folders, threads, |it| (first_batch(it), it));
    folders.sort_by_key(|(first_batch, _)| *first_batch);
    let alike = folders.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    alike.map(|pair| (pair[0].1, pair[1].1)).collect()
}

/// The offset after the batch that holds `offset`, and its CRC.
fn batch_at(replica: &Replica, offset: i64) -> Option<(i64, u32)> {
    let header = seek::header_with(&replica.files.segments, offset)?;
    Some((header.next_offset(), header.crc))
}

fn hold_same_batches(a: &Replica, b: &Replica) -> bool {
    let mut offset = a.first_offset.max(b.first_offset);
    for equal in 0..EQUAL_BATCHES {
        match (batch_at(a, offset), batch_at(b, offset)) {
            (Some(ours), Some(theirs)) if ours == theirs => offset = ours.0,
            (Some(_), Some(_)) => return false,
            _ => return equal > 0 && a.topic_id.is_some(),
        }
    }
    true
}

/// Calls the copies of one partition by their paths, where `broker 1` would name several.
pub(super) fn tell_copies_apart(replicas: &mut [Replica]) {
    fn name(replica: &Replica) -> (i32, &str, &str) {
        (replica.partition_number, &replica.topic, &replica.label)
    }
    let mut counts = HashMap::<_, usize>::new();
    for replica in replicas.iter() {
        *counts.entry(name(replica)).or_default() += 1;
    }
    let are_ambiguous: Vec<_> = replicas.iter().map(|it| counts[&name(it)] > 1).collect();
    drop(counts);
    for (replica, is_ambiguous) in replicas.iter_mut().zip(are_ambiguous) {
        if is_ambiguous {
            replica.label = replica.files.directory.display().to_string();
        }
    }
}
