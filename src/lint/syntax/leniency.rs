//! Rewrites what the real readers accept and a YAML 1.2 parser does not. Line numbers stay as they are.

use super::{is_content, lines};

pub fn as_strict_yaml(text: &str) -> String {
    let first = lines(text).map(str::trim).find(|line| is_content(line));
    if first.is_some_and(|line| line.starts_with(['{', '['])) {
        json(text)
    } else {
        yaml(text)
    }
}

/// Maven's `@name@`, and a closing bracket that is indented no further than its key.
fn yaml(text: &str) -> String {
    let indent = |line: &str| {
        if line.trim_start().starts_with([']', '}']) {
            32
        } else {
            0
        }
    };
    let lines: Vec<_> = lines(text)
        .map(|line| format!("{:1$}{line}", "", indent(line)))
        .collect();
    lines
        .join("\n")
        .replace(": @", ": $@")
        .replace("- @", "- $@")
}

/// Tabs, escaped surrogate pairs, and the comments that .NET allows.
fn json(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let comment = [("//", "\n"), ("/*", "*/")]
            .into_iter()
            .find(|(opening, _)| rest.starts_with(opening));
        let length = match comment {
            Some((_, closing)) => rest
                .find(closing)
                .map_or(rest.len(), |at| at + closing.len()),
            None if first == '"' => string_length(rest),
            None => first.len_utf8(),
        };
        let token = &rest[..length];
        match token
            .contains("\\u")
            .then(|| serde_json::from_str::<serde_json::Value>(token))
        {
            _ if comment.is_some() => plain.extend(token.matches('\n')),
            Some(Ok(string)) => plain.push_str(&string.to_string()),
            _ => plain.push_str(if first == '\t' { " " } else { token }),
        }
        rest = &rest[length..];
    }
    plain
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |c: char| {
        let closes = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    };
    text[1..].find(closes).map_or(text.len(), |at| at + 2)
}
