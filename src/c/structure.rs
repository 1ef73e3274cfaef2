//! Brackets, directives and function bounds.

use std::ops::Range;

use super::lexer::Kind;
use super::source::{PAD, Source};

#[derive(Clone, Debug)]
pub struct Function {
    /// From the return type to the closing brace.
    pub tokens: Range<usize>,
    pub name: usize,
    /// The opening brace.
    pub body: usize,
}

#[derive(Default)]
pub(super) struct Structure {
    /// For each token, the bracket or directive that is open just before it, or 0.
    parents: Vec<u32>,
    /// For each bracket or directive, its other end, or 0.
    mates: Vec<u32>,
    in_directive: Vec<bool>,
    functions: Vec<Function>,
}

/// How far any walk goes back over a function's header.
const HEADER: usize = 512;

impl Structure {
    pub(super) fn of(source: &Source) -> Self {
        let count = source.len();
        let mut this = Self {
            parents: vec![0; count],
            mates: vec![0; count],
            in_directive: vec![false; count],
            functions: vec![],
        };
        this.match_brackets(source);
        this.find_functions(source);
        this
    }

    /// Each branch of a conditional starts from the brackets that were open at its `#if`.
    fn match_brackets(&mut self, source: &Source) {
        let (mut open, mut directive) = (0, 0);
        let mut conditionals = Vec::new();
        for at in source.tokens() {
            self.parents[at] = open as u32;
            match source.word(at) {
                "{" if source.kind(at - 1) == Kind::String && source.word(at - 2) == "extern" => {}
                "(" | "[" | "{" => open = at,
                close @ (")" | "]" | "}") => {
                    while close == "}" && matches!(source.word(open), "(" | "[") {
                        open = self.parents[open] as usize;
                    }
                    if matches!((source.word(open), close), ("(", ")") | ("[", "]") | ("{", "}")) {
                        self.pair(open, at);
                        open = self.parents[open] as usize;
                    }
                }
                "\n" => {
                    self.pair(directive, at);
                    open = self.parents[directive] as usize;
                    match source.word(directive) {
                        "#if" | "#ifdef" | "#ifndef" => conditionals.push(open),
                        "#else" | "#elif" => open = conditionals.last().copied().unwrap_or(open),
                        "#endif" => drop(conditionals.pop()),
                        _ => {}
                    }
                    self.in_directive[directive..=at].fill(true);
                }
                _ if source.kind(at) == Kind::Directive => (open, directive) = (at, at),
                _ => {}
            }
        }
        self.parents[source.tokens().end] = open as u32;
    }

    fn pair(&mut self, open: usize, close: usize) {
        self.mates[open] = close as u32;
        self.mates[close] = open as u32;
    }

    fn find_functions(&mut self, source: &Source) {
        let Some(brace) = source.find("{") else { return };
        for &body in source.occurrences(brace) {
            let (body, close) = (body as usize, self.mates[body as usize] as usize);
            let floor = self.functions.last().map_or(PAD, |last| last.tokens.end);
            if self.parents[body] != 0 || close == 0 || body < floor {
                continue;
            }
            let floor = floor.max(body.saturating_sub(HEADER));
            if let Some(name) = self.function_name(source, floor, body) {
                let ends_an_item = |&at: &usize| matches!(source.word(at - 1), ";" | "}" | "\n");
                let start = (floor..=name).rev().find(ends_an_item).unwrap_or(floor);
                self.functions.push(Function { tokens: start..close + 1, name, body });
            }
        }
    }

    /// Walks back from a brace, over attributes and K&R parameter declarations, to the name before the parameters.
    fn function_name(&self, source: &Source, floor: usize, body: usize) -> Option<usize> {
        let old_style = source.word(body - 1) == ";";
        let mut at = body - 1;
        while at > floor {
            let mate = self.mates[at] as usize;
            match source.word(at) {
                ")" if mate > floor => {
                    let declares_more = matches!(source.kind(at + 1), Kind::Name | Kind::Keyword);
                    let is_attribute = source.word(mate - 2) == ")" && source.word(mate - 1).starts_with("__");
                    if source.is_name(mate - 1) && !is_attribute && (!old_style || declares_more) {
                        return Some(mate - 1);
                    }
                    // In `void (*name(int))(int)` the name is inside the parentheses before.
                    at = if source.word(mate - 1) == ")" && !old_style { mate - 1 } else { mate };
                }
                "\n" => at = mate,
                "=" | "}" => return None,
                ";" | "struct" | "union" | "enum" if !old_style => return None,
                _ => {}
            }
            at -= 1;
        }
        None
    }
}

impl Source<'_> {
    /// The innermost bracket or directive that is open just before a token, or 0. Only earlier tokens decide it.
    pub fn parent(&self, at: usize) -> usize {
        self.structure.parents[at] as usize
    }

    /// All that are open there, innermost first.
    pub fn parents(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.parent(at)), |&open| Some(self.parent(open))).take_while(|&open| open != 0)
    }

    /// The other end of a bracket or directive.
    pub fn mate(&self, at: usize) -> Option<usize> {
        Some(self.structure.mates[at] as usize).filter(|&mate| mate != 0)
    }

    pub fn in_directive(&self, at: usize) -> bool {
        self.structure.in_directive[at]
    }

    pub fn functions(&self) -> &[Function] {
        &self.structure.functions
    }

    pub fn function_at(&self, at: usize) -> Option<&Function> {
        let functions = self.functions();
        functions.get(functions.partition_point(|f| f.tokens.end <= at)).filter(|f| f.tokens.start <= at)
    }

    /// The function that holds a token, or else all that lies between the two functions around it.
    pub fn segment(&self, at: usize) -> Range<usize> {
        let functions = self.functions();
        let next = functions.partition_point(|f| f.tokens.end <= at);
        match functions.get(next) {
            Some(function) if function.tokens.start <= at => function.tokens.clone(),
            after => {
                let start = next.checked_sub(1).map_or(PAD, |before| functions[before].tokens.end);
                start..after.map_or(self.tokens().end, |f| f.tokens.start)
            }
        }
    }
}
