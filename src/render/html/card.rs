//! One finding, with links to its places in the pictures.

use askama::Template;

use super::figure::{label, pin};
use crate::render::terminal::location;
use crate::report::picture::Picture;
use crate::report::{Certainty, Finding};

/// A finding has few, unless a rule lists every line of a config.
const EVIDENCE_SHOWN: usize = 6;

#[derive(Template)]
#[template(path = "card.html")]
pub struct Card<'a> {
    /// From 1.
    pub number: usize,
    pub finding: &'a Finding,
    pub places: Vec<Place>,
}

pub struct Place {
    pub anchor: String,
    pub name: String,
}

pub fn all<'a>(findings: &[&'a Finding], pictures: &[Picture]) -> impl Iterator<Item = Card<'a>> {
    (1..).zip(findings).map(move |(number, &finding)| {
        let pins = (1..).zip(pictures).filter_map(|(figure, picture)| {
            let name = format!(
                "{} at {}",
                label(&picture.name()),
                pin(&picture.views[0], finding)?.offset
            );
            Some(Place {
                anchor: format!("pin-{figure}-{number}"),
                name,
            })
        });
        let mut places: Vec<_> = pins.collect();
        if places.is_empty() {
            let concerned = (1..).zip(pictures).filter(|(_, picture)| {
                finding.topic.as_ref() == Some(&picture.topic)
                    && finding
                        .partition
                        .is_none_or(|only| only == picture.partition)
            });
            places.extend(concerned.map(|(figure, picture)| Place {
                anchor: format!("picture-{figure}"),
                name: label(&picture.name()),
            }));
        }
        Card {
            number,
            finding,
            places,
        }
    })
}

impl Card<'_> {
    pub fn is_suspected(&self) -> bool {
        self.finding.certainty == Certainty::Suspected
    }
}
