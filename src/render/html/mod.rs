//! One page that needs nothing else: the verdict, the pictures, the findings and the tables.
//!
//! Each part has a budget of bytes, and says what it leaves out. Together they stay under 2 MB.

mod card;
mod figure;
mod grid;

use std::fmt::{self, Display};
use std::io::{self, Write};

use askama::Template;
use base64::Engine;
use card::Card;
use figure::Figure;
use grid::Grid;
use sha2::{Digest, Sha256};

use super::escape;
use crate::report::{Finding, Report, Severity, words};

const FINDINGS_BYTES: usize = 250_000;
const PICTURES_BYTES: usize = 750_000;
const TABLES_BYTES: usize = 550_000;
/// For each of the three lists of sentences.
const SENTENCES_BYTES: usize = 30_000;
const FINDINGS_OF_A_KIND: usize = 25;
/// How many findings the verdict lists under the first.
const FINDINGS_LISTED: usize = 7;
const MAX_TEXT_CHARS: usize = 4_000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    command: &'a str,
    report: &'a Report,
    cards: Vec<Card<'a>>,
    figures: Vec<Figure<'a>>,
    grids: Vec<Grid<'a>>,
    all_clear: Sentences<'a>,
    summary: Sentences<'a>,
    not_covered: Sentences<'a>,
    style: Inline,
    script: Inline,
}

/// Takes a ranked report, and the name of the command that made it.
pub fn write(report: &Report, command: &str, out: &mut impl Write) -> io::Result<()> {
    // Findings and pictures link to each other, so each is measured with every link that it could have.
    let findings = of_each_kind(&report.findings);
    let findings = &findings[..fitting(card::all(&findings, &report.pictures), FINDINGS_BYTES)];
    let pictures =
        &report.pictures[..fitting(figure::all(&report.pictures, findings), PICTURES_BYTES)];
    let page = Page {
        command,
        report,
        cards: card::all(findings, pictures).collect(),
        figures: figure::all(pictures, findings).collect(),
        grids: grid::all(&report.tables, TABLES_BYTES)?,
        all_clear: Sentences::new(report.all_clear.iter()),
        summary: Sentences::new(report.summary.iter()),
        not_covered: Sentences::new(report.not_covered.iter().map(|gap| &gap.message)),
        style: Inline::new(include_str!("style.css")),
        script: Inline::new(include_str!("tables.js")),
    };
    writeln!(out, "{page}")
}

impl Page<'_> {
    /// The finding that is the verdict, unless there are only notes.
    fn gravest(&self) -> Option<&Card<'_>> {
        self.cards
            .first()
            .filter(|card| card.finding.severity > Severity::Note)
    }

    fn listed(&self) -> &[Card<'_>] {
        let others = &self.cards[usize::from(self.gravest().is_some())..];
        &others[..others.len().min(FINDINGS_LISTED)]
    }

    fn tally(&self) -> String {
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .into_iter()
            .filter_map(|severity| {
                let count = self
                    .report
                    .findings
                    .iter()
                    .filter(|finding| finding.severity == severity)
                    .count();
                (count > 0).then(|| words::count(count as u64, severity.name()))
            });
        Some(words::list(counts, 3))
            .filter(|tally| !tally.is_empty())
            .unwrap_or("No findings".into())
    }

    /// How long after the one before it a moment of the timeline came.
    fn since_previous(&self, index: &usize) -> String {
        match self.report.timeline[..=*index] {
            [.., ref previous, ref moment] => {
                format!("+{}", words::duration(moment.time - previous.time))
            }
            _ => String::new(),
        }
    }

    fn pictures_left_out(&self) -> usize {
        self.report.pictures.len() - self.figures.len() + self.report.pictures_left_out
    }
}

/// A thousand findings of one kind must not crowd out the only one of another.
fn of_each_kind(findings: &[Finding]) -> Vec<&Finding> {
    let mut counts = hashbrown::HashMap::<_, usize>::new();
    let has_room = |finding: &&Finding| {
        let count = counts.entry(finding.id).or_default();
        *count += 1;
        *count <= FINDINGS_OF_A_KIND
    };
    findings.iter().filter(has_room).collect()
}

/// How many of the first `parts` fit in `bytes`. One always does, since no text is longer than [`MAX_TEXT_CHARS`].
fn fitting(parts: impl Iterator<Item: Display>, bytes: usize) -> usize {
    let mut total = 0;
    let fits = |(index, part): &(usize, _)| {
        total += ToString::to_string(part).len();
        *index == 0 || total <= bytes
    };
    parts.enumerate().take_while(fits).count()
}

fn counted(count: &usize, noun: &str) -> String {
    words::count(*count as u64, noun)
}

#[derive(Template)]
#[template(source = "<li>{{ self.0 }}</li>", ext = "html")]
struct Item<'a>(&'a str);

#[derive(Template)]
#[template(
    source = r#"{% for item in items %}{{ item|safe }}{% endfor %}
        {%- if rest > 0 %}<li class="rest">{{ self::counted(rest, "more line") }}: add --format json</li>{% endif %}"#,
    ext = "html"
)]
struct Sentences<'a> {
    items: Vec<Item<'a>>,
    rest: usize,
}

impl<'a> Sentences<'a> {
    fn new(sentences: impl Iterator<Item = &'a String>) -> Self {
        let mut items: Vec<_> = sentences.map(|sentence| Item(sentence)).collect();
        let rest = items.drain(fitting(items.iter(), SENTENCES_BYTES)..).len();
        Self { items, rest }
    }
}

/// A style sheet or a script, and the hash by which the content security policy allows it and no other.
struct Inline {
    text: String,
    hash: String,
}

impl Inline {
    fn new(source: &str) -> Self {
        // A browser hashes the text after it has dropped the carriage returns of a checkout on Windows.
        let text = source.replace('\r', "");
        Self {
            hash: base64::prelude::BASE64_STANDARD.encode(Sha256::digest(&text)),
            text,
        }
    }
}

/// Every value in a template passes through this, as `askama.toml` says.
#[derive(Clone, Copy)]
struct Escaper;

impl askama::filters::Escaper for Escaper {
    fn write_escaped_str<W: fmt::Write>(&self, out: W, text: &str) -> fmt::Result {
        askama::filters::Html.write_escaped_str(out, &clipped(text, MAX_TEXT_CHARS))
    }
}

/// With control characters spelt out, and cut after `chars`.
fn clipped(text: &str, chars: usize) -> String {
    let text = escape::terminal(text);
    text.char_indices()
        .nth(chars)
        .map_or_else(|| text.to_string(), |(end, _)| format!("{}…", &text[..end]))
}
