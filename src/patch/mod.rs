//! From a function to its flaws with their patches. A patch is kept only if the function, read again with it in its own
//! file and project, still parses, has lost the flaw, and has no new one.

mod exits;
mod write;

use std::ops::Range;

use crate::analysis::Program;
use crate::c::{Edit, Kind, Name, Source, Span, parse_function, tokenize};
use crate::project::File;
use crate::rules::templates::Templates;
use crate::rules::{self, Context, Flaw, HINT, Repair};

/// The most flaws of one function that get patches, because each patch is checked on the whole function.
const PATCHED: usize = 16;
/// How many bytes of functions may be read again for one function's patches.
const EFFORT: usize = 400_000;
/// The most patches of one flaw.
const ALTERNATIVES: usize = 3;

pub struct Patched {
    pub flaw: Flaw,
    /// The likeliest first.
    pub patches: Vec<Edit>,
    pub is_sure: bool,
}

/// One file of a program, as it is written.
pub struct Reviewer<'a> {
    pub program: &'a Program<'a>,
    pub file: File,
    pub source: &'a Source<'a>,
    pub templates: &'a Templates,
}

/// What is wrong with a function, in all its configurations.
pub struct Reading {
    pub flaws: Vec<Flaw>,
    /// The statements that cannot be read. None if the function itself cannot.
    unknowns: Option<usize>,
    /// Where each variable is declared, if the function has an `#if`.
    declared: Vec<(Name, usize)>,
}

/// Whether some code leaves the `#if` branch that it starts in.
fn leaves_branch(text: &[u8], code: Range<usize>) -> bool {
    let mut depth = 0;
    tokenize(text, code).iter().filter(|token| token.kind == Kind::Directive).any(|token| {
        depth += i32::from(token.text.starts_with("if")) - i32::from(token.text == "endif");
        depth < 0 || depth == 0 && token.text.starts_with("el")
    })
}

impl Reading {
    pub fn is_parsed(&self) -> bool {
        self.unknowns.is_some()
    }
}

