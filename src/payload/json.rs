//! Finds one value in a JSON document while checking the syntax of all of it.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::selector::Step;
use super::{MAX_DEPTH, Unreadable, canonical};

/// The spelling of the value at `path`. Of a repeated name the last counts, as in most parsers.
pub fn find<'a>(json: &'a [u8], path: &[Step]) -> Result<&'a [u8], Unreadable> {
    let mut scanner = Scanner { json, found: Err(Unreadable::Missing) };
    match scanner.follow(scanner.space(0), path, 0) {
        Some(end) if scanner.space(end) == json.len() => scanner.found,
        _ => Err(Unreadable::Malformed),
    }
}

/// The canonical text of a value that [`find`] returned.
pub fn text<'a>(value: &'a [u8], out: &'a mut Vec<u8>) -> Result<&'a [u8], Unreadable> {
    out.clear();
    match value {
        [b'"', inside @ .., _] if !inside.contains(&b'\\') => return Ok(inside),
        [b'"', ..] => out.extend(serde_json::from_slice::<String>(value).map_err(|_| Unreadable::Malformed)?.bytes()),
        [b'{' | b'[', ..] => out.extend(tree(value).ok_or(Unreadable::Malformed)?.to_string().bytes()),
        [b'n', ..] => return Err(Unreadable::Null),
        [b't' | b'f', ..] => return Ok(value),
        _ if value.iter().all(u8::is_ascii_digit) => return Ok(value),
        _ => canonical::number(value, out),
    }
    Ok(out)
}

/// A document with its names sorted and its numbers canonical. A number that would lose digits becomes a string.
pub fn tree(json: &[u8]) -> Option<Value> {
    fn convert(raw: &str) -> serde_json::Result<Value> {
        match raw.as_bytes() {
            [b'{', ..] => serde_json::from_str::<BTreeMap<String, &RawValue>>(raw)?
                .into_iter()
                .map(|(name, raw)| Ok((name, convert(raw.get())?)))
                .collect(),
            [b'[', ..] => serde_json::from_str::<Vec<&RawValue>>(raw)?.iter().map(|raw| convert(raw.get())).collect(),
            number @ [b'-' | b'0'..=b'9', ..] => {
                let mut digits = Vec::new();
                canonical::number(number, &mut digits);
                let digits = String::from_utf8_lossy(&digits);
                let exact = digits.parse().ok().filter(|number: &serde_json::Number| number.to_string() == digits);
                Ok(exact.map_or_else(|| digits.into(), Value::Number))
            }
            _ => serde_json::from_str(raw),
        }
    }
    convert(&String::from_utf8_lossy(find(json, &[]).ok()?)).ok()
}

/// Each method takes the position where something starts, and returns the position after it if it is well formed.
struct Scanner<'a> {
    json: &'a [u8],
    found: Result<&'a [u8], Unreadable>,
}

impl Scanner<'_> {
    fn follow(&mut self, at: usize, path: &[Step], depth: usize) -> Option<usize> {
        let json = self.json;
        let next = |scanner: &mut Self, at, is_on_path| {
            if is_on_path { scanner.follow(at, &path[1..], depth + 1) } else { scanner.value(at, depth + 1) }
        };
        self.found = Err(Unreadable::Missing);
        match (path.first(), json.get(at)?) {
            (Some(Step::Field(wanted)), b'{') => self.object(at, |scanner, name, at| {
                let is_wanted = match name.contains(&b'\\') {
                    true => serde_json::from_slice::<String>(name).is_ok_and(|name| name == *wanted),
                    false => &name[1..name.len() - 1] == wanted.as_bytes(),
                };
                next(scanner, at, is_wanted)
            }),
            (Some(Step::Index(wanted)), b'[') => {
                let mut indexes = 0..;
                self.list(at, b']', |scanner, at| next(scanner, at, indexes.next() == Some(*wanted)))
            }
            (None, _) | (_, b'n') => self.value(at, depth).inspect(|end| self.found = Ok(&json[at..*end])),
            _ => self.value(at, depth),
        }
    }

    fn value(&mut self, at: usize, depth: usize) -> Option<usize> {
        let word = |word: &[u8]| self.json[at..].starts_with(word).then_some(at + word.len());
        match self.json.get(at)? {
            b'"' => self.string(at),
            b'{' if depth < MAX_DEPTH => self.object(at, |scanner, _, at| scanner.value(at, depth + 1)),
            b'[' if depth < MAX_DEPTH => self.list(at, b']', |scanner, at| scanner.value(at, depth + 1)),
            b't' => word(b"true"),
            b'f' => word(b"false"),
            b'n' => word(b"null"),
            _ => self.number(at),
        }
    }

    fn object(&mut self, at: usize, mut value: impl FnMut(&mut Self, &[u8], usize) -> Option<usize>) -> Option<usize> {
        self.list(at, b'}', |scanner, at| {
            let json = scanner.json;
            let end = scanner.string(scanner.byte(at, b'"')? - 1)?;
            let start = scanner.space(scanner.byte(scanner.space(end), b':')?);
            value(scanner, &json[at..end], start)
        })
    }

    fn list(&mut self, at: usize, close: u8, mut item: impl FnMut(&mut Self, usize) -> Option<usize>) -> Option<usize> {
        let mut at = self.space(at + 1);
        if let Some(end) = self.byte(at, close) {
            return Some(end);
        }
        loop {
            let end = item(self, at)?;
            at = self.space(end);
            match self.byte(at, b',') {
                Some(next) => at = self.space(next),
                None => return self.byte(at, close),
            }
        }
    }

    fn string(&self, mut at: usize) -> Option<usize> {
        at += 1;
        loop {
            at += self.json[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
            at += match self.json[at..] {
                [b'"', ..] => return Some(at + 1),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
        }
    }

    fn number(&self, at: usize) -> Option<usize> {
        let at = self.byte(at, b'-').unwrap_or(at);
        let mut at = self.byte(at, b'0').or_else(|| self.digits(at))?;
        if let Some(fraction) = self.byte(at, b'.') {
            at = self.digits(fraction)?;
        }
        match self.json[at..] {
            [b'e' | b'E', b'+' | b'-', ..] => self.digits(at + 2),
            [b'e' | b'E', ..] => self.digits(at + 1),
            _ => Some(at),
        }
    }

    fn digits(&self, at: usize) -> Option<usize> {
        Some(at + self.json[at..].iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|end| *end > at)
    }

    fn byte(&self, at: usize, byte: u8) -> Option<usize> {
        (self.json.get(at) == Some(&byte)).then_some(at + 1)
    }

    fn space(&self, mut at: usize) -> usize {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.json.get(at) {
            at += 1;
        }
        at
    }
}
