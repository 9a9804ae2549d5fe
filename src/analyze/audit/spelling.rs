//! Signs that the two sides spell their keys differently, or that the wrong fields are compared.

use std::collections::HashMap;

/// A spreadsheet keeps so many digits of a number, and writes zeros for the rest.
const SPREADSHEET_DIGITS: usize = 15;

/// A key that only the source holds, and one that only the sink does.
#[derive(Clone)]
pub struct Mismatch {
    pub in_source: String,
    pub in_sink: String,
    /// Whether they look like one key. Otherwise no key matches at all.
    pub is_respelled: bool,
}

/// Looks at some of the keys that only one side holds.
pub fn mismatch(in_source: &[String], in_sink: &[String], has_matches: bool) -> Option<Mismatch> {
    let pair = |is_respelled, in_source: &String, in_sink: &String| Mismatch {
        in_source: in_source.clone(),
        in_sink: in_sink.clone(),
        is_respelled,
    };
    let spellings = in_source.iter().rev().map(|key| (bare(key), key));
    let spellings: HashMap<_, _> = spellings.collect();
    if let Some((ours, theirs)) = in_sink
        .iter()
        .find_map(|key| Some((*spellings.get(&bare(key))?, key)))
        .or_else(|| rounded(in_source, in_sink))
    {
        return Some(pair(true, ours, theirs));
    }
    if let Some((theirs, ours)) = rounded(in_sink, in_source) {
        return Some(pair(true, ours, theirs));
    }
    if has_matches {
        return None;
    }
    Some(pair(false, in_source.first()?, in_sink.first()?))
}

/// What survives a change of letter case, punctuation or number format. The commas between the
/// parts of a key stay, since `1,23` and `12,3` are two keys.
fn bare(key: &str) -> Vec<String> {
    let bare_part = |part: &str| {
        let part = part.trim_start_matches("0x");
        let part = part.trim_end_matches(".00").trim_end_matches(".0");
        part.chars()
            .filter(|character| character.is_alphanumeric())
            .skip_while(|digit| *digit == '0')
            .flat_map(char::to_lowercase)
            .collect()
    };
    key.replace("\\,", "").split(',').map(bare_part).collect()
}

/// A long number, and the same as a spreadsheet keeps it.
fn rounded<'a>(exact: &'a [String], others: &'a [String]) -> Option<(&'a String, &'a String)> {
    let is_long = |key: &&String| {
        key.len() > SPREADSHEET_DIGITS && key.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_round = |key: &&String| key[SPREADSHEET_DIGITS..].bytes().all(|digit| digit == b'0');
    // The last digit that is kept may have been rounded up.
    let sure = ..SPREADSHEET_DIGITS - 1;
    others
        .iter()
        .filter(is_long)
        .filter(is_round)
        .find_map(|other| {
            let is_original = |key: &&String| key.len() == other.len() && key[sure] == other[sure];
            Some((exact.iter().filter(is_long).find(is_original)?, other))
        })
}
