//! Uses and releases of what has been released.

use super::holding::{Event, Form, GONE, NULL, Resource};
use super::names::{accepts_null, borrows, is_standard_release};
use super::uses::{is_dereferenced, taker, tests_failure};
use super::{Scene, Site};
use crate::c::{Sort, Splice, Tokens};
use crate::detect::Kind;

impl Scene<'_> {
    pub(super) fn after_release(&self, resource: &Resource, release: usize) -> Option<Site> {
        let (source, nodes, subject) = (self.source, &self.flow.nodes, &resource.subject);
        let own = self.flow.node_at(release).filter(|_| {
            resource.form != Form::Called && is_standard_release(source.word(release)) && !source.is_member(release)
        })?;
        let statement = Some(nodes[own].tokens.clone())
            .filter(|tokens| tokens.start == release && source.word(release + 2) != "&")?;
        // Whatever is not a local variable may be set again by any call.
        let is_private = subject.len() == 1
            && source
                .resolve(subject.start)
                .is_some_and(|d| matches!(d.role, crate::c::Role::Local | crate::c::Role::Parameter));
        let may_be_set = |node: usize| {
            !is_private
                && nodes[node].tokens.clone().any(|at| {
                    source.is_call(at) && !borrows(source.word(at)) && !is_standard_release(source.word(at))
                        || source.word(at) == "=" && subject.len() > 1
                })
        };
        let is_certain = |node: usize| resource.states[node] & !(GONE | NULL) == 0;
        // A test of something else may be what keeps the paths apart, unless it is released on all of them.
        let passes = |node: usize| match nodes[node].sort {
            _ if may_be_set(node) || resource.events[node] > Event::Use => false,
            Sort::Test => {
                is_certain(node)
                    || tests_failure(source, nodes[node].tokens.clone(), subject).is_some()
                    || matches!(source.word(nodes[node].tokens.start), "0" | "1")
            }
            _ => true,
        };
        let later = self.flow.after(own, passes);
        let is_read = |place: &Tokens| {
            is_dereferenced(source, place)
                || taker(source, place).is_some_and(|callee| {
                    borrows(source.word(callee))
                        && !resource.is_descriptor(source)
                        && !source.arguments(callee).iter().any(|a| source.word(a.start).contains("%p"))
                })
        };
        let is_later = |place: &Tokens| {
            self.flow.node_at(place.start).is_some_and(|node| {
                later.contains(&node)
                    && node != own
                    && resource.events[node] != Event::None
                    && resource.states[node] & GONE != 0
            })
        };
        let uses: Vec<_> = self.mentions(subject).filter(is_later).filter(is_read).collect();
        let (name, line) = (source.text(subject.clone()), source.line(release));
        let Some(used) = uses.first() else {
            let second = *resource.releases.iter().find(|&&other| {
                other != release
                    && self
                        .flow
                        .node_at(other)
                        .is_some_and(|node| later.contains(&node) && resource.states[node] & GONE != 0)
            })?;
            let node = self.flow.node_at(second)?;
            let site = Site::new(
                Kind::DoubleRelease,
                second..second + 1,
                format!("`{name}` has been released already, on line {line}"),
            );
            let site = Site {
                story: release.min(second)..release.max(second) + 1,
                cwe: if resource.is_descriptor(source) { Some(1341) } else { site.cwe },
                ..site
            };
            let again = nodes[node].tokens.clone();
            return Some(match is_certain(node) && again.start == second && source.starts_statement(second) {
                true => site.facts([("on-every-path", true)]).place(again),
                // The second release serves other paths too, so it is the first that must give way.
                false if accepts_null(source.word(second)) && !source.starts_statement(release) => return None,
                false => Site {
                    at: release..release + 1,
                    reason: format!("`{name}` is released here, and again on line {}", source.line(second)),
                    ..site
                }
                .facts([("paths-meet", source.starts_statement(release))])
                .place(statement),
            });
        };
        let site =
            Site::new(Kind::UseAfterRelease, used.clone(), format!("`{name}` has been released, on line {line}"));
        let site = Site { story: release.min(used.start)..release.max(used.end), ..site }
            .bind("$release", source.words(statement.clone()));
        if used.start < release {
            return self.stepped_after_release(site, resource, used);
        }
        // The release moves down to after the last statement of its block that needs what it releases.
        let (mut last, mut next) = (None, statement.end);
        while let Some(following) =
            source.whole_statement(next).filter(|following| following.start <= uses[uses.len() - 1].start)
        {
            (next, last) = (following.end, Some(following));
        }
        let last = last.filter(|last| uses[uses.len() - 1].start < last.end && source.starts_statement(release))?;
        let between = statement.end..if source.word(last.start) == "return" { last.start } else { last.end };
        if between.clone().any(|at| {
            matches!(source.word(at), "return" | "goto" | "break" | "continue")
                || self.flow.node_at(at).is_some_and(|node| resource.events[node] > Event::Use)
        }) {
            return None;
        }
        let site = Site { also: vec![Splice { at: statement, words: Vec::new() }], ..site };
        Some(match source.word(last.start) {
            "return" => site
                .facts([("in-return", true)])
                .place(last.clone())
                .bind("$type", self.return_type())
                .bind("$new", [&*self.fresh("result")])
                .bind("$value", source.words(last.start + 1..last.end - 1)),
            _ => site.facts([("later-in-block", true)]).place(last.end..last.end),
        })
    }

    /// `for (p = first; p; p = p->next) free(p);`
    fn stepped_after_release(&self, site: Site, resource: &Resource, used: &Tokens) -> Option<Site> {
        let source = self.source;
        let (open, declaration) = (source.parent(used.start), source.resolve(used.start).filter(|_| used.len() == 1)?);
        let step = source.split(open, ";").into_iter().nth(2).filter(|step| {
            source.word(open - 1) == "for" && source.starts_statement(open - 1) && step.start + 2 == used.start
        })?;
        source.same(step.start..step.start + 1, resource.subject.clone()).then_some(())?;
        let new = self.fresh("next");
        let start = declaration.base - usize::from(matches!(source.word(declaration.base - 1), "struct" | "union"));
        let declared = source
            .words(start..declaration.base + 1)
            .into_iter()
            .chain(std::iter::repeat_n("*", declaration.pointers.into()))
            .chain([&*new, ";"]);
        let also = vec![
            Splice { at: open - 1..open - 1, words: declared.map(String::from).collect() },
            Splice { at: used.start..step.end, words: vec![new.clone()] },
        ];
        let body = step.end + 1 + usize::from(source.word(step.end + 1) == "{");
        let release = site.story.end;
        let reason = format!(
            "this releases `{}`, and line {} then follows it to the next",
            source.word(used.start),
            source.line(used.start)
        );
        Some(
            Site { also, at: release..release + 1, reason, ..site }
                .facts([("in-step", true)])
                .place(body..body)
                .bind("$new", [&*new])
                .bind("$value", source.words(used.start..step.end)),
        )
    }
}
