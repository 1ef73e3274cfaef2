//! A program without what is the student's own choice: names, layout, comments and includes.

use rustc_hash::FxHashMap;

use crate::c::{Kind, PAD, Role, Source, Symbol};

pub struct Canonical {
    pub bytes: Vec<u8>,
    /// Where each word starts in them, and its token in the program.
    starts: Vec<(usize, usize)>,
    /// The student's spelling of each new name.
    pub names: FxHashMap<String, String>,
    end: usize,
}

/// Whether a word of a canonical program stands for one of the student's names.
pub fn is_own_name(word: &str) -> bool {
    word.starts_with(['v', 'f', 'K']) && word[1..].parse::<u32>().is_ok()
}

impl Canonical {
    /// Names are numbered in the order of their declarations, or in a random one to keep a model from relying on that.
    pub fn of(source: &Source, random: Option<&mut fastrand::Rng>) -> Self {
        let mut declared: Vec<(Symbol, &str)> = Vec::new();
        let mut seen = vec![false; source.spellings().len()];
        let is_tag = |at: &usize| {
            matches!(source.word(at - 1), "struct" | "union" | "enum")
                && source.is_name(*at)
                && source.word(at + 1) == "{"
        };
        let own = source.declarations().iter().filter(|d| source.word(d.name) != "main").map(|d| (d.name, d.role));
        for (at, role) in own.chain(source.tokens().filter(is_tag).map(|at| (at, Role::Global))) {
            if !std::mem::replace(&mut seen[source.symbol(at) as usize], true) {
                declared.push((
                    source.symbol(at),
                    match role {
                        Role::Constant => "K",
                        Role::Function => "f",
                        _ => "v",
                    },
                ));
            }
        }
        random.into_iter().for_each(|random| random.shuffle(&mut declared));
        let mut counts = FxHashMap::<&str, usize>::default();
        let mut next = |stem| format!("{stem}{}", counts.entry(stem).and_modify(|count| *count += 1).or_default());
        let new: FxHashMap<_, _> = declared.into_iter().map(|(symbol, stem)| (symbol, next(stem))).collect();

        let names = new.iter().map(|(&symbol, name)| (name.clone(), source.spelling(symbol).into())).collect();
        let (mut bytes, mut starts, mut directive) = (Vec::new(), Vec::new(), "");
        for at in source.tokens() {
            directive = if source.kind(at) == Kind::Directive { source.word(at) } else { directive };
            if source.in_directive(at) && directive != "#define" {
                continue;
            }
            let word = match (new.get(&source.symbol(at)), source.word(at)) {
                (Some(name), _) => name,
                (_, "\n") => "",
                (_, "#" | "\\") => "@",
                (_, word) => word,
            };
            starts.push((bytes.len(), at));
            bytes.extend(word.bytes());
            bytes.push(if source.in_directive(at) && !word.is_empty() { b' ' } else { b'\n' });
        }
        Self { bytes, starts, names, end: source.tokens().end }
    }

    /// The program's token for one of `own`'s, which is a [`Source`] of these bytes.
    pub fn place(&self, own: &Source, at: usize) -> usize {
        let index = self.starts.partition_point(|start| start.0 <= own.span(at).start);
        if at >= own.tokens().end { self.end } else { index.checked_sub(1).map_or(PAD, |index| self.starts[index].1) }
    }
}
