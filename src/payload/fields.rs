//! Every field of a record, named as `--key` would name it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::leaf::Leaf;
use super::selector::{Part, Source, Step};
use super::{Schemas, canonical, json};
use crate::format::Record;

/// Each path repeats the names above it, so a small value can have far longer ones. It then counts as one field.
const MAX_PATH_BYTES: usize = 2 << 20;

/// The selector and the canonical text of each scalar in the record's value, key and headers.
pub fn fields(schemas: &Schemas, record: &Record) -> Vec<(String, String)> {
    leaves(schemas, record)
        .into_iter()
        .filter_map(|(path, text)| Some((path, text?)))
        .collect()
}

/// The selectors of the fields that only one of two records has, or whose values differ.
pub fn differs_in(schemas: &Schemas, first: &Record, second: &Record) -> Vec<String> {
    if (first.key, first.value, first.headers) == (second.key, second.value, second.headers) {
        return Vec::new();
    }
    let both = [first, second].map(|record| leaves(schemas, record));
    let [first, second]: [HashMap<_, _>; 2] = both
        .each_ref()
        .map(|leaves| leaves.iter().map(|(path, text)| (path, text)).collect());
    let mut seen = HashSet::new();
    let paths = both.iter().flatten().map(|(path, _)| path);
    paths
        .filter(|path| first.get(path) != second.get(path) && seen.insert(*path))
        .cloned()
        .collect()
}

/// A null has no text.
type Leaves = Vec<(String, Option<String>)>;

fn leaves(schemas: &Schemas, record: &Record) -> Leaves {
    let mut leaves = Vec::new();
    for (source, bytes) in [(Source::Value, record.value), (Source::Key, record.key)] {
        let Some(bytes) = bytes else { continue };
        let decoded = if source == Source::Key {
            schemas.decode_key(bytes)
        } else {
            schemas.decode(bytes)
        };
        let tree = decoded
            .or_else(|| json::tree(bytes).filter(|tree| tree.is_object() || tree.is_array()));
        let (start, mut room) = (leaves.len(), MAX_PATH_BYTES);
        let root = || Part {
            source: source.clone(),
            path: Vec::new(),
        };
        if tree
            .and_then(|tree| collect(tree, &mut root(), &mut leaves, &mut room))
            .is_none()
        {
            leaves.truncate(start);
            leaves.push((root().to_string(), Some(canonical::string(bytes))));
        }
    }
    for (name, value) in record.headers.iter() {
        leaves.push((
            format!("header:{}", String::from_utf8_lossy(name)),
            value.map(canonical::string),
        ));
    }
    leaves
}

/// Gives up once the paths have used up the `room`.
fn collect(value: Value, part: &mut Part, leaves: &mut Leaves, room: &mut usize) -> Option<()> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (Step::Field(name), value))
            .collect(),
        Value::Array(items) => items
            .into_iter()
            .enumerate()
            .map(|(at, value)| (Step::Index(at), value))
            .collect(),
        scalar => {
            let path = part.to_string();
            *room = room.checked_sub(path.len())?;
            let text = Leaf::other(scalar)
                .text(&mut Vec::new())
                .ok()
                .map(|text| String::from_utf8_lossy(text).into());
            leaves.push((path, text));
            return Some(());
        }
    };
    for (step, child) in children {
        part.path.push(step);
        collect(child, part, leaves, room)?;
        part.path.pop();
    }
    Some(())
}
