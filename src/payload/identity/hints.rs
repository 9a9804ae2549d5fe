//! What a field's name suggests.
//!
//! A hint only settles what the data leaves open, or saves work. Every rule also has a way to apply without one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    Trace,
    Attempt,
    Host,
    Duration,
    /// A number that tells the parts or the versions of one thing apart.
    Step,
    MessageId,
}

const WORDS: &[(Hint, &str)] = &[
    (
        Hint::Trace,
        "trace traceid traceparent tracestate span spanid b3 sw8 baggage newrelic datadog",
    ),
    (
        Hint::Attempt,
        "attempt attempts retry retries redelivery redeliveries redelivered tries",
    ),
    (Hint::Host, "host hostname pod pid instance worker"),
    (Hint::Duration, "latency elapsed took"),
    (
        Hint::Step,
        "version revision rev seq sequence line part step page index",
    ),
    (Hint::MessageId, "message msg event evt delivery envelope"),
];

/// The hint in the last name of a selector, or in the prefix of an id.
pub fn of(selector: &str) -> Option<Hint> {
    let name = selector.rsplit(['.', ':']).next().unwrap_or(selector);
    let words = words(name);
    let is_named = |list: &str| {
        list.split(' ')
            .any(|known| words.iter().any(|word| word == known))
    };
    let found = WORDS.iter().find(|(_, list)| is_named(list));
    found.map(|(hint, _)| *hint)
}

/// Splits `retryCount`, `retry_count` and `Retry-Count` alike.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for character in name.chars() {
        if character.is_uppercase() && follows_lowercase {
            spaced.push(' ');
        }
        follows_lowercase = character.is_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    let words = spaced.split(|character: char| !character.is_alphanumeric());
    words.map(String::from).collect()
}
