//! Finding the operands, arguments and statements around a token, without parsing the file.
//!
//! Every walk is bounded, so that no input makes the work per token grow.

use std::ops::Range;

use super::declarations::{Declaration, Role};
use super::lexer::Kind;
use super::source::{PAD, Source};

pub type Tokens = Range<usize>;

/// The most steps that one walk takes.
pub const WALK: usize = 200;

/// How tightly a binary operator binds.
pub fn precedence(word: &str) -> Option<u8> {
    Some(match word {
        "*" | "/" | "%" => 12,
        "+" | "-" => 11,
        "<<" | ">>" => 10,
        "<" | "<=" | ">" | ">=" => 9,
        "==" | "!=" => 8,
        "&" => 7,
        "^" => 6,
        "|" => 5,
        "&&" => 4,
        "||" => 3,
        "?" | ":" => 2,
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => 1,
        _ => return None,
    })
}

pub fn is_assignment(word: &str) -> bool {
    precedence(word) == Some(1)
}

pub fn is_comparison(word: &str) -> bool {
    matches!(precedence(word), Some(8 | 9))
}

pub fn is_type_keyword(word: &str) -> bool {
    matches!(
        word,
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned" | "bool" | "_Bool"
    )
}

impl Source<'_> {
    /// The word before a bracket, or nothing if there is no bracket.
    pub fn word_before(&self, bracket: usize) -> &str {
        self.word(bracket.saturating_sub(1))
    }

    pub fn is_literal(&self, at: usize) -> bool {
        matches!(self.kind(at), Kind::Number | Kind::Char | Kind::String)
    }

    /// A literal, or a name spelled like a constant that is not called.
    pub fn is_constant(&self, at: usize) -> bool {
        let word = self.word(at);
        self.is_literal(at)
            || matches!(word, "true" | "false")
            || self.is_name(at) && super::is_upper(word) && self.word(at + 1) != "(" && !self.is_member(at)
    }

    pub fn number(&self, at: usize) -> Option<u64> {
        let digits = self.word(at).trim_end_matches(['u', 'U', 'l', 'L']);
        match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
        }
    }

    /// Whether the name is used as a type somewhere near.
    pub fn is_type_name(&self, at: usize) -> bool {
        let is_base = |&other: &u32| {
            let after = (other as usize + 1..).take(4).find(|&i| !matches!(self.word(i), "*" | "const"));
            after.and_then(|name| self.declares(name)).is_some_and(|declaration| declaration.base == other as usize)
        };
        self.is_name(at)
            && (self.word(at).ends_with("_t")
                || matches!(self.word(at - 1), "struct" | "union" | "enum")
                || self.resolve(at).is_none_or(|d| d.role == Role::Global)
                    && self.occurrences(self.symbol(at)).iter().take(16).any(is_base))
    }

    fn is_cast(&self, close: usize) -> bool {
        let Some(open) = self.mate(close) else { return false };
        let last = close - 1;
        let holds_type = self.word(last) == "*"
            || is_type_keyword(self.word(last))
            || (close - open <= 4 && self.is_type_name(last));
        holds_type && !self.is_name(open - 1) && self.word(open - 1) != "sizeof"
    }

    /// Whether an expression can end with this token.
    pub fn ends_operand(&self, at: usize) -> bool {
        match self.word(at) {
            ")" => {
                !self.is_cast(at)
                    && !self
                        .mate(at)
                        .is_some_and(|open| matches!(self.word(open - 1), "if" | "while" | "for" | "switch"))
            }
            "]" => true,
            "++" | "--" => self.is_name(at - 1) || matches!(self.word(at - 1), ")" | "]"),
            _ => self.is_name(at) || self.is_literal(at),
        }
    }

    pub fn is_binary(&self, at: usize) -> bool {
        precedence(self.word(at)).is_some() && self.ends_operand(at - 1)
    }

    fn stops(&self, at: usize, level: u8) -> bool {
        match precedence(self.word(at)) {
            Some(own) => own <= level && (own == 2 || self.is_binary(at)),
            None => {
                matches!(self.word(at), "," | ";" | "{" | "}" | "return" | "else" | "case" | "do")
                    || matches!(self.kind(at), Kind::Directive | Kind::DirectiveEnd | Kind::Edge)
            }
        }
    }

    /// The expression that ends before `end` and has only operators that bind more tightly than `level`.
    pub fn expression_before(&self, end: usize, level: u8) -> Tokens {
        let mut start = end;
        for _ in 0..WALK {
            start = match self.word(start - 1) {
                ")" | "]" => match self.mate(start - 1) {
                    Some(open) if !matches!(self.word(open - 1), "if" | "while" | "for" | "switch") => open,
                    _ => break,
                },
                "(" | "[" => break,
                _ if self.stops(start - 1, level) => break,
                _ => start - 1,
            };
        }
        start..end
    }

    /// The expression that starts at `start` and has only operators that bind more tightly than `level`.
    pub fn expression_from(&self, start: usize, level: u8) -> Tokens {
        let mut end = start;
        for _ in 0..WALK {
            end = match (self.word(end), self.mate(end)) {
                ("(" | "[", Some(close)) => close + 1,
                ("(" | "[" | ")" | "]", _) => break,
                _ if self.stops(end, level) => break,
                _ => end + 1,
            };
        }
        start..end
    }

    /// What stands on each side of a binary operator, up to the next one that binds no more tightly.
    pub fn operands(&self, operator: usize) -> Option<(Tokens, Tokens)> {
        let level = precedence(self.word(operator)).filter(|_| self.is_binary(operator))?;
        let left = self.expression_before(operator, level);
        let right = self.expression_from(operator + 1, if level == 1 { 0 } else { level });
        (!left.is_empty() && !right.is_empty() && left.len().max(right.len()) <= WALK).then_some((left, right))
    }

    /// What an assignment writes to, without the type if it is a declaration.
    pub fn target(&self, operator: usize) -> Tokens {
        match self.declares(operator - 1) {
            Some(declaration) => declaration.name..operator,
            None => self.expression_before(operator, 2),
        }
    }

    pub fn without_parentheses(&self, mut tokens: Tokens) -> Tokens {
        while self.word(tokens.start) == "(" && self.mate(tokens.start) == Some(tokens.end - 1) && tokens.len() > 2 {
            tokens = tokens.start + 1..tokens.end - 1;
        }
        tokens
    }

    /// An expression with the parentheses that enclose only it.
    pub fn with_parentheses(&self, mut tokens: Tokens) -> Tokens {
        for _ in 0..8 {
            let open = tokens.start - 1;
            if self.word(open) != "("
                || self.mate(open) != Some(tokens.end)
                || matches!(self.kind(open - 1), Kind::Name | Kind::Keyword) && self.word(open - 1) != "return"
            {
                break;
            }
            tokens = open..tokens.end + 1;
        }
        tokens
    }

    pub fn without_cast(&self, tokens: Tokens) -> Tokens {
        match self.mate(tokens.start) {
            Some(close)
                if self.word(tokens.start) == "("
                    && close + 1 < tokens.end
                    && (self.is_name(close + 1) || self.is_cast(close)) =>
            {
                close + 1..tokens.end
            }
            _ => tokens,
        }
    }

    /// Whether some tokens are a variable with any members and subscripts, such as `a->b[i].c`.
    pub fn is_path(&self, tokens: &Tokens) -> bool {
        let mut at = tokens.start + 1;
        while at < tokens.end.min(tokens.start + WALK) {
            at = match (self.word(at), self.mate(at)) {
                ("." | "->", _) => at + 2,
                ("[", Some(close)) => close + 1,
                _ => return false,
            };
        }
        self.is_name(tokens.start) && at == tokens.end
    }

    /// Whether evaluating some tokens twice could give two results.
    pub fn has_effects(&self, tokens: &Tokens) -> bool {
        tokens.len() > WALK
            || tokens
                .clone()
                .any(|at| matches!(self.word(at), "++" | "--") || is_assignment(self.word(at)) || self.is_call(at))
    }

    pub fn is_call(&self, at: usize) -> bool {
        self.word(at + 1) == "(" && self.is_name(at) && self.declares(at).is_none()
    }

    /// The parts between a bracket's own separators.
    pub fn split(&self, open: usize, separator: &str) -> Vec<Tokens> {
        let Some(close) = self.mate(open).filter(|&close| close > open + 1 && close - open <= 4 * WALK) else {
            return Vec::new();
        };
        let ends = (open + 1..close).filter(|&at| self.parent(at) == open && self.word(at) == separator).chain([close]);
        ends.scan(open + 1, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect()
    }

    pub fn arguments(&self, callee: usize) -> Vec<Tokens> {
        if self.word(callee + 1) == "(" { self.split(callee + 1, ",") } else { Vec::new() }
    }

    /// The brackets around a token, innermost first, up to the nearest brace or directive.
    pub fn enclosing(&self, at: usize) -> impl Iterator<Item = usize> {
        self.parents(at).take(16).take_while(|&open| matches!(self.word(open), "(" | "["))
    }

    /// Whether an expression is only tested for being true.
    pub fn is_tested(&self, tokens: Tokens) -> bool {
        let Range { start, end } = self.with_parentheses(tokens);
        match (self.word(start - 1), self.word(end)) {
            ("!", _) | ("(" | "," | "&&" | "||" | "return" | "=", "&&" | "||" | "?") | ("&&" | "||", ")" | ";") => true,
            ("(", ")") => matches!(self.word(start - 2), "if" | "while" | "assert" | "likely" | "unlikely"),
            _ => false,
        }
    }

    /// The run of tokens around `at` with no `;` or brace in it.
    pub fn statement(&self, at: usize) -> Tokens {
        let inside = |&at: &usize| !matches!(self.word(at), ";" | "{" | "}" | "\n" | "");
        at - (PAD..at).rev().take(WALK / 4).take_while(inside).count()
            ..at + (at..).take(WALK / 4).take_while(inside).count()
    }

    /// The part of its statement that a token is in: the head of an `if` or a loop, or what follows that.
    pub fn clause(&self, at: usize) -> Tokens {
        let Range { mut start, mut end } = self.statement(at);
        for head in (start..end).filter(|&head| matches!(self.word(head), "if" | "while" | "switch")) {
            match self.mate(head + 1) {
                Some(close) if close < at => start = start.max(close + 1),
                Some(close) if head <= at => end = end.min(close + 1),
                _ => {}
            }
        }
        start..end.max(at + 1)
    }

    /// Whether a statement of a block starts here, as opposed to the body of an `if` without braces.
    pub fn starts_statement(&self, at: usize) -> bool {
        matches!(self.word(at - 1), ";" | "{" | "}" | ":")
            && self.word(self.parent(at)) == "{"
            && self.word(at) != "else"
    }

    /// The whole statement that starts at `start`, with its bodies. Directives inside it give none.
    pub fn whole_statement(&self, start: usize) -> Option<Tokens> {
        let (mut at, mut open_ifs) = (start, 0);
        for _ in 0..WALK {
            let end = match self.word(at) {
                "if" | "for" | "while" | "switch" => {
                    open_ifs += usize::from(self.word(at) == "if");
                    at = self.mate(at + 1).filter(|&close| close > at)? + 1;
                    continue;
                }
                "do" => self.mate(self.mate(at + 1).filter(|&close| close > at)? + 2).filter(|&close| close > at)? + 2,
                "{" => self.mate(at)? + 1,
                _ => self.simple_statement_end(at)?,
            };
            if open_ifs == 0 || self.word(end) != "else" {
                return Some(start..end);
            }
            (at, open_ifs) = (end + 1, open_ifs - 1);
        }
        None
    }

    pub(super) fn simple_statement_end(&self, mut at: usize) -> Option<usize> {
        for _ in 0..WALK {
            at = match self.word(at) {
                ";" => return Some(at + 1),
                // A macro that loops, such as `list_for_each(…) { … }`.
                "{" if self.word(at - 1) == ")" && self.mate(at - 1).is_some_and(|open| self.is_name(open - 1)) => {
                    return Some(self.mate(at)? + 1);
                }
                "(" | "[" | "{" => self.mate(at)? + 1,
                "}" | ")" | "" | "\n" => return None,
                _ if self.kind(at) == Kind::Directive => return None,
                _ => at + 1,
            };
        }
        None
    }

    /// Where the same tokens stand again inside `within`, as a whole name and not as another's member.
    pub fn repeats<'s>(&'s self, tokens: &Tokens, within: Tokens) -> impl DoubleEndedIterator<Item = usize> + use<'s> {
        let (start, length) = (tokens.start, tokens.len());
        let looks_back = within.end <= start;
        let places = self.occurrences_in(self.symbol(start), within);
        // Of very many, the nearest are the ones that matter.
        let first = if looks_back { places.len().saturating_sub(WALK) } else { 0 };
        places[first..places.len().min(first + WALK)]
            .iter()
            .map(|&at| at as usize)
            .filter(move |&at| !self.is_member(at) && self.same(start..start + length, at..at + length))
    }

    /// Whether a declaration can be seen from a token.
    pub fn is_in_scope(&self, declaration: &Declaration, at: usize) -> bool {
        let is_inside = |open: usize| self.mate(open).is_some_and(|close| at < close);
        let parent = self.parent(declaration.name);
        declaration.name <= at
            && match declaration.role {
                Role::Field => false,
                Role::Parameter => {
                    self.function_at(at).is_some_and(|f| f.name < declaration.name && declaration.name < f.body)
                }
                Role::Local if self.word_before(parent) == "for" => {
                    self.whole_statement(parent - 1).is_none_or(|body| at < body.end)
                }
                Role::Local => is_inside(parent) || self.word(parent) == "(" && is_inside(self.parent(parent)),
                _ => true,
            }
    }

    /// The declaration of the name at `name` that can be seen from `at`.
    pub fn resolve_from(&self, name: usize, at: usize) -> Option<&Declaration> {
        let mut place = *self
            .occurrences_in(self.symbol(name), 0..at + 1)
            .iter()
            .rev()
            .take(32)
            .find(|&&i| !self.is_member(i as usize))? as usize;
        for _ in 0..16 {
            let declaration = self.latest_declaration(place)?;
            if self.is_in_scope(declaration, at) {
                return Some(declaration);
            }
            place = *self
                .occurrences_in(self.symbol(name), 0..declaration.name)
                .iter()
                .rev()
                .take(32)
                .find(|&&i| !self.is_member(i as usize))? as usize;
        }
        None
    }

    /// What the name at `at` refers to. A member gives the latest field of its name, whichever struct that is in.
    pub fn resolve(&self, at: usize) -> Option<&Declaration> {
        if self.is_member(at) {
            self.latest_declaration(at)
        } else {
            self.declares(at).or_else(|| self.resolve_from(at, at))
        }
    }

    /// Whether the type is one of C's own numbers or a well-known name for one.
    pub fn is_number(&self, declaration: &Declaration) -> bool {
        let base = self.word(declaration.base).trim_start_matches('_');
        let sized = base.trim_end_matches("_t").trim_end_matches(|c: char| c.is_ascii_digit());
        is_type_keyword(base) && base != "void"
            || matches!(
                sized,
                "size"
                    | "ssize"
                    | "off"
                    | "uint"
                    | "int"
                    | "gint"
                    | "guint"
                    | "u_int"
                    | "socklen"
                    | "time"
                    | "pid"
                    | "ptrdiff"
                    | "gsize"
                    | "UINT"
            )
            || matches!(sized, "u" | "s" | "i") && sized.len() < base.len()
    }

    /// A number, and not a pointer to one or an array of them.
    pub fn is_plain_number(&self, declaration: &Declaration) -> bool {
        declaration.depth() == 0 && self.is_number(declaration)
    }

    pub fn same_type(&self, a: &Declaration, b: &Declaration) -> bool {
        self.symbol(a.base) == self.symbol(b.base) && a.depth() == b.depth()
    }

    /// The blanks that a token's line starts with, if the token is the first on it.
    pub fn indentation(&self, at: usize) -> Option<&[u8]> {
        let before = &self.bytes[self.line_span(self.line(at)).start..self.span(at).start];
        before.iter().all(|&byte| byte == b' ' || byte == b'\t').then_some(before)
    }

    pub fn line_end(&self, at: usize) -> &'static str {
        if self.bytes[self.line_span(self.line(at))].ends_with(b"\r") { "\r\n" } else { "\n" }
    }
}

impl Declaration {
    /// How many times it can be dereferenced.
    pub fn depth(&self) -> u8 {
        self.pointers.saturating_add(u8::from(self.is_array))
    }
}
