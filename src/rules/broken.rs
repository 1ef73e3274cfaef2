//! Changes that break old lines: a function that can now return null, or now keeps or releases an argument, and an
//! array that has shrunk. The old lines are read against the file as it is and as it was.

use std::ops::Range;

use bstr::ByteSlice;

use super::flaw::{Flaw, HINT, LIKELY, POSSIBLE, Step};
use super::{Context, Kind};
use crate::analysis::{Answer, Program, Summary};
use crate::c::outline::{Entry, Role, outline};
use crate::c::{Name, Span, Token, intern, literals, tokenize};
use crate::project::{File, Item, Project};

/// The most files, and the most functions in them, that are read for one changed name.
const FILES: usize = 16;
const FUNCTIONS: usize = 32;
/// The rules whose findings such a change can cause.
const RULES: [&str; 8] = [
    "unchecked-result",
    "null-dereference",
    "overrun",
    "use-after-release",
    "double-release",
    "invalid-release",
    "leak",
    "format-arguments",
];

/// A file of a program, and which of its bytes are new.
pub struct Change<'a> {
    pub program: &'a Program<'a>,
    pub file: File,
    pub is_new: &'a dyn Fn(usize) -> bool,
}

/// Something that other code relies on, and that is not what it was.
struct Suspect {
    name: Name,
    at: Span,
    /// What has become of it.
    change: String,
    is_function: bool,
}

/// What a function does now that its callers may not expect, and a word of the code that would make it so.
fn surprises(summary: &Summary, parameters: &[Name]) -> Vec<(String, Name)> {
    let mut all = Vec::new();
    all.extend(summary.null.map(|_| ("can now return null".to_owned(), "return")));
    all.extend(summary.allocates().map(|_| ("now returns something to release".to_owned(), "return")));
    for (index, &name) in parameters.iter().enumerate() {
        let parameter = summary.parameter(index);
        all.extend(match parameter {
            _ if parameter.may_release => Some((format!("now releases `{name}`"), name)),
            _ if parameter.is_kept == Answer::Yes => Some((format!("now keeps `{name}`"), name)),
            _ => None,
        });
    }
    all
}

/// The arrays that some code declares, each with the words of its length.
fn arrays(words: &[Token]) -> Vec<(&Token, Vec<Name>)> {
    let array = |index: usize| {
        let length = words[index + 1..].iter().map(|word| word.text).take_while(|text| *text != "]");
        (&words[index - 1], length.collect())
    };
    (1..words.len()).filter(|&index| words[index].text == "[").map(array).collect()
}

