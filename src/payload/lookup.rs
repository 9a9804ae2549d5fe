//! Follows one path into a payload: through its format, into JSON that a string holds, and to each item of a list.

use super::key_list::{KeyList, Keys};
use super::leaf::{Leaf, Reached};
use super::schemas::Body;
use super::selector::Step;
use super::{MAX_STRING_NESTING, Schemas, Unreadable, document, json};
use crate::format::ValueAt;

type Result<T> = std::result::Result<T, Unreadable>;

pub struct Lookup<'a> {
    path: &'a [Step],
    /// Whether the path leads to one value below the root, so that the first finder alone can read plain JSON.
    is_direct: bool,
    /// Protobuf does not write a zero. As a whole key, it would make all records that lack the field equal.
    counts_zeros: bool,
    /// For each step, the finder of the steps from there to the next `[*]`.
    finders: Vec<json::Finder<'a>>,
    keys: KeyList,
    text: Vec<u8>,
}

/// How far a lookup has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    steps: usize,
    strings: usize,
}

impl Progress {
    fn after(self, steps: usize) -> Self {
        Self {
            steps: self.steps + steps,
            ..self
        }
    }
}

impl<'a> Lookup<'a> {
    pub fn new(path: &'a [Step], counts_zeros: bool) -> Self {
        Self {
            path,
            is_direct: !path.is_empty() && !path.contains(&Step::Each),
            counts_zeros,
            finders: (0..=path.len())
                .map(|start| json::Finder::new(before_list(&path[start..])))
                .collect(),
            keys: KeyList::default(),
            text: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn keys<'r>(&'r mut self, schemas: &Schemas, payload: &'r [u8]) -> Keys<'r> {
        // Most topics are plain JSON, and need no more thought.
        if self.is_direct
            && payload.first() == Some(&b'{')
            && let Some(deepest) = self.finders[0].find(payload)
            && deepest.steps == self.path.len()
        {
            return Keys::one(json::text(&payload[deepest.position..], &mut self.text));
        }
        match self.in_payload(schemas, payload) {
            Ok(()) => self.keys.iter(),
            Err(reason) => Keys::one(Err(reason)),
        }
    }

    /// As [`Self::keys`], for those of the payloads that are JSON with the usual layout. It gives the index of each.
    #[inline(always)]
    pub fn usual_keys(
        &mut self,
        bytes: &[u8],
        payloads: &[ValueAt],
        mut found: impl FnMut(usize, &[u8]),
    ) {
        if !self.is_direct {
            return;
        }
        self.finders[0].find_usual(
            bytes,
            payloads,
            #[inline(always)]
            |index, deepest| {
                let payload = payloads[index].of(bytes);
                if payload.first() == Some(&b'{')
                    && deepest.steps == self.path.len()
                    && let Ok(key) = json::text(&payload[deepest.position..], &mut self.text)
                {
                    found(index, key);
                }
            },
        );
    }

    #[inline(never)]
    fn in_payload(&mut self, schemas: &Schemas, payload: &[u8]) -> Result<()> {
        self.keys.clear();
        if !self.path.is_empty() {
            return document::open(schemas, payload, |body| self.in_body(body));
        }
        let payload = document::gunzip(payload)?;
        let decoded = schemas.read_registered(&payload, |body| self.in_body(body));
        if decoded.is_none() {
            self.in_leaf(Leaf::Bytes(&payload), Progress::default())?;
        }
        Ok(())
    }

    /// Like the methods below, this either adds at least one key or reason to the list, or fails and adds none.
    #[inline]
    fn in_body(&mut self, body: Body<'_>) -> Result<()> {
        let path = before_list(self.path);
        let Reached { leaf, steps_left } = match body {
            Body::Json(json) => return self.in_json(json, Progress::default()),
            Body::Avro(schema, bytes) => schema.find(bytes, path)?,
            Body::Protobuf(message, bytes) => message.find(bytes, path, self.counts_zeros)?,
        };
        self.in_leaf(leaf, Progress::default().after(path.len() - steps_left))
    }

    #[inline]
    fn in_leaf(&mut self, leaf: Leaf<'_>, progress: Progress) -> Result<()> {
        if progress.steps == self.path.len() {
            self.keys.push(Ok(leaf.text(&mut self.text)?));
            return Ok(());
        }
        match leaf {
            Leaf::Text(text) | Leaf::Bytes(text) => self.in_string(text, progress),
            Leaf::Other(value) => self.in_json(value.to_string().as_bytes(), progress),
            Leaf::Signed(_) | Leaf::Unsigned(_) => Err(Unreadable::Missing),
        }
    }

    fn in_json(&mut self, json: &[u8], progress: Progress) -> Result<()> {
        let deepest = self.finders[progress.steps]
            .find(json)
            .ok_or(Unreadable::Malformed)?;
        let value = &json[deepest.position..];
        let progress = progress.after(deepest.steps);
        match (self.path.get(progress.steps), value) {
            (None, _) => self.keys.push(Ok(json::text(value, &mut self.text)?)),
            (_, [b'n', ..]) => return Err(Unreadable::Null),
            (_, [b'"', ..]) => self.in_string(json::text(value, &mut Vec::new())?, progress)?,
            (Some(Step::Each), [b'[', ..]) => {
                self.in_items(&json::items(value)?, progress.after(1))?
            }
            // XML cannot tell a list of one from its item.
            (Some(Step::Each), [b'{', ..]) => {
                self.in_items(&[json::first_value(value)?], progress.after(1))?
            }
            _ => return Err(Unreadable::Missing),
        }
        Ok(())
    }

    fn in_items(&mut self, items: &[&[u8]], progress: Progress) -> Result<()> {
        if items.is_empty() {
            return Err(Unreadable::Missing);
        }
        for item in items {
            if let Err(reason) = self.in_json(item, progress) {
                self.keys.push(Err(reason));
            }
        }
        Ok(())
    }

    fn in_string(&mut self, text: &[u8], mut progress: Progress) -> Result<()> {
        progress.strings += 1;
        if progress.strings > MAX_STRING_NESTING {
            return Err(Unreadable::TooLarge);
        }
        // Text that is no JSON has no fields, and is no fault of the payload around it.
        self.in_json(text, progress).map_err(|reason| match reason {
            Unreadable::Malformed => Unreadable::Missing,
            other => other,
        })
    }
}

#[inline]
fn before_list(path: &[Step]) -> &[Step] {
    let mut stretches = path.split(|step| matches!(step, Step::Each));
    stretches.next().unwrap_or_default()
}
