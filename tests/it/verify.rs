//! `eos verify`.
