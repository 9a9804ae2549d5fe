//! `eos scenario`.
