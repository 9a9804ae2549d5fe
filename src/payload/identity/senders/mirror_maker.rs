//! MirrorMaker 2. It copies records with their timestamps and adds nothing, so only its own topics tell of it.

/// The name of the connector that copies topics, and the end of its class.
pub const SOURCE_CONNECTOR: &str = "MirrorSourceConnector";

/// Its offsets, configs, status, offset syncs and checkpoints. `heartbeats` is known by its keys.
pub fn is_internal(topic: &str) -> bool {
    let is_own = topic.starts_with("mm2-") && topic.ends_with(".internal");
    is_own || topic.ends_with(".checkpoints.internal")
}

/// A heartbeat's key is the aliases of two clusters, each after its length in two bytes.
pub fn is_heartbeat_key(key: &[u8]) -> bool {
    fn after_alias(bytes: &[u8]) -> Option<&[u8]> {
        let (length, rest) = bytes.split_first_chunk()?;
        let (alias, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
        (!alias.is_empty() && alias.iter().all(u8::is_ascii_graphic)).then_some(rest)
    }
    after_alias(key)
        .and_then(after_alias)
        .is_some_and(<[u8]>::is_empty)
}
