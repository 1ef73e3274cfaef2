//! What a name means in one file: its own declaration, then its headers', the library's, and the rest of the tree's.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use super::includes::Closure;
use super::tree::closeness;
use super::{Candidate, File, Item, Project};
use crate::c::outline::Role;
use crate::c::types::{Record, Type, TypeKind};
use crate::c::{Declarations, Declared, Macro, Meaning, Name, Scope, parse_declarations};

/// A name with more declarations than this is unknown.
pub(super) const RIVALS: usize = 8;
/// How many declarations may wait on each other.
const DEPTH: usize = 24;

pub struct FileScope<'a> {
    pub project: &'a Project<'a>,
    pub file: File,
    closure: OnceCell<Arc<Closure>>,
}

impl Candidate {
    pub(super) fn item(&self) -> Item {
        Item { file: self.file, bytes: self.posting.item() }
    }
}

impl Project<'_> {
    pub fn scope(&self, file: File) -> FileScope<'_> {
        FileScope { project: self, file, closure: OnceCell::new() }
    }

    pub(super) fn is_header(&self, file: File) -> bool {
        self.path(file).ends_with(b".h")
    }

    /// None while it is being read already.
    fn declarations(&self, candidate: &Candidate) -> Option<Arc<Declarations>> {
        thread_local!(static OPEN: RefCell<Vec<(File, usize)>> = RefCell::default());
        let (item, key) = (candidate.item(), (candidate.file, candidate.posting.item().start));
        if OPEN.with_borrow(|open| open.len() >= DEPTH || open.contains(&key)) {
            return None;
        }
        Some(self.declarations.get_or(key, || {
            OPEN.with_borrow_mut(|open| open.push(key));
            let is_function = candidate.posting.role() == Role::Function;
            let parse = |text| parse_declarations(&self.scope(item.file), text, item.bytes.clone(), is_function);
            let declarations = self.text_of(&item).map(parse).unwrap_or_default();
            OPEN.with_borrow_mut(Vec::pop);
            Arc::new(declarations)
        }))
    }

    fn declared_by(&self, candidate: &Candidate, name: Name) -> Option<Arc<Declared>> {
        if let Some(known) = candidate.declared.get() {
            return known.clone();
        }
        let found = self.declarations(candidate)?.names.iter().rfind(|declared| declared.name == name).cloned();
        candidate.declared.get_or_init(|| found).clone()
    }
}

