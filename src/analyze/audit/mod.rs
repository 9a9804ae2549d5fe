//! Reconciles a source and a sink by business key.
