//! From a record's bytes to its business key and fields.
