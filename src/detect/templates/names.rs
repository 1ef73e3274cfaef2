//! What the names of functions say about them.

use crate::c::{has_piece, pieces};

/// The C library's and POSIX's functions whose result must be checked and released, each with what releases it.
#[rustfmt::skip]
const STANDARD: &[(&str, &str)] = &[
    ("malloc", "free"), ("calloc", "free"), ("realloc", "free"), ("reallocarray", "free"), ("aligned_alloc", "free"),
    ("strdup", "free"), ("strndup", "free"), ("fopen", "fclose"), ("fdopen", "fclose"), ("tmpfile", "fclose"),
    ("popen", "pclose"), ("opendir", "closedir"), ("open", "close"), ("openat", "close"), ("creat", "close"),
    ("socket", "close"), ("accept", "close"), ("dup", "close"), ("mkstemp", "close"),
];

/// The release that goes with a standard function.
pub fn standard(name: &str) -> Option<&'static str> {
    STANDARD.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
}

pub fn is_standard_release(name: &str) -> bool {
    STANDARD.iter().any(|pair| pair.1 == name) || matches!(name, "kfree" | "g_free")
}

pub fn gives_descriptor(name: &str) -> bool {
    standard(name) == Some("close")
}

/// Whether it is known to do nothing with a null pointer.
pub fn accepts_null(name: &str) -> bool {
    matches!(name, "free" | "kfree" | "g_free" | "xfree" | "av_free" | "av_freep" | "OPENSSL_free")
}

/// Whether it follows the pointers that it is given, and keeps none.
#[rustfmt::skip]
pub fn follows_pointers(name: &str) -> bool {
    matches!(name,
        "memcpy" | "memmove" | "memset" | "memcmp" | "memchr" | "bzero" | "strcpy" | "strncpy" | "strlcpy" | "strcat"
        | "strncat" | "strlcat" | "strlen" | "strcmp" | "strncmp" | "strcasecmp" | "strncasecmp" | "strchr" | "strrchr"
        | "strstr" | "strdup" | "sprintf" | "snprintf" | "vsnprintf" | "sscanf" | "atoi" | "strtol" | "strtoul" | "fgets"
        | "fgetc" | "getc" | "fputs" | "fputc" | "puts" | "fread" | "fwrite" | "fprintf" | "fscanf" | "fseek" | "ftell"
        | "fflush" | "feof" | "ferror" | "fileno" | "rewind" | "readdir" | "read" | "write" | "pread" | "pwrite" | "recv"
        | "send" | "lseek" | "fstat" | "ioctl" | "fcntl" | "bind" | "listen" | "connect" | "setsockopt" | "fsync")
}

/// Whether it only looks at its arguments.
pub fn borrows(name: &str) -> bool {
    follows_pointers(name)
        || standard(name).is_some() && !matches!(name, "realloc" | "reallocarray" | "fdopen")
        || matches!(name, "stat" | "lstat" | "access" | "unlink" | "mkdir" | "perror" | "getline" | "assert" | "qsort")
        || has_piece(name, &["printf", "log", "debug", "dbg", "warn", "warning", "warnx", "trace", "print", "syslog"])
            && !takes(name)
}

/// Whether it says that it only reads or fills what it is given.
#[rustfmt::skip]
pub fn inspects(name: &str) -> bool {
    has_piece(name, &[
        "get", "find", "lookup", "search", "is", "has", "check", "verify", "compare", "cmp", "equal", "match", "read", "write",
        "format", "copy", "encode", "decode", "hash", "digest", "update", "final", "len", "length", "size", "count", "exists",
        "dump", "error", "err", "info", "alert", "msg", "stat", "open", "mkdir", "strcmp", "strcpy", "snprintf", "memcpy", "memset",
    ]) && !has_piece(name, &["async", "free", "close", "unref", "destroy", "release", "new", "create", "start", "begin"])
}

/// Whether it says that its result is new, and so the caller's.
pub fn owns(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    standard(name).is_some()
        || ["alloc", "dup", "asprintf"].iter().any(|part| lower.contains(part))
        || has_piece(name, &["new", "create", "open", "copy"])
}

pub fn unlocks(name: &str) -> bool {
    verbs(name).any(|verb| verb.contains("unlock"))
}

/// Whether it says that it keeps what it is given.
#[rustfmt::skip]
pub fn takes(name: &str) -> bool {
    name.contains("fdopen") || has_piece(name, &[
        "add", "insert", "append", "prepend", "push", "set", "register", "attach", "enqueue", "queue", "put", "link", "store",
        "take", "steal", "own", "adopt", "submit", "schedule", "assign", "realloc", "reallocarray",
        "putenv", "setvbuf", "setbuf", "pthread", "dup", "ptr", "move", "chain", "wrap",
    ])
}

/// Whether its result is a number that the program's input decides.
pub fn reads_number(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_decoder = has_piece(name, &["get", "read", "load", "extract", "cpu", "toh"])
        && (has_piece(name, &["be", "le", "rb", "rl"]) || lower.contains("u32") || lower.contains("uint32"))
        && !has_piece(name, &["cpu"]) | lower.ends_with("cpu")
        && has_piece(name, &["16", "32", "64"]);
    matches!(name, "atoi" | "atol" | "atoll" | "strtol" | "strtoul" | "strtoll" | "strtoull" | "ntohs" | "ntohl")
        || is_decoder
}

/// The parts of a name that can say what it does, in lower case.
pub fn verbs(name: &str) -> impl Iterator<Item = String> {
    pieces(name)
        .filter(|piece| piece.len() > 2 && !piece.starts_with(|c: char| c.is_ascii_digit()))
        .map(str::to_ascii_lowercase)
}
