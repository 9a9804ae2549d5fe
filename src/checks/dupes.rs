//! `eos dupes`.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use crate::analyze::duplicates::{Query, Search};
use crate::analyze::{Inspection, keys};
use crate::log::Coverage;
use crate::present::{self, Scene};
use crate::report::Report;
use crate::scan::pass;

pub fn check(inspection: &mut Inspection, mut query: Query) -> Result<Report> {
    keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let query = Rc::new(query);
    let search = Search::plan(&inspection.catalog, &inspection.settings, query.clone());
    let (collected, histories) = inspection.survey(|catalog, settings| {
        let analyzer = search.start(catalog, settings);
        let histories = pass(catalog, settings, &[&analyzer], |_| false)?;
        Ok((analyzer.finish(), histories))
    })?;
    let coverage = Coverage::new(&inspection.catalog, &histories);
    let found = search.conclude(collected, &coverage, &inspection.settings)?;

    // A key that no record has is a typing error, and no clean bill of health.
    if let Some(key) = &query.key
        && let Some(message) = present::duplicates::absent_key_in(&found, key)
    {
        match inspection.catalog.source.shortfalls().first() {
            Some(unread) => bail!("cannot read {}. In the rest, {message}", unread.message),
            None => bail!(message),
        }
    }
    let mut topics = found.topics.iter();
    ensure!(
        query.equals.is_none()
            || topics.any(|topic| topic.single.is_some() || !topic.repeats.is_empty()),
        "no record in scope has that value of the key; it is compared exactly"
    );
    let mut report = present::duplicates::report(inspection, &coverage, &query, &found);
    let tables = present::duplicates::tables(inspection, &query, &found);
    report.tables.extend([tables.duplicates, tables.topics]);
    let report = present::conclude(&coverage, report)?;
    let scene = Scene {
        duplicates: Some(&found),
        ..Scene::default()
    };
    Ok(scene.illustrate(inspection, &coverage, report))
}
