//! The records of the internal topics, decoded from message descriptions.
