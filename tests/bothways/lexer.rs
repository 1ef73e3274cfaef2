//! C as it is really written.

use bothways::c::Source;

fn words(text: &str) -> Vec<String> {
    let source = Source::new(text.as_bytes());
    source.tokens().map(|at| source.word(at).to_owned()).collect()
}

#[test]
fn tokens_end_where_a_compiler_would_end_them() {
    let cases: [(&str, &[&str]); 8] = [
        ("a+++b>>=1'000.5e-3f", &["a", "++", "+", "b", ">>=", "1'000.5e-3f"]),
        (r#"u8"a\"b" L'\'' $x"#, &[r#"u8"a\"b""#, r"L'\''", "$x"]),
        ("a // b \\\n c\nd /*/ e */ f", &["a", "d", "f"]),
        ("  # define F(x) \\\r\n  #x\nb", &["#define", "F", "(", "x", ")", "#", "x", "\n", "b"]),
        ("#include <a/b.h> // c\n#error don't\nx", &["#include", "<a/b.h>", "\n", "#pragma", "don't", "\n", "x"]),
        ("#if 0\nit's\n#if A\n#endif\n#else\nb\n#endif", &["#if", "0", "\n", "#else", "\n", "b", "#endif", "\n"]),
        ("\u{feff}#endif", &["#endif", "\n"]),
        ("\"open\nx [[gnu::cold]]", &["\"open", "x", "[", "[", "gnu", "::", "cold", "]", "]"]),
    ];
    for (text, expected) in cases {
        assert_eq!(words(text), expected, "{text}");
    }
}

#[test]
fn functions_are_found_in_every_style() {
    let text = r#"
        extern "C" {
        struct point { int x; } origin = { 0 };
        int old_style(a, b) int a; char *b; { return a; }
        static __attribute__((cold)) void attributed(void) __acquires(lock) { }
        void (*returns_pointer(int n))(int) { return 0; }
        int branched(int x) {
        #ifdef A
            if (x) {
        #else
            if (!x) {
        #endif
                x = ({ int y = x; y; });
            }
            return x;
        }
        #define BLOCK(x) do { x; } while (0)
        struct point last(void) { return origin; }
        }"#;
    let source = Source::new(text.as_bytes());
    let names: Vec<_> = source.functions().iter().map(|function| source.word(function.name)).collect();
    assert_eq!(names, ["old_style", "attributed", "returns_pointer", "branched", "last"]);
}
