//! The analyzers against what the built-in client did.

mod operator;
mod random;
mod truth;
