//! Results that are used before anything has looked whether the call failed.

use super::habits::{ENOUGH, checks, is_checked_at};
use super::names::{follows_pointers, gives_descriptor, standard, verbs};
use super::uses::{is_dereferenced, taker, tests_failure};
use super::{Scene, Site};
use crate::c::{self, Sort, Tokens, has_piece};
use crate::detect::Kind;
use crate::detect::contradictions::{leaves, receiver};
use crate::nearby::Nearby;

/// It takes this many calls, here and nearby together, to excuse one that the C library says can fail.
const ENOUGH_NEARBY: usize = 5;

impl Scene<'_> {
    /// The statement `x = call(…);` as its node and its `x`.
    pub(super) fn assignment(&self, callee: usize) -> Option<(usize, Tokens)> {
        let (source, node) = (self.source, self.flow.node_at(callee)?);
        let (tokens, end) = (&self.flow.nodes[node].tokens, source.mate(callee + 1)? + 1);
        let is_whole = source.word(end) == ";" && tokens.end == end + 1 && self.flow.nodes[node].sort == Sort::Plain;
        let target = receiver(source, callee)
            .filter(|target| is_whole && source.is_path(target) && !source.has_effects(target))?;
        (source.word(target.start - 1) != "=").then_some((node, target))
    }

    /// The first mention of a value on each path from a node.
    pub(super) fn first_mentions(&self, node: usize, value: &Tokens) -> Vec<Tokens> {
        let places: Vec<_> = self
            .mentions(value)
            .filter(|place| !self.source.enclosing(place.start).any(|open| self.source.word(open - 1) == "sizeof"))
            .collect();
        let first = |node: usize| {
            let tokens = &self.flow.nodes[node].tokens;
            places
                .get(places.partition_point(|place| place.start < tokens.start))
                .filter(|place| place.start < tokens.end)
                .cloned()
        };
        self.flow
            .after(node, |node| first(node).is_none())
            .into_iter()
            .filter(|&other| other != node)
            .filter_map(first)
            .collect()
    }

    /// Where a test can go that must follow a statement: after it, or after the declarations that follow it.
    pub(super) fn place_after(&self, node: usize, limit: usize) -> Option<usize> {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let is_declaration = |node: &&c::Node| {
            node.sort == Sort::Plain && node.tokens.clone().take(8).any(|at| source.declares(at).is_some())
        };
        let own = nodes[node].tokens.clone();
        let run = nodes[node + 1..].iter().take_while(is_declaration).take_while(|next| {
            next.tokens.end <= limit
                && source.parent(next.tokens.start) == source.parent(own.start)
                && source.word(next.tokens.start - 1) == ";"
        });
        (source.starts_statement(own.start) || source.word(own.start - 1) == "\n")
            .then(|| run.last().map_or(own.end, |last| last.tokens.end))
    }

    pub(super) fn unchecked(
        &self,
        callee: usize,
        nearby: &Nearby,
        is_wanted: &dyn Fn(usize, &Tokens) -> bool,
    ) -> Option<Site> {
        let (source, name) = (self.source, self.source.word(callee));
        let (node, target) = self.assignment(callee).filter(|_| !source.is_member(callee))?;
        let is_standard = standard(name).is_some();
        let is_descriptor = gives_descriptor(name);
        if !is_descriptor && source.resolve(target.end - 1).is_some_and(|d| source.is_plain_number(d)) {
            return None;
        }
        let uses = self.first_mentions(node, &target);
        let is_followed = |place: &Tokens| {
            let is_passed = taker(source, place).is_some_and(|callee| {
                follows_pointers(source.word(callee))
                    && source.word(place.start - 1) != "&"
                    && !(source.word(callee).ends_with("printf") && place.start > callee + 2)
            });
            is_dereferenced(source, place) || is_passed
        };
        let is_passed = |place: &Tokens| {
            taker(source, place)
                .is_some_and(|callee| !self.pairs.is_release(source.word(callee)) && !c::is_upper(source.word(callee)))
        };
        let used = uses.iter().find(|place| is_followed(place)).or(uses.iter().find(|place| is_passed(place)));
        let story = callee..used.map_or(callee + 1, |used| used.end.max(callee + 1));
        let is_stored = uses.is_empty() && target.len() > 1;
        if !is_wanted(callee, &story)
            || uses.iter().any(|place| is_checked_at(source, place))
            || used.is_none() && !is_stored
        {
            return None;
        }
        // Another result of the same call may be what is tested.
        let next = self.flow.nodes.get(node + 1).filter(|next| next.sort == Sort::Test);
        let is_argument = |at: usize| {
            source.is_name(at)
                && (callee + 2..self.flow.nodes[node].tokens.end).any(|own| source.symbol(own) == source.symbol(at))
        };
        if next.is_some_and(|test| {
            !is_standard && test.tokens.clone().any(|at| is_argument(at) || source.word(at) == "errno")
        }) {
            return None;
        }
        let is_followed = used.is_some_and(is_followed);
        if !is_standard && !is_followed && source.resolve(target.end - 1).is_none_or(|d| d.pointers == 0) {
            return None;
        }
        let is_memory = name.to_ascii_lowercase().contains("alloc")
            || name.ends_with("dup") && !is_descriptor
            || has_piece(name, &["new", "create"]);
        let (mut checked, mut all) = checks(source, name, callee);
        let is_own =
            all >= ENOUGH || if is_standard { !is_followed } else { used.is_none() || !is_memory || checked < all };
        if !is_own {
            nearby
                .mentioning(source, name)
                .map(|other| checks(&other, name, 0))
                .for_each(|(more, of)| (checked, all) = (checked + more, all + of));
        }
        let is_lax = checked * 10 < all * 6;
        if !is_standard && (checked == 0 || is_lax) {
            return None;
        }
        let habit = if checked > 0 {
            format!(
                "; {checked} of its {all} other calls {} are checked",
                if is_own { "in this file" } else { "nearby" }
            )
        } else {
            String::new()
        };
        let usage = used.map_or("nothing tests".into(), |used| format!("line {} uses", source.line(used.start)));
        let reason = format!(
            "`{name}` can fail, and {usage} `{}`{}{habit}",
            source.text(target.clone()),
            if used.is_some() { " without a test" } else { "" }
        );
        let place = self.place_after(node, used.map_or(usize::MAX, |used| used.start))?;
        let mut site = Site::new(Kind::UncheckedResult, callee..callee + 1, reason).place(place..place).facts([
            ("standard", is_standard),
            ("memory", is_memory),
            ("dereferenced", is_followed),
            ("used", used.is_some()),
            ("used-at-once", used.is_some_and(|used| self.flow.node_at(used.start) == Some(node + 1))),
            ("local", self.is_local(&target)),
            ("sometimes-checked", checked > 0),
            ("usually-checked", checked >= 2 && checked * 10 >= all * 8),
            ("always-checked", checked > 0 && checked == all),
            ("often-checked", checked >= 5),
            (
                "function-checks",
                self.flow.nodes.iter().any(|node| {
                    node.sort == Sort::Test
                        && (source.word(node.tokens.start - 1) == "!" || source.word(node.tokens.end - 1) == "NULL")
                }),
            ),
        ]);
        site.facts.extend(verbs(name).last().map(|verb| format!("from-{verb}")));
        site.is_excused = is_lax && all >= if is_own { ENOUGH } else { ENOUGH_NEARBY };
        site.cwe = if is_descriptor { Some(252) } else { site.cwe };
        Some(Site { story, ..self.bind_tests(site, &target, is_descriptor).bind("$missing", source.words(target)) })
    }

    /// `if (!p) { warn("no memory"); } p->size = 0;`
    pub(super) fn only_reported(&self, node: usize) -> Option<Site> {
        let (source, test) = (self.source, &self.flow.nodes[node]);
        let open = source
            .enclosing(test.tokens.start)
            .last()
            .filter(|&open| test.sort == Sort::Test && source.word(open - 1) == "if")?;
        let close = source.mate(open)?;
        let body = source.whole_statement(close + 1).filter(|body| {
            source.word(body.start) == "{" && source.word(body.end) != "else" && source.is_call(body.start + 1)
        })?;
        let pointer = Some(source.expression_from(test.tokens.start, 9)).filter(|pointer| {
            !pointer.is_empty() && source.is_path(pointer) && close - open <= test.tokens.len() + 2
        })?;
        let if_null = tests_failure(source, test.tokens.clone(), &pointer)?;
        let report = test
            .next
            .iter()
            .find(|next| next.1 == if_null)
            .map(|next| next.0)
            .filter(|&next| self.flow.nodes[next].tokens == (body.start + 1..body.end - 1))?;
        // The function that reports must be known to return.
        let is_followed_by_exit = |&at: &u32| {
            source.mate(at as usize + 1).is_some_and(|close| matches!(source.word(close + 2), "return" | "goto"))
        };
        let calls = source.occurrences(source.symbol(body.start + 1));
        let calls = &calls[..calls.len().min(64)];
        let returns = calls.iter().filter(|at| is_followed_by_exit(at)).count() > (calls.len() / 3).max(1);
        let is_only_text = body.clone().any(|at| source.kind(at) == c::Kind::String)
            && source.repeats(&pointer, body.clone()).next().is_none();
        let uses = (returns
            && is_only_text
            && !body.clone().any(|at| has_piece(source.word(at), &["fatal", "panic", "die", "exit"])))
        .then(|| self.first_mentions(report, &pointer))?;
        let [used] = &uses[..] else { return None };
        let is_followed = is_dereferenced(source, used)
            || taker(source, used)
                .is_some_and(|callee| follows_pointers(source.word(callee)) && used.start == callee + 2);
        let is_direct = self.flow.node_at(used.start).is_some_and(|own| {
            own > report && self.flow.nodes[report..own].iter().all(|node| node.sort == Sort::Plain)
        });
        let reason = format!(
            "this only reports that `{}` is null, and line {} uses it",
            source.text(pointer.clone()),
            source.line(used.start)
        );
        let site =
            Site::new(Kind::UncheckedResult, body.start + 1..body.start + 2, reason).place(body.end - 1..body.end - 1);
        let site = Site { story: test.tokens.start..used.end, cwe: Some(476), ..site }.facts([("only-reported", true)]);
        (is_followed && is_direct).then(|| site.bind("$missing", source.words(pointer)))
    }

    /// `p = realloc(p, n);`, where the function goes on after a failure without the old block.
    pub(super) fn lost_by_realloc(&self, callee: usize) -> Option<Site> {
        let source = self.source;
        let (node, target) = (source.word(callee) == "realloc").then(|| self.assignment(callee))??;
        let [old, size] = <[Tokens; 2]>::try_from(source.arguments(callee)).ok()?;
        let (statement, test) = (&self.flow.nodes[node].tokens, self.flow.nodes.get(node + 1)?);
        let is_saved = self
            .mentions(&target)
            .any(|place| place.start < callee && source.word(place.start - 1) == "=" && source.word(place.end) == ";");
        if !source.same(source.without_cast(old), target.clone())
            || is_saved
            || source.has_effects(&size)
                && size.clone().any(|at| c::is_assignment(source.word(at)) || matches!(source.word(at), "++" | "--"))
            || source.word(statement.start - 1) == ":"
        {
            return None;
        }
        let is_tested = test.sort == Sort::Test && tests_failure(source, test.tokens.clone(), &target).is_some();
        let body = source
            .enclosing(test.tokens.start)
            .last()
            .and_then(|open| source.whole_statement(source.mate(open)? + 1))
            .filter(|_| is_tested);
        let is_fatal = body
            .as_ref()
            .is_some_and(|body| body.clone().any(|at| source.is_call(at) && c::never_returns(source.word(at))));
        let reason = format!(
            "if `realloc` fails, this overwrites the only pointer to the old block of `{}`",
            source.text(target.clone())
        );
        // Asked for no bytes, `realloc` may free the block itself and return null.
        let is_positive = size.clone().all(|at| !matches!(source.word(at), "-" | "/"))
            && size.clone().any(|at| source.word(at) == "+" && source.number(at + 1).is_some_and(|n| n > 0));
        let new = self.fresh("resized");
        let test = [
            vec!["!", &new],
            if is_positive { vec![] } else { [vec!["&&"], source.words(size), vec!["!=", "0"]].concat() },
        ]
        .concat();
        let site = Site::new(Kind::ReallocLeak, callee..callee + 1, reason).place(statement.clone());
        let site = site.facts([
            ("goes-on", !is_fatal),
            ("recovers", !is_fatal && body.is_some_and(|body| leaves(source, body.start))),
        ]);
        let call = source.words(callee..statement.end - 1);
        Some(
            site.bind("$new", [&*new])
                .bind("$call", call)
                .bind("$failed", test)
                .bind("$x", source.words(target.clone()))
                .bind("$target", source.words(statement.start..target.end)),
        )
    }
}
