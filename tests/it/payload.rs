//! `eos payload`.
