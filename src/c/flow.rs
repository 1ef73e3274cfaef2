//! The paths through a function. Of a conditional directive's branches, only the first is followed.

use rustc_hash::FxHashMap;

use super::lexer::Kind;
use super::source::{Source, Symbol};
use super::structure::Function;
use super::syntax::Tokens;

/// Longer or deeper functions are not followed.
const LENGTH: usize = 60_000;
const DEPTH: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Plain,
    /// One operand of a condition, without its `!`.
    Test,
    Case,
    /// `goto`, `break`, `continue`, or the brace that ends a loop's body.
    Jump,
    /// `return`, or the brace that ends the function.
    Exit,
}

#[derive(Debug)]
pub struct Node {
    pub tokens: Tokens,
    pub sort: Sort,
    /// Each with whether a test must be true to get there.
    pub next: Vec<(usize, bool)>,
}

/// The nodes are in the order of their tokens, and the first is the function's opening brace.
pub struct Flow {
    pub nodes: Vec<Node>,
}

/// Edges that do not lead anywhere yet.
type Loose = Vec<(usize, bool)>;

struct Builder<'a> {
    source: &'a Source<'a>,
    nodes: Vec<Node>,
    breaks: Loose,
    continues: Loose,
    /// The innermost `switch`, and whether it has a default.
    switch: Option<(usize, bool)>,
    labels: FxHashMap<Symbol, usize>,
    gotos: Vec<usize>,
    /// Where the function's last statement starts.
    last: usize,
}

impl Flow {
    pub fn of(source: &Source, function: &Function) -> Option<Self> {
        let (nodes, breaks, continues, labels, gotos) = Default::default();
        let last = source.statement(function.tokens.end.saturating_sub(3).max(function.body)).start;
        let last = if source.word(last + 1) == ":" { last + 2 } else { last };
        let mut builder = Builder { source, nodes, breaks, continues, switch: None, labels, gotos, last };
        let start = (function.tokens.len() <= LENGTH)
            .then(|| builder.add(function.body..function.body + 1, Sort::Plain, vec![]))?;
        let (end, loose) = builder.statement(function.body, start, 0)?;
        builder.add(end - 1..end, Sort::Exit, loose);
        for goto in builder.gotos {
            let label = builder.labels.get(&source.symbol(builder.nodes[goto].tokens.start + 1));
            builder.nodes[goto].next.extend(label.map(|&label| (label, true)));
        }
        Some(Self { nodes: builder.nodes })
    }

    pub fn node_at(&self, at: usize) -> Option<usize> {
        let index = self.nodes.partition_point(|node| node.tokens.end <= at);
        self.nodes.get(index).filter(|node| node.tokens.start <= at).map(|_| index)
    }

    /// The nodes that come after `start`, going on from each only if `passes` it.
    pub fn after(&self, start: usize, mut passes: impl FnMut(usize) -> bool) -> Vec<usize> {
        let (mut seen, mut found, mut waiting) = (vec![false; self.nodes.len()], Vec::new(), vec![start]);
        while let Some(node) = waiting.pop() {
            for &(next, _) in self.nodes[node].next.iter().filter(|next| !std::mem::replace(&mut seen[next.0], true)) {
                found.push(next);
                waiting.extend(passes(next).then_some(next));
            }
        }
        found.sort_unstable();
        found
    }
}

/// Whether a function of this name ends the program, or leaves by a long jump.
pub fn never_returns(name: &str) -> bool {
    let ends =
        ["exit", "abort", "die", "fatal", "fatalx", "panic", "longjmp", "siglongjmp", "throw", "unreachable", "usage"];
    matches!(name, "err" | "errx" | "BUG")
        || super::has_piece(name, &ends) && !super::pieces(name).any(|piece| matches!(piece, "if" | "on" | "mutex"))
}

/// Whether a statement is a macro that returns: it is named so, nothing but a label follows it in its block, and in lower
/// case, where it could be a function, its like ends the function too.
fn is_return_macro(source: &Source, statement: &Tokens, last: usize) -> bool {
    let stem = |at: usize| {
        let name = source.word(at).to_ascii_lowercase();
        let is_conditional =
            |piece| matches!(piece, "if" | "on" | "test" | "check" | "unless" | "when" | "err" | "error" | "fail");
        let place = super::pieces(&name).position(|piece| piece == "return")?;
        (!super::pieces(&name).any(is_conditional)).then(|| super::pieces(&name).take(place).collect::<String>())
    };
    let (name, next) = (source.word(statement.start), statement.end);
    let is_last = matches!(source.word(next), "}" | "case" | "default" | "else")
        || source.word(next + 1) == ":"
        || matches!(source.word(statement.start - 1), ")" | "else");
    is_last
        && name.len() >= "return".len()
        && stem(statement.start).is_some_and(|own| {
            if super::is_upper(name) { name.ends_with("RETURN") } else { !own.is_empty() && stem(last) == Some(own) }
        })
}

