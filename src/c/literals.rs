//! The values of literals, and arithmetic on constants.

use super::types::{Rank, Sign, Type, TypeKind};

/// A number's type, and its value if it is an integer.
pub fn number(text: &str) -> (Type, Option<i128>) {
    let text = text.replace('\'', "").to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let (radix, body) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    let Ok(value) = u64::from_str_radix(body, radix).map(i128::from) else {
        let is_real = text.contains('.') || text.contains(if radix == 16 { 'p' } else { 'e' });
        let bytes = if text.ends_with('f') { 4 } else { 8 << usize::from(text.ends_with('l')) };
        return (if is_real { TypeKind::Real(bytes).into() } else { Type::default() }, None);
    };
    let suffix = &text[digits.len()..];
    let signs: &[Sign] = match (suffix.contains('u'), radix) {
        (true, _) => &[Sign::Unsigned],
        (_, 10) => &[Sign::Signed],
        _ => &[Sign::Signed, Sign::Unsigned],
    };
    let ranks = [Rank::Int, Rank::Long, Rank::LongLong].into_iter().skip(suffix.matches('l').count());
    let mut types = ranks.flat_map(|rank| signs.iter().map(move |&sign| Type::integer(rank, sign)));
    (types.find(|ty| ty.wrap(value) == value).unwrap_or(Type::integer(Rank::LongLong, Sign::Unsigned)), Some(value))
}

/// What stands between a literal's quotes, with escapes resolved. A byte outside ASCII becomes one `?`.
pub fn unquoted(literal: &str) -> Option<String> {
    let inner = literal.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    let (mut text, mut rest) = (String::new(), inner.chars().peekable());
    while let Some(letter) = rest.next() {
        if letter != '\\' {
            // The length of other text depends on the file's encoding.
            text.push(if letter.is_ascii() { letter } else { '?' });
            continue;
        }
        let escape = rest.next()?;
        let (radix, most, mut code) = match escape {
            'x' => (16, 8, 0),
            '0'..='7' => (8, 2, escape.to_digit(8)?),
            '\r' | '\n' => {
                rest.next_if_eq(&'\n');
                continue;
            }
            _ => (8, 0, "abtnvfr".find(escape).map_or(escape as u32, |index| 7 + index as u32)),
        };
        for digit in std::iter::from_fn(|| rest.next_if(|digit| digit.is_digit(radix))).take(most) {
            code = code * radix + digit.to_digit(radix)?;
        }
        text.push(char::from_u32(code).filter(char::is_ascii).unwrap_or('?'));
    }
    Some(text)
}

/// None for one whose value differs between platforms.
pub fn character(literal: &str) -> Option<i128> {
    match unquoted(literal)?.as_bytes() {
        [b'?'] if !literal.contains('?') => None,
        [byte] => Some((*byte).into()),
        _ => None,
    }
}

/// None where the result is undefined or too large.
pub fn fold(operator: &str, a: i128, b: i128) -> Option<i128> {
    let shift = || u32::try_from(b).ok().filter(|&by| by < 64);
    Some(match operator {
        "+" => a.checked_add(b)?,
        "-" => a.checked_sub(b)?,
        "*" => a.checked_mul(b)?,
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "<<" => a.checked_mul(1 << shift()?)?,
        ">>" => a >> shift()?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "&&" => (a != 0 && b != 0).into(),
        "||" => (a != 0 || b != 0).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        "<=" => (a <= b).into(),
        ">" => (a > b).into(),
        ">=" => (a >= b).into(),
        _ => return None,
    })
}

/// The fewest bytes that a printf format writes, if its strings are empty.
pub fn least_printed(format: &str) -> i128 {
    let (mut least, mut rest) = (0, format);
    while let Some((text, after)) = rest.split_once('%') {
        let Some(end) = after.find(|letter: char| !"-+ #'0123456789.*$hlzjtLq".contains(letter)) else { break };
        let (flags, letter) = (&after[..end], after[end..].chars().next().unwrap_or_default());
        let width = flags.trim_start_matches(['-', '+', ' ', '#', '0']).split(|own: char| !own.is_ascii_digit()).next();
        let width = width.filter(|_| !flags.contains('$')).and_then(|own| own.parse::<u16>().ok()).unwrap_or(0);
        let is_filled = "diuxXocfeg%".contains(letter) && !flags.contains('.');
        least += text.len() as i128 + i128::from(width).max(is_filled.into());
        rest = &after[end + letter.len_utf8()..];
    }
    least + if rest.contains('%') { 0 } else { rest.len() as i128 }
}
