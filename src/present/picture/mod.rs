//! Draws the partitions that a report is about, and dates what happened in them.
//!
//! A partition's history gives its [`outline`], and the analyzers' results give its [`repeats`] and
//! the [`moments`]. One more pass over the headers of just these partitions gives the lanes of its
//! [`sessions`].

mod commits;
mod moments;
mod outline;
mod repeats;
mod sessions;
mod subjects;

use anyhow::Result;
use subjects::{Subject, Subjects};

use crate::analyze::Inspection;
use crate::analyze::audit::Audit;
use crate::analyze::duplicates::Duplicates;
use crate::analyze::groups::{self, GroupAnalyzer, Groups};
use crate::analyze::replicas::Divergence;
use crate::analyze::transactions::Transactions;
use crate::log::Coverage;
use crate::report::{Report, words};
use crate::scan::pass;

const MAX_PICTURES: usize = 24;

/// The results that a command has, of which pictures can be made.
#[derive(Default)]
pub struct Scene<'a> {
    pub duplicates: Option<&'a Duplicates>,
    pub transactions: Option<&'a Transactions>,
    pub groups: Option<&'a Groups>,
    pub divergences: &'a [Divergence<'a>],
    pub audit: Option<&'a Audit>,
    /// Whether the producers are the question, so that a sound partition is worth a picture too.
    pub is_about_producers: bool,
}

impl Scene<'_> {
    /// Adds pictures and a timeline to a concluded report, if the output format can show them.
    pub fn illustrate(
        &self,
        inspection: &Inspection,
        coverage: &Coverage<'_>,
        mut report: Report,
    ) -> Report {
        if inspection.is_illustrated
            && let Err(error) = self.draw(inspection, coverage, &mut report)
        {
            let sentence = format!("The partitions could not be drawn: {error:#}.");
            report.summary.push(sentence);
        }
        report
    }

    fn draw(
        &self,
        inspection: &Inspection,
        coverage: &Coverage<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let (catalog, settings) = (coverage.catalog, &inspection.settings);
        let read_here;
        let groups = match self.groups {
            Some(groups) => groups,
            None => {
                let audited = self.audit.and_then(|audit| audit.group.as_deref());
                let analyzer = GroupAnalyzer::without_backlogs(catalog, audited);
                pass(catalog, settings, &[&analyzer], |_| false)?;
                read_here = groups::conclude(analyzer.finish(), coverage);
                &read_here
            }
        };
        report.rank();
        let mut subjects = self.subjects(coverage, report)?;
        report.pictures_left_out = subjects.len().saturating_sub(MAX_PICTURES);
        subjects.truncate(MAX_PICTURES);

        let outline = |subject| outline::draw(subject, coverage, self);
        let mut pictures: Vec<_> = subjects.iter().map(outline).collect();
        let involved = repeats::draw(self.duplicates, coverage.catalog, &subjects, &mut pictures)?;
        let sketcher = sessions::Sketcher::start(&subjects, &pictures, &involved);
        pass(catalog, settings, &[&sketcher], |_| false)?;
        let names = sessions::transactional_ids(self.transactions);
        for (picture, sketches) in pictures.iter_mut().zip(sketcher.finish()) {
            for (view, sketch) in picture.views.iter_mut().zip(sketches) {
                sketch.add_to(view, &names);
            }
            commits::mark(picture, groups);
        }
        report.pictures = pictures;
        report.timeline = moments::all(self, coverage, groups, &subjects);
        Ok(())
    }

    /// The partitions with something to see, the gravest first.
    fn subjects<'c>(&self, coverage: &Coverage<'c>, report: &Report) -> Result<Vec<Subject<'c>>> {
        let mut subjects = Subjects::of_findings(coverage, &report.findings);
        if let Some(duplicates) = self.duplicates {
            subjects.extend(duplicates.store.partitions()?);
        }
        let lost = self.audit.iter().flat_map(|audit| &audit.lost_ranges);
        subjects.extend(lost.map(|range| range.partition));
        let positions = self.groups.iter().flat_map(|groups| groups.offsets.iter());
        let rewound = positions.filter(|position| !position.rewinds().is_empty());
        subjects.extend(rewound.filter_map(|position| {
            let (topic, number) = position.topic_partition();
            Some(coverage.catalog.find(topic, number)?.idx())
        }));
        if self.is_about_producers {
            subjects.add_all_if_few();
        }
        Ok(subjects.all)
    }

    /// Adds an outline of each partition that an open transaction holds back. It reads nothing.
    pub fn outline_stuck(&self, coverage: &Coverage<'_>, report: &mut Report) {
        report.rank();
        let mut stuck = Subjects::of_findings(coverage, &report.findings).all;
        stuck.retain(|subject| subject.history.last_stable_offset < subject.history.log_end);
        for subject in stuck.iter().take(MAX_PICTURES) {
            let mut picture = outline::draw(subject, coverage, self);
            if let Some(groups) = self.groups {
                commits::mark(&mut picture, groups);
            }
            report.pictures.push(picture);
        }
        report.pictures_left_out = stuck.len().saturating_sub(MAX_PICTURES);
    }
}

/// A note such as `Not shown: 3 more groups.`, unless there are none.
fn not_shown(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("Not shown: {}.", words::count(count as u64, noun)))
}
