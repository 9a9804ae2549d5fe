//! Draws the partitions that a finished report is about.
//!
//! A partition's history gives its [`outline`]. The report's tables give its [`repeats`], and one more pass over the
//! headers of just these partitions gives the lanes of its [`sessions`].

mod commits;
mod outline;
mod repeats;
mod sessions;
mod subjects;

use anyhow::Result;
use subjects::Subject;

use super::Inspection;
use super::groups::{self, GroupAnalyzer, Groups};
use crate::log::{Catalog, Coverage, Histories};
use crate::report::{Report, Value, words};
use crate::scan::pass;

const MAX_PICTURES: usize = 24;

/// A picture of each affected partition, the gravest first.
pub fn illustrate(
    inspection: &Inspection,
    histories: &Histories,
    report: &mut Report,
) -> Result<()> {
    let catalog = &inspection.catalog;
    report.rank();
    let mut subjects = subjects::affected(catalog, histories, report);
    let repeating = repeats::partitions(catalog, report)?;
    subjects::add(
        &mut subjects,
        histories,
        repeating.into_iter().map(|id| catalog.chosen(id)),
    );
    if subjects.is_empty() {
        subjects::add(
            &mut subjects,
            histories,
            subjects::all_if_few(catalog, histories),
        );
    }
    report.pictures_left_out = subjects.len().saturating_sub(MAX_PICTURES);
    subjects.truncate(MAX_PICTURES);
    if subjects.is_empty() {
        return Ok(());
    }

    let mut pictures: Vec<_> = subjects
        .iter()
        .map(|subject| outline::draw(subject, histories, report))
        .collect();
    let involved = repeats::draw(report, &mut pictures)?;
    let (sketcher, reader) = (
        sessions::Sketcher::start(&subjects, &pictures, &involved),
        GroupAnalyzer::without_backlogs(catalog, None),
    );
    pass(catalog, &inspection.settings, &[&sketcher, &reader], |_| {
        false
    })?;
    let groups = groups::conclude(reader.finish(), &Coverage::new(catalog, histories));
    let names = sessions::transactional_ids(report)?;
    for (picture, sketches) in pictures.iter_mut().zip(sketcher.finish()) {
        picture
            .views
            .iter_mut()
            .zip(sketches)
            .for_each(|(view, sketch)| sketch.add_to(view, &names));
        commits::mark(picture, &groups);
    }
    report.pictures = pictures;
    Ok(())
}

/// An outline of each partition that an open transaction holds back. It reads nothing.
pub fn outline_stuck(
    catalog: &Catalog,
    histories: &Histories,
    groups: &Groups,
    report: &mut Report,
) {
    report.rank();
    let mut stuck = subjects::affected(catalog, histories, report);
    stuck.retain(|subject| subject.history.last_stable_offset < subject.history.log_end);
    let draw = |subject: &Subject<'_>| {
        let mut picture = outline::draw(subject, histories, report);
        commits::mark(&mut picture, groups);
        picture
    };
    report.pictures = stuck.iter().take(MAX_PICTURES).map(draw).collect();
    report.pictures_left_out = stuck.len() - report.pictures.len();
}

/// Visits these columns of one of the report's tables, if it has that table.
fn each_row<const N: usize>(
    report: &Report,
    table: &str,
    columns: [&str; N],
    mut visit: impl FnMut([&Value<'_>; N]) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let Some(table) = report.tables.iter().find(|other| other.name == table) else {
        return Ok(());
    };
    let indexes = indexes(table.columns, columns);
    (table.rows)(&mut |row| visit(indexes.map(|index| &row[index])))
}

fn indexes<const N: usize>(columns: &[&str], wanted: [&str; N]) -> [usize; N] {
    wanted.map(|name| {
        columns
            .iter()
            .position(|column| *column == name)
            .expect("the JSON schema fixes the columns")
    })
}

/// A note such as `Not shown: 3 more groups.`, unless there are none.
fn not_shown(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("Not shown: {}.", words::count(count as u64, noun)))
}
