//! What a scenario tells its user.

use crate::report::Table;

#[derive(Default)]
pub struct Story {
    pub steps: Vec<Step>,
    pub tables: Vec<Table>,
    /// What came of it.
    pub result: String,
    pub cause: String,
    pub fix: String,
    pub suggestions: Vec<Suggestion>,
}

pub struct Step {
    /// The time since the stage opened.
    pub elapsed_ms: i64,
    pub actor: String,
    pub action: String,
}

/// An eos command that shows what happened.
pub struct Suggestion {
    pub purpose: &'static str,
    pub arguments: Vec<String>,
}
