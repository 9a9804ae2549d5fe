//! XML documents and tab-separated lines, rewritten as JSON.

use roxmltree::Node;
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::{MAX_DECODED_BYTES, MAX_DEPTH, Unreadable};

pub fn to_json(payload: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let text = str::from_utf8(payload).map_err(|_| Unreadable::Malformed)?;
    let convert = match text.trim_start_matches('\u{feff}').trim_start().as_bytes() {
        [b'<', .., b'>'] | [b'<', .., b'\n'] => xml,
        // This is JSON, and it was found malformed.
        [b'{' | b'[' | b'"', ..] => return Err(Unreadable::Malformed),
        _ if text.contains('\t') => columns,
        _ => return Err(Unreadable::Malformed),
    };
    if text.len() > MAX_DECODED_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let document = convert(text).ok_or(Unreadable::Malformed)?;
    Ok(document.to_string().into_bytes())
}

/// Columns are numbered from 1, as by `cut`. An empty one is null.
fn columns(text: &str) -> Option<Value> {
    let line = text.trim_end_matches(['\r', '\n']);
    if line.contains(|c: char| c.is_control() && c != '\t') {
        return None;
    }
    let cells = line.split('\t').map(text_or_null);
    let numbers = (1..).map(|number: usize| number.to_string());
    Some(numbers.zip(cells).collect())
}

/// A document with a DTD is refused, and with it every entity that could expand.
fn xml(text: &str) -> Option<Value> {
    let document = roxmltree::Document::parse(text.trim_start()).ok()?;
    element(document.root(), 0)
}

/// Attributes are named `@name`, text beside them `#text`, and children of one name form a list.
fn element(node: Node<'_, '_>, depth: usize) -> Option<Value> {
    if depth >= MAX_DEPTH {
        return None;
    }
    let mut members: Map<_, _> = node
        .attributes()
        .map(|attribute| (format!("@{}", attribute.name()), attribute.value().into()))
        .collect();
    for child in node.children().filter(Node::is_element) {
        let value = element(child, depth + 1)?;
        match members.entry(child.tag_name().name()) {
            Entry::Vacant(first) => _ = first.insert(value),
            Entry::Occupied(mut earlier) => match earlier.get_mut() {
                Value::Array(list) => list.push(value),
                single => *single = vec![single.take(), value].into(),
            },
        }
    }
    let pieces = node.children().filter(Node::is_text);
    let text: String = pieces.filter_map(|piece| piece.text()).collect();
    let text = text_or_null(text.trim());
    if members.is_empty() {
        return Some(text);
    }
    if !text.is_null() {
        members.insert("#text".into(), text);
    }
    Some(members.into())
}

fn text_or_null(text: &str) -> Value {
    if text.is_empty() {
        Value::Null
    } else {
        text.into()
    }
}
