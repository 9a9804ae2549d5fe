//! A [`Report`](crate::report::Report) as text, JSON or HTML.

pub mod escape;
pub mod json;
pub mod table;
pub mod terminal;