impl Reviewer<'_> {
    fn read_text(&self, text: &[u8], item: Range<usize>) -> Reading {
        let functions = parse_function(&self.program.project.scope(self.file), text, item);
        let mut flaws: Vec<Flaw> = Vec::new();
        for flaw in
            functions.iter().flat_map(|function| rules::check(&Context::new(self.program, self.file, text, function)))
        {
            // A macro may repeat its argument, and several rules may see one slip.
            if !flaws.iter().any(|known| {
                known.confidence > HINT
                    && known.at == flaw.at
                    && (known.rule != flaw.rule || known.message == flaw.message)
            }) {
                flaws.push(flaw);
            }
        }
        let variables = functions.iter().filter(|own| own.has_conditionals).flat_map(|own| &own.variables);
        let declared = variables.map(|own| (own.name, own.span.start as usize)).collect();
        Reading { flaws, unknowns: functions.iter().map(|function| function.unknowns).max(), declared }
    }

    /// Every flaw, whatever the templates make of it.
    pub fn read(&self, item: Range<usize>) -> Reading {
        self.read_text(self.source.bytes, item)
    }

    /// The ways to write a repair, the likeliest first.
    pub fn write(&self, cx: &Context, repair: &Repair) -> Vec<Edit> {
        write::edits(cx, self.source, None, repair)
    }

    /// Which of a function's flaws are left with an edit made. None if the edit does harm.
    pub fn check(&self, item: &Range<usize>, before: &Reading, edit: &Edit) -> Option<Vec<bool>> {
        let (bytes, old) = (self.source.bytes, &edit.span);
        let has_directive = |text: &[u8]| {
            text.split(|byte| *byte == b'\n').skip(1).any(|line| line.trim_ascii_start().starts_with(b"#"))
        };
        if old.start < item.start || old.end > item.end || has_directive(&bytes[old.clone()]) {
            return None;
        }
        let text = Edit::apply(bytes, 0..item.end, [edit]);
        // A variable that an earlier `#if` declares is not there in every build.
        let is_stray = |name: Name| {
            let mut places = before.declared.iter().filter(|own| own.0 == name && own.1 < old.start).peekable();
            places.peek().is_some()
                && places.all(|own| leaves_branch(bytes, own.1..old.start))
                && tokenize(bytes, old.clone()).iter().all(|token| token.text != name)
        };
        if tokenize(&text, old.start..old.start + edit.text.len()).iter().any(|token| is_stray(token.text)) {
            return None;
        }
        let after = self.read_text(&text, item.start..text.len());
        let moved = |at: Span| match at.start as usize {
            start if start < old.start => start..start + 1,
            start if start >= old.end => start - old.len() + edit.text.len()..start - old.len() + edit.text.len() + 1,
            _ => old.start..old.start + edit.text.len() + 1,
        };
        let is_same =
            |known: &Flaw, new: &Flaw| known.rule == new.rule && moved(known.at).contains(&(new.at.start as usize));
        let is_sound = after.unknowns? <= before.unknowns?
            && after.flaws.iter().all(|new| before.flaws.iter().any(|known| is_same(known, new)));
        let is_left = |known: &Flaw| {
            let twins = |all: &[Flaw], of: &dyn Fn(&Flaw) -> bool| all.iter().filter(|flaw| of(flaw)).count();
            let quoted = |flaw: &Flaw| flaw.message.split('`').nth(1).map(String::from);
            let has_twin = twins(&before.flaws, &|other| other.rule == known.rule && other.at == known.at) > 1;
            after.flaws.iter().any(|new| is_same(known, new) && (!has_twin || quoted(new) == quoted(known)))
        };
        is_sound.then(|| before.flaws.iter().map(is_left).collect())
    }

    /// A function's flaws, if `is_wanted` holds for any. A flaw that a surer one's patch removes is only its symptom.
    /// `suggest` gives other names for a place whose repair the rule leaves open.
    pub fn review(
        &self,
        item: Range<usize>,
        is_wanted: &dyn Fn(&Flaw) -> bool,
        suggest: &dyn Fn(Span) -> Vec<Edit>,
    ) -> Vec<Patched> {
        let reading = self.read(item.clone());
        let admitted: Vec<_> = reading
            .flaws
            .iter()
            .map(|flaw| self.templates.admit(flaw.clone()).filter(|_| flaw.confidence > HINT))
            .collect();
        if !admitted.iter().flatten().any(is_wanted) {
            return Vec::new();
        }
        let functions = parse_function(&self.program.project.scope(self.file), self.source.bytes, item.clone());
        let contexts: Vec<_> = functions
            .iter()
            .map(|function| Context::new(self.program, self.file, self.source.bytes, function))
            .collect();
        let (mut all, mut is_open, mut room) = (Vec::new(), vec![true; admitted.len()], EFFORT.max(2 * item.len()));
        for (index, flaw) in admitted.into_iter().enumerate() {
            let Some(flaw) = flaw.filter(|_| is_open[index]) else { continue };
            let own = contexts
                .iter()
                .find(|cx| cx.statements.iter().skip(1).any(|own| own.span.contains(flaw.at)))
                .or(contexts.first());
            let (mut patches, mut is_sure) = (Vec::new(), false);
            let suggested = flaw.open.filter(|_| all.len() < PATCHED).map(suggest).unwrap_or_default();
            let repairs: Vec<_> = flaw.repairs.iter().cloned().chain(suggested.into_iter().map(Repair::Edit)).collect();
            for (rank, repair) in repairs.iter().enumerate().filter(|_| all.len() < PATCHED) {
                let mut edits = own
                    .map(|cx| write::edits(cx, self.source, self.templates.choose(&flaw), repair))
                    .unwrap_or_default()
                    .into_iter();
                let checked = edits.find_map(|edit| {
                    room = room.checked_sub(item.len())?;
                    Some((self.check(&item, &reading, &edit).filter(|left| !left[index])?, edit))
                });
                let Some((left, edit)) = checked else { continue };
                if patches.is_empty() {
                    is_sure = flaw.is_sure && rank == 0;
                    is_open.iter_mut().zip(left).for_each(|(is_open, is_left)| *is_open &= is_left);
                }
                patches.push(edit);
            }
            patches.truncate(ALTERNATIVES);
            all.push(Patched { flaw, patches, is_sure });
        }
        all
    }
}
