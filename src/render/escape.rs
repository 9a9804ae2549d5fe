//! Keeps users' text from acting on a terminal.

use std::borrow::Cow;

/// Spells out control characters, line breaks included, and those that reorder text.
pub fn terminal(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if acts(c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    }
    escaped.into()
}
