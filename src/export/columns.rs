//! Which column a key names.

use anyhow::{Result, bail};

/// The position of each part of `key` among `names`, if all are there.
pub fn find(key: &str, names: &[String]) -> Result<Option<Vec<usize>>> {
    key.split(',')
        .map(|part| position(part.trim(), names))
        .collect()
}

/// `order_id` also names `Order ID`, and so do `payload.after.order_id` and `header:order-id`.
fn position(wanted: &str, names: &[String]) -> Result<Option<usize>> {
    let last = |name: &str| simplified(name.rsplit(['.', ':']).next().unwrap_or(name));
    let (whole, end) = (simplified(wanted), last(wanted));
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|name| name == wanted,
        &|name| !whole.is_empty() && simplified(name) == whole,
        &|name| !end.is_empty() && simplified(name) == end,
        &|name| !whole.is_empty() && last(name) == whole && !name.contains(' '),
    ];
    for test in tests {
        let matches: Vec<_> = (0..names.len())
            .filter(|position| test(&names[*position]))
            .collect();
        if let [first, second, ..] = matches[..] {
            let (first, second) = (first + 1, second + 1);
            bail!(
                "columns {first} and {second} both look like {wanted}. Give one by its name or its number"
            );
        }
        if let [only] = matches[..] {
            return Ok(Some(only));
        }
    }
    Ok(None)
}

fn simplified(name: &str) -> String {
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
