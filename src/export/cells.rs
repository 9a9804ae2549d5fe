//! What clients and spreadsheets put around and between the values.

/// Without padding, and without the `="..."` that keeps a spreadsheet from touching an id.
#[inline]
pub fn clean(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'=', b'"', inside @ .., b'"'] | [b'"', inside @ .., b'"'] if !inside.contains(&b'"') => {
            inside
        }
        trimmed => trimmed,
    }
}

/// A blank row, a ruled line, or a client's remark, from the row's cells run together.
#[inline]
pub fn is_decoration(row: &[u8]) -> bool {
    row.iter()
        .all(|byte| matches!(byte, b'-' | b'+' | b'=' | ..=b' '))
        || is_footer(row.trim_ascii())
}

/// `(100 rows)`, `100 rows in set (0.01 sec)`, and the like in other languages.
#[inline]
fn is_footer(row: &[u8]) -> bool {
    let counted = row.strip_prefix(b"(").unwrap_or(row);
    let after = &counted[counted
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()..];
    let has_count = after.len() < counted.len() && after.starts_with(b" ");
    (has_count
        && (row.starts_with(b"(") || after.starts_with(b" rows ") || after.starts_with(b" row ")))
        || (row.starts_with(b"Time: ") && row.ends_with(b" ms"))
        || row.starts_with(b"Empty set")
        || row.starts_with(b"```")
}

#[inline]
pub fn is_total(cell: &[u8]) -> bool {
    ["total", "total:", "totals", "grand total"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// 17, for `1.23E+17` or `1,23e+17`.
#[inline]
pub fn mangled_exponent(cell: &[u8]) -> Option<usize> {
    let [
        mantissa @ ..,
        b'E' | b'e',
        b'+',
        tens @ b'0'..=b'9',
        ones @ b'0'..=b'9',
    ] = cell
    else {
        return None;
    };
    let is_number = |fraction: &[u8]| {
        fraction
            .iter()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
    };
    matches!(mantissa, [b'1'..=b'9', fraction @ ..] if is_number(fraction))
        .then(|| usize::from((tens - b'0') * 10 + (ones - b'0')))
}
