//! JUnit's XML, which CI systems show as test results.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{escape, terminal};
use crate::report::Report;

/// Of the report inside a case.
const WIDTH: usize = 100;

pub struct Case {
    name: String,
    pub result: CaseResult,
    details: String,
}

/// Each but the first has its message.
pub enum CaseResult {
    Passed,
    Failure(String),
    /// The test could not be carried out.
    Error(String),
    Skipped(String),
}

impl Case {
    /// The report becomes the case's text, as a terminal shows it.
    pub fn new(name: &str, result: CaseResult, report: &Report) -> Self {
        let mut styled = Vec::new();
        let details = match terminal::write(report, WIDTH, &mut styled) {
            Ok(()) => anstream::adapter::strip_str(&String::from_utf8_lossy(&styled)).to_string(),
            Err(error) => error.to_string(),
        };
        Self {
            name: name.into(),
            result,
            details,
        }
    }

    /// The element that says why it did not pass, and its message.
    fn problem(&self) -> Option<(&'static str, &str)> {
        match &self.result {
            CaseResult::Passed => None,
            CaseResult::Failure(message) => Some(("failure", message)),
            CaseResult::Error(message) => Some(("error", message)),
            CaseResult::Skipped(message) => Some(("skipped", message)),
        }
    }
}

pub fn write(suite: &str, cases: &[Case], out: &mut impl Write) -> io::Result<()> {
    let count = |element| {
        let problems = cases.iter().filter_map(Case::problem);
        problems
            .filter(|(name, _)| *name == element)
            .count()
            .to_string()
    };
    let totals = [
        ("name", suite.to_owned()),
        ("tests", cases.len().to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("skipped", count("skipped")),
    ];
    let totals = totals
        .each_ref()
        .map(|(name, value)| (*name, value.as_str()));
    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .write_inner_content(|xml| {
            xml.create_element("testsuite")
                .with_attributes(totals)
                .write_inner_content(|xml| {
                    cases
                        .iter()
                        .try_for_each(|case| write_case(suite, case, xml))
                })
                .map(drop)
        })?;
    writeln!(out)
}

fn write_case(suite: &str, case: &Case, xml: &mut Writer<impl Write>) -> io::Result<()> {
    let details = legal(&case.details);
    xml.create_element("testcase")
        .with_attributes([("classname", suite), ("name", &case.name)])
        .write_inner_content(|xml| {
            let element = match case.problem() {
                Some((name, message)) => xml
                    .create_element(name)
                    .with_attribute(("message", &*legal(&escape::terminal(message)))),
                None => xml.create_element("system-out"),
            };
            element
                .write_text_content(BytesText::new(&details))
                .map(drop)
        })
        .map(drop)
}

/// Apart from control characters, which are spelled out already, XML cannot hold these two.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
