//! Which definition of a macro holds, when the build that would choose is not there.

use std::sync::Arc;

use super::scope::{FileScope, RIVALS};
use super::{Candidate, File};
use crate::c::outline::Role;
use crate::c::{Kind, Macro, Name, is_upper, tokenize};

impl FileScope<'_> {
    pub(super) fn find_macro(&self, name: Name, at: usize) -> Option<Arc<Macro>> {
        let all = self.project.candidates(name);
        let undefines: Vec<_> =
            all.iter().filter(|own| own.posting.role() == Role::Undefine && !own.posting.is_conditional()).collect();
        let ends_in_its_header = |define: &Candidate| {
            let is_later = |own: &&Candidate| own.posting.item().start > define.posting.item().start;
            define.file != self.file && undefines.iter().any(|own| own.file == define.file && is_later(own))
        };
        let defines = || all.iter().filter(|own| own.posting.role() == Role::Define && !ends_in_its_header(own));
        defines().next()?;
        let is_earlier = |candidate: &&Candidate| candidate.file == self.file && candidate.posting.item().start < at;
        let undefined = undefines.iter().copied().rfind(is_earlier);
        let mut found: Vec<_> = defines().filter(is_earlier).collect();
        match undefined {
            Some(undefine) => found.retain(|own| own.posting.item().start > undefine.posting.item().start),
            None if found.iter().all(|own| own.posting.is_conditional()) => {
                found.extend(defines().filter(|other| other.file != self.file && self.includes(other.file)));
            }
            None => {}
        }
        let library = all.iter().find(|candidate| candidate.file == File::Library);
        let is_firm = found.iter().any(|own| !own.posting.is_conditional());
        // A header that gives a library function another name is for some other platform.
        let renames = |own: &&Candidate| {
            own.file != self.file && self.read_macro(name, own).is_some_and(|own| own.parameters.is_none())
        };
        if library.is_some_and(|own| own.posting.role() != Role::Define) && found.iter().any(renames) {
            return None;
        }
        if let Some(standard) = library.filter(|_| !is_firm) {
            return self.read_macro(name, standard);
        }
        // The header may come through one that the build makes.
        let is_guess = found.is_empty() && undefined.is_none() && (is_upper(name) || self.is_header());
        if is_guess {
            found.extend(defines().filter(|other| other.file != self.file && self.project.is_header(other.file)));
        }
        let is_declared = |other: &Candidate| {
            matches!(other.posting.role(), Role::Declaration | Role::Function | Role::Typedef)
                && self.includes(other.file)
        };
        if found.len() > RIVALS || !is_firm && all.iter().any(is_declared) {
            return None;
        }
        let definitions: Vec<_> = found.iter().filter_map(|candidate| self.read_macro(name, candidate)).collect();
        let is_default = is_guess || found.iter().any(|own| own.posting.is_default());
        choose(&definitions, is_firm, is_default).cloned()
    }

    fn read_macro(&self, name: Name, candidate: &Candidate) -> Option<Arc<Macro>> {
        let read = || {
            let item = candidate.item();
            let line = tokenize(self.project.text_of(&item)?, item.bytes);
            let is_own = candidate.posting.role() == Role::Define && line.get(1)?.text == name;
            is_own.then(|| Macro::parse(&line))?.map(Arc::new)
        };
        candidate.definition.get_or_init(read).clone()
    }
}

/// The longest definition does the most: it checks, locks or carries the attribute. A value that differs between
/// builds, and a stub for something that is not in the tree, stay unknown.
fn choose(definitions: &[Arc<Macro>], is_firm: bool, is_default: bool) -> Option<&Arc<Macro>> {
    let longest = definitions.iter().rev().max_by_key(|definition| definition.body.len())?;
    let is_agreed = definitions.iter().all(|other| other.is_like(longest));
    let has = |holds: &dyn Fn(&crate::c::Token) -> bool| longest.body.iter().any(holds);
    let is_known = match &longest.parameters {
        _ if has(&|token| matches!(token.text, "__attribute__" | "__declspec" | "_Noreturn")) => true,
        Some(parameters) => {
            let uses_parameter = has(&|token| parameters.contains(&token.text));
            is_firm && is_agreed || uses_parameter || parameters.is_empty() && has(&|token| token.kind == Kind::Name)
        }
        None if longest.body.is_empty() => true,
        None => is_agreed && !is_default || has(&|token| matches!(token.text, "static" | "inline" | "extern" | "do")),
    };
    is_known.then_some(longest)
}