impl Change<'_> {
    /// `old` gives the file's text before the change, and is called only if that is needed.
    pub fn broken(&self, old: &dyn Fn() -> Option<Vec<u8>>) -> Vec<Flaw> {
        let text = self.program.project.text(self.file);
        let entries = outline(text);
        let is_touched = |entry: &&Entry| {
            let mut lines = text[entry.item.clone()].find_iter("\n").map(|at| entry.item.start + at);
            !matches!(entry.role, Role::Include | Role::Call | Role::Undefine)
                && ((self.is_new)(entry.item.end - 1) || lines.any(self.is_new))
        };
        let mut touched: Vec<_> = entries.iter().filter(is_touched).collect();
        touched.dedup_by_key(|entry| entry.item.start);
        let Some(old) = (!touched.is_empty()).then(old).flatten() else { return Vec::new() };
        let old_entries = outline(&old);
        let mut suspects = Vec::new();
        for entry in touched {
            let is_twin = |own: &&Entry| own.role == entry.role && old[own.name.clone()] == text[entry.name.clone()];
            let Some(twin) = old_entries.iter().find(is_twin) else { continue };
            match entry.role {
                Role::Function => suspects.extend(self.changed_function(entry, &old, twin.item.clone())),
                _ => suspects.extend(self.shrunk_arrays(entry, &entries, &tokenize(&old, twin.item.clone()))),
            }
        }
        if suspects.is_empty() {
            return Vec::new();
        }
        let project = self.program.project;
        let before = Project::with_text(project.tree(), project.path(self.file), &old);
        let before = Program::new(&before, self.program.contracts, self.program.pairs);
        suspects.iter().filter_map(|suspect| self.first_victim(suspect, &before)).collect()
    }

    fn changed_function(&self, entry: &Entry, old: &[u8], old_item: Range<usize>) -> Option<Suspect> {
        let (project, item) = (self.program.project, Item { file: self.file, bytes: entry.item.clone() });
        let text = project.text(self.file);
        let mut words = tokenize(text, entry.item.clone());
        words.retain(|word| (self.is_new)(word.span.start as usize));
        let function = project.parse(&item).into_iter().next()?;
        let parameters: Vec<_> = function.signature.parameters.iter().map(|own| own.name).collect();
        let pointers = function.signature.parameters.iter().filter(|own| own.ty.is_pointer());
        let mut signs: Vec<_> = pointers.map(|own| own.name).collect();
        signs.extend(function.signature.result.is_pointer().then_some("return"));
        // Only a name that stands alone, and is not gone through, can be kept or released.
        let stands_alone = |pair: &[Token]| pair[0].text == "return" || matches!(pair[1].text, ";" | ")" | ",");
        let shown: Vec<_> =
            words.windows(2).filter(|pair| signs.contains(&pair[0].text) && stands_alone(pair)).collect();
        shown.first()?;
        let mut now = surprises(&self.program.summary_of_text(self.file, text, item.bytes)?, &parameters);
        now.retain(|(_, sign)| shown.iter().any(|pair| pair[0].text == *sign));
        now.first()?;
        let before = surprises(&self.program.summary_of_text(self.file, old, old_item)?, &parameters);
        let (change, sign) = now.into_iter().find(|own| !before.contains(own))?;
        let mut places = shown.iter().filter(|pair| pair[0].text == sign);
        let null = places.clone().find(|pair| matches!(pair[1].text, "NULL" | "0" | "nullptr"));
        let at = null.or(places.next_back())?[0].span;
        Some(Suspect { name: function.name, at, change, is_function: true })
    }

    fn shrunk_arrays(&self, entry: &Entry, entries: &[Entry], old_words: &[Token]) -> Vec<Suspect> {
        let text = self.program.project.text(self.file);
        let words = tokenize(text, entry.item.clone());
        let suspect = |name, at| Suspect { name, at, change: "is now shorter".into(), is_function: false };
        if entry.role != Role::Define {
            let old = arrays(old_words);
            let differs = |(name, length): &(&Token, Vec<Name>)| {
                (self.is_new)(name.span.start as usize)
                    && old.iter().any(|own| own.0.text == name.text && own.1 != *length)
            };
            return arrays(&words).into_iter().filter(differs).map(|(name, _)| suspect(name.text, name.span)).collect();
        }
        let value = |words: &[Token]| words.iter().rev().find_map(|word| literals::number(word.text).1);
        if value(&words).zip(value(old_words)).is_none_or(|(new, old)| new >= old) {
            return Vec::new();
        }
        let name = intern(&text[entry.name.clone()].to_str_lossy());
        let declares = |own: &&Entry| {
            matches!(own.role, Role::Tag | Role::Typedef | Role::Declaration)
                && text[own.item.clone()].contains_str(name)
        };
        let mut sized = Vec::new();
        for words in entries.iter().filter(declares).map(|own| tokenize(text, own.item.clone())) {
            sized.extend(arrays(&words).iter().filter(|own| own.1.contains(&name)).map(|own| own.0.text));
        }
        sized.dedup();
        sized.into_iter().map(|array| suspect(array, Span::of(entry.name.clone()))).collect()
    }

    fn first_victim(&self, suspect: &Suspect, before: &Program) -> Option<Flaw> {
        let project = self.program.project;
        let others = match suspect.is_function {
            true => project.callers(suspect.name, self.file),
            false => project.includers(self.file),
        };
        let others = others.into_iter().filter(|&file| file != self.file && !project.is_test(file)).take(FILES);
        let users = [self.file].into_iter().chain(others).flat_map(|file| {
            let functions = project.functions(file).to_vec().into_iter();
            let names_it = move |bytes: &Range<usize>| {
                project.text(file)[bytes.clone()].contains_str(suspect.name)
                    && (file != self.file || !bytes.contains(&(suspect.at.start as usize)))
            };
            functions.filter(names_it).map(move |bytes| Item { file, bytes })
        });
        let (file, flaw) = users.take(FUNCTIONS).find_map(|item| Some((item.file, self.new_flaw(&item, before)?)))?;
        let line = project.line(file, flaw.at.start as usize);
        let place = if file == self.file { format!("line {line}") } else { format!("{}:{line}", project.path(file)) };
        let message = format!("`{}` {}, which breaks {place}", suspect.name, suspect.change);
        let step = Step { file, byte: flaw.at.start as usize, message: flaw.message };
        let own = Flaw::new(suspect.at, flaw.confidence.clamp(POSSIBLE, LIKELY), message).steps([step]);
        Some(Flaw { rule: flaw.rule, kind: flaw.kind, cwe: flaw.cwe, ..own })
    }

    /// A flaw on an old line of a function, if the function has more of that sort than it had.
    fn new_flaw(&self, item: &Item, before: &Program) -> Option<Flaw> {
        let (name, now) = flaws(self.program, item)?;
        now.first()?;
        let file = if item.file == self.file { File::Edited } else { item.file };
        let twin = before.project.function_names(file).into_iter().find(|own| own.0 == name)?.1;
        let bytes = before.project.functions(file).iter().find(|own| own.contains(&twin))?.clone();
        let (_, old) = flaws(before, &Item { file, bytes })?;
        let words = |flaw: &Flaw| flaw.message.replace(|own: char| own.is_ascii_digit(), "");
        let is_written = |flaw: &Flaw| {
            let places = [flaw.at.start, flaw.story.start, flaw.story.end - 1];
            item.file == self.file && places.iter().any(|&byte| (self.is_new)(byte as usize))
        };
        now.into_iter()
            .find(|flaw| !is_written(flaw) && !old.iter().any(|own| own.rule == flaw.rule && words(own) == words(flaw)))
    }
}

/// A function's name and flaws. A result that has just become able to be null is one that nobody is in the habit of
/// testing, so that hint counts.
fn flaws(program: &Program, item: &Item) -> Option<(Name, Vec<Flaw>)> {
    let function = program.project.parse(item).into_iter().next()?;
    let mut all = super::check(&Context::new(program, item.file, program.project.text(item.file), &function));
    all.retain(|flaw| RULES.contains(&flaw.rule) && (flaw.confidence > HINT || flaw.kind == Kind::UncheckedResult));
    Some((function.name, all))
}
