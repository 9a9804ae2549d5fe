//! `eos dump`.
