//! Finds the value at one path in many documents, checking the syntax of each to its end.
//!
//! The documents of a topic differ in their scalars and hardly in the gaps between them. Most have the very same gaps:
//! the usual layout. For the others the finder remembers which gaps have followed which, and parses a gap only when
//! comparing bytes with those fails.

use hashbrown::HashMap;

use super::gap::{Gap, PathValue, Place, Scalar};
use super::token::starts_with;
use super::usual::UsualLayout;
use crate::format::ValueAt;
use crate::payload::selector::Step;

/// Bounds on what is remembered, since names may be data: maps keyed by ids, say.
const MAX_GAPS: usize = 2048;
const MAX_GAP_BYTES: usize = 512;
const MAX_SUCCESSORS: usize = 12;
/// After so many documents that did not fit, learning starts afresh.
const MAX_MISFITS: usize = 20_000;

pub struct Finder<'a> {
    path: &'a [Step],
    usual: UsualLayout,
    /// The first stands for the start of a document.
    nodes: Vec<Node>,
    ids: HashMap<(Place, Box<[u8]>), usize>,
    misfits: usize,
}

/// A gap that was seen: where it leads, and what has followed it.
#[derive(Default)]
struct Node {
    place: Place,
    successors: Vec<Successor>,
}

struct Successor {
    bytes: Box<[u8]>,
    gap: Gap,
    node: usize,
}

impl<'a> Finder<'a> {
    pub fn new(path: &'a [Step]) -> Self {
        Self {
            path,
            usual: UsualLayout::default(),
            nodes: vec![Node::default()],
            ids: HashMap::new(),
            misfits: 0,
        }
    }

    /// The deepest value on the path, if the document is well formed. Of a repeated name the last counts, as in most parsers.
    #[inline(always)]
    pub fn find(&mut self, json: &[u8]) -> Option<PathValue> {
        let PathValue { position, steps } =
            match self.usual.read(json, self.path, |layout| layout.find(json)) {
                Some(found) => found,
                None => self.follow_gaps(json)?,
            };
        Some(PathValue { position, steps })
    }

    /// As [`Self::find`], but faster, for some of the documents in one buffer. It gives the index of each.
    #[inline(always)]
    pub fn find_usual(
        &mut self,
        bytes: &[u8],
        documents: &[ValueAt],
        found: impl FnMut(usize, PathValue),
    ) {
        self.usual.find_each(bytes, documents, self.path, found);
    }

    #[inline(never)]
    fn follow_gaps(&mut self, json: &[u8]) -> Option<PathValue> {
        let mut walk = Walk::new(json);
        let mut node = 0;
        'gaps: loop {
            for successor in &self.nodes[node].successors {
                if starts_with(walk.rest, &successor.bytes) && walk.pass(&successor.gap).is_some() {
                    if successor.gap.then == Scalar::EndOfDocument {
                        return Some(walk.last);
                    }
                    node = successor.node;
                    continue 'gaps;
                }
            }
            if !self.learn(node, walk.rest)? {
                return self.misfit(node, walk);
            }
        }
    }

    /// Adds the gap that `json` starts with to a node's successors, if there is room.
    #[cold]
    fn learn(&mut self, node: usize, json: &[u8]) -> Option<bool> {
        if self.nodes.len() == MAX_GAPS || self.nodes[node].successors.len() == MAX_SUCCESSORS {
            return Some(false);
        }
        let before = self.nodes[node].place;
        let mut place = before;
        let gap = place.cross(json, self.path)?;
        let (bytes, rest) = json.split_at(gap.length);
        gap.then.skip(rest)?;
        if gap.length > MAX_GAP_BYTES {
            return Some(false);
        }
        let next = *self.ids.entry((before, bytes.into())).or_insert_with(|| {
            self.nodes.push(Node {
                place,
                successors: Vec::new(),
            });
            self.nodes.len() - 1
        });
        self.nodes[node].successors.push(Successor {
            bytes: bytes.into(),
            gap,
            node: next,
        });
        Some(true)
    }

    fn misfit(&mut self, node: usize, walk: Walk) -> Option<PathValue> {
        let place = self.nodes[node].place;
        self.misfits += 1;
        if self.misfits == MAX_MISFITS {
            *self = Self::new(self.path);
        }
        walk.parse(place, self.path)
    }
}

pub fn is_valid(json: &[u8]) -> bool {
    Walk::new(json).parse(Place::default(), &[]).is_some()
}

/// The progress through one document.
#[derive(Clone, Copy)]
struct Walk<'a> {
    rest: &'a [u8],
    length: usize,
    last: PathValue,
}

impl<'a> Walk<'a> {
    fn new(json: &'a [u8]) -> Self {
        Self {
            rest: json,
            length: json.len(),
            last: PathValue::default(),
        }
    }

    /// Reads to the end with no help from memory.
    #[inline(never)]
    fn parse(mut self, mut place: Place, path: &[Step]) -> Option<PathValue> {
        loop {
            let gap = place.cross(self.rest, path)?;
            self.pass(&gap)?;
            if gap.then == Scalar::EndOfDocument {
                return Some(self.last);
            }
        }
    }

    /// Moves over a gap and its scalar, or stays if that scalar is not there.
    #[inline(always)]
    fn pass(&mut self, gap: &Gap) -> Option<()> {
        let rest = gap.then.skip(self.rest.get(gap.length..)?)?;
        if let Some(PathValue { position, steps }) = gap.on_path {
            self.last = PathValue {
                position: self.length - self.rest.len() + position,
                steps,
            };
        }
        self.rest = rest;
        Some(())
    }
}
