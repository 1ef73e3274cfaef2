//! Patches for other analyzers' warnings, written from what the warning says and what the core knows.
//!
//! Each file here proposes repairs for some symptoms. The first that [`check`] accepts is the patch.

mod bounds;
mod check;
mod codes;
mod expressions;
mod failure;
mod format;
mod leak;
mod line;
mod null;
mod omitted;
mod patches;
mod portability;
mod released;
mod result;
mod site;
mod unset;
mod unused;

use std::ops::Range;

use rayon::prelude::*;

use super::warnings::{Place, Symptom, Warning};
use crate::c::{Edit, Source, Span, parse_function};
use crate::detect::Unit;
use crate::rules::{Context, HINT, Repair};
use check::Baseline;
pub use line::{drop_harmful, omissions};
pub use patches::Patch;
use patches::Patches;
use site::Site;

/// The most repairs that are checked for one warning.
const ATTEMPTS: usize = 12;
/// The most warnings of one function that are read, because each is checked on the whole function.
const PER_FUNCTION: usize = 64;

const TAB: usize = 8;

/// A repair, with what it does.
struct Proposal {
    repair: Repair,
    reason: String,
}

impl Proposal {
    /// Code to put in the place of each span, which is laid out like the code around it.
    fn rewrite(mut parts: Vec<(Span, String)>, reason: impl Into<String>) -> Self {
        parts.sort_by_key(|part| part.0);
        Self { repair: Repair::Rewrite(parts), reason: reason.into() }
    }

    /// Text to put in the place of each span, as it is.
    fn verbatim(site: &Site, mut parts: Vec<(Span, String)>, reason: impl Into<String>) -> Option<Self> {
        parts.sort_by_key(|part| part.0);
        let span = parts.first()?.0.to(parts.last()?.0).range();
        let is_apart = parts.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start);
        let edits: Vec<_> = parts.into_iter().map(|(at, text)| Edit { span: at.range(), text: text.into() }).collect();
        let edit = is_apart.then(|| Edit { text: Edit::apply(site.cx.text, span.clone(), &edits), span })?;
        Some(Self { repair: Repair::Edit(edit), reason: reason.into() })
    }
}

fn proposals(site: &Site) -> Vec<Proposal> {
    let one = |proposal: Option<Proposal>| Vec::from_iter(proposal);
    match site.symptom {
        Symptom::Unset => unset::initialize(site),
        Symptom::Conversion => format::respell(site),
        Symptom::ExtraValues => one(format::drop_extra_values(site)),
        Symptom::TextAsFormat => one(format::print_as_text(site)),
        Symptom::ScanWidth => one(format::bound_scans(site)),
        Symptom::Realloc => leak::keep_old_block(site),
        Symptom::OpenList => one(leak::end_list(site)),
        Symptom::Leak => leak::release(site),
        Symptom::Unchecked | Symptom::Null => null::guard(site),
        Symptom::ZeroDivisor => null::guard_divisor(site),
        Symptom::UseAfterRelease | Symptom::DoubleRelease => released::reorder(site),
        Symptom::InvalidRelease => one(released::match_origin(site)),
        Symptom::Dangling => one(released::outlive(site)),
        Symptom::IndexBeforeTest => one(bounds::test_first(site)),
        Symptom::Unterminated => one(bounds::terminate(site)),
        Symptom::Overlap => one(bounds::separate(site)),
        Symptom::Overrun => bounds::fit(site),
        Symptom::PointerSize => one(bounds::measure_target(site).or_else(|| bounds::measure_item(site))),
        Symptom::MissingReturn => one(result::supply(site)),
        Symptom::ComparedLiteral => one(expressions::compare_text(site)),
        Symptom::Shift => one(expressions::widen_shift(site)),
        Symptom::NarrowLetter => one(expressions::widen_letter(site)),
        Symptom::SignedIndex => one(expressions::unsign_index(site)),
        Symptom::Parentheses => one(expressions::parenthesize(site)),
        Symptom::UnusedVariable => one(unused::drop_variable(site)),
        Symptom::DeadStore => one(unused::drop_store(site)),
        Symptom::VoidArithmetic => one(portability::count_bytes(site)),
        Symptom::BareNull => one(portability::cast_nulls(site)),
        Symptom::NarrowPointer => one(portability::widen_address(site)),
        Symptom::ImplicitInt => one(portability::state_result(site)),
        Symptom::ConstantOverflow => one(expressions::widen_product(site)),
        Symptom::Slip | Symptom::Advice | Symptom::Unknown => Vec::new(),
    }
}

