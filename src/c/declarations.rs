//! Which names a file declares, and as what.
//!
//! A declaration is recognised from the tokens before its name and at most two after. The network is told about
//! earlier declarations, and this is what keeps a hidden token from reaching it through them.

use super::lexer::Kind;
use super::source::Source;
use super::syntax::is_type_keyword;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Local,
    Parameter,
    Global,
    Field,
    Function,
    /// A macro or an enumerator.
    Constant,
}

#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub name: usize,
    /// The last word of the type: `int`, a typedef's name or a struct's tag.
    pub base: usize,
    pub pointers: u8,
    pub is_array: bool,
    pub role: Role,
}

#[derive(Default)]
pub(super) struct Declarations {
    all: Vec<Declaration>,
    /// For each name, one more than the index of the latest declaration with its spelling, or 0.
    latest: Vec<u32>,
}

impl Declarations {
    pub(super) fn of(source: &Source) -> Self {
        let mut this = Self { all: Vec::new(), latest: vec![0; source.len()] };
        // Fields have a name space of their own.
        let mut by_symbol = vec![[0; 2]; source.spellings().len()];
        let mut statement = 0;
        for at in source.tokens() {
            if !source.is_name(at) {
                if source.word(at) == ";" {
                    statement = at;
                }
                continue;
            }
            let mut is_field = source.is_member(at);
            let known = &mut by_symbol[source.symbol(at) as usize];
            if !is_field && let Some(declaration) = this.declared(source, at, statement) {
                is_field = declaration.role == Role::Field;
                this.all.push(declaration);
                known[usize::from(is_field)] = this.all.len() as u32;
            }
            this.latest[at] = known[usize::from(is_field)];
        }
        this
    }

    fn declared(&self, source: &Source, name: usize, statement: usize) -> Option<Declaration> {
        let (before, next) = (source.word(name - 1), source.word(name + 1));
        let mut parent = source.parent(name);
        if before == "#define" || (matches!(before, "{" | "," | "\n") && source.aggregate(parent) == Some("enum")) {
            return Some(Declaration { name, base: name - 1, pointers: 0, is_array: false, role: Role::Constant });
        }
        if !matches!(next, "=" | ";" | "," | ")" | "[" | "(" | ":" | "__attribute__")
            && !next.ends_with("_UNUSED")
            && !next.ends_with("_unused")
        {
            return None;
        }
        let (mut base, mut pointers) = (name - 1, 0u8);
        while matches!(source.word(base), "*" | "const" | "volatile" | "restrict" | "__restrict") {
            pointers = pointers.saturating_add(u8::from(source.word(base) == "*"));
            base -= 1;
        }
        if pointers > 0 && source.word(base) == "(" && next == ")" && source.word(name + 2) == "(" {
            parent = source.parent(base);
            base -= 1;
            while source.word(base) == "*" {
                base -= 1;
            }
        }
        let in_list = source.word(parent) == "(";
        let in_for = in_list && source.word_before(parent) == "for";
        let is_parameter = in_list && !in_for;
        let is_type = match source.word(base) {
            word if is_type_keyword(word) => true,
            "}" => source.mate(base).is_some_and(|open| source.aggregate(open).is_some()),
            "," if !is_parameter => {
                let mut earlier = self.all.iter().rev().take(16).take_while(|d| d.name > statement);
                base = earlier.find(|d| source.parent(d.name) == parent)?.base;
                true
            }
            _ if !source.is_name(base) => false,
            _ => match source.word(base - 1) {
                "#define" | "." | "->" => false,
                _ if pointers == 0 => true,
                "return" | "sizeof" | "case" | "else" => false,
                "" | ";" | "}" | "\n" => statement <= parent || !in_for,
                "{" => {
                    source.word_before(parent) != "=" && !matches!(next, "," | "(") || source.word_before(parent) == ")"
                }
                "(" | "," if in_list => {
                    in_for || source.parent(parent) == 0 || source.aggregate(source.parent(parent)).is_some()
                }
                ")" => parent == 0,
                _ => matches!(source.kind(base - 1), Kind::Keyword | Kind::Name),
            },
        };
        let role = match () {
            () if !is_type => return None,
            () if is_parameter => Role::Parameter,
            () if next == "(" => Role::Function,
            () if parent == 0 => Role::Global,
            () if source.aggregate(parent).is_some() => Role::Field,
            () => Role::Local,
        };
        Some(Declaration { name, base, pointers, is_array: next == "[", role })
    }
}

impl Source<'_> {
    /// `struct`, `union` or `enum`, if `brace` opens the body of one.
    pub fn aggregate(&self, brace: usize) -> Option<&str> {
        if self.word(brace) != "{" {
            return None;
        }
        let keyword = self.word(brace - 1 - usize::from(self.is_name(brace - 1)));
        matches!(keyword, "struct" | "union" | "enum").then_some(keyword)
    }

    /// Every declaration, in order.
    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations.all
    }

    /// The latest declaration of the name at `at`, whether or not it is still in scope.
    pub fn latest_declaration(&self, at: usize) -> Option<&Declaration> {
        self.declarations.all.get((self.declarations.latest[at] as usize).checked_sub(1)?)
    }

    /// The declaration whose name is the token at `at`.
    pub fn declares(&self, at: usize) -> Option<&Declaration> {
        self.latest_declaration(at).filter(|declaration| declaration.name == at)
    }
}
