//! The steps of the search, in the order in which a command takes them.

use std::rc::Rc;

use anyhow::Result;

use super::collect::{Collected, DuplicateAnalyzer};
use super::{Duplicates, Plan, Query, conclude};
use crate::log::{Catalog, Coverage};
use crate::scan::{Running, Settings};

pub struct Search {
    query: Rc<Query>,
    plan: Plan,
}

impl Search {
    /// Samples each topic.
    pub fn plan(catalog: &Catalog, settings: &Settings, query: Rc<Query>) -> Self {
        let plan = Plan::new(catalog, settings, &query);
        Self { query, plan }
    }

    /// The analyzer that takes part in the pass.
    pub fn start<'a>(
        &'a self,
        catalog: &'a Catalog,
        settings: &Settings,
    ) -> Running<DuplicateAnalyzer<'a>> {
        DuplicateAnalyzer::start(catalog, settings, &self.query, &self.plan)
    }

    /// Confirms and judges the repeats among what the pass has collected.
    pub fn conclude(
        self,
        collected: Collected,
        coverage: &Coverage<'_>,
        settings: &Settings,
    ) -> Result<Duplicates> {
        conclude::conclude(collected, &self.plan, self.query, coverage, settings)
    }
}
