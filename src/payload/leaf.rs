//! What the binary formats find at the end of a path.

use serde_json::Value;

use super::{Unreadable, canonical, json};

/// The usual types of a key have their own variants, so that reading them allocates nothing.
pub enum Leaf<'a> {
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Signed(i64),
    Unsigned(u64),
    /// Boxed, since every key is moved about as a leaf.
    Other(Box<Value>),
}

/// Where a path ended. It ends early at text or bytes, since they may hold JSON.
pub struct Reached<'a> {
    pub leaf: Leaf<'a>,
    pub steps_left: usize,
}

impl<'a> From<Leaf<'a>> for Reached<'a> {
    fn from(leaf: Leaf<'a>) -> Self {
        Self {
            leaf,
            steps_left: 0,
        }
    }
}

impl<'a> Leaf<'a> {
    pub fn other(value: Value) -> Self {
        Self::Other(value.into())
    }

    /// NaN and the infinities, which JSON lacks, become strings.
    pub fn float(float: impl ToString) -> Self {
        let text = float.to_string();
        Self::other(json::tree(text.as_bytes()).unwrap_or_else(|| text.into()))
    }

    /// The canonical key.
    #[inline(always)]
    pub fn text(self, out: &'a mut Vec<u8>) -> Result<&'a [u8], Unreadable> {
        out.clear();
        match self {
            Self::Text(text) => return Ok(text),
            Self::Bytes(bytes) => return Ok(canonical::bytes(bytes, out)),
            Self::Signed(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
            Self::Unsigned(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
            Self::Other(value) => append(*value, out)?,
        }
        Ok(out)
    }
}

#[inline(never)]
fn append(value: Value, out: &mut Vec<u8>) -> Result<(), Unreadable> {
    match value {
        Value::String(text) => out.extend(text.as_bytes()),
        other => out.extend(json::text(other.to_string().as_bytes(), &mut Vec::new())?),
    }
    Ok(())
}

impl From<Leaf<'_>> for Value {
    fn from(leaf: Leaf<'_>) -> Self {
        match leaf {
            Leaf::Text(text) => String::from_utf8_lossy(text).into(),
            Leaf::Bytes(bytes) => canonical::string(bytes).into(),
            Leaf::Signed(number) => number.into(),
            Leaf::Unsigned(number) => number.into(),
            Leaf::Other(value) => *value,
        }
    }
}
