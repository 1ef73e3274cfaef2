//! Summaries from what is declared: the library table, attributes, and the user's config.

use super::range::Range;
use super::summary::*;
use crate::c::types::{Attribute, Length, Member, Signature, TypeKind};
use crate::c::{Declared, Name, intern};
use crate::project::Contract;

fn positions(signature: &Signature, names: Option<&[Name]>) -> Vec<usize> {
    let position = |name: &Name| signature.parameters.iter().position(|parameter| parameter.name == *name);
    names.unwrap_or_default().iter().filter_map(position).collect()
}

fn parameter(signature: &Signature, member: &Member) -> Parameter {
    let has = |name| Attribute::find(&member.attributes, name).is_some();
    let target = member.ty.target().filter(|_| member.ty.signature().is_none());
    let answer = |holds: bool| if holds { Answer::Yes } else { Answer::No };
    Parameter {
        is_kept: answer(has("kept") || has("adopted") || has("released")),
        is_always_kept: has("kept"),
        takes_members: answer(
            has("kept")
                || has("moved")
                || has("renews")
                || has("sized") && target.is_some_and(|target| target.is_const),
        ),
        is_written: answer(target.is_some_and(|target| !target.is_const) && !has("released")),
        is_used: has("handle") || target.is_some() && !has("optional"),
        is_trusted: target.is_some() && !has("optional"),
        may_release: has("released"),
        is_moved: has("moved"),
        is_external: has("external"),
        size: positions(signature, Attribute::find(&member.attributes, "sized")),
        reach: match member.ty.kind {
            TypeKind::Array(_, Length::Fixed(count @ 1..)) => Some(Range::new(0, count - 1)),
            _ => None,
        },
        reads: if has("renews") { vec![""] } else { Vec::new() },
        domain: has("divisor").then_some(Range::NONZERO),
        ..Parameter::default()
    }
}

/// What a library function does to its arguments when it succeeds, or when it fails.
fn effects(signature: &Signature, succeeds: bool) -> Vec<Effect> {
    let mut all = Vec::new();
    for (index, member) in signature.parameters.iter().enumerate() {
        let is_moved = Attribute::find(&member.attributes, "moved").is_some();
        for attribute in &member.attributes {
            all.extend(match (attribute.name, &attribute.arguments[..]) {
                ("released", [family]) if succeeds || !is_moved => {
                    Some(Effect::Releases(Path::parameter(index), family))
                }
                ("receives", [family]) if succeeds => Some(Effect::Gives(Path::parameter(index), family)),
                ("adopted", _) if !succeeds => Some(Effect::Declines(Path::parameter(index))),
                ("renews", [family]) => Some(Effect::Gives(Path::parameter(index), family)),
                ("locks", _) if succeeds => Some(Effect::Locks(Path::parameter(index))),
                ("unlocks", _) => Some(Effect::Unlocks(Path::parameter(index))),
                _ => None,
            });
        }
    }
    all
}

pub fn from_library(declared: &Declared) -> Summary {
    let Some(signature) = declared.ty.signature() else { return Summary::unknown() };
    let find = |name| Attribute::find(&declared.attributes, name);
    let named = |name| positions(signature, find(name));
    let convention = find("result").and_then(|words| {
        Some(match *words.first()? {
            "status" => Convention::Status,
            "count" => Convention::Count,
            "descriptor" => Convention::Descriptor,
            "error" => Convention::Error,
            "order" => Convention::Order,
            "mapping" => Convention::Mapping,
            _ => Convention::Letter,
        })
    });
    let null = find("fails").map(|_| Null::Failure).or(find("searches").map(|_| Null::Sometimes));
    let returns = match (find("allocates"), named("returns").first()) {
        (Some([family]), _) => Returns::New(family),
        (_, Some(&index)) => Returns::Argument(index),
        _ if signature.result.is_pointer() => Returns::Borrowed,
        _ => Returns::Plain,
    };
    let fills = effects(signature, true) != effects(signature, false);
    let (success, failure) = match convention {
        _ if null.is_some() => (Range::NONZERO, Some(Range::ZERO)),
        Some(Convention::Status) => (Range::ZERO, Some(Range::exactly(-1))),
        Some(Convention::Count | Convention::Descriptor) => (Range::at_least(0), Some(Range::exactly(-1))),
        Some(Convention::Letter) => (Range::new(0, 255), Some(Range::exactly(-1))),
        Some(Convention::Error) => (Range::ZERO, Some(Range::POSITIVE)),
        None if fills && signature.result.is_integer() => (Range::ZERO, Some(Range::NONZERO)),
        _ => (Range::of_type(&signature.result), None),
    };
    let mut outcomes = vec![Outcome { effects: effects(signature, true), ..Outcome::of(success, returns) }];
    outcomes.extend(
        failure.map(|range| Outcome { effects: effects(signature, false), ..Outcome::of(range, Returns::Plain) }),
    );
    let copying = ["copies", "appends", "prints"].into_iter().find_map(|name| {
        Some(Copying { to: *named(name).first()?, from: named(name).get(1).copied(), appends: name == "appends" })
    });
    let mut summary = Summary {
        source: Source::Library,
        outcomes,
        is_exhaustive: true,
        parameters: signature.parameters.iter().map(|member| parameter(signature, member)).collect(),
        rest: Parameter { is_kept: Answer::No, ..Parameter::default() },
        may_allocate: !effects(signature, true).is_empty() || find("allocates").is_some(),
        is_pure: find("pure").is_some(),
        returns_twice: find("jumps").is_some(),
        null,
        convention,
        copying,
        size: named("size"),
        is_unset: find("unset").is_some(),
        is_zeroed: find("zeroed").is_some(),
        fills: find("fills").is_some(),
        inside: named("inside").first().copied(),
        at_most: named("at_most").first().copied(),
        length_of: named("length").first().copied(),
        is_external: find("external").is_some(),
        is_count: find("at_most").is_some(),
        ..Summary::default()
    };
    add_attributes(&mut summary, declared);
    summary
}

