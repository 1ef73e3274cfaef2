//! The families of weakness that the transformer tells apart.

use std::sync::LazyLock;

use regex::RegexSet;

/// Each family's CWEs, the first of which stands for it, and how the subject of a commit names it.
#[rustfmt::skip]
pub const FAMILIES: [(&[u32], &str); 15] = [
    (&[415], r"double.?(free|close|unlock)"),
    (&[416, 825, 672], r"after.?free|\buaf\b|dangling|freed (memory|pointer)"),
    (&[200, 209, 212, 226], r"info(rmation)? ?(leak|disclos)"),
    (&[401, 772, 775, 404, 400, 399, 770, 459], r"leak"),
    (&[369], r"(div|divi\w+|modulo).by.(zero|0)|zero.div"),
    (&[190, 189, 191, 680, 681, 682, 197], r"(int|integer|signed|arithmetic|size|multiplication) (over|under)flow|wrap.?around|sign.?exten"),
    (&[193], r"off.by"),
    (&[125, 126, 127], r"over.?read|(oob|bounds?|invalid) read|read\w* (past|beyond)"),
    (&[119, 787, 120, 121, 122, 129, 131, 788, 786, 170], r"overflow|overrun|underflow|out.of.(bound|array)|\boob\b|bounds?.check|memory corruption"),
    (&[476, 690, 252], r"null.?(pointer|ptr|deref|check)|\bnpe\b|deref|(check|test)\w* .{0,20}(null|alloc)|alloc\w* fail"),
    (&[457, 908, 824, 665, 909], r"un-?initiali[sz]ed|\buninit"),
    (&[362, 667, 833, 366], r"\brace\b|dead.?lock|unlock"),
    (&[134, 685, 686], r"format.(string|spec)"),
    (&[835, 834, 674], r"(infinite|endless) (loop|recursion)"),
    (&[20, 617, 754], r"\bcve-|vulnerab|security|malformed|crafted|fuzz|validat|sanity"),
];

/// 0 for no weakness. One that is not listed counts as bad validation, the last.
pub fn family(cwe: Option<u32>) -> usize {
    cwe.map_or(0, |cwe| FAMILIES.iter().position(|family| family.0.contains(&cwe)).map_or(FAMILIES.len(), |i| i + 1))
}

/// The weakness that a commit's subject or an analyzer's message speaks of.
pub fn named(text: &str) -> Option<u32> {
    static WORDS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(FAMILIES.map(|(_, words)| format!("(?i){words}"))).expect("valid patterns"));
    WORDS.matches(text).iter().next().map(|family| FAMILIES[family].0[0])
}
