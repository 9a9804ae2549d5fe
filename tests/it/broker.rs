//! `eos broker`.
