//! What a function acquires, and what may have become of it at each point.

use serde::{Deserialize, Serialize};

use super::Scene;
use super::names::{accepts_null, borrows, gives_descriptor, inspects, owns, standard, takes};
use crate::c::{self, Role, Sort, Source, Tokens};
use crate::detect::contradictions::{comparison, has_piece, leaves, receiver};

/// The states that a resource may be in, one bit each.
pub const UNSET: u8 = 1;
pub const NULL: u8 = 2;
pub const HELD: u8 = 4;
pub const GONE: u8 = 8;
/// Handed on, or unknown.
pub const HANDED: u8 = 16;

/// The most resources that are followed in one function.
const LIMIT: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// `x = acquire(…)`
    Assigned,
    /// `acquire(…, &x)`
    Filled,
    /// `acquire(x)`, as for a lock.
    Called,
    /// It is only released here.
    Given,
}

/// What a node does to a resource. Of several, the last in this order counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    None,
    Use,
    Hand,
    Release,
    Declare,
    /// It gets a value that is not followed.
    Reset,
    Clear,
    Acquire,
}

pub struct Resource {
    /// Empty for a lock that takes no argument.
    pub subject: Tokens,
    pub form: Form,
    /// The callees that acquire it, and those that release it.
    pub acquires: Vec<usize>,
    pub releases: Vec<usize>,
    pub events: Vec<Event>,
    /// The states before each node.
    pub states: Vec<u8>,
    /// Whether a node, or one after it, has any use for what is held before it.
    pub is_live: Vec<bool>,
}

/// The object of a call's argument, without a cast or `&`.
pub fn object(source: &Source, argument: Tokens) -> Option<Tokens> {
    let tokens = source.without_parentheses(source.without_cast(argument));
    let tokens = tokens.start + usize::from(source.word(tokens.start) == "&")..tokens.end;
    Some(source.without_parentheses(tokens)).filter(|path| {
        !path.is_empty() && source.is_path(path) && !source.is_constant(path.start) && !source.has_effects(path)
    })
}

/// Whether a test is true when the subject is null or a bad descriptor, if it tests for that at all.
pub fn tests_failure(source: &Source, test: Tokens, subject: &Tokens) -> Option<bool> {
    let is_subject = |tokens: Tokens| {
        let tokens = source.without_parentheses(tokens);
        let end = tokens.start + subject.len();
        source.same(subject.clone(), tokens.start..end) && (end == tokens.end || source.word(end) == "=")
    };
    let Some((left, operator, right)) = comparison(source, test.clone()) else {
        let is_check = source.word(test.start).starts_with("IS_ERR") && is_subject(test.start + 1..test.end);
        return (is_check || is_subject(test)).then_some(is_check);
    };
    let (value, is_mirrored) =
        if is_subject(left.clone()) { (right, false) } else { is_subject(right).then_some((left, true))? };
    let value = source.without_cast(value);
    let is_bad = matches!(source.word(value.end - 1), "NULL" | "nullptr" | "0")
        || source.word(value.start) == "-"
        || has_piece(source.word(value.start), &["invalid", "failed", "bad"]);
    is_bad.then(|| match &source.word(operator)[..1] {
        "=" => true,
        "!" => false,
        sign => (sign == "<") != is_mirrored,
    })
}

/// The call that some tokens are a whole argument of.
pub fn taker(source: &Source, tokens: &Tokens) -> Option<usize> {
    let callee = source.enclosing(tokens.start).map(|open| open - 1).find(|&callee| source.is_call(callee))?;
    source
        .arguments(callee)
        .into_iter()
        .any(|argument| object(source, argument).as_ref() == Some(tokens))
        .then_some(callee)
}

/// Whether the pointer in some tokens is followed there.
pub fn is_dereferenced(source: &Source, tokens: &Tokens) -> bool {
    let is_measured = source.word(tokens.start - 2) == "sizeof"
        || source.enclosing(tokens.start).any(|open| matches!(source.word(open - 1), "sizeof" | "typeof" | "offsetof"));
    let is_starred = source.word(tokens.start - 1) == "*"
        && !source.is_binary(tokens.start - 1)
        && source.declares(tokens.start).is_none();
    !is_measured
        && (is_starred || matches!(source.word(tokens.end), "->" | "[") && source.word(tokens.start - 1) != "&")
}

