//! JSON's grammar, read one gap at a time.
//!
//! A gap is all that lies between two scalars: punctuation, names and white space, such as `}],"amount":`.

use super::token;
use crate::payload::MAX_DEPTH;
use crate::payload::selector::Step;

/// What a parser knows between two tokens. The same bytes, read from equal places, have the same meaning.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// A bit for each open container, the innermost lowest: set for an object.
    objects: u128,
    depth: usize,
    /// How many of the open containers lie on the path.
    depth_on_path: usize,
    /// The position in the innermost array on the path; it stops counting past the wanted one.
    index: usize,
    has_started: bool,
}

#[derive(Clone, Copy)]
pub struct Gap {
    pub length: usize,
    /// The last value on the path that starts in this gap, or at its end.
    pub on_path: Option<PathValue>,
    pub then: Scalar,
}

/// A value that the path leads to, or through.
#[derive(Clone, Copy, Default)]
pub struct PathValue {
    pub position: usize,
    /// How many steps of the path lead to the value.
    pub steps: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    /// Its opening quote belongs to the gap.
    String,
    Bare,
    EndOfDocument,
}

impl Scalar {
    #[inline(always)]
    pub fn skip(self, json: &[u8]) -> Option<&[u8]> {
        match self {
            Self::String => token::string(json),
            Self::Bare => token::bare(json),
            Self::EndOfDocument => json.is_empty().then_some(json),
        }
    }
}

impl Place {
    /// Moves over the gap that `json` starts with, if it is well formed.
    #[inline(always)]
    pub fn cross(&mut self, json: &[u8], path: &[Step]) -> Option<Gap> {
        let mut rest = token::space(json);
        let mut on_path = None;
        let mut follows_value = std::mem::replace(&mut self.has_started, true);
        loop {
            if follows_value {
                let Some(next) = self.close(rest)? else {
                    return Some(Gap {
                        length: json.len(),
                        on_path,
                        then: Scalar::EndOfDocument,
                    });
                };
                rest = next;
            }
            let is_on_path;
            (is_on_path, rest) = self.enter(rest, path)?;
            let position = json.len() - rest.len();
            if is_on_path {
                on_path = Some(PathValue {
                    position,
                    steps: self.depth,
                });
            }
            match *rest.first()? {
                b'"' => {
                    return Some(Gap {
                        length: position + 1,
                        on_path,
                        then: Scalar::String,
                    });
                }
                open @ (b'{' | b'[') => {
                    self.open(open == b'{', is_on_path && self.depth < path.len())?;
                    rest = token::space(&rest[1..]);
                    follows_value = matches!(rest, [b'}' | b']', ..]);
                }
                _ => {
                    return Some(Gap {
                        length: position,
                        on_path,
                        then: Scalar::Bare,
                    });
                }
            }
        }
    }

    #[inline(always)]
    fn open(&mut self, is_object: bool, is_on_path: bool) -> Option<()> {
        self.objects = self.objects << 1 | u128::from(is_object);
        self.depth += 1;
        if is_on_path {
            self.depth_on_path = self.depth;
            self.index = 0;
        }
        (self.depth <= MAX_DEPTH).then_some(())
    }

    /// Closes containers up to a comma, and returns what follows that; nothing where the document ends.
    #[inline(always)]
    fn close<'a>(&mut self, mut json: &'a [u8]) -> Option<Option<&'a [u8]>> {
        while self.depth > 0 {
            match (json.split_first()?, self.is_in_object()) {
                ((b',', rest), _) => return Some(Some(token::space(rest))),
                ((b'}', rest), true) | ((b']', rest), false) => json = token::space(rest),
                _ => return None,
            }
            self.objects >>= 1;
            self.depth -= 1;
            if self.depth < self.depth_on_path {
                self.depth_on_path = self.depth;
                self.index = usize::MAX;
            }
        }
        json.is_empty().then_some(None)
    }

    /// Moves to the next member's value, and tells whether that lies on the path.
    #[inline(always)]
    fn enter<'a>(&mut self, json: &'a [u8], path: &[Step]) -> Option<(bool, &'a [u8])> {
        let Some(level) = self.depth.checked_sub(1) else {
            return Some((true, json));
        };
        let step = if self.depth == self.depth_on_path {
            path.get(level)
        } else {
            None
        };
        if self.is_in_object() {
            let rest = token::string(json.strip_prefix(b"\"")?)?;
            let quoted = &json[..json.len() - rest.len()];
            let is_wanted = matches!(step, Some(Step::Field(name)) if spells(quoted, name));
            return Some((
                is_wanted,
                token::space(token::space(rest).strip_prefix(b":")?),
            ));
        }
        let wanted = match step {
            Some(&Step::Index(wanted)) if self.index <= wanted => wanted,
            _ => return Some((false, json)),
        };
        self.index = self.index.checked_add(1)?;
        Some((self.index - 1 == wanted, json))
    }

    fn is_in_object(&self) -> bool {
        self.objects & 1 == 1
    }
}

#[inline]
fn spells(quoted: &[u8], name: &str) -> bool {
    let inside = &quoted[1..quoted.len() - 1];
    if inside.len() >= name.len() && inside.contains(&b'\\') {
        serde_json::from_slice::<String>(quoted).is_ok_and(|unescaped| unescaped == name)
    } else {
        inside == name.as_bytes()
    }
}
