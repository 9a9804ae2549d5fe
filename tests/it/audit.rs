//! `eos audit`.
