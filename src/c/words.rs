//! The fixed words of C, and the parts that names are made of.

#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "break", "case", "char", "const", "continue", "default", "do", "double", "else", "enum", "extern", "float", "for",
    "goto", "if", "inline", "int", "long", "register", "restrict", "return", "short", "signed", "sizeof", "static",
    "struct", "switch", "typedef", "union", "unsigned", "void", "volatile", "while", "bool", "_Bool", "auto",
    "typeof", "__attribute__", "constexpr",
];

/// Longest first, so that the first match is the token.
#[rustfmt::skip]
pub const PUNCTUATORS: &[&str] = &[
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=", "##", "::", "(", ")", "[", "]", "{", "}", ",", ";", ".", "&", "*", "+", "-", "~", "!", "/", "%",
    "<", ">", "^", "|", "?", ":", "=", "#",
];

/// The last entry stands for every directive that is not listed.
#[rustfmt::skip]
pub const DIRECTIVES: &[&str] = &[
    "#define", "#include", "#if", "#ifdef", "#ifndef", "#elif", "#else", "#endif", "#undef", "#pragma",
];

/// Every word that is not a name or a literal. `\n` ends a directive.
pub fn fixed_words() -> impl Iterator<Item = &'static str> {
    [PUNCTUATORS, KEYWORDS, DIRECTIVES, &["\n"]].concat().into_iter()
}

/// Whether a name is spelled like a constant or a macro.
pub fn is_upper(name: &str) -> bool {
    name.bytes().any(|b| b.is_ascii_uppercase()) && !name.bytes().any(|b| b.is_ascii_lowercase())
}

/// The words of a name: `rxBuf2_len` gives `rx`, `Buf`, `2` and `len`.
pub fn pieces(name: &str) -> impl Iterator<Item = &str> {
    let bytes = name.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_alphanumeric)?;
        end = start + 1;
        while let Some(next) = bytes.get(end) {
            let last = bytes[end - 1];
            let joins = next.is_ascii_alphanumeric()
                && next.is_ascii_digit() == last.is_ascii_digit()
                && !(last.is_ascii_lowercase() && next.is_ascii_uppercase());
            if !joins {
                break;
            }
            end += 1;
        }
        Some(&name[start..end])
    })
}

/// Whether any part of a name is one of `parts`, in any case.
pub fn has_piece(name: &str, parts: &[&str]) -> bool {
    pieces(name).any(|piece| parts.iter().any(|part| piece.eq_ignore_ascii_case(part)))
}

/// What is left of two names without their common start and end: `src_x` and `src_y` give `x` and `y`.
pub fn difference<'a>(a: &'a str, b: &'a str) -> (&'a [u8], &'a [u8]) {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let (start, end) = super::common_ends(a, b);
    (&a[start..a.len() - end], &b[start..b.len() - end])
}
