//! The syntax of `java.util.Properties.load`, with line numbers.

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// A line, joined with the lines that continue it.
pub struct LogicalLine<'a> {
    pub number: usize,
    pub text: String,
    /// The lines that a backslash joined to the first, each with its number.
    pub continuations: Vec<(usize, &'a str)>,
}

impl LogicalLine<'_> {
    pub fn is_property(&self) -> bool {
        !self.text.is_empty() && !self.text.starts_with(['#', '!'])
    }
}

/// Lines end at LF, CRLF or CR, as in Java.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n')
        .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

/// Blank lines and comments are included. A backslash does not continue a comment.
pub fn logical_lines(text: &str) -> impl Iterator<Item = LogicalLine<'_>> {
    let mut lines = (1..).zip(lines(text));
    std::iter::from_fn(move || {
        let (number, mut piece) = lines.next()?;
        let mut line = LogicalLine {
            number,
            text: piece.trim_start_matches(BLANKS).to_owned(),
            continuations: Vec::new(),
        };
        let is_property = line.is_property();
        while is_property && piece.bytes().rev().take_while(|c| *c == b'\\').count() % 2 == 1 {
            let (number, next) = lines.next().unwrap_or_default();
            piece = next.trim_start_matches(BLANKS);
            line.text.pop();
            line.text.push_str(piece);
            line.continuations.push((number, piece));
        }
        Some(line)
    })
}

/// The key and the value of a line, both still escaped.
pub fn split(line: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let ends_key = |c: char| {
        let ends = !is_escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        is_escaped = !is_escaped && c == '\\';
        ends
    };
    let (key, rest) = line.split_at(line.find(ends_key).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest);
    (key, value.trim_start_matches(BLANKS))
}

/// Fails, as Java does, on a malformed `\uxxxx`.
pub fn unescape(text: &str) -> Option<String> {
    let mut plain = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            plain.push(c);
            continue;
        }
        plain.extend(match chars.next() {
            Some('t') => Some('\t'),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('f') => Some('\x0c'),
            Some('u') => {
                let add_digit = |code, _| Some(code * 16 + chars.next()?.to_digit(16)?);
                let code = (0..4).try_fold(0, add_digit)?;
                char::from_u32(code).or(Some(char::REPLACEMENT_CHARACTER))
            }
            other => other,
        });
    }
    Some(plain)
}
