//! The one spelling of each value.

use std::iter::repeat_n;

/// Text as it is, and other bytes as `0x` and hexadecimal digits.
pub fn bytes<'a>(bytes: &'a [u8], out: &'a mut Vec<u8>) -> &'a [u8] {
    if is_text(bytes) {
        return bytes;
    }
    out.clear();
    out.extend(b"0x");
    out.extend(hex(bytes));
    out
}

pub fn string(raw: &[u8]) -> String {
    String::from_utf8_lossy(bytes(raw, &mut Vec::new())).into_owned()
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| (b' '..0x80).contains(byte))
        || (bytes
            .iter()
            .all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
            && str::from_utf8(bytes).is_ok())
}

pub fn hex(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| b"0123456789abcdef"[digit as usize])
}

/// Tells most of the JSON numbers that [`number`] would leave as they are.
#[inline]
pub fn is_spelled_so(number: &[u8]) -> bool {
    const SHORT: usize = 40;
    let lacks_exponent = || number.iter().all(|byte| *byte <= b'9');
    number.len() <= SHORT && !number.ends_with(b"0") && lacks_exponent()
        || number.iter().all(u8::is_ascii_digit)
}

/// Appends a JSON number with every digit, no exponent and no needless zero: `1.50e2` is `150`.
pub fn number(text: &[u8], out: &mut Vec<u8>) {
    /// Beyond so many zeros the exponent stays.
    const MAX_ZEROS: i64 = 400;
    let (mantissa, exponent) =
        text.split_at(memchr::memchr2(b'e', b'E', text).unwrap_or(text.len()));
    let exponent = exponent.get(1..).map_or(Some(0), |digits| {
        str::from_utf8(digits).ok()?.parse::<i32>().ok()
    });
    let Some(exponent) = exponent else {
        return out.extend(text);
    };
    let fraction = memchr::memchr(b'.', mantissa).map_or(0, |point| mantissa.len() - point - 1);
    let Some(first) = mantissa
        .iter()
        .position(|byte| (b'1'..=b'9').contains(byte))
    else {
        return out.push(b'0');
    };
    if mantissa.starts_with(b"-") {
        out.push(b'-');
    }
    let start = out.len();
    out.extend(mantissa[first..].iter().filter(|byte| **byte != b'.'));
    let mut exponent = i64::from(exponent) - fraction as i64;
    while out.pop_if(|digit| *digit == b'0').is_some() {
        exponent += 1;
    }
    let whole_digits = (out.len() - start) as i64 + exponent;
    if (0..=MAX_ZEROS).contains(&exponent) {
        out.extend(repeat_n(b'0', exponent as usize));
    } else if exponent < 0 && whole_digits > 0 {
        out.insert(start + whole_digits as usize, b'.');
    } else if (-MAX_ZEROS..=0).contains(&whole_digits) {
        out.splice(
            start..start,
            b"0."
                .iter()
                .copied()
                .chain(repeat_n(b'0', -whole_digits as usize)),
        );
    } else {
        out.push(b'e');
        out.extend(itoa::Buffer::new().format(exponent).bytes());
    }
}

/// Appends one part of a key that has several. Commas divide them, so a part's own commas are escaped.
pub fn join(key: &mut Vec<u8>, position: usize, part: &[u8]) {
    if position > 0 {
        key.push(b',');
    }
    let mut start = 0;
    for special in memchr::memchr2_iter(b',', b'\\', part) {
        key.extend(&part[start..special]);
        key.push(b'\\');
        start = special;
    }
    key.extend(&part[start..]);
}

#[cfg(test)]
#[test]
fn only_a_canonical_number_passes_for_one() {
    let mut passed = 0;
    for sign in ["", "-"] {
        for whole in ["0", "7", "10", "105"] {
            for rest in ["", ".0", ".5", ".05", ".50", "e1", ".5E-3"] {
                let text = format!("{sign}{whole}{rest}").into_bytes();
                let mut canonical = Vec::new();
                number(&text, &mut canonical);
                assert!(!is_spelled_so(&text) || canonical == text, "{text:?}");
                passed += usize::from(is_spelled_so(&text));
            }
        }
    }
    assert_eq!(passed, 22);
}
