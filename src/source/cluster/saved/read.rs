//! Adds a manifest's evidence to the listing of its directory.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::manifest::{self, Manifest};
use crate::source::directory::Tree;
use crate::source::{Listing, Scope, Shortfall};

/// Does nothing for a directory that `eos fetch` did not write.
pub fn complete_listing(listing: &mut Listing, tree: &Tree, scope: &Scope) -> Result<()> {
    let log_dirs: BTreeSet<_> = listing
        .replicas
        .iter()
        .map(|it| it.files.log_dir.path.clone())
        .collect();
    for log_dir in &log_dirs {
        let path = log_dir.join(manifest::NAME);
        if !tree.exists(&path) {
            continue;
        }
        let parsed = tree
            .read(&path)
            .map_err(Into::into)
            .and_then(|bytes| Manifest::parse(&bytes));
        let manifest = parsed.with_context(|| format!("cannot read {}", path.display()))?;
        let is_finished = manifest.is_finished;
        let mut survey = manifest.into_survey();
        // What the leaders said holds only against the coordinators' state of that very run.
        if !is_finished || log_dirs.len() > 1 {
            survey.forget_open_transactions();
        }
        let by_name = survey
            .partitions
            .iter()
            .map(|it| ((&*it.partition.topic, it.partition.index), it));
        let by_name: HashMap<_, _> = by_name.collect();
        listing.replicas.retain_mut(|replica| {
            if replica.files.log_dir.path != *log_dir || replica.is_partial {
                return true;
            }
            match by_name.get(&(&*replica.topic, replica.partition_number)) {
                Some(surveyed) => survey.describe(surveyed, replica),
                // Only its name says what a folder holds, so a renamed one would pass for a topic.
                None if is_finished && replica.topic_id.is_none() => {
                    listing.shortfalls.push(Shortfall {
                        topic: None,
                        partition: None,
                        message: format!(
                            "{}, which eos fetch did not save under that name; rename or remove it",
                            replica.files.directory.display()
                        ),
                        hides_records: true,
                    });
                    return false;
                }
                None => {}
            }
            true
        });
        if !is_finished {
            listing.shortfalls.push(Shortfall {
                topic: None,
                partition: None,
                message: format!(
                    "what eos fetch had not yet saved to {} when it was stopped; run it again",
                    log_dir.display()
                ),
                hides_records: true,
            });
        }
        let is_needed = |shortfall: &Shortfall| {
            shortfall
                .topic
                .as_ref()
                .is_none_or(|topic| scope.needs(topic))
        };
        listing
            .shortfalls
            .extend(survey.shortfalls.into_iter().filter(is_needed));
        if survey.metadata.time > listing.metadata.time {
            listing.metadata = survey.metadata;
        }
    }
    Ok(())
}