pub fn add_attributes(summary: &mut Summary, declared: &Declared) {
    let says_noreturn = |attribute: &Attribute| {
        let is_named_so = |word: &Name| word.to_ascii_lowercase().replace('_', "").contains("noreturn");
        attribute.name.eq_ignore_ascii_case("noreturn") || attribute.arguments.iter().any(is_named_so)
    };
    if declared.attributes.iter().any(says_noreturn) {
        summary.outcomes.clear();
        summary.source = summary.source.min(Source::Attribute);
    }
    let has = |name| Attribute::find(&declared.attributes, name);
    summary.must_use |= has("warn_unused_result").or(has("nodiscard")).is_some();
    if let Some([dialect, index, first]) = Attribute::find(&declared.attributes, "format")
        && let Ok(index @ 1..) = index.parse::<usize>()
        && let Some(dialect) =
            [("printf", Dialect::Printf), ("scanf", Dialect::Scanf)].iter().find(|own| dialect.ends_with(own.0))
    {
        summary.format = Some(Format { dialect: dialect.1, index: index - 1, has_values: *first != "0" });
    }
    if let Some(format) = summary.format {
        let is_scan = format.dialect == Dialect::Scanf;
        let is_written = if is_scan { Answer::Yes } else { Answer::No };
        summary.rest = Parameter {
            is_kept: Answer::No,
            takes_members: Answer::No,
            is_written,
            is_external: is_scan,
            ..Parameter::default()
        };
    }
    // A prototype's `const` says that it is not written, but not that it is not kept.
    for (index, member) in declared.ty.signature().iter().flat_map(|signature| signature.parameters.iter().enumerate())
    {
        if summary.parameters.len() <= index {
            summary.parameters.push(Parameter::default());
        }
        if member.ty.target().is_some_and(|target| target.is_const && target.is_number()) {
            summary.parameters[index].is_written = Answer::No;
        }
    }
}

/// `family_of` gives the family that a function releases.
pub fn add_contract(summary: &mut Summary, contract: &Contract, family_of: impl Fn(Name) -> Option<Name>, own: Name) {
    let index = |position: &std::num::NonZeroU8| usize::from(position.get() - 1);
    let count = contract.keeps.iter().chain(&contract.frees).map(|position| index(position) + 1).max().unwrap_or(0);
    summary.parameters.resize(count.max(summary.parameters.len()), Parameter::default());
    for position in contract.keeps.iter().chain(&contract.frees).map(index) {
        let is_freed = contract.frees.iter().any(|freed| index(freed) == position);
        let kept = Parameter {
            is_kept: Answer::Yes,
            is_always_kept: !is_freed,
            takes_members: Answer::Yes,
            may_release: is_freed,
            ..Parameter::default()
        };
        let family = summary.releases(position).unwrap_or(own);
        summary.parameters[position] = kept;
        for outcome in &mut summary.outcomes {
            outcome
                .effects
                .retain(|effect| !matches!(effect, Effect::Releases(path, _) if path.is_parameter(position)));
            outcome.effects.extend(is_freed.then(|| Effect::Releases(Path::parameter(position), family)));
        }
    }
    if let Some(release) = contract.allocates.as_deref().map(intern) {
        summary.outcomes = vec![Outcome::of(Range::ANY, Returns::New(family_of(release).unwrap_or(release)))];
    }
    if let Some(may) = contract.may_return_null {
        summary.null = may.then_some(Null::Failure);
        summary.outcomes.retain(|outcome| may || outcome.result != Range::ZERO);
        summary.outcomes.extend(
            (may || summary.outcomes.is_empty())
                .then(|| Outcome::of(if may { Range::ZERO } else { Range::ANY }, Returns::Plain)),
        );
    }
    if contract.never_returns {
        summary.outcomes.clear();
    }
    if let Some(position) = &contract.format {
        summary.format = Some(Format { dialect: Dialect::Printf, index: index(position), has_values: true });
    }
    summary.source = Source::Config;
}