impl FileScope<'_> {
    /// Whether a file is this one, or one that it includes.
    pub fn includes(&self, file: File) -> bool {
        file == self.file || self.closure.get_or_init(|| self.project.closure(self.file)).contains(file)
    }

    pub(super) fn is_header(&self) -> bool {
        self.project.is_header(self.file)
    }

    /// The candidates that may be meant here. The library's come before a header's, which are for other platforms.
    fn visible<'c>(&self, all: &'c [Candidate], roles: &[Role]) -> Vec<&'c Candidate> {
        let fitting = || all.iter().filter(|candidate| roles.contains(&candidate.posting.role()));
        let is_standard = fitting().any(|candidate| candidate.file == File::Library);
        let is_firm =
            |candidate: &Candidate| !is_standard || !candidate.posting.is_conditional() && roles != [Role::Typedef];
        let mut found: Vec<_> = fitting().filter(|own| self.includes(own.file) && is_firm(own)).collect();
        if found.is_empty() {
            found.extend(fitting().filter(|other| {
                if is_standard { other.file == File::Library } else { self.project.is_header(other.file) }
            }));
        }
        found.truncate(if found.len() > RIVALS { 0 } else { RIVALS });
        found
    }

    /// Several declarations give what they agree on, with the attributes of them all.
    fn agreed(&self, name: Name, roles: &[Role]) -> Option<Arc<Declared>> {
        let candidates = self.project.candidates(name);
        let visible = self.visible(&candidates, roles);
        let mut all = visible.into_iter().filter_map(|candidate| self.project.declared_by(candidate, name));
        let mut first = all.next()?;
        for other in all {
            let merged = Arc::make_mut(&mut first);
            merged.attributes.extend(other.attributes.iter().cloned());
            if merged.meaning != other.meaning {
                merged.meaning =
                    if merged.meaning == Meaning::Typedef { merged.meaning } else { Meaning::Enumerator(None) };
            }
            match (merged.ty.signature(), other.ty.signature()) {
                (Some(a), Some(b))
                    if !a.is_prototype
                        || a.parameters.iter().all(|parameter| parameter.name.is_empty()) && b.is_prototype =>
                {
                    merged.ty = other.ty.clone();
                }
                (Some(a), Some(b)) if b.is_prototype && !a.takes_same(b) => merged.ty = Type::default(),
                // Each may come with other members, which its tag then finds.
                _ if merged.ty.is_record() && merged.ty.same(&other.ty) == Some(true) => {
                    if let TypeKind::Record(Some(_), members) = &mut merged.ty.kind {
                        *members = None;
                    }
                }
                _ if merged.ty.is_array() && other.ty.is_array() && merged.ty.size().is_none() => {}
                _ if merged.ty.same(&other.ty) != Some(true) => merged.ty = Type::default(),
                _ => {}
            }
        }
        Some(first)
    }

    /// What the library table says of a function, unless the project has another of that name.
    pub fn standard(&self, name: Name) -> Option<Arc<Declared>> {
        let all = self.project.candidates(name);
        let standard = self.project.declared_by(all.iter().find(|candidate| candidate.file == File::Library)?, name)?;
        let is_own = |own: &Candidate| {
            own.posting.role() == Role::Function
                && (own.posting.is_static() || own.file == self.file)
                && self.includes(own.file)
                && !own.posting.is_conditional()
        };
        let count = |declared: &Declared| {
            declared.ty.signature().filter(|own| own.is_prototype).map(|own| own.parameters.len())
        };
        let is_other =
            self.declared(name).and_then(|seen| count(&seen)).is_some_and(|seen| Some(seen) != count(&standard));
        (!is_other && !all.iter().any(is_own)).then_some(standard)
    }

    /// The bodies that a call from here may reach.
    pub fn definitions(&self, name: Name) -> Vec<Item> {
        let all = self.project.candidates(name);
        let bodies = || all.iter().filter(|candidate| candidate.posting.role() == Role::Function);
        let mut found: Vec<_> = bodies().filter(|own| self.includes(own.file)).collect();
        if found.iter().all(|own| own.posting.is_conditional() && (own.file != self.file || !own.posting.is_static())) {
            // A test's own definition is a stand-in.
            let is_real = |other: &Candidate| !self.project.is_test(other.file) || self.project.is_test(self.file);
            let others =
                || bodies().filter(|other| !other.posting.is_static() && !self.includes(other.file) && is_real(other));
            let nearness = |other: &Candidate| closeness(self.project.path(other.file), self.project.path(self.file));
            let best = others().map(nearness).max().filter(|_| others().count() > 3);
            found.extend(others().filter(|other| best.is_none_or(|best| nearness(other) == best)));
        }
        found.into_iter().map(Candidate::item).collect()
    }

    /// Where a function or a variable is declared, unless that is in the library.
    pub fn declaration(&self, name: Name) -> Option<Item> {
        let all = self.project.candidates(name);
        let first = self.visible(&all, &[Role::Declaration, Role::Function]).first()?.item();
        (first.file != File::Library).then_some(first)
    }

    /// The file that defines a macro or an enumerator, unless that is the library.
    pub fn home(&self, name: Name) -> Option<File> {
        let all = self.project.candidates(name);
        self.visible(&all, &[Role::Define, Role::Declaration])
            .first()
            .map(|own| own.file)
            .filter(|file| *file != File::Library)
    }

    /// Whether a struct is defined in this file, which no other includes.
    pub fn is_private_record(&self, ty: &Type) -> bool {
        let (name, role) = match ty.kind {
            crate::c::types::TypeKind::Record(Some(tag), _) => (Some(tag), Role::Tag),
            _ => (ty.alias, Role::Typedef),
        };
        let all = name.map(|name| self.project.candidates(name)).unwrap_or_default();
        !self.is_header() && self.visible(&all, &[role]).first().is_some_and(|own| own.file == self.file)
    }

    /// Whether any file defines a macro of this name, visible or not.
    pub fn is_macro_anywhere(&self, name: Name) -> bool {
        self.project.candidates(name).iter().any(|candidate| candidate.posting.role() == Role::Define)
    }

    /// Whether a function's declarations are all in sight and hold in every build.
    pub fn has_one_prototype(&self, name: Name) -> bool {
        let all = self.project.candidates(name);
        let visible = self.visible(&all, &[Role::Declaration, Role::Function]);
        let is_firm =
            |own: &&Candidate| own.file == File::Library || self.includes(own.file) && !own.posting.is_conditional();
        !visible.is_empty() && visible.iter().all(is_firm)
    }
}

impl Scope for FileScope<'_> {
    fn macro_named(&self, name: Name, at: usize) -> Option<Arc<Macro>> {
        self.find_macro(name, at)
    }

    fn typedef(&self, name: Name) -> Option<Type> {
        self.agreed(name, &[Role::Typedef]).map(|declared| declared.ty.clone())
    }

    fn declared(&self, name: Name) -> Option<Arc<Declared>> {
        self.agreed(name, &[Role::Declaration, Role::Function])
    }

    fn record(&self, tag: Name) -> Option<Arc<Record>> {
        let all = self.project.candidates(tag);
        let visible = self.visible(&all, &[Role::Tag]);
        let read = |candidate: &&Candidate| {
            let declarations = self.project.declarations(candidate)?;
            declarations.records.iter().find(|(name, _)| *name == tag).map(|(_, record)| record.clone())
        };
        match &visible[..] {
            [] => return None,
            [only] if self.includes(only.file) && !only.posting.is_conditional() => return read(only),
            _ => {}
        }
        // It may be a stand-in for the system's, or one of several.
        let key = visible.iter().map(|candidate| (candidate.file, candidate.posting.item().start)).collect();
        self.project.merged_records.get_or(key, || {
            let mut records = visible.iter().filter_map(read);
            let mut merged = Record { is_complete: false, ..Record::clone(&*records.next()?) };
            for other in records {
                merged
                    .members
                    .retain(|own| other.member(own.name).is_some_and(|its| its.ty.same(&own.ty) == Some(true)));
            }
            Some(Arc::new(merged))
        })
    }
}
