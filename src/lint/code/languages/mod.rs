//! The languages that eos reads. One file for each, and one line in [`LANGUAGES`].
//!
//! A language turns tree-sitter's nodes into a [`Module`]. The nodes are walked directly, so no query is compiled.

mod go;
mod java;
mod javascript;
mod kotlin;
mod lowering;
mod python;

use std::ops::ControlFlow;
use std::path::Path;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use self::lowering::Lowering;
use super::tree::{Expr, Module};
use crate::lint::project::Ecosystem;

static LANGUAGES: &[&Language] = &[
    &java::JAVA,
    &kotlin::KOTLIN,
    &python::PYTHON,
    &go::GO,
    &javascript::JAVASCRIPT,
    &javascript::TYPESCRIPT,
    &javascript::TSX,
];

/// The parser reports progress every hundred steps, and sound code takes about one step a byte. A file that needs ten
/// times that keeps the parser recovering from errors, which can take seconds.
const BYTES_PER_PROGRESS_REPORT: usize = 10;

pub struct Language {
    pub ecosystem: Ecosystem,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    lower: fn(&mut Lowering<'_>, Node<'_>) -> Expr,
}

impl Language {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?;
        LANGUAGES
            .iter()
            .copied()
            .find(|language| language.extensions.contains(&extension))
    }

    /// Gives `None` for text that is nothing like this language.
    pub fn parse(&'static self, text: &str) -> Option<Module> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).ok()?;
        let mut reports_left = 100 + text.len() / BYTES_PER_PROGRESS_REPORT;
        let mut on_progress = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let tree = parser.parse_with_options(
            &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut on_progress)),
        )?;
        Some(Lowering::module(self, text, tree.root_node()))
    }
}