/// A warning, with its places as bytes of some version of its file.
#[derive(Clone)]
struct Located<'a> {
    warning: &'a Warning,
    symptom: Symptom,
    at: usize,
    trail: Vec<usize>,
    origin: Option<usize>,
    /// Whether it has been moved to a caller, where the names that it quotes mean nothing.
    is_moved: bool,
}

impl<'a> Located<'a> {
    fn new(source: &Source, warning: &'a Warning, symptom: Symptom) -> Option<Self> {
        use bstr::ByteSlice;
        let last = source.line_of_byte(source.bytes.len());
        let byte = |place: &Place| {
            let line = (1..=last).contains(&place.line).then(|| source.line_span(place.line))?;
            let advance = |column: &mut usize, (start, _, letter): (usize, usize, char)| {
                *column += if letter == '\t' && warning.expands_tabs() { TAB - *column % TAB } else { 1 };
                Some((*column, start, letter))
            };
            let letters =
                source.bytes[line.clone()].char_indices().filter(|letter| letter.2 != '\u{feff}').scan(0, advance);
            let mut code = letters.filter(|letter| !letter.2.is_whitespace());
            let own = code.clone().find(|letter| letter.0 >= place.column);
            Some(line.start + own.or(code.next()).map_or(0, |letter| letter.1))
        };
        Some(Self {
            warning,
            symptom,
            at: byte(&warning.place)?,
            trail: warning.trail.iter().filter_map(byte).collect(),
            origin: warning.origin.as_ref().and_then(byte),
            is_moved: false,
        })
    }
}

/// Whether a byte lies in another function than a second one, which the second's function does not call.
fn is_in_caller(source: &Source, byte: usize, second: usize) -> bool {
    let token = |byte: usize| source.tokens_in(byte..byte + 1).start.min(source.tokens().end - 1);
    let inner = source.segment(token(second));
    source.function_at(token(byte)).is_some_and(|own| source.occurrences_in(source.symbol(own.name), inner).is_empty())
}

/// What came of one warning.
enum Outcome {
    Mended(Edit, String),
    /// Every repair that was proposed does harm, or leaves the flaw.
    Refused,
    NothingToDo,
}

/// Gives what an analyzer that we do not know may have meant, with a reason, in the file as it is written.
type Guess<'a> = dyn Fn(&Warning) -> Option<(Edit, String)> + Sync + 'a;

pub struct Mender<'a> {
    pub unit: &'a Unit<'a>,
    pub guess: &'a Guess<'a>,
    pub only_guesses: bool,
}

