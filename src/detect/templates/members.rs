//! Members that are lost with the struct that holds them.

use super::names::{borrows, owns};
use super::uses::object;
use super::{Scene, Site};
use crate::c::Source;
use crate::detect::Kind;
use crate::detect::contradictions::receiver;

/// The most uses of one name that are looked at.
const USES: usize = 256;

fn uses<'a>(source: &'a Source, at: usize) -> impl Iterator<Item = usize> + 'a {
    source.occurrences(source.symbol(at)).iter().take(USES).map(|&at| at as usize)
}

impl Scene<'_> {
    /// `free(p->a); free(p);`, where the file also allocates `p->b`.
    pub(super) fn forgotten_member(&self, callee: usize) -> Option<Site> {
        let (source, block) = (self.source, self.source.parent(callee));
        let is_freed =
            source.word(callee).ends_with("free") && source.starts_statement(callee) && source.word(callee + 3) == ")";
        let owner = source
            .resolve(callee + 2)
            .filter(|d| is_freed && d.pointers == 1 && !source.is_number(d) && source.word(d.base) != "void")?;
        let is_owner = |at: usize| source.symbol(at) == source.symbol(owner.name);
        let is_sibling = |&call: &usize| {
            source.word(call).ends_with("free")
                && is_owner(call + 2)
                && source.word(call + 3) == "->"
                && source.word(call + 5) == ")"
        };
        let siblings: Vec<_> = self.calls().filter(|call| (block..callee).contains(call)).filter(is_sibling).collect();
        let last = *siblings.last()?;
        // Whatever is given the struct may release the rest of it, and a constructor that fails has not made the rest.
        let is_given = |call: usize| {
            call != callee
                && !borrows(source.word(call))
                && source.arguments(call).into_iter().any(|argument| {
                    object(source, argument).is_some_and(|path| path.len() == 1 && is_owner(path.start))
                })
        };
        let is_made_here = self.mentions(&(callee + 2..callee + 3)).any(|place| {
            source.word(place.end) == "="
                && source.statement(place.start).any(|at| source.is_call(at) && owns(source.word(at)))
        });
        if is_made_here || self.calls().any(is_given) {
            return None;
        }
        let filled = |call: usize| {
            let target =
                receiver(source, call).filter(|target| target.len() == 3 && source.word(target.start + 1) == "->")?;
            source.resolve(target.start).filter(|other| source.same_type(other, owner)).map(|_| (call, target.end - 1))
        };
        let makers = source
            .spellings()
            .zip(0..)
            .filter(|((name, _), _)| name.ends_with("alloc") || name.ends_with("strdup") || name.ends_with("strndup"));
        let made = makers
            .flat_map(|(_, symbol)| source.occurrences(symbol).iter().take(USES))
            .filter_map(|&call| filled(call as usize));
        let is_absent =
            |&(_, member): &(usize, usize)| !uses(source, member).any(|at| self.function.tokens.contains(&at));
        // A member that is also given what is not new, or is given away, may not be the struct's own.
        let is_own = |&(_, member): &(usize, usize)| {
            uses(source, member).filter(|&at| source.is_member(at)).all(|at| {
                let value = source.without_cast(source.expression_from(at + 2, 0)).start;
                source.word(at + 1) != "="
                    || source.word(value) == "NULL"
                    || source.is_call(value) && owns(source.word(value))
            })
        };
        let (call, member) = made.filter(is_absent).filter(is_own).min()?;
        let releases = uses(source, member).filter(|&at| at >= 4 && self.pairs.is_release(source.word(at - 4))).count();
        let name = format!("{}->{}", source.word(owner.name), source.word(member));
        let reason = format!(
            "line {} allocates what `{name}` points to, and this releases `{}` without it",
            source.line(call),
            source.word(owner.name)
        );
        let after = source
            .whole_statement(last)
            .map(|statement| statement.end)
            .filter(|&end| end != callee && source.starts_statement(last));
        // The function that releases the struct itself is the one for plain memory.
        let release = source.word(callee);
        siblings.iter().find(|&&sibling| source.word(sibling) == release)?;
        let mut site = Site::new(Kind::Leak, callee..callee + 1, reason).place(callee..callee).facts([
            ("with-its-owner", true),
            ("never-released", releases == 0),
            ("several-siblings", siblings.len() > 1),
        ]);
        site.places.extend(after.map(|end| end..end));
        let member = [source.word(owner.name), "->", source.word(member)];
        Some(
            Site { story: siblings[0]..callee + 1, ..site }
                .bind("$release", [release, "("].into_iter().chain(member).chain([")", ";"]))
                .bind("$valid", member),
        )
    }
}
