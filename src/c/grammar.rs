//! Whether text is C, by tree-sitter's grammar. Macros can make correct code fail it, so only a change in the count
//! of errors says much.

use std::cell::RefCell;

use tree_sitter::Parser;

thread_local! {
    static PARSER: RefCell<Parser> = {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_c::LANGUAGE.into()).expect("the grammar suits the parser");
        parser.into()
    };
}

/// How many stretches cannot be parsed, how many tokens the parser had to make up, and how many brackets lack a mate.
pub fn syntax_errors(bytes: &[u8]) -> usize {
    let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(bytes, None)) else { return 0 };
    let (mut count, mut waiting) = (0, vec![tree.root_node()]);
    while let Some(node) = waiting.pop() {
        count += usize::from(node.is_error() || node.is_missing());
        waiting.extend(node.children(&mut node.walk()).filter(|child| child.has_error()));
    }
    let mut balances = [0isize; 3];
    for lexeme in super::lex(bytes).filter(|lexeme| count > 0 && lexeme.kind == super::Kind::Punctuator) {
        if let Some(index) = b"()[]{}".iter().position(|&bracket| bracket == bytes[lexeme.span.start]) {
            balances[index / 2] += if index % 2 == 0 { 1 } else { -1 };
        }
    }
    count + 2 * balances.iter().map(|balance| balance.unsigned_abs()).sum::<usize>()
}
