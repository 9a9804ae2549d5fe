//! The checks that share the pass.
