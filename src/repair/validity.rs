//! Whether a patch leaves a function that could compile, as far as one file can tell.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::c::{self, Edit, Role, Source, syntax_errors};
use crate::detect::is_value;

/// Judges patches to one function.
pub struct Validity<'a> {
    source: &'a Source<'a>,
    /// The functions that patches have touched so far, as they are.
    originals: FxHashMap<Vec<u8>, Version>,
}

/// The function around an edit, with the edit made.
#[derive(Clone, Copy)]
struct Version {
    errors: usize,
    strangers: usize,
    /// The same for any two edits that give the same tokens.
    key: u64,
}

impl<'a> Validity<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        Self { source, originals: FxHashMap::default() }
    }

    /// What identifies the patched code, unless it is as it was or is less valid.
    pub fn key(&mut self, edit: &Edit) -> Option<u64> {
        let unchanged = Edit { span: edit.span.clone(), text: self.source.bytes[edit.span.clone()].into() };
        let (original, _) = self.source.patched(&unchanged, 0);
        let before = self.originals.get(&original).copied().unwrap_or_else(|| self.version(&unchanged));
        self.originals.insert(original, before);
        let after = self.version(edit);
        (after.key != before.key && after.errors <= before.errors && after.strangers <= before.strangers)
            .then_some(after.key)
    }

    fn version(&self, edit: &Edit) -> Version {
        let (bytes, written) = self.source.patched(edit, 0);
        let patched = Source::new(&bytes);
        let strangers = patched
            .tokens()
            .filter(|&at| {
                patched.is_name(at)
                    && self.is_stranger(
                        &patched,
                        at,
                        patched.span(at).start >= written.start && patched.span(at).start < written.end,
                    )
            })
            .count();
        Version {
            errors: syntax_errors(&bytes) + patched.tokens().filter(|&at| is_wrong_return(&patched, at)).count(),
            strangers,
            key: FxBuildHasher.hash_one(patched.words(patched.tokens())),
        }
    }

    /// A label that the function lacks, a variable out of its scope, or a new name that only a variable would have.
    fn is_stranger(&self, patched: &Source, at: usize, is_new: bool) -> bool {
        let (word, own) =
            (patched.word(at), || patched.occurrences(patched.symbol(at)).iter().take(64).map(|&other| other as usize));
        if patched.word(at - 1) == "goto" {
            return !own().any(|other| patched.word(other + 1) == ":");
        }
        if patched.is_member(at) || patched.is_call(at) || !is_value(patched, at) || patched.resolve(at).is_some() {
            return false;
        }
        let declarations = || {
            let places = self.source.places(word);
            places
                .iter()
                .take(256)
                .filter_map(|&at| self.source.declares(at as usize))
                .filter(|d| d.role != Role::Field)
        };
        let is_only_local =
            declarations().next().is_some() && declarations().all(|d| matches!(d.role, Role::Local | Role::Parameter));
        let is_library = c::is_upper(word)
            || word.contains('_')
            || matches!(word, "true" | "false" | "errno" | "stderr" | "stdout" | "stdin" | "nullptr");
        is_only_local || is_new && !is_library && self.source.find(word).is_none()
    }
}

/// A `return` that plainly does not give what its function is declared to.
fn is_wrong_return(source: &Source, at: usize) -> bool {
    let function = source.function_at(at).filter(|_| source.word(at) == "return");
    function.and_then(|function| source.declares(function.name)).is_some_and(|own| match source.word(at + 1) {
        value if own.pointers > 0 => matches!(value, ";" | "-"),
        value if source.word(own.base) == "void" => value != ";" && !source.is_call(at + 1),
        value => source.is_number(own) && matches!(value, ";" | "NULL"),
    })
}
