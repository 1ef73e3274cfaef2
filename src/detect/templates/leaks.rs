//! Ways out of a function on which something is still held.

use rustc_hash::FxHashMap;

use super::habits::lends;
use super::holding::{Event, Form, GONE, HELD, NULL, Resource};
use super::names::{borrows, owns, standard, unlocks, verbs};
use super::uses::taker;
use super::{SITES, Scene, Site};
use crate::c::{Sort, Tokens};
use crate::detect::Kind;
use crate::nearby::Nearby;

impl Scene<'_> {
    pub(super) fn leaks(
        &self,
        resource: &Resource,
        nearby: &Nearby,
        is_wanted: &dyn Fn(usize, &Tokens) -> bool,
    ) -> Vec<Site> {
        let nodes = &self.flow.nodes;
        // The system takes back what is held when the program ends.
        let is_main = self.source.word(self.function.name) == "main";
        let is_way_out = |&index: &usize| match nodes[index].sort {
            Sort::Exit => !is_main,
            // Where all paths leak, one release after they have met mends them all.
            Sort::Jump => {
                (!is_main || matches!(self.source.word(nodes[index].tokens.start), "continue" | "}"))
                    && self.is_lost_after(resource, index)
            }
            _ => false,
        };
        let mut exits: Vec<_> = (0..nodes.len()).filter(|&index| resource.leaks_at(index)).filter(is_way_out).collect();
        let last_use = self.after_last_use(resource).filter(|_| !is_main);
        if let Some((node, _)) = last_use {
            let later = self.flow.after(node, |_| true);
            exits.retain(|exit| *exit < node || !later.contains(exit) && *exit != node);
            exits.push(node);
        }
        let mut habits = FxHashMap::default();
        let mut is_lent = |callee: usize| {
            let name = self.source.word(callee);
            resource.form == Form::Assigned
                && *habits.entry(name).or_insert_with(|| lends(self.source, self.pairs, name, &resource.acquires))
        };
        let site = |&exit: &usize| {
            let at = last_use.filter(|last| last.0 == exit).map_or(nodes[exit].tokens.start, |last| last.1);
            let acquire = resource.acquires.iter().copied().rfind(|&callee| callee < at);
            let story = acquire.unwrap_or(self.function.body)..at + 1;
            // A call that fills a pointer in a loop may use the same block again.
            let is_reused = resource.form == Form::Filled
                && matches!(self.source.word(at), "continue" | "}")
                && nodes[exit].sort == Sort::Jump;
            let is_known = (acquire.is_some() || resource.form == Form::Given)
                && !is_reused
                && !self.is_kept_on_success(resource, exit)
                && !self.is_filled_and_passed(resource, exit);
            (is_known && is_wanted(at, &story) && !self.needs(resource, &nodes[exit].tokens)).then_some(())?;
            acquire.is_none_or(|callee| self.is_releasable(resource, callee, at) && !is_lent(callee)).then_some(())?;
            Some(Site {
                story,
                ..self.leak(resource, exit, at, acquire, nearby)?.facts([("only-leak", exits.len() == 1)])
            })
        };
        exits.iter().filter_map(site).take(SITES).collect()
    }

    /// The node and the token after the last statement that has any use for a local resource, in the block that acquires
    /// it, if it is lost from there on and no way out follows at once.
    fn after_last_use(&self, resource: &Resource) -> Option<(usize, usize)> {
        let source = self.source;
        let acquire =
            *resource.acquires.first().filter(|_| resource.form != Form::Called && self.is_local(&resource.subject))?;
        let last = self
            .mentions(&resource.subject)
            .filter(|place| self.flow.node_at(place.start).is_some_and(|node| resource.events[node] != Event::None))
            .last()?;
        let block = source
            .parents(acquire)
            .take(32)
            .find(|&open| source.word(open) == "{" && source.mate(open).is_some_and(|close| close > last.start))?;
        let starts = self
            .flow
            .nodes
            .iter()
            .map(|node| source.enclosing(node.tokens.start).last().map_or(node.tokens.start, |open| open - 1));
        let start =
            starts.rev().find(|&at| at <= last.start && source.parent(at) == block && source.starts_statement(at))?;
        let (end, close) = (source.whole_statement(start)?.end, source.mate(block)?);
        let node = self.flow.nodes.partition_point(|node| node.tokens.start < end);
        let next =
            self.flow.nodes.get(node).filter(|_| {
                last.start < end && end <= close && !source.in_directive(end) && source.word(end + 1) != ":"
            })?;
        // The first node after a block is also reached by the paths around the block.
        let own = self.flow.nodes.partition_point(|node| node.tokens.start < start);
        let node = if end == close && !next.tokens.contains(&close) {
            self.flow.after(own, |other| other < node).into_iter().find(|&other| other >= node).filter(|&after| {
                resource.states[after] & GONE == 0
                    && !resource.is_live[after]
                    && self.is_held_through(resource, own..node)
            })?
        } else {
            Some(node).filter(|&node| resource.leaks_at(node) && !matches!(next.sort, Sort::Exit | Sort::Jump))?
        };
        let is_exit = |node: usize| matches!(self.flow.nodes[node].sort, Sort::Exit | Sort::Jump);
        let goes_on = is_exit(node) || self.flow.after(node, |_| true).into_iter().any(is_exit);
        (goes_on && !self.needs(resource, &(end..self.function.tokens.end.min(end + 2000)))).then_some((node, end))
    }

    /// Whether what a call gives is a resource at all. By names alone, much else looks like one.
    fn is_releasable(&self, resource: &Resource, acquire: usize, near: usize) -> bool {
        let source = self.source;
        match resource.release_nearest(near) {
            _ if standard(source.word(acquire)).is_some() => true,
            Some(release) if unlocks(source.word(release)) => true,
            // A call that takes much else, or whose result is used, does other work than to release.
            Some(release) => {
                source.arguments(release).len() <= 2
                    && !matches!(source.word(release - 1), "=" | "return")
                    && source.enclosing(release).next().is_none()
            }
            // In `status = thing_create(&thing)` the result is not the thing.
            None => {
                source.resolve(resource.subject.start).is_none_or(|d| d.pointers > 0)
                    || source.arguments(acquire).iter().all(|argument| source.word(argument.start) != "&")
            }
        }
    }

    /// Whether the function releases it only when it fails, and on success may have left it with someone else.
    fn is_kept_on_success(&self, resource: &Resource, exit: usize) -> bool {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let fails =
            |node: usize| matches!(nodes[node].sort, Sort::Exit | Sort::Jump) && self.is_failure(&nodes[node].tokens);
        let is_before_failure = |&release: &usize| {
            self.flow
                .node_at(release)
                .and_then(|node| (node..nodes.len()).find(|&node| matches!(nodes[node].sort, Sort::Exit | Sort::Jump)))
                .is_some_and(fails)
        };
        let is_passed = |place: Tokens| {
            source.enclosing(place.start).any(|open| {
                source.is_call(open - 1) && !borrows(source.word(open - 1)) && !resource.releases.contains(&(open - 1))
            })
        };
        let is_private = resource.acquires.iter().all(|&callee| standard(source.word(callee)).is_some())
            && !self.mentions(&resource.subject).any(is_passed);
        !fails(exit)
            && !resource.releases.is_empty()
            && resource.releases.iter().all(is_before_failure)
            && !is_private
            && (nodes[exit].sort != Sort::Exit || source.parent(nodes[exit].tokens.start) == self.function.body)
    }

    /// Whether the function sets a resource's members, and its last step before a way out is to pass it on.
    /// That is how a callback's data is handed over.
    fn is_filled_and_passed(&self, resource: &Resource, exit: usize) -> bool {
        let (source, tokens) = (self.source, &self.flow.nodes[exit].tokens);
        let earlier: Vec<_> = self.mentions(&resource.subject).filter(|place| place.start < tokens.start).collect();
        let is_set = |place: &Tokens| source.word(place.end) == "->" && source.word(place.end + 2) == "=";
        let is_passed = |place: &Tokens| {
            matches!(source.word(place.end), "," | ")")
                && self.flow.node_at(place.start) == exit.checked_sub(1)
                && taker(source, place).is_some_and(|callee| !borrows(source.word(callee)))
        };
        self.flow.nodes[exit - 1].sort == Sort::Plain
            && earlier.last().is_some_and(is_passed)
            && earlier.iter().any(is_set)
    }

    /// Whether a resource is held before some nodes, and they do no more than use it.
    fn is_held_through(&self, resource: &Resource, nodes: std::ops::Range<usize>) -> bool {
        let state = resource.states[nodes.start];
        state & !NULL == HELD && resource.events[nodes].iter().all(|event| *event <= Event::Use)
    }

    /// Whether a jump leads to an exit or to the next acquisition, and no later place has the same leak.
    fn is_lost_after(&self, resource: &Resource, jump: usize) -> bool {
        let nodes = &self.flow.nodes;
        let is_renewed = |node: usize| matches!(resource.events[node], Event::Acquire | Event::Declare);
        let later = self.flow.after(jump, |node| !is_renewed(node));
        let mut ends = later.iter().filter(|&&node| nodes[node].sort == Sort::Exit || is_renewed(node)).peekable();
        let is_forward = matches!(self.source.word(nodes[jump].tokens.start), "goto" | "break");
        ends.peek().is_some()
            && !(is_forward
                && later.iter().any(|&node| {
                    node > jump && matches!(nodes[node].sort, Sort::Exit | Sort::Jump) && resource.leaks_at(node)
                }))
            && (is_forward || later.iter().any(|&node| is_renewed(node)))
    }

    fn leak(
        &self,
        resource: &Resource,
        exit: usize,
        at: usize,
        acquire: Option<usize>,
        nearby: &Nearby,
    ) -> Option<Site> {
        let (source, tokens, state) = (self.source, &self.flow.nodes[exit].tokens, resource.states[exit]);
        let (subject, is_exit) =
            (&resource.subject, at == tokens.start && matches!(self.flow.nodes[exit].sort, Sort::Exit | Sort::Jump));
        let is_visible = subject.is_empty()
            || source
                .resolve(subject.start)
                .is_none_or(|d| source.is_in_scope(d, at) || source.mate(source.parent(d.name)) == Some(at));
        let ways = self.ways_to_release(resource, at - 1, Some(nearby));
        let (basis, release) = ways.first().filter(|_| is_visible)?;
        let (name, releaser) =
            (acquire.map_or("", |callee| source.word(callee)), release.iter().take_while(|word| *word != "(").last()?);
        let is_lock = unlocks(releaser);
        let elsewhere =
            resource.release_nearest(at).map(|release| format!("; line {} releases it", source.line(release)));
        let what = match acquire {
            Some(callee) if is_lock => format!("the lock from line {}", source.line(callee)),
            Some(callee) if !subject.is_empty() => {
                format!("`{}`, from `{name}` on line {},", source.text(subject.clone()), source.line(callee))
            }
            Some(callee) => format!("what `{name}` began on line {}", source.line(callee)),
            None => format!("`{}`", source.text(subject.clone())),
        };
        let fate = if is_exit { "is still held on this way out" } else { "is not released after this, its last use" };
        let reason = format!("{what} {fate}{}", elsewhere.unwrap_or_default());
        let shown = at - usize::from(!is_exit);
        let mut site = Site::new(if is_lock { Kind::MissingUnlock } else { Kind::Leak }, shown..shown + 1, reason);
        site.cwe = if is_lock || releaser.contains("free") { site.cwe } else { Some(772) };

        site.places = self.places_to_release(resource, exit, at, is_exit)?;
        let start = site.places.last()?.start;
        let block = source.parent(at)..at;
        let is_in_branch = is_exit
            && (source.parent(at) != self.function.body || !source.starts_statement(at) && source.word(at) != "}");
        let later = resource.releases.iter().filter(|&&release| release > at).count();
        let mut site = site.facts([
            (["assigned", "filled", "called", "given"][resource.form as usize], true),
            (basis, true),
            ("standard", standard(name).is_some() && *basis != "standard"),
            ("known-pair", self.pairs.matches(resource.form, name, releaser)),
            ("local", self.is_local(subject)),
            ("never-null", state & NULL == 0),
            ("one-origin", resource.acquires.iter().all(|&callee| source.word(callee) == name)),
            ("released-later", later > 0),
            ("released-earlier", later < resource.releases.len()),
            ("released-often", resource.releases.len() > 1),
            ("early-exit", is_in_branch && source.word(at) != "}"),
            ("last-exit", !is_in_branch),
            ("failure", is_in_branch && self.is_failure(tokens)),
            ("jumps", source.word(at) != "return" && is_in_branch),
            (
                "releases-others",
                is_in_branch
                    && source.starts_statement(at)
                    && block.len() < 100
                    && block.clone().any(|i| source.is_call(i) && self.pairs.is_release(source.word(i))),
            ),
            ("frees-owner", self.frees_owner(subject, &(start..at))),
            ("owned", owns(name)),
        ]);
        site.facts.extend(
            verbs(name)
                .filter(|verb| self.pairs.0.iter().any(|pair| pair.acquire == *verb))
                .map(|verb| format!("from-{verb}")),
        );
        site.bindings.extend(ways.iter().map(|way| ("$release", way.1.clone())));
        Some(if resource.form == Form::Called {
            site
        } else {
            self.bind_tests(site, subject, resource.is_descriptor(source))
        })
    }
}
