//! Which column a key names.

use anyhow::{Result, bail};

/// The position of each part of `key` among `names`, if all are there.
pub fn find(key: &str, names: &[String]) -> Result<Option<Vec<usize>>> {
    key.split(',')
        .map(|part| position(part.trim(), names))
        .collect()
}

/// The same among the paths of nested fields.
///
/// The last name of a path alone is no match here: it would take `refund_of.id` for `id`.
pub fn find_field(key: &str, paths: &[String]) -> Result<Option<Vec<usize>>> {
    let candidate = |path: &String| {
        let is_named = key.split(',').any(|part| part.trim() == path);
        if is_named || !path.contains(['.', '[']) {
            path.clone()
        } else {
            String::new()
        }
    };
    find(key, &paths.iter().map(candidate).collect::<Vec<_>>())
}

/// `order_id` also names `Order ID`, and so do `payload.after.order_id` and `header:order-id`.
fn position(wanted: &str, names: &[String]) -> Result<Option<usize>> {
    let last = |name: &str| simplified(name.rsplit(['.', ':']).next().unwrap_or(name));
    let whole = simplified(wanted);
    let end = last(wanted);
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
            bail!(
                "columns {} and {} both look like {wanted}. Give one by its name or its number",
                first + 1,
                second + 1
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
