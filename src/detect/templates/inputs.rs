//! Numbers from outside that are used as an index, a length or a size before any bound.

use super::names::reads_number;
use super::uses::{object, taker};
use super::{Scene, Site};
use crate::c::{self, Declaration, Sort, Tokens};
use crate::detect::Kind;

impl Scene<'_> {
    /// The declaration of an array of a fixed size, if some tokens name one.
    pub(super) fn fixed_array(&self, tokens: &Tokens) -> Option<&Declaration> {
        let source = self.source;
        let declaration = source
            .resolve(tokens.end - 1)
            .filter(|d| source.is_path(tokens) && d.is_array && d.role != c::Role::Parameter)?;
        let size = declaration.name + 2..source.mate(declaration.name + 1)?;
        let is_flexible = declaration.role == c::Role::Field
            && (size.is_empty() || source.number(size.start).is_some_and(|n| n < 2 && size.len() == 1));
        let is_ambiguous = source.is_member(tokens.end - 1)
            && source
                .occurrences(source.symbol(declaration.name))
                .iter()
                .take(256)
                .filter(|&&at| source.declares(at as usize).is_some())
                .count()
                > 1;
        let is_sized = !size.is_empty() || source.word(size.end + 1) == "=";
        (is_sized
            && !is_flexible
            && !is_ambiguous
            && size.clone().all(|at| !source.is_name(at) || source.is_constant(at)))
        .then_some(declaration)
    }

    /// The variable that a call sets from the program's input, with the call's node.
    fn input(&self, callee: usize) -> Vec<(usize, Tokens)> {
        let (source, name) = (self.source, self.source.word(callee));
        if reads_number(name) {
            return self.assignment(callee).into_iter().collect();
        }
        let is_read = matches!(name, "scanf" | "fscanf" | "sscanf" | "read" | "recv" | "fread" | "copy_from_user");
        let arguments = if is_read { source.arguments(callee) } else { Vec::new() };
        let filled = arguments
            .into_iter()
            .map(|argument| source.without_cast(argument))
            .filter(|argument| source.word(argument.start) == "&");
        filled.filter_map(|argument| self.flow.node_at(callee).zip(object(source, argument))).collect()
    }

    pub(super) fn unbounded_input(&self, callee: usize) -> Option<Site> {
        self.input(callee).into_iter().find_map(|(node, number)| self.first_harm(callee, node, &number))
    }

    fn first_harm(&self, callee: usize, node: usize, number: &Tokens) -> Option<Site> {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let declaration = source.resolve(number.end - 1).filter(|d| d.depth() == 0)?;
        let places: Vec<_> = self.mentions(number).collect();
        let own = |node: usize| places.iter().filter(move |place| nodes[node].tokens.contains(&place.start));
        // Any comparison, new value or call that is not known may be its bound.
        let may_bound = |place: &Tokens| {
            let statement = source.clause(place.start);
            let is_zero_test = |at: usize| {
                matches!(source.word(at), "==" | "!=" | "<" | "<=") && at == place.end && source.word(at + 1) == "0"
            };
            statement
                .clone()
                .any(|at| c::is_comparison(source.word(at)) && !is_zero_test(at) || source.word(at) == "switch")
                || c::is_assignment(source.word(place.end))
                || source.word(place.start - 1) == "&"
                || taker(source, place).is_some_and(|callee| !super::names::borrows(source.word(callee)))
        };
        let later = self.flow.after(node, |node| !own(node).any(may_bound));
        let is_signed =
            matches!(source.word(declaration.base), "int" | "long" | "ssize_t" | "int32_t" | "int64_t" | "short")
                && !(declaration.base - 2..declaration.base).any(|at| source.word(at) == "unsigned");
        let bits = [("8", 8), ("char", 8), ("16", 16), ("short", 16)]
            .iter()
            .find(|(part, _)| {
                source.word(declaration.base).contains(part) || source.word(callee).contains(part) && *part != "8"
            })
            .map_or(if source.word(callee) == "ntohs" { 16 } else { 32 }, |found| found.1);
        let harm = |place: &Tokens| {
            let node = &nodes[self.flow.node_at(place.start)?];
            let is_bounded = places.iter().any(|other| {
                (callee..place.start).contains(&other.start)
                    && other.start > source.mate(callee + 1).unwrap_or(0)
                    && may_bound(other)
            });
            let start =
                if node.sort == Sort::Test { source.enclosing(place.start).last()? - 1 } else { node.tokens.start };
            let is_placeable =
                !matches!(source.word(start), "for" | "while") && source.word(source.parent(start)) == "{";
            (!is_bounded && is_placeable)
                .then(|| self.overrun(place, bits, is_signed).or_else(|| self.overflow(place, bits, is_signed)))?
                .map(|site| site.place(start..start))
        };
        let site = later.into_iter().filter(|&other| other > node).flat_map(own).find_map(harm)?;
        let reason = format!(
            "`{}` comes from `{}` on line {}, and {}",
            source.text(number.clone()),
            source.word(callee),
            source.line(callee),
            site.reason
        );
        Some(Site { story: callee..site.at.end, reason, ..site }.facts([("from-outside", true)]))
    }

    /// An index into, or a length of bytes for, an array of a fixed size.
    fn overrun(&self, place: &Tokens, bits: u32, is_signed: bool) -> Option<Site> {
        let source = self.source;
        let is_index = source.word(place.start - 1) == "["
            && source.word(place.end) == "]"
            && source.declares(place.start - 2).is_none();
        let (array, is_write) = if is_index {
            let array = source.expression_before(place.start - 1, 12);
            (object(source, array)?, c::is_assignment(source.word(place.end + 1)))
        } else {
            let callee = taker(source, place)?;
            let arguments = source.arguments(callee);
            let (buffers, length): (&[usize], _) = match source.word(callee) {
                "memcpy" | "memmove" => (&[0, 1], 2),
                "memset" | "strncpy" => (&[0], 2),
                "read" | "recv" | "write" | "send" => (&[1], 2),
                "fread" if source.word(arguments.get(1)?.start) == "1" => (&[0], 2),
                _ => return None,
            };
            arguments.get(length).filter(|argument| argument.contains(&place.start))?;
            let index = *buffers
                .iter()
                .find(|&&index| self.fixed_array(&source.without_cast(arguments[index].clone())).is_some())?;
            (
                source.without_cast(arguments[index].clone()),
                index == buffers[0] && !matches!(source.word(callee), "write" | "send"),
            )
        };
        let declaration = self.fixed_array(&array)?;
        let size = source.number(declaration.name + 2).filter(|_| source.word(declaration.name + 3) == "]");
        if bits < 32 && size.is_none_or(|size| size >= 1 << bits) && (bits == 8 || size.is_some()) {
            return None;
        }
        let (x, name) = (source.words(place.clone()), source.words(array.clone()));
        let declared = source.words(declaration.name + 2..source.mate(declaration.name + 1)?);
        let is_bytes =
            declaration.pointers == 0 && ["char", "8"].iter().any(|part| source.word(declaration.base).contains(part));
        let measure = |of: &[&'static str]| [&["sizeof", "("][..], &name, of, &[")"]].concat();
        let (limit, is_unsigned) = match () {
            () if declared.len() == 1 && is_index => (declared, false),
            () if is_index && !is_bytes => ([measure(&[]), vec!["/"], measure(&["[", "0", "]"])].concat(), true),
            () => (measure(&[]), true),
        };
        // The terminator that follows a copy needs a place too.
        let is_terminated = self.mentions(place).any(|other| {
            other.start > place.start
                && source.word(other.start - 1) == "["
                && source.symbol(other.start - 2) == source.symbol(array.end - 1)
        });
        let sign = if is_signed {
            [&x[..], &["<", "0", "||"], if is_unsigned { &["(", "size_t", ")"] } else { &[] }].concat()
        } else {
            Vec::new()
        };
        let test = [sign, x, vec![if is_index || is_terminated { ">=" } else { ">" }], limit].concat();
        let reason = format!(
            "nothing bounds it before it is used as {} `{}`",
            if is_index { "an index into" } else { "a length for" },
            source.text(array)
        );
        let site = Site::new(Kind::UncheckedBound, place.clone(), reason).bind("$failed", test);
        Some(Site { cwe: Some(if is_write { 787 } else { 125 }), ..site })
    }

    /// A factor of the size of an allocation.
    fn overflow(&self, place: &Tokens, bits: u32, is_signed: bool) -> Option<Site> {
        let source = self.source;
        let callee = source
            .parent(place.start)
            .checked_sub(1)
            .filter(|&callee| bits >= 32 && matches!(source.word(callee), "malloc" | "realloc"))?;
        let size = source.arguments(callee).pop()?;
        let factor = match (
            place.start == size.start && source.word(place.end) == "*",
            place.end == size.end && source.word(place.start - 1) == "*",
        ) {
            (true, _) => Some(source.expression_from(place.end + 1, 12)).filter(|factor| factor.end == size.end)?,
            (_, true) => {
                Some(source.expression_before(place.start - 1, 12)).filter(|factor| factor.start == size.start)?
            }
            _ => return None,
        };
        let (x, other) = (source.words(place.clone()), source.words(factor.clone()));
        let is_fixed = other[0] == "sizeof" || factor.len() == 1 && source.is_constant(factor.start) && other[0] != "0";
        if other == ["sizeof", "(", "char", ")"] || source.has_effects(&factor) {
            return None;
        }
        let sign = if is_signed { [&x[..], &["<", "0", "||"]].concat() } else { Vec::new() };
        let nonzero = if is_fixed { Vec::new() } else { [&["("][..], &other, &["!=", "0", "&&"]].concat() };
        // The product is as wide as its widest factor, and nothing says that `SIZE_MAX` is defined here.
        let most: &[&str] = if other[0] != "sizeof" {
            &["0x7fffffff"]
        } else if source.find("SIZE_MAX").is_some() {
            &["SIZE_MAX"]
        } else {
            &["(", "size_t", ")", "-", "1"]
        };
        let cast: &[&str] = if is_signed && other[0] == "sizeof" { &["(", "size_t", ")"] } else { &[] };
        let test =
            [&sign[..], &nonzero, cast, &x, &[">"], most, &["/"], &other, if is_fixed { &[] } else { &[")"] }].concat();
        Some(
            Site::new(Kind::SizeOverflow, place.clone(), "this product can wrap around to a small size".into())
                .bind("$failed", test),
        )
    }
}