impl Mender<'_> {
    /// The patches for a file's warnings, in order.
    pub fn mend(&self, source: &Source, warnings: &[Warning]) -> Vec<Patch> {
        let functions = self.unit.program.project.functions(self.unit.file);
        let function_at = |byte: usize| functions.iter().position(|item| item.contains(&byte));
        let locate = |(index, warning)| {
            let mut located = Located::new(source, warning, Symptom::of(warning))?;
            // A result that a caller hands on untested is reported where it is used.
            if let Some(origin) = located.origin.filter(|_| located.symptom == Symptom::Unchecked)
                && is_in_caller(source, origin, located.at)
            {
                (located.at, located.is_moved) = (origin, true);
            }
            Some((function_at(located.at).filter(|_| located.symptom != Symptom::Advice)?, index, located))
        };
        let mut all: Vec<_> = warnings.iter().enumerate().filter_map(locate).collect();
        all.sort_by_key(|(function, index, _)| (*function, *index));
        let of_function = |own: &[(usize, usize, Located)]| {
            let (item, mut patches) = (&functions[own[0].0], Patches::default());
            own.iter()
                .take(PER_FUNCTION)
                .for_each(|(_, index, located)| self.add(&mut patches, source, item, *index, located));
            patches.into_vec()
        };
        all.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(of_function).collect()
    }

    /// Adds a warning's patch to those of its function.
    fn add(&self, patches: &mut Patches, source: &Source, item: &Range<usize>, index: usize, located: &Located) {
        let guess = (self.only_guesses || located.symptom == Symptom::Unknown).then(|| (self.guess)(located.warning));
        let attempt = |source: &Source, item: &Range<usize>, located: &Located, guess: Option<(Edit, String)>| {
            with_site(self.unit, source, item, located, |site, baseline| {
                let mut all = if self.only_guesses { Vec::new() } else { candidates(site, baseline) };
                all.extend(guess.map(|(edit, reason)| Proposal { repair: Repair::Edit(edit), reason }));
                first_accepted(site, baseline, &all)
            })
        };
        let guess = guess.flatten();
        let Some(Outcome::Mended(alone, reason)) = attempt(source, item, located, guess.clone()) else { return };
        if patches.is_empty() {
            return patches.add(source.bytes, alone, index, reason, false);
        }
        if patches.share(&alone, index) {
            return;
        }
        // Two patches that are each right may be wrong together, so this one is written again after the others.
        let (text, moved) = (patches.apply(source.bytes), |byte: usize| patches.moved(source.bytes, byte));
        let trail = located.trail.iter().map(|&byte| moved(byte)).collect();
        let located = Located { at: moved(located.at), trail, origin: located.origin.map(moved), ..located.clone() };
        let item = item.start..item.end + text.len() - source.bytes.len();
        let guess = guess.filter(|(edit, _)| !patches.touches(edit)).map(|(edit, reason)| {
            let start = moved(edit.span.start);
            (Edit { span: start..start + edit.span.len(), ..edit }, reason)
        });
        match attempt(&Source::new(&text), &item, &located, guess) {
            Some(Outcome::Mended(edit, reason)) => {
                let needs_others = edit.text != alone.text;
                patches.add(&text, edit, index, reason, needs_others);
            }
            Some(Outcome::NothingToDo) if located.symptom != Symptom::Unknown => patches.credit(&alone, index),
            _ => {}
        }
    }
}

/// Works on a warning in the configuration of its function that has its line.
fn with_site<T>(
    unit: &Unit,
    source: &Source,
    item: &Range<usize>,
    located: &Located,
    work: impl FnOnce(&Site, &mut Baseline) -> T,
) -> Option<T> {
    let reviewer = unit.reviewer(source);
    let versions = parse_function(&unit.program.project.scope(unit.file), source.bytes, item.clone());
    let contexts: Vec<_> =
        versions.iter().map(|own| Context::new(unit.program, unit.file, source.bytes, own)).collect();
    let line = Span::of(source.line_span(source.line_of_byte(located.at)));
    let has_line = |cx: &&Context| cx.expressions.iter().any(|expr| line.contains(expr.operator));
    let site = Site::new(contexts.iter().find(has_line).or(contexts.first())?, &reviewer, item.clone(), located);
    Some(work(&site, &mut Baseline::new(&site, &contexts)))
}

/// Our own repairs and the rules', the likeliest first.
fn candidates(site: &Site, baseline: &Baseline) -> Vec<Proposal> {
    let of_rules = baseline.flaws().filter(|flaw| flaw.confidence > HINT).flat_map(|flaw| {
        flaw.repairs.iter().map(|repair| Proposal { repair: repair.clone(), reason: flaw.message.clone() })
    });
    // A rule sees the slip behind these symptoms. For the others it only guesses, or mends one place of several.
    match site.symptom {
        // A needless release is a crash, so ours asks more than a rule's guess does.
        Symptom::Leak => proposals(site),
        Symptom::Parentheses if baseline.flaws().next().is_some() => of_rules.collect(),
        Symptom::Overrun | Symptom::UseAfterRelease | Symptom::PointerSize => of_rules.chain(proposals(site)).collect(),
        _ => proposals(site).into_iter().chain(of_rules).collect(),
    }
}

fn first_accepted(site: &Site, baseline: &mut Baseline, all: &[Proposal]) -> Outcome {
    let written = all
        .iter()
        .flat_map(|own| site.reviewer.write(site.cx, &own.repair).into_iter().map(|edit| (edit, &own.reason)));
    match written.take(ATTEMPTS).find(|(edit, _)| baseline.accepts(edit)) {
        Some((edit, reason)) => Outcome::Mended(edit, reason.clone()),
        None if all.is_empty() && !baseline.is_confirmed() => Outcome::NothingToDo,
        None => Outcome::Refused,
    }
}
