//! Reading C as it is written: no preprocessor, no build, and no need for it to compile.

mod declarations;
mod edit;
mod flow;
mod grammar;
mod layout;
mod lexer;
mod origin;
mod source;
mod splice;
mod structure;
mod syntax;
mod words;

pub use declarations::{Declaration, Role};
pub use edit::{Edit, common_ends};
pub use flow::{Flow, Node, Sort, never_returns};
pub use grammar::syntax_errors;
pub use lexer::{Kind, Lexeme, lex};
pub use origin::{Foreign, foreign, is_c_path, is_wide};
pub use source::{FILE_LIMIT, PAD, Source, Symbol};
pub use splice::Splice;
pub use structure::Function;
pub use syntax::{Tokens, WALK, is_assignment, is_comparison, is_type_keyword, precedence};
pub use words::{KEYWORDS, difference, fixed_words, has_piece, is_upper, pieces};
