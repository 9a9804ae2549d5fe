//! What a round must know before its pass: the schemas, and what identifies an event in each topic.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::Rounds;
use crate::analyze::duplicates::{KnownTopic, Plan};
use crate::analyze::keys;
use crate::format::SCHEMAS;
use crate::payload::identity::Identity;
use crate::source::cluster::{PartitionSurvey, Survey};
use crate::watch::repeats::alone;
use crate::watch::topic::SETTLED_RECORDS;

impl Rounds {
    /// Brings the schemas up to date, and learns the identity of the topics that are new or may have changed.
    pub(super) fn learn(&mut self, survey: &Survey, since: i64, now: i64) -> Result<()> {
        let has_news =
            |it: &&PartitionSurvey| self.position(it).is_some_and(|position| position < it.end);
        let news: Vec<_> = survey.partitions.iter().filter(has_news).collect();
        let mut sizes = BTreeMap::<&str, i64>::new();
        for surveyed in &survey.partitions {
            *sizes.entry(&surveyed.partition.topic).or_default() += surveyed.end;
        }
        sizes.retain(|name, size| {
            self.topics
                .get(*name)
                .is_some_and(|it| it.wants_sample(*size, since))
        });
        if !news.is_empty() || !sizes.is_empty() {
            for answer in (self.registered_schemas)()? {
                alone(&mut self.query).schemas.learn_json(answer.as_bytes());
            }
        }
        let has_new_schemas = news.iter().any(|it| &*it.partition.topic == SCHEMAS);
        if sizes.is_empty() && !has_new_schemas {
            return Ok(());
        }

        // A quiet topic has too few records in the window to learn from.
        let mut recent = survey.clone();
        for surveyed in &mut recent.partitions {
            surveyed.start = surveyed
                .start
                .min(surveyed.end - SETTLED_RECORDS)
                .max(surveyed.log_start);
        }
        let catalog = self.catalog(recent, self.scope.clone())?;
        let query = alone(&mut self.query);
        if has_new_schemas {
            keys::learn_schemas(&catalog, &mut query.schemas);
        }
        // What the plan is told, it does not sample.
        let told = self
            .topics
            .iter()
            .filter(|(name, _)| !sizes.contains_key(name.as_str()));
        let told =
            told.map(|(name, topic)| known(name, topic.identity.clone().unwrap_or_default()));
        let searched = std::mem::replace(&mut query.known, told.collect());
        let plan = Plan::new(&catalog, &self.inspection.settings, query);
        query.known = searched;
        if let Some(shortfall) = catalog.source.shortfalls().first() {
            bail!("cannot read {}", shortfall.message);
        }
        for (name, topic) in &mut self.topics {
            if let Some(&size) = sizes.get(name.as_str()) {
                topic.learn(plan.identity(name).cloned(), size, now);
            }
        }
        let searched = self.topics.iter();
        let searched =
            searched.filter_map(|(name, topic)| Some(known(name, topic.identity.clone()?)));
        query.known = searched.collect();
        Ok(())
    }
}

fn known(name: &str, identity: Arc<Identity>) -> (String, KnownTopic) {
    (
        name.into(),
        KnownTopic {
            identity,
            records: 0,
        },
    )
}
