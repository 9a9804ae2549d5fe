//! Keeps secrets out of reports. Only values of delivery keys are ever shown; this guards those as well.

use std::borrow::Cow;

pub const HIDDEN: &str = "[hidden]";
const LONGEST_SHOWN: usize = 120;

pub fn is_secret(key: &str) -> bool {
    const WORDS: &[&str] = &[
        "pass",
        "pwd",
        "secret",
        "token",
        "jaas",
        "credential",
        "userinfo",
        "apikey",
        "privatekey",
    ];
    let key = super::key::fold(key);
    WORDS.iter().any(|word| key.contains(word))
}

/// The first word of a value. A stray backslash or indent can join the next line, password and all, to any value.
pub fn first_word(value: &str) -> Cow<'_, str> {
    let has_placeholder = value.contains("${") && !is_secret(value);
    let is_plain = |c: char| {
        c.is_alphanumeric()
            || "._-\"'$@\u{feff}".contains(c)
            || (has_placeholder && "{}:/".contains(c))
    };
    match value
        .char_indices()
        .enumerate()
        .find(|(count, (_, c))| !is_plain(*c) || *count == LONGEST_SHOWN)
    {
        None => value.into(),
        Some((_, (end, _))) if value[end..].trim_start().starts_with('#') => {
            format!("{} # ...", &value[..end]).into()
        }
        Some((_, (end, _))) => format!("{}...", &value[..end]).into(),
    }
}

/// An unknown key, unless it may be a piece of a secret that ran over its line.
pub fn unknown_key(key: &str) -> &str {
    let name = key.trim_start_matches('\u{feff}');
    let is_word = |word: &str| word.len() < 24 && word.bytes().all(|c| c.is_ascii_alphabetic());
    let is_key = name.contains(['.', '_', '-']) && name.split(['.', '_', '-']).all(is_word);
    if is_key || super::key::meant(name, super::key::PRODUCER).is_some() {
        name
    } else {
        HIDDEN
    }
}
