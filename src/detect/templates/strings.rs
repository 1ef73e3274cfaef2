//! Text that is copied without a bound, or used as a format.

use super::{Scene, Site};
use crate::c::{self, Role, Tokens, has_piece};
use crate::detect::Kind;

impl Scene<'_> {
    /// Whether some tokens hold a program's argument or a variable of its environment.
    fn is_from_outside(&self, tokens: &Tokens) -> bool {
        let source = self.source;
        let says_so = |at: usize| matches!(source.word(at), "argv" | "optarg" | "getenv" | "d_name");
        let is_assigned =
            |place: Tokens| source.word(place.end) == "=" && place.start < tokens.start && says_so(place.end + 1);
        tokens.clone().any(says_so) || tokens.len() == 1 && self.mentions(tokens).any(is_assigned)
    }

    /// Whether anything before a call has measured or bounded a string.
    fn is_measured(&self, text: &Tokens, callee: usize) -> bool {
        let source = self.source;
        let measures = |open: usize| {
            source.word(open - 1).contains("len")
                || has_piece(source.word(open - 1), &["valid", "check", "strcmp", "stat", "assert"])
        };
        self.mentions(text).any(|place| place.start < callee && source.enclosing(place.start).any(measures))
    }

    pub(super) fn unbounded_copy(&self, callee: usize) -> Option<Site> {
        let (source, name) = (self.source, self.source.word(callee));
        if !matches!(name, "strcpy" | "strcat" | "sprintf" | "gets" | "scanf" | "fscanf") || source.is_member(callee) {
            return None;
        }
        let (arguments, call) = (source.arguments(callee), callee..source.mate(callee + 1)? + 1);
        let buffer = if name.ends_with("scanf") { arguments.last()? } else { arguments.first()? };
        let declaration = self.fixed_array(buffer).filter(|d| d.pointers == 0 && source.word(d.base) == "char")?;
        let size =
            source.number(declaration.name + 2).filter(|&size| source.word(declaration.name + 3) == "]" && size > 1);
        let site = |what: String| {
            let reason = format!(
                "`{name}` writes {what} into `{}`, whose size is fixed on line {}",
                source.text(buffer.clone()),
                source.line(declaration.name)
            );
            Site::new(Kind::UnboundedCopy, callee..callee + 1, reason).bind("$to", source.words(buffer.clone()))
        };
        let is_statement =
            source.word(call.end) == ";" && !source.is_binary(callee - 1) && source.word(callee - 1) != "return";
        let texts: Vec<_> = match (name, &arguments[..]) {
            ("gets", _) => {
                return Some(
                    site("a line of any length".into())
                        .facts([(if is_statement { "gets" } else { "gets-tested" }, true)])
                        .place(call),
                );
            }
            ("scanf", [format, _]) | ("fscanf", [_, format, _])
                if format.len() == 1
                    && source.word(format.start).matches('%').count() == 1
                    && source.word(format.start).contains("%s") =>
            {
                let bounded = source.word(format.start).replace("%s", &format!("%{}s", size? - 1));
                return Some(
                    site("a word of any length".into())
                        .facts([("scans", true)])
                        .place(format.clone())
                        .bind("$format", [&*bounded]),
                );
            }
            ("sprintf", [_, format, values @ ..]) if format.len() == 1 => {
                let conversions = source.word(format.start).replace("%%", "");
                conversions
                    .split('%')
                    .skip(1)
                    .zip(values)
                    .filter(|(conversion, _)| conversion.starts_with('s'))
                    .map(|(_, value)| value.clone())
                    .collect()
            }
            ("strcpy" | "strcat", [_, text]) if is_statement => vec![text.clone()],
            _ => return None,
        };
        let is_larger = |text: &Tokens| {
            self.fixed_array(text)
                .and_then(|d| source.number(d.name + 2))
                .zip(size)
                .is_some_and(|(own, size)| own > size)
        };
        let is_parameter =
            |text: &Tokens| text.len() == 1 && source.resolve(text.start).is_some_and(|d| d.role == Role::Parameter);
        let text = texts
            .iter()
            .filter(|text| !self.is_measured(text, callee))
            .filter(|text| self.is_from_outside(text) || is_parameter(text) || is_larger(text))
            .max_by_key(|text| self.is_from_outside(text))?;
        let is_public = source.word(self.function.tokens.start) != "static";
        let site = site(format!("`{}`, however long it is,", source.text(text.clone()))).place(call.clone()).facts([
            (if name == "strcat" { "appends" } else { "overwrites" }, true),
            ("from-outside", self.is_from_outside(text)),
            ("from-caller", is_parameter(text)),
            ("from-any-caller", is_parameter(text) && is_public),
        ]);
        let rest = source.words(arguments[1].start..call.end - 1);
        Some(
            site.bind("$format", [if name == "sprintf" { vec![] } else { vec!["\"%s\"", ","] }, rest.clone()].concat())
                .bind("$from", rest),
        )
    }

    pub(super) fn text_as_format(&self, callee: usize) -> Option<Site> {
        let source = self.source;
        let index = match source.word(callee) {
            "printf" | "warn" | "warnx" => 0,
            "fprintf" | "dprintf" | "sprintf" | "syslog" | "asprintf" | "err" | "errx" => 1,
            "snprintf" => 2,
            _ => return None,
        };
        let arguments =
            Some(source.arguments(callee)).filter(|all| all.len() == index + 1 && !source.is_member(callee))?;
        let text = Some(&arguments[index]).filter(|text| {
            source.is_path(text) && !source.is_constant(text.start)
                || matches!(source.word(text.start), "getenv" | "strerror")
        })?;
        let declaration = source.resolve(text.start);
        // A variable that only ever holds literals is a format on purpose.
        let mut values = self.mentions(text).filter(|place| source.word(place.end) == "=").peekable();
        let is_literal = values.peek().is_some() && values.all(|place| source.kind(place.end + 1) == c::Kind::String)
            || declaration.is_some_and(|d| {
                source.statement(d.name).any(|at| {
                    at > d.name
                        && source.word(at) == "="
                        && (source.kind(at + 1) == c::Kind::String || source.word(at + 1) == "{")
                })
            })
            || has_piece(source.word(text.end - 1), &["fmt", "format", "usage", "help"]);
        let is_known = declaration.is_some_and(|d| {
            matches!(d.role, Role::Local | Role::Parameter) && (d.depth() > 0 || !source.is_number(d))
        });
        let is_redefined =
            source.resolve(callee).is_some_and(|d| d.role != Role::Function || source.function_at(d.name).is_some());
        let reason = format!("`{}` is used as the format, so any `%` in it is obeyed", source.text(text.clone()));
        let site = || {
            Site::new(Kind::TextAsFormat, text.clone(), reason)
                .facts([("variable", true)])
                .place(text.start..text.start)
        };
        (!is_literal && !is_redefined && (is_known || self.is_from_outside(text))).then(site)
    }
}