impl Builder<'_> {
    fn add(&mut self, tokens: Tokens, sort: Sort, from: Loose) -> Loose {
        self.join(from, self.nodes.len());
        self.nodes.push(Node { tokens, sort, next: Vec::new() });
        vec![(self.nodes.len() - 1, true)]
    }

    fn join(&mut self, from: Loose, to: usize) {
        from.into_iter().for_each(|(node, if_true)| self.nodes[node].next.push((to, if_true)));
    }

    fn close(&self, open: usize) -> Option<usize> {
        self.source.mate(open).filter(|&close| close > open)
    }

    /// The edges on which a condition holds, and those on which it does not.
    fn condition(&mut self, tokens: Tokens, from: Loose, depth: usize) -> [Loose; 2] {
        let source = self.source;
        let tokens = source.without_parentheses(tokens);
        let own = |word: &str| {
            tokens.clone().find(|&at| source.word(at) == word && source.parent(at) == source.parent(tokens.start))
        };
        let is_plain = depth < DEPTH && ["?", ",", "="].iter().all(|word| own(word).is_none());
        if let Some(joint) = own("||").or_else(|| own("&&")).filter(|_| is_plain) {
            let goes_on = usize::from(source.word(joint) == "||");
            let mut left = self.condition(tokens.start..joint, from, depth + 1);
            let mut right = self.condition(joint + 1..tokens.end, std::mem::take(&mut left[goes_on]), depth + 1);
            right[1 - goes_on].append(&mut left[1 - goes_on]);
            return right;
        }
        let (first, rest) = (source.word(tokens.start), tokens.start + 1..tokens.end);
        let is_hint = first.to_ascii_lowercase().ends_with("likely") && source.mate(rest.start) == Some(rest.end - 1);
        if is_plain && (is_hint || first == "!" && source.expression_from(rest.start, 12).end >= rest.end) {
            let [holds, fails] = self.condition(rest, from, depth + 1);
            return if is_hint { [holds, fails] } else { [fails, holds] };
        }
        let known = if tokens.len() > 1 {
            "?"
        } else if tokens.is_empty() {
            "1"
        } else {
            first
        };
        let (node, _) = self.add(tokens, Sort::Test, from)[0];
        let edge = |if_true, never: [&str; 3]| if never.contains(&known) { Vec::new() } else { vec![(node, if_true)] };
        [edge(true, ["0", "false", "FALSE"]), edge(false, ["1", "true", "TRUE"])]
    }

    /// Where the body of a loop ends, with the edges that go round again and those that break out.
    fn body(&mut self, at: usize, from: Loose, depth: usize) -> Option<(usize, Loose, Loose)> {
        let outer = (std::mem::take(&mut self.breaks), std::mem::take(&mut self.continues));
        let (end, mut again) = self.statement(at, from, depth + 1)?;
        if self.source.word(at) == "{" {
            again = self.add(end - 1..end, Sort::Jump, again);
        }
        again.extend(std::mem::replace(&mut self.continues, outer.1));
        Some((end, again, std::mem::replace(&mut self.breaks, outer.0)))
    }

    fn skip_directives(&self, mut at: usize) -> Option<usize> {
        let mut skipping = 0;
        while skipping > 0 || self.source.kind(at) == Kind::Directive {
            match self.source.word(at) {
                "" => return None,
                "#else" | "#elif" if skipping == 0 => skipping = 1,
                "#if" | "#ifdef" | "#ifndef" if skipping > 0 => skipping += 1,
                "#endif" if skipping > 0 => skipping -= 1,
                _ => {}
            }
            at = if self.source.kind(at) == Kind::Directive { self.close(at)? } else { at } + 1;
        }
        Some(at)
    }

    /// Where the statement ends, and the edges that leave it there.
    fn statement(&mut self, at: usize, from: Loose, depth: usize) -> Option<(usize, Loose)> {
        let (source, at) = (self.source, self.skip_directives(at).filter(|_| depth < DEPTH)?);
        let (head, first) = (self.close(at + 1).filter(|_| source.word(at + 1) == "("), self.nodes.len());
        let is_loop_macro = |close: usize| {
            source.is_name(at) && (matches!(source.word(close + 1), "{" | "if") || source.is_name(close + 1))
        };
        match (source.word(at), head) {
            ("{", _) => {
                let (mut at, mut loose) = (self.skip_directives(at + 1)?, from);
                while source.word(at) != "}" {
                    (at, loose) = self.statement(at, loose, depth + 1)?;
                    at = self.skip_directives(at)?;
                }
                Some((at + 1, loose))
            }
            ("if", Some(close)) => {
                let [holds, fails] = self.condition(at + 2..close, from, depth);
                let (end, then) = self.statement(close + 1, holds, depth + 1)?;
                let next = self.skip_directives(end).filter(|&next| source.word(next) == "else");
                let (end, otherwise) =
                    next.map_or(Some((end, fails.clone())), |next| self.statement(next + 1, fails, depth + 1))?;
                Some((end, [then, otherwise].concat()))
            }
            ("for", Some(close)) => {
                let [start, condition, step] = <[Tokens; 3]>::try_from(source.split(at + 1, ";")).ok()?;
                let from = self.add(start, Sort::Plain, from);
                let [holds, fails] = self.condition(condition, from, depth);
                let stepped = self.add(step, Sort::Plain, Vec::new());
                let (end, again, breaks) = self.body(close + 1, holds, depth)?;
                self.join(again, stepped[0].0);
                self.join(stepped, first + 1);
                Some((end, [fails, breaks].concat()))
            }
            ("do", _) => {
                let from = self.add(at..at + 1, Sort::Plain, from);
                let (end, again, breaks) = self.body(at + 1, from, depth)?;
                let close = self.close(end + 1).filter(|_| source.word(end) == "while")?;
                let [holds, fails] = self.condition(end + 2..close, again, depth);
                self.join(holds, first);
                Some((close + 2, [fails, breaks].concat()))
            }
            ("switch", Some(close)) => {
                self.add(at + 2..close, Sort::Test, from);
                let outer = (self.switch.replace((first, false)), std::mem::take(&mut self.breaks));
                let (end, mut loose) = self.statement(close + 1, Vec::new(), depth + 1)?;
                loose.extend(std::mem::replace(&mut self.switch, outer.0).filter(|switch| !switch.1));
                loose.extend(std::mem::replace(&mut self.breaks, outer.1));
                Some((end, loose))
            }
            (word, Some(close)) if word == "while" || is_loop_macro(close) => {
                let [holds, fails] =
                    self.condition(if word == "while" { at + 2..close } else { at..close + 1 }, from, depth);
                let (end, again, breaks) = self.body(close + 1, holds, depth)?;
                self.join(again, first);
                Some((end, [fails, breaks].concat()))
            }
            (word @ ("case" | "default"), _) => {
                let colon =
                    (at..at + 64).take_while(|&i| source.kind(i) != Kind::Edge).find(|&i| source.word(i) == ":")?;
                let switch = self.switch.as_mut()?;
                switch.1 |= word == "default";
                let from = [from, vec![(switch.0, true)]].concat();
                Some((colon + 1, self.add(at..colon + 1, Sort::Case, from)))
            }
            _ if source.is_name(at) && source.word(at + 1) == ":" => {
                self.labels.insert(source.symbol(at), first);
                Some((at + 2, self.add(at..at, Sort::Plain, from)))
            }
            (word, _) => {
                let end = source.simple_statement_end(at).filter(|_| word != "else")?;
                let sort = match word {
                    _ if word == "return" || is_return_macro(source, &(at..end), self.last) => Sort::Exit,
                    "goto" | "break" | "continue" => Sort::Jump,
                    _ => Sort::Plain,
                };
                let loose = self.add(at..end, sort, from);
                let is_false_assertion =
                    word.to_ascii_lowercase().ends_with("assert") && matches!(source.word(at + 2), "0" | "false");
                match word {
                    "break" => self.breaks.extend(loose),
                    "continue" => self.continues.extend(loose),
                    "goto" => self.gotos.push(first),
                    _ if sort == Sort::Exit || head.is_some() && (never_returns(word) || is_false_assertion) => {}
                    _ => return Some((end, loose)),
                }
                Some((end, Vec::new()))
            }
        }
    }
}
