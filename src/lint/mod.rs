//! Judges client configs: is idempotence really on?
