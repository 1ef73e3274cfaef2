//! How a function fails, for a patch that must add a way out of it.

use super::Scene;
use super::holding::{Form, HELD, NULL, Resource};
use super::names::accepts_null;
use crate::c::{self, Sort, Tokens, has_piece};

const WAYS: usize = 3;

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

impl Scene<'_> {
    /// Whether a `return` or a `goto` looks like a failure.
    pub(super) fn is_failure(&self, exit: &Tokens) -> bool {
        let says_so = |at: usize| {
            let word = self.source.word(at);
            matches!(word, "-" | "NULL" | "false" | "FALSE" | "goto")
                || ["err", "fail", "nomem", "inval", "memory"]
                    .iter()
                    .any(|part| word.to_ascii_lowercase().contains(part))
                    && !has_piece(word, &["ok", "success", "none", "no", "noerr", "noerror"])
                        | word.to_ascii_lowercase().contains("mem")
        };
        // What led to an earlier way out says nothing about this one.
        let block = self.source.parent(exit.start).max(exit.start.saturating_sub(40));
        let earlier = (block..exit.start).rfind(|&at| matches!(self.source.word(at), "goto" | "return"));
        let block = earlier.map_or(block, |at| self.source.statement(at).end);
        exit.clone().any(says_so)
            || self.source.starts_statement(exit.start)
                && (block..exit.start).any(|at| self.source.kind(at) != c::Kind::Punctuator && says_so(at))
    }

    pub(super) fn return_type(&self) -> Vec<&str> {
        let mut words = self.source.words(self.function.tokens.start..self.function.name);
        words.retain(|word| !matches!(*word, "static" | "inline" | "extern"));
        words
    }

    /// The constants that the function fails with, the likeliest first.
    fn failure_values(&self, at: usize, is_memory: bool) -> Vec<Vec<&str>> {
        let (source, sort) = (self.source, self.return_type());
        if sort.last() == Some(&"void") {
            return vec![vec![]];
        }
        let is_constant = |value: &Tokens| {
            !value.is_empty()
                && value.clone().all(|at| {
                    source.is_constant(at)
                        || matches!(source.word(at), "-" | "(" | ")")
                        || source.is_call(at) && c::is_upper(source.word(at))
                })
        };
        let exits =
            || self.flow.nodes.iter().map(|node| &node.tokens).filter(|tokens| source.word(tokens.start) == "return");
        let value = |exit: &Tokens| exit.start + 1..exit.end - 1;
        let success = exits()
            .rfind(|exit| {
                source.parent(exit.start) == self.function.body
                    && source.starts_statement(exit.start)
                    && !self.is_failure(exit)
            })
            .map(value);
        let mut values: Vec<_> = exits()
            .filter(|exit| {
                self.is_failure(exit)
                    || success.as_ref().is_some_and(|last| is_constant(last) && source.word(last.start) != "0")
                        && source.word(exit.start + 1) == "0"
            })
            .map(value)
            .collect();
        // What it sets its result to before a jump is as good as what it returns.
        let jumps =
            self.flow.nodes.windows(2).filter(|two| {
                source.word(two[1].tokens.start) == "goto" && source.word(two[0].tokens.start + 1) == "="
            });
        values.extend(
            jumps
                .filter(|two| {
                    exits().any(|exit| value(exit).any(|at| source.symbol(at) == source.symbol(two[0].tokens.start)))
                })
                .map(|two| two[0].tokens.start + 2..two[0].tokens.end - 1),
        );
        values.retain(|value| {
            is_constant(value)
                && !has_piece(source.word(value.end - 1), &["ok", "success"])
                && success.as_ref().is_none_or(|last| !source.same(last.clone(), value.clone()))
        });
        let says_memory = |value: &Tokens| {
            value
                .clone()
                .any(|at| ["mem", "alloc"].iter().any(|part| source.word(at).to_ascii_lowercase().contains(part)))
        };
        // The rest of the file may have a better member of the same family of codes.
        let family = values
            .first()
            .filter(|value| value.len() == 1)
            .and_then(|value| c::pieces(source.word(value.start)).next());
        let is_sibling = |&at: &usize| {
            source.word(at - 1) == "return"
                && source.word(at + 1) == ";"
                && source.is_constant(at)
                && c::pieces(source.word(at)).next() == family
        };
        let is_general = |value: &Tokens| {
            let last = source.without_parentheses(value.clone()).end - 1;
            !source.is_name(last) || c::pieces(source.word(last)).count() < 3
        };
        let near = source.tokens().start.max(at.saturating_sub(4000))..source.tokens().end.min(at + 4000);
        let siblings = near
            .filter(is_sibling)
            .map(|at| at..at + 1)
            .filter(|value| self.is_failure(value) && (says_memory(value) && is_memory || is_general(value)));
        values.extend(siblings.collect::<Vec<_>>());
        values.sort_by_key(|value| {
            (
                says_memory(value) != is_memory,
                !is_general(value),
                !self.function.tokens.contains(&value.start),
                value.start.abs_diff(at),
            )
        });
        let mut values: Vec<_> = values.into_iter().map(|value| source.words(value)).collect();
        let is_errno =
            |value: &Vec<&str>| matches!(value[..], ["-", name] if name.starts_with('E') && !name.contains('_'));
        if values.first().is_some_and(is_errno)
            || values.is_empty()
                && sort.last() == Some(&"int")
                && source
                    .find("ENOMEM")
                    .is_some_and(|symbol| source.word(source.occurrences(symbol)[0] as usize - 1) == "-")
        {
            values.insert(0, vec!["-", if is_memory { "ENOMEM" } else { "EINVAL" }]);
        }
        if values.is_empty() {
            values.extend(match sort.last().copied() {
                Some("*") => Some(vec!["NULL"]),
                Some("bool") => Some(vec!["false"]),
                Some("gboolean" | "BOOL") => Some(vec!["FALSE"]),
                _ if source.word(self.function.name) == "main" => Some(vec!["1"]),
                Some("size_t") => Some(vec!["0"]),
                Some("int" | "long" | "ssize_t" | "gint") => {
                    Some(if sort.contains(&"unsigned") { vec!["0"] } else { vec!["-", "1"] })
                }
                _ => None,
            });
        }
        values.dedup();
        values.truncate(2);
        values
    }

    /// The statements that release all that is held before a node, last acquired first. None if that is not known.
    fn cleanup(
        &self,
        resources: &[Resource],
        node: usize,
        except: &[String],
        is_released_later: impl Fn(&Resource) -> bool,
    ) -> Option<Vec<String>> {
        let (source, at) = (self.source, self.flow.nodes[node].tokens.start);
        let is_held = |resource: &&Resource| {
            let subject = source.words(resource.subject.clone());
            resource.states[node] & HELD != 0
                && resource.form != Form::Given
                && (resource.subject.is_empty() || subject != except)
                && !is_released_later(resource)
        };
        let mut held: Vec<_> = resources.iter().filter(is_held).collect();
        // A member of something that outlives the function is its owner's to release.
        let locals: Vec<_> = held
            .iter()
            .filter(|resource| self.is_local(&resource.subject))
            .map(|resource| source.symbol(resource.subject.start))
            .collect();
        held.retain(|resource| {
            resource.form == Form::Called || locals.contains(&source.symbol(resource.subject.start))
        });
        held.sort_by_key(|resource| std::cmp::Reverse(resource.acquires.iter().rfind(|&&callee| callee < at)));
        let mut words = Vec::new();
        for resource in held {
            let Some((_, release)) = self.ways_to_release(resource, at, None).into_iter().next() else { continue };
            (resource.states[node] & !(HELD | NULL) == 0).then_some(())?;
            if resource.states[node] & NULL != 0 && !accepts_null(&release[0]) {
                let test = if resource.is_descriptor(source) { &[">=", "0"][..] } else { &[] };
                words
                    .extend(owned(&[&["if", "("], &source.words(resource.subject.clone())[..], test, &[")"]].concat()));
            }
            words.extend(release);
        }
        Some(words)
    }

    /// Bodies for a new test before the token `at`, which leave as the function's other failures do. `failed` is the
    /// resource that the test finds missing, if any.
    pub(super) fn ways_to_fail(&self, at: usize, failed: &[String], is_memory: bool) -> Vec<Vec<String>> {
        let (source, nodes, resources) = (self.source, &self.flow.nodes, self.resources());
        let node = nodes.partition_point(|node| node.tokens.start < at).min(nodes.len() - 1);
        let values = self.failure_values(at, is_memory);
        let mut ways = Vec::new();
        let mut gotos: Vec<_> =
            (0..nodes.len()).filter(|&jump| source.word(nodes[jump].tokens.start) == "goto").collect();
        gotos.sort_by_key(|&jump| nodes[jump].tokens.start.abs_diff(at));
        let mut labels = Vec::new();
        for (jump, label) in gotos.into_iter().filter_map(|jump| Some((jump, nodes[jump].next.first()?.0))) {
            let is_general = |word: &str| {
                [
                    "err", "fail", "out", "done", "clean", "exit", "end", "bail", "free", "unlock", "close", "mem",
                    "leave", "fin", "ret", "abort", "bad",
                ]
                .iter()
                .any(|part| word.to_ascii_lowercase().contains(part))
            };
            if label < node
                || !is_general(source.word(nodes[jump].tokens.start + 1))
                || labels.contains(&label)
                || labels.len() == 2
            {
                continue;
            }
            labels.push(label);
            let after = self.flow.after(label, |_| true);
            let exits: Vec<_> = after.iter().map(|&node| &nodes[node]).filter(|node| node.sort == Sort::Exit).collect();
            let [exit] = exits[..] else { continue };
            // A label that ends in the function's success is no way to fail.
            let value =
                source.without_parentheses(exit.tokens.start + 1..exit.tokens.end.max(exit.tokens.start + 2) - 1);
            let result = Some(value.clone()).filter(|value| self.is_local(value));
            if result.is_none() && !value.is_empty() && !self.is_failure(&(exit.tokens.start..value.end))
                || !self.is_set_by(at, &after)
            {
                continue;
            }
            let is_failure_already = |result: &Tokens| {
                let name = result.clone();
                let sets: Vec<_> =
                    self.mentions(&name).filter(|place| place.start < at && source.word(place.end) == "=").collect();
                source.words(name.clone()) == failed
                    || matches!(&sets[..], [set] if source.expression_from(set.end + 1, 0).all(|at| !source.is_call(at)) && self.is_failure(&(set.end + 1..set.end + 2)))
            };
            let set = match result.filter(|result| !is_failure_already(result)) {
                Some(result) => values
                    .first()
                    .filter(|_| source.resolve(result.start).is_some_and(|d| d.depth() == 0))
                    .map(|value| [&[source.word(result.start), "="], &value[..], &[";"]].concat()),
                None => Some(Vec::new()),
            };
            let is_released_later = |resource: &Resource| {
                resource
                    .releases
                    .iter()
                    .any(|&release| self.flow.node_at(release).is_some_and(|node| after.contains(&node)))
            };
            if let Some((cleanup, set)) = self.cleanup(&resources, node, failed, is_released_later).zip(set) {
                ways.push([cleanup, owned(&set), owned(&source.words(nodes[jump].tokens.clone()))].concat());
            }
        }
        if let Some(cleanup) = self.cleanup(&resources, node, failed, |_| false) {
            let returns = values
                .iter()
                .map(|value| [cleanup.clone(), owned(&[&["return"], &value[..], &[";"]].concat())].concat());
            // With nothing to release, a return is as good as a jump.
            let index = if cleanup.is_empty()
                && !self.calls().any(|callee| callee < at && has_piece(source.word(callee), &["lock"]))
                && nodes[..node].iter().all(|node| source.word(node.tokens.start) != "goto")
            {
                0
            } else {
                ways.len()
            };
            ways.splice(index..index, returns);
        }
        ways.truncate(WAYS);
        ways
    }

    /// Whether every local variable that some nodes read has been given a value before the token `at`.
    fn is_set_by(&self, at: usize, nodes: &[usize]) -> bool {
        let source = self.source;
        let tokens = || nodes.iter().flat_map(|&node| self.flow.nodes[node].tokens.clone());
        let first = tokens().next().unwrap_or(at);
        let is_set = |name: usize| {
            let name = name..name + 1;
            let is_result = source.word(source.statement(name.start).start) == "return";
            self.mentions(&name).any(|place| {
                let is_given = source.word(place.end) == "=" || source.word(place.start - 1) == "&";
                is_given && (place.start < at || (first..=name.start).contains(&place.start))
            }) || is_result && source.resolve(name.start).is_some_and(|d| d.depth() == 0 && d.name < at)
        };
        tokens()
            .filter(|&at| {
                source.is_name(at)
                    && !source.is_member(at)
                    && source.resolve(at).is_some_and(|d| d.role == c::Role::Local)
            })
            .all(is_set)
    }
}
