//! The ACLs that eos can use, in the words of `kafka-acls.sh`.

/// Completes a sentence about something that was not read.
pub fn needs(operation: &str, topic: &str) -> String {
    format!("eos needs the ACL {operation} on Topic {topic}")
}

pub const DESCRIBE_TRANSACTIONS: &str = "eos needs the ACL Describe on TransactionalId *";
pub const DESCRIBE_GROUPS: &str = "eos needs the ACL Describe on Group *";
