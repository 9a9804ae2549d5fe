//! Every field of a record, named as `--key` would name it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::selector::{Part, Source, Step};
use super::{Schemas, canonical, json};
use crate::format::Record;

/// The selector and the canonical text of each scalar in the record's value, key and headers.
pub fn fields(schemas: &Schemas, record: &Record) -> Vec<(String, String)> {
    leaves(schemas, record).into_iter().filter_map(|(path, text)| Some((path, text?))).collect()
}

/// The selectors of the fields that only one of two records has, or whose values differ.
pub fn differs_in(schemas: &Schemas, first: &Record, second: &Record) -> Vec<String> {
    if (first.key, first.value, first.headers) == (second.key, second.value, second.headers) {
        return Vec::new();
    }
    let both = [first, second].map(|record| leaves(schemas, record));
    let [first, second]: [HashMap<_, _>; 2] =
        both.each_ref().map(|leaves| leaves.iter().map(|(path, text)| (path, text)).collect());
    let mut seen = HashSet::new();
    let paths = both.iter().flatten().map(|(path, _)| path);
    paths.filter(|path| first.get(path) != second.get(path) && seen.insert(*path)).cloned().collect()
}

/// A null has no text.
type Leaves = Vec<(String, Option<String>)>;

fn leaves(schemas: &Schemas, record: &Record) -> Leaves {
    let mut leaves = Vec::new();
    for (source, bytes) in [(Source::Value, record.value), (Source::Key, record.key)] {
        let Some(bytes) = bytes else { continue };
        let document = || json::tree(bytes).filter(|tree| tree.is_object() || tree.is_array());
        let decoded = if source == Source::Key { schemas.decode_key(bytes) } else { schemas.decode(bytes) };
        let tree = decoded.or_else(document).unwrap_or_else(|| canonical::string(bytes).into());
        collect(tree, &mut Part { source, path: Vec::new() }, &mut leaves);
    }
    for (name, value) in record.headers.iter() {
        leaves.push((format!("header:{}", String::from_utf8_lossy(name)), value.map(canonical::string)));
    }
    leaves
}

fn collect(value: Value, part: &mut Part, leaves: &mut Leaves) {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.into_iter().map(|(name, value)| (Step::Field(name), value)).collect(),
        Value::Array(items) => items.into_iter().enumerate().map(|(at, value)| (Step::Index(at), value)).collect(),
        Value::String(text) => return leaves.push((part.to_string(), Some(text))),
        scalar => {
            let text = json::text(scalar.to_string().as_bytes(), &mut Vec::new()).ok().map(canonical::string);
            return leaves.push((part.to_string(), text));
        }
    };
    for (step, child) in children {
        part.path.push(step);
        collect(child, part, leaves);
        part.path.pop();
    }
}
