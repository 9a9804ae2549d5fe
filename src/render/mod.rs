//! A [`Report`](crate::report::Report) as text, JSON or HTML.

pub mod concise;
pub mod diagnostic;
pub mod escape;
pub mod github;
pub mod html;
pub mod json;
pub mod junit;
pub mod manual;
pub mod prometheus;
pub mod sarif;
mod strip;
pub mod table;
pub mod terminal;
