//! One finding, with links to its places in the pictures.

use askama::Template;

use crate::render::terminal::location;
use crate::report::picture::{MarkKind, Picture};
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
        let places = (1..).zip(pictures).filter_map(|(figure, picture)| place(number, finding, figure, picture));
        Card { number, finding, places: places.collect() }
    })
}

fn place(number: usize, finding: &Finding, figure: usize, picture: &Picture) -> Option<Place> {
    let name = super::clipped(&picture.name(), 80);
    let pin =
        picture.views[0].marks.iter().find(|mark| mark.kind == MarkKind::Finding && mark.label == finding.message);
    let is_about = finding.topic.as_ref() == Some(&picture.topic) && finding.partition == Some(picture.partition);
    match pin {
        Some(pin) => {
            Some(Place { anchor: format!("pin-{figure}-{number}"), name: format!("{name} at {}", pin.offset) })
        }
        None => is_about.then(|| Place { anchor: format!("picture-{figure}"), name }),
    }
}

impl Card<'_> {
    pub fn is_suspected(&self) -> bool {
        self.finding.certainty == Certainty::Suspected
    }
}