impl Scene<'_> {
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        (self.function.body..self.function.tokens.end)
            .filter(|&at| self.source.is_call(at) && !self.source.in_directive(at))
    }

    /// Every place in the body where the same tokens stand.
    pub fn mentions<'s>(&'s self, subject: &'s Tokens) -> impl Iterator<Item = Tokens> + 's {
        let body = if subject.is_empty() { 0..0 } else { self.function.body..self.function.tokens.end };
        let places = self
            .source
            .occurrences_in(self.source.symbol(subject.start), body)
            .iter()
            .map(|&at| at as usize..at as usize + subject.len());
        places.filter(|place| !self.source.is_member(place.start) && self.source.same(subject.clone(), place.clone()))
    }

    pub fn is_local(&self, subject: &Tokens) -> bool {
        let declaration = self.source.resolve(subject.start).filter(|d| subject.len() == 1 && d.role == Role::Local);
        // These release themselves, or outlive the function.
        let is_special = |at: usize| {
            has_piece(
                self.source.word(at),
                &["static", "cleanup", "attribute", "auto", "autofree", "autoptr", "free", "scoped", "do", "defer"],
            ) && at != subject.start
        };
        declaration.is_some_and(|d| !(self.source.statement(d.name).start..d.name + 2).any(is_special))
    }

    /// What a releasing call releases: the last argument that was acquired here, or else the first.
    fn released(&self, callee: usize) -> Option<Tokens> {
        let arguments = self.source.arguments(callee);
        let objects: Vec<_> = arguments.iter().filter_map(|argument| object(self.source, argument.clone())).collect();
        let is_assigned = |subject: &&Tokens| {
            self.mentions(subject).any(|place| self.assigned_call(&place).is_some())
                && self.source.resolve(subject.start).is_none_or(|d| d.depth() > 0 || !self.source.is_number(d))
        };
        objects
            .iter()
            .rfind(|subject| objects.len() == 1 || is_assigned(subject))
            .or(objects.first())
            .cloned()
            .or(arguments.is_empty().then_some(callee..callee))
    }

    fn assigned_call(&self, place: &Tokens) -> Option<usize> {
        // In `a = b = call()` there are two owners.
        let is_target = self.source.word(place.end) == "="
            && self.source.target(place.end) == *place
            && self.source.word(place.start - 1) != "=";
        let value = self.source.without_cast(is_target.then(|| self.source.expression_from(place.end + 1, 0))?);
        Some(value.start)
            .filter(|&callee| self.source.is_call(callee) && self.source.mate(callee + 1) == Some(value.end - 1))
    }

    pub fn resources(&self) -> Vec<Resource> {
        let (source, mut found) = (self.source, Vec::<(Tokens, Vec<usize>)>::new());
        for callee in self.calls() {
            let (name, is_release) = (
                source.word(callee),
                self.pairs.is_release(source.word(callee))
                    && receiver(source, callee)
                        .is_none_or(|target| source.resolve(target.start).is_some_and(|d| d.depth() == 0)),
            );
            let acquired =
                || receiver(source, callee).filter(|target| source.is_path(target) && self.pairs.is_acquire(name));
            let Some(subject) = (if is_release { self.released(callee) } else { acquired() }) else { continue };
            let is_same = |(other, releases): &(Tokens, Vec<usize>)| {
                let is_one_variable =
                    || source.resolve(other.start).map(|d| d.name) == source.resolve(subject.start).map(|d| d.name);
                source.same(other.clone(), subject.clone())
                    && if subject.is_empty() {
                        source.symbol(releases[0]) == source.symbol(callee)
                    } else {
                        is_one_variable()
                    }
            };
            match found.iter().position(is_same) {
                Some(index) => found[index].1.extend(is_release.then_some(callee)),
                None if found.len() < LIMIT => {
                    found.push((subject, is_release.then_some(callee).into_iter().collect()))
                }
                None => {}
            }
        }
        // A lock and what it guards may have one name.
        let split = |(subject, releases): (Tokens, Vec<usize>)| {
            let (unlocks, others): (Vec<_>, Vec<_>) =
                releases.iter().partition(|&&release| !self.openers(&subject, release).is_empty());
            let is_plain = (!others.is_empty() || unlocks.is_empty()) && !subject.is_empty();
            [
                (!unlocks.is_empty()).then(|| self.follow(subject.clone(), unlocks)),
                is_plain.then(|| self.follow(subject, others)),
            ]
        };
        found.into_iter().flat_map(split).flatten().collect()
    }

    /// The calls that a release undoes, if it is of the form `unlock(x)`.
    fn openers(&self, subject: &Tokens, release: usize) -> Vec<usize> {
        let source = self.source;
        let is_opener = |&callee: &usize| {
            let is_argument = source.enclosing(callee).any(|open| source.is_call(open - 1));
            !is_argument && self.pairs.matches(Form::Called, source.word(callee), source.word(release))
        };
        if subject.is_empty() {
            let stem = |callee: usize| c::pieces(source.word(callee)).next();
            return self
                .calls()
                .filter(|&callee| source.word(callee + 2) == ")" && stem(callee) == stem(release))
                .filter(is_opener)
                .collect();
        }
        self.mentions(subject).filter_map(|place| taker(source, &place)).filter(is_opener).collect()
    }

    fn follow(&self, subject: Tokens, releases: Vec<usize>) -> Resource {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let variable = source.resolve(subject.start).map(|d| d.name);
        let places: Vec<_> =
            self.mentions(&subject).filter(|place| source.resolve(place.start).map(|d| d.name) == variable).collect();
        let is_source = |callee: &usize| {
            let name = source.word(*callee);
            let finds = has_piece(
                name,
                &[
                    "find", "lookup", "search", "entry", "first", "next", "peek", "strchr", "strrchr", "strstr",
                    "strtok",
                ],
            );
            // Until it is stored back, what another pointer's block has become is not this function's to release.
            let moves = name.contains("realloc")
                && source.repeats(&subject, *callee..source.statement(*callee).end).next().is_none();
            (!releases.is_empty() || self.pairs.is_acquire(name))
                && !finds
                && !moves
                && (owns(name) || !c::is_upper(name))
                && !self.pairs.is_release(name)
        };
        let fills = |place: &Tokens| {
            taker(source, place).filter(|callee| source.word(place.start - 1) == "&" && !releases.contains(callee))
        };
        let is_pointer = source.resolve(subject.start).is_some_and(|d| d.pointers > 0) && self.is_local(&subject);
        let forms = [
            (Form::Called, releases.first().map(|&release| self.openers(&subject, release)).unwrap_or_default()),
            (Form::Assigned, places.iter().filter_map(|place| self.assigned_call(place)).filter(is_source).collect()),
            (Form::Filled, places.iter().filter_map(fills).filter(|_| is_pointer).take(1).collect()),
        ];
        let (form, acquires) = forms.into_iter().find(|form| !form.1.is_empty()).unwrap_or((Form::Given, Vec::new()));
        let (events, states, is_live) =
            (vec![Event::None; nodes.len()], vec![0; nodes.len()], vec![false; nodes.len()]);
        let mut resource = Resource { subject, form, acquires, releases, events, states, is_live };

        let mut events: Vec<_> = places.iter().map(|place| (place.start, self.event(&resource, place))).collect();
        events.extend(resource.acquires.iter().map(|&callee| (callee, Event::Acquire)));
        events.extend(resource.releases.iter().map(|&callee| (callee, Event::Release)));
        // What happens to the owner or the index of a member may happen to the member.
        for part in resource
            .subject
            .clone()
            .filter(|&at| resource.subject.len() > 1 && source.is_name(at) && !source.is_member(at))
        {
            for place in self
                .mentions(&(part..part + 1))
                .filter(|place| !matches!(source.word(place.end), "->" | "." | "[" | "]"))
            {
                let is_set = c::is_assignment(source.word(place.end)) || matches!(source.word(place.end), "++" | "--");
                let callee = taker(source, &place).map(|callee| source.word(callee));
                let is_passed = callee.is_some_and(|name| {
                    !borrows(name) && !accepts_null(name) && (form != Form::Called || self.pairs.is_release(name))
                });
                let is_stored = matches!(source.word(place.start - 1), "=" | "return") && form != Form::Called;
                events.extend((is_set || is_passed || is_stored).then_some((place.start, Event::Reset)));
            }
        }
        for (at, event) in events {
            if let Some(node) = self.flow.node_at(at) {
                resource.events[node] = resource.events[node].max(event);
                let is_fresh = matches!(event, Event::Acquire | Event::Declare)
                    || source.word(at + resource.subject.len()) == "=" && source.word(at - 1) != "*";
                resource.is_live[node] |= !is_fresh && event != Event::None;
            }
        }
        self.propagate(&mut resource);
        resource
    }

    fn event(&self, resource: &Resource, place: &Tokens) -> Event {
        let source = self.source;
        let (before, after) = (source.word(place.start - 1), source.word(place.end));
        // A call that is followed by a release, other than when it fails, has not kept what it was given.
        let is_released_later = || {
            let statement = source.statement(place.start);
            let check = [statement.start, statement.end + 1].into_iter().find(|&at| source.word(at) == "if");
            let end = check
                .and_then(|at| source.whole_statement(at))
                .filter(|_| source.clause(place.start).start == statement.start)
                .map_or(place.end, |check| check.end);
            let is_failure = |&release: &usize| release < end && leaves(source, source.parent(release));
            resource.releases.iter().any(|release| *release > place.end && !is_failure(release))
        };
        let is_copied_locally = || {
            source
                .statement(place.start)
                .find(|&at| source.word(at) == "=")
                .is_some_and(|at| self.is_local(&source.target(at)))
        };
        let callee = source
            .enclosing(place.start)
            .map(|open| open - 1)
            .find(|&at| source.is_call(at) || source.word(at) == "sizeof");
        let name = callee.map_or("", |callee| source.word(callee));
        match () {
            () if name == "sizeof"
                || callee
                    .is_some_and(|callee| resource.acquires.contains(&callee) && resource.form != Form::Assigned) =>
            {
                Event::None
            }
            () if resource.form == Form::Called && !self.is_local(&resource.subject) => {
                if self.pairs.is_release(name) {
                    Event::Hand
                } else {
                    Event::None
                }
            }
            () if after == "=" && source.target(place.end) == *place => {
                let value = source.words(source.expression_from(place.end + 1, 0));
                if matches!(value[..], ["NULL" | "0"] | ["-", "1"]) { Event::Clear } else { Event::Reset }
            }
            () if source.declares(place.start).is_some() => Event::Declare,
            () if matches!(after, "->" | "[" | ".") && before != "&" || is_dereferenced(source, place) => Event::Use,
            () if callee.is_some_and(|callee| resource.releases.contains(&callee)) => Event::Use,
            () if c::is_assignment(after) || [before, after].iter().any(|word| matches!(*word, "++" | "--")) => {
                Event::Reset
            }
            () if before == "&" && !matches!(after, "->" | "[") && resource.form != Form::Called => Event::Reset,
            () if callee.is_some() && borrows(name)
                || source.is_tested(place.clone())
                || c::is_comparison(after)
                || c::is_comparison(before) =>
            {
                Event::Use
            }
            () if callee.is_some()
                && c::is_upper(name)
                && source.starts_statement(callee.unwrap_or(0))
                && !is_released_later() =>
            {
                Event::Reset
            }
            () if callee.is_none() && !source.statement(place.start).any(|at| source.word(at) == "=") => Event::Hand,
            () if is_released_later() && (callee.is_some() || is_copied_locally()) && !takes(name) => Event::Use,
            () if callee.is_some_and(|callee| !takes(name) && self.only_looks(callee, place)) => Event::Use,
            () => Event::Hand,
        }
    }

    /// Whether a function keeps nothing of an argument, by its definition or declaration here, or else by its name.
    fn only_looks(&self, callee: usize, place: &Tokens) -> bool {
        let source = self.source;
        let index = source.arguments(callee).iter().position(|argument| argument.contains(&place.start));
        // Its other callers may release what they have given it.
        let is_released_after = |&other: &u32| {
            let other = other as usize;
            let given = source.arguments(other).get(index?).and_then(|argument| object(source, argument.clone()))?;
            let later = source.repeats(&given, source.mate(other + 1)?..source.segment(other).end.max(other));
            later.filter_map(|at| taker(source, &(at..at + given.len()))).find(|&release| {
                self.pairs.is_release(source.word(release))
                    && source
                        .mate(source.parent(release))
                        .is_some_and(|close| (source.parent(release)..close).contains(&other))
            })
        };
        let is_descriptor = source.resolve(place.end - 1).is_some_and(|d| d.depth() == 0 && source.is_number(d));
        let is_trusted = || {
            let name = source.word(callee);
            !source.is_member(callee)
                && (inspects(name)
                    || is_descriptor
                        && !has_piece(name, &["new", "create", "open", "init", "start", "spawn", "handle"])
                    || source
                        .occurrences(source.symbol(callee))
                        .iter()
                        .take(16)
                        .any(|other| is_released_after(other).is_some()))
        };
        let declarations = source
            .occurrences(source.symbol(callee))
            .iter()
            .take(64)
            .map(|&at| at as usize)
            .filter(|&at| source.declares(at).is_some());
        let Some((name, parameter)) =
            declarations.last().and_then(|name| Some((name, source.arguments(name).get(index?)?.clone())))
        else {
            return is_trusted();
        };
        let own = parameter.end - 1..parameter.end;
        let is_read = |at: usize| {
            let place = at..at + 1;
            let is_borrowed = taker(source, &place).is_some_and(|callee| {
                borrows(source.word(callee)) || inspects(source.word(callee)) && !takes(source.word(callee))
            });
            is_dereferenced(source, &place)
                || is_borrowed
                || source.is_tested(place)
                || c::is_comparison(source.word(at + 1))
        };
        match source.function_at(name).filter(|function| function.name == name) {
            Some(function) => source.repeats(&own, function.body..function.tokens.end).all(is_read) || is_trusted(),
            None => parameter.clone().any(|at| source.word(at) == "const") || is_trusted(),
        }
    }

    fn propagate(&self, resource: &mut Resource) {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let failure = |node: &c::Node| {
            tests_failure(source, node.tokens.clone(), &resource.subject)
                .filter(|_| node.sort == Sort::Test && resource.form != Form::Called)
        };
        let failures: Vec<_> = nodes
            .iter()
            .zip(&resource.events)
            .map(|(node, event)| (*event != Event::None).then(|| failure(node))?)
            .collect();
        let may_fail = failures.iter().any(Option::is_some)
            || resource.acquires.iter().any(|&callee| standard(source.word(callee)).is_some());
        let refusals: Vec<_> = resource
            .acquires
            .iter()
            .filter(|_| resource.form != Form::Assigned)
            .filter_map(|&callee| self.refusal(callee, resource))
            .flatten()
            .collect();
        let is_parameter = source.resolve(resource.subject.start).is_some_and(|d| d.role == Role::Parameter)
            && resource.subject.len() == 1;
        resource.states[0] = if resource.form == Form::Given && is_parameter {
            HELD
        } else if resource.form == Form::Called {
            UNSET
        } else {
            HANDED
        };
        let mut waiting = vec![0];
        while let Some(index) = waiting.pop() {
            let state = resource.states[index];
            let turn = |from: u8, to: u8| if state & from == 0 { state } else { state & !from | to };
            let state = match resource.events[index] {
                Event::None | Event::Use => state,
                Event::Hand => turn(HELD, HANDED),
                Event::Release => turn(!NULL, GONE),
                Event::Declare => UNSET,
                Event::Reset => HANDED,
                Event::Clear => NULL,
                Event::Acquire => HELD | if may_fail { NULL } else { 0 },
            };
            for &(next, if_true) in &nodes[index].next {
                let state = match failures[index] {
                    _ if refusals.contains(&(index, next)) => HANDED,
                    _ if self.is_given_back(resource, index, next) => resource.states[index],
                    Some(failure) if failure == if_true => state & (UNSET | GONE) | NULL,
                    Some(_) => state & !NULL,
                    None => state,
                };
                if resource.states[next] | state != resource.states[next] {
                    resource.states[next] |= state;
                    waiting.push(next);
                }
            }
        }
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            for (index, node) in nodes.iter().enumerate().rev() {
                let passes = resource.events[index] < Event::Declare;
                if passes && !resource.is_live[index] && node.next.iter().any(|next| resource.is_live[next.0]) {
                    (resource.is_live[index], is_changed) = (true, true);
                }
            }
        }
    }

    /// Whether a test gives a resource to a function, and an edge leads straight to the failure of that. A function that
    /// fails has seldom kept anything.
    fn is_given_back(&self, resource: &Resource, test: usize, next: usize) -> bool {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let is_lent = |place: Tokens| {
            nodes[test].tokens.contains(&place.start)
                && taker(source, &place)
                    .is_some_and(|callee| !takes(source.word(callee)) && !self.pairs.is_release(source.word(callee)))
        };
        let is_failure = || {
            let body = source.whole_statement(source.mate(source.enclosing(nodes[test].tokens.start).last()?)? + 1)?;
            let exit = nodes[next..]
                .iter()
                .take_while(|node| body.contains(&node.tokens.start))
                .find(|node| node.sort != Sort::Plain)?;
            Some(exit.sort == Sort::Exit && self.is_failure(&exit.tokens))
        };
        resource.events[test] == Event::Hand
            && nodes[test].sort == Sort::Test
            && self.mentions(&resource.subject).any(is_lent)
            && is_failure() == Some(true)
    }

    /// The edges on which a call that reports its own success may have failed.
    fn refusal(&self, callee: usize, resource: &Resource) -> Option<Vec<(usize, usize)>> {
        let (source, own) = (self.source, self.flow.node_at(callee)?);
        let status = receiver(source, callee);
        let asks = |node: usize| {
            status
                .as_ref()
                .is_some_and(|status| source.repeats(status, self.flow.nodes[node].tokens.clone()).next().is_some())
        };
        let test = (own..self.flow.nodes.len())
            .take(4)
            .find(|&node| self.flow.nodes[node].sort == Sort::Test && (node == own || asks(node)))?;
        let head = source.enclosing(self.flow.nodes[test].tokens.start).last()?;
        let body = source.whole_statement(source.mate(head)? + 1)?;
        let is_cleanup = |place: &Tokens| {
            source.is_tested(place.clone())
                || taker(source, place).is_some_and(|callee| resource.releases.contains(&callee))
        };
        let is_success = match resource.form {
            Form::Called => resource.releases.iter().any(|release| body.contains(release)),
            _ => self
                .mentions(&resource.subject)
                .any(|place| body.contains(&place.start) && !(leaves(source, body.start) && is_cleanup(&place))),
        };
        let is_failure = |next: usize| match body.contains(&self.flow.nodes[next].tokens.start) {
            _ if !is_success && !leaves(source, body.start) => true,
            is_inside => is_inside != is_success,
        };
        Some(self.flow.nodes[test].next.iter().filter(|next| is_failure(next.0)).map(|next| (test, next.0)).collect())
    }
}

impl Resource {
    /// Whether it is held on every path to a node, or else null, and is lost from there on.
    pub fn leaks_at(&self, node: usize) -> bool {
        self.states[node] & !NULL == HELD && !self.is_live[node]
    }

    pub fn is_descriptor(&self, source: &Source) -> bool {
        self.acquires.iter().any(|&callee| gives_descriptor(source.word(callee)))
            || source.resolve(self.subject.end - 1).is_some_and(|d| d.depth() == 0 && source.is_number(d))
    }
}
