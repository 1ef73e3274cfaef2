//! Reading C as it is written: no preprocessor, no build, and no need for it to compile.

mod declarations;
mod edit;
mod lexer;
mod origin;
mod source;
mod structure;
mod syntax;
mod words;

pub use declarations::{Declaration, Role};
pub use edit::Edit;
pub use lexer::{Kind, Lexeme, lex};
pub use origin::{Foreign, foreign, is_c_path};
pub use source::{FILE_LIMIT, PAD, Source, Symbol};
pub use structure::Function;
pub use syntax::{Tokens, WALK, is_assignment, is_comparison, is_type_keyword, precedence};
pub use words::{DIRECTIVES, KEYWORDS, PUNCTUATORS, difference, is_upper, pieces};
