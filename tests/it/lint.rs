//! `eos lint`.
