use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::siblings::{self, Renaming};
use crate::c::ast::Variable;
use crate::c::spelling::renaming;
use crate::c::types::Type;
use crate::c::{Kind as Lexical, Origin, Scope, Token, has_piece, intern, is_upper};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "sibling-outlier",
    kinds: &[Kind::HalfRenamed],
    finds: "A statement, branch, case, operand or function that copies its neighbour, renames something, and keeps \
        the old name in one place.",
    why: "That is what an edit of a copy looks like when it misses a place.",
    unless: "The two are meant to share that one value.",
    faulty: &[
        "struct point { int x, y; };
int distance(struct point a, struct point b)
{
    int dx = a.x - b.x;
    int dy = a.y - b.«x¦y»;
    return dx * dx + dy * dy;
}",
        "struct box { int left, top; };
void move(struct box *to, const struct box *from)
{
    to->left = from->left;
    to->top = from->«left¦top»;
}",
        "struct user { char *name, *mail; };
void show(struct user *u) { if (u->name) puts(u->name); if (u->mail) puts(u->«name¦mail»); }",
        "struct s { int a, b, c; };
int equal(struct s *p, struct s *q) { return p->a == q->a && p->b == q->«a¦b» && p->c == q->c; }",
        r#"struct limits { int hot_share, warm_share; };
void put(const char *label, int value);
void show(struct limits *l) { put("hot_share", l->hot_share); put("warm_share", l->«hot_share¦warm_share»); }"#,
        "enum { KIND_HOST, KIND_USER }; enum { SHOW_HOST = 1, SHOW_USER = 2 };
int shows(int kind, int bits) { switch (kind) { case KIND_HOST: return bits & SHOW_HOST; case KIND_USER: return bits & «SHOW_HOST¦SHOW_USER»; } return 0; }",
        "struct job { int owner, group; };
int owner_of(struct job *job, int *owner) { *owner = job->owner; return 0; }
int group_of(struct job *job, int *group) { *group = job->«owner¦group»; return 0; }",
        r#"void say(const char *, const char *);
void both(const char *name, const char *mail) { say(name ? name : "none", mail ? «name¦mail» : "none"); }"#,
    ],
    correct: &[
        "struct list { int size, count, used; };
void clone(struct list *to, struct list *from) { to->used = from->used; to->count = from->count; to->size = from->count; }",

        "struct p { int x, y; };
void turn(struct p *to, const struct p *from) { to->x = from->y; to->y = from->x; }",
        "struct r { int start, end; };
void shift(struct r *a, struct r *by) { a->start += by->start; a->end += by->start; }",
        "struct n { struct n *next, *prev; };
void init(struct n *n) { n->next = n; n->prev = n; }",
    ],
    checks: &[Check::Function(check)],
};

/// How many siblings on each side of a stretch are compared with it.
const REACH: usize = 4;
/// How many of the changes between two siblings are tried as the renaming.
const CHANGES: usize = 4;
/// The most words between two siblings that are beside each other, that are close, and that are compared at all.
const BESIDE: usize = 1;
const CLOSE: usize = 32;
const FAR: usize = 60;
/// Code that mentions a name more often than this is about that name, and uses it in every way.
const COMMON: usize = 14;

struct Function<'c, 'a> {
    cx: &'c Context<'a>,
    words: Vec<Token>,
    /// The variable, global or member that ends at each byte.
    named: OnceCell<FxHashMap<u32, &'a Expr>>,
}

/// A word that a copy keeps, although its renaming would make another name of it.
struct Stale<'w> {
    original: &'w [Token],
    copy: &'w [Token],
    at: usize,
    /// What it would be.
    name: String,
    renaming: Renaming,
    /// The words that were renamed.
    renamed: Vec<usize>,
    /// How many words changed in some other way.
    others: usize,
}

fn check(cx: &Context) -> Vec<Flaw> {
    let function = Function { cx, words: cx.words(cx.function.body.span), named: OnceCell::new() };
    let mut all = Vec::new();
    for group in siblings::groups(cx, &function.words) {
        for (index, copy) in group.iter().enumerate() {
            let near = group[index.saturating_sub(REACH)..index].iter().rev().chain(group[index..].iter().take(REACH));
            let is_apart =
                |other: &&[Token]| span(other).start >= span(copy).end || span(copy).start >= span(other).end;
            all.extend(function.outlier(copy, &near.copied().filter(is_apart).collect::<Vec<_>>()));
        }
    }
    if let [own, others @ ..] = &siblings::functions(cx)[..] {
        all.extend(function.outlier(own, &others.iter().map(Vec::as_slice).collect::<Vec<_>>()));
    }
    all.sort_by(|a, b| a.at.cmp(&b.at).then(b.confidence.total_cmp(&a.confidence)));
    all.dedup_by_key(|flaw| flaw.at);
    all.truncate(if all.is_empty() || cx.is_among_tests() { 0 } else { crate::rules::PER_RULE });
    all
}

fn span(words: &[Token]) -> crate::c::Span {
    words[0].span.to(words[words.len() - 1].span)
}

/// Whether a word follows `.` or `->`.
fn is_member(words: &[Token], index: usize) -> bool {
    index.checked_sub(1).is_some_and(|before| matches!(words[before].text, "." | "->"))
}

impl<'a> Function<'_, 'a> {
    fn expression(&self, word: &Token) -> Option<&'a Expr> {
        let is_named = |expr: &&Expr| {
            expr.origin != Origin::Macro
                && matches!(expr.kind, ExprKind::Variable(_) | ExprKind::Global(..) | ExprKind::Member(..))
        };
        let all = || self.cx.expressions.iter().copied().filter(is_named).map(|expr| (expr.span.end, expr)).collect();
        self.named.get_or_init(all).get(&word.span.end).copied()
    }

    /// The name, spelled so but for its case, that could stand in the place of a word.
    fn substitute(&self, word: &Token, name: &str) -> Option<String> {
        let (cx, expr) = (self.cx, self.expression(word));
        let fits = |ty: &Type| {
            expr.is_none_or(|own| {
                own.ty.decayed().same(&ty.decayed()) != Some(false) || own.ty.is_number() && ty.is_number()
            })
        };
        let is_used = || self.words.iter().any(|own| own.text == name).then(|| name.to_owned());
        if let Some(Expr { kind: ExprKind::Member(_, whole, _), .. }) = expr {
            let Some(record) = whole.ty.target().unwrap_or(&whole.ty).record(&cx.scope) else { return is_used() };
            let member = record.members.iter().find(|own| own.name.eq_ignore_ascii_case(name));
            return member.filter(|own| fits(&own.ty)).map(|own| own.name.into());
        }
        let is_macro = |name: &str| cx.scope.macro_named(intern(name), word.span.start as usize).is_some();
        let mut variables = cx.function.variables.iter().filter(|own| own.name.eq_ignore_ascii_case(name)).peekable();
        if variables.peek().is_some() {
            let is_visible =
                |own: &&Variable| own.is_parameter || own.scope.contains(word.span) && own.span.start < word.span.start;
            return variables.rfind(is_visible).filter(|own| fits(&own.ty)).map(|own| own.name.into());
        }
        if expr.map_or(!is_upper(word.text) && !is_macro(word.text), |own| own.variable().is_some()) {
            return None;
        }
        let is_known = is_macro(name) || cx.scope.declared(intern(name)).is_some_and(|own| fits(&own.ty));
        if is_known { Some(name.into()) } else { is_used().filter(|_| is_upper(name)) }
    }

    fn stale<'w>(
        &self,
        original: &'w [Token],
        copy: &'w [Token],
        changed: &[usize],
        renaming: Renaming,
    ) -> Option<Stale<'w>> {
        let is_renamed = |&at: &usize| renaming.explains(original[at].text, copy[at].text);
        let renamed: Vec<_> = changed.iter().copied().filter(is_renamed).collect();
        renamed.first().filter(|_| changed.len() - renamed.len() <= 1)?;
        let kept = (0..copy.len()).filter(|at| copy[*at].kind == Lexical::Name && !changed.contains(at));
        let mut stale = kept.filter_map(|at| Some((at, self.substitute(&copy[at], &renaming.apply(copy[at].text)?)?)));
        let (at, name) = stale.next().filter(|_| stale.next().is_none())?;
        // One that has both names relates them on purpose.
        let has_both = original.iter().any(|word| word.text == name);
        let others = changed.len() - renamed.len();
        (!has_both).then_some(Stale { original, copy, at, name, renaming, renamed, others })
    }

    /// How many words lie between two stretches. Functions count as beside each other.
    fn gap(&self, a: &[Token], b: &[Token]) -> usize {
        let (first, second) = (span(a).min(span(b)), span(a).max(span(b)));
        let before = |byte: u32| self.words.partition_point(|word| word.span.start < byte);
        before(second.start) - before(first.end)
    }

    /// How sure it is that a stale word is a slip, given all the copy's siblings.
    fn confidence(&self, stale: &Stale, siblings: &[&[Token]]) -> Option<f32> {
        let Stale { original, copy, at, ref name, renaming: ref change, others, .. } = *stale;
        let (first, renamed, word) = (stale.renamed[0], stale.renamed.len(), copy[at].text);
        let mut thirds: Vec<_> = siblings.iter().filter(|own| own[first].text != original[first].text).collect();
        if thirds.iter().any(|third| third[at].text == word) || has_piece(&change.old, &["true", "false", "null"]) {
            return None;
        }
        thirds.dedup_by_key(|third| third[first].text);
        let follows = |third: &&&&[Token]| {
            Renaming::between(original[first].text, third[first].text).any(|own| own.explains(word, third[at].text))
        };
        let confirms = thirds.iter().filter(|third| third[first].text != copy[first].text).filter(follows).count();
        let count = |words: &[Token], name: &str| words.iter().filter(|own| own.text == name).count();
        // The function has no other use for the name that is missing here.
        let is_starved = count(&self.words, name) <= count(copy, name);
        let (gap, is_later) = (self.gap(original, copy), span(original) < span(copy));
        let is_whole = count(copy, name) > 0;
        let is_guarded = is_whole && stale.is_guarded() && count(&self.words, word) <= COMMON;
        let is_opposite = renaming(word, name).is_some();
        let is_axis = is_opposite && has_piece(&change.old, &["x", "y", "w", "width", "uid", "gid"]);
        let is_exact = others == 0 && is_later;
        let is_called = copy.get(at + 1).is_some_and(|next| next.text == "(");
        let is_numbered = change.old.bytes().all(|byte| byte.is_ascii_digit());
        match () {
            () if is_whole
                && renamed < 3
                && stale.renamed.iter().all(|&own| is_member(copy, own) != is_member(copy, at))
                && !is_guarded =>
            {
                None
            }
            // `packet->data.data` and `packet->data.length`
            () if copy.get(at + 1).is_some_and(|next| next.text == ".")
                && at + 2 == first
                && original[first].text == word =>
            {
                None
            }
            () if renamed == 1 && confirms == 0 && has_piece(&change.old, &["start", "begin", "first", "min"]) => None,
            () if is_axis && is_exact && gap <= BESIDE && renamed >= 2 && stale.is_operand() => Some(CERTAIN),
            () if is_axis && is_exact && gap <= BESIDE => Some(if renamed >= 2 { LIKELY } else { POSSIBLE }),
            // One function often serves for both, and numbers run in many patterns.
            () if is_numbered && copy[0].span == self.cx.function.name_span => None,
            // Short variables are passed round in every way.
            () if word.len() == 1 && !is_member(copy, at) && confirms == 0 && !is_opposite => None,
            () if is_called || is_numbered => {
                (renamed >= 5 && is_exact && (is_starved || is_numbered)).then_some(POSSIBLE)
            }
            // One member is often filled from another on purpose.
            () if renamed == 1 && stale.is_plain_copy() => {
                let is_shared = has_piece(&change.old, &["start", "begin", "first", "min", "next", "prev"]);
                (is_opposite && is_exact && gap == 0 && !is_shared).then_some(POSSIBLE)
            }
            () if renamed >= 3 && is_later || confirms >= 2 && gap <= CLOSE => Some(LIKELY),
            () if is_starved && is_later && gap <= FAR && (others == 0 || renamed + confirms >= 2) => Some(POSSIBLE),
            () => (is_guarded && is_exact && gap <= BESIDE).then_some(POSSIBLE),
        }
    }

    fn outlier(&self, copy: &[Token], siblings: &[&[Token]]) -> Option<Flaw> {
        let against = |original: &&[Token]| {
            let changed: Vec<_> = (0..copy.len()).filter(|&at| copy[at].text != original[at].text).collect();
            let changes =
                changed.iter().take(CHANGES).flat_map(|&at| Renaming::between(original[at].text, copy[at].text));
            let mut candidates = changes.filter_map(|change| self.stale(original, copy, &changed, change));
            let (confidence, stale) = candidates.find_map(|own| Some((self.confidence(&own, siblings)?, own)))?;
            let (cx, word, Renaming { old, new, .. }) = (self.cx, copy[stale.at], &stale.renaming);
            let message = format!(
                "this copies line {} with `{new}` for `{old}`, but keeps `{}`",
                cx.line(span(original)),
                word.text
            );
            Some(
                Flaw::new(word.span, confidence, message)
                    .repair(cx.replace(word.span, stale.name), confidence == CERTAIN),
            )
        };
        siblings.iter().find_map(against).filter(|_| !self.cx.has_directive(span(copy)))
    }
}

impl Stale<'_> {
    /// Whether some words only name a place.
    fn is_place(words: &[Token]) -> bool {
        words.iter().all(|word| word.kind == Lexical::Name || matches!(word.text, "." | "->"))
    }

    /// `if (mail) puts(name);` and `mail ? name : "none"`
    fn is_guarded(&self) -> bool {
        let first = self.renamed[0];
        let after: Vec<_> = self.copy[first + 1..].iter().take(3).map(|word| word.text).collect();
        let (start, end) = if self.copy[0].text == "if" { (2, ")") } else { (0, "?") };
        (start..self.at).contains(&first)
            && Self::is_place(&self.copy[start..first])
            && (after.starts_with(&[end]) || after == ["!=", "NULL", end])
    }

    /// `a.y - b.x`, where the same member is renamed in the other operand of a sum or a difference
    fn is_operand(&self) -> bool {
        self.renamed.iter().any(|&other| {
            let mut between =
                self.copy[other.min(self.at)..other.max(self.at)].split(|word| matches!(word.text, "-" | "+"));
            self.copy[other].text == self.name
                && is_member(self.copy, other)
                && is_member(self.copy, self.at)
                && between.all(Self::is_place)
        })
    }

    /// `to->size = from->count;`
    fn is_plain_copy(&self) -> bool {
        let mut sides = self.copy[..self.copy.len() - 1].split(|word| word.text == "=");
        self.at + 2 == self.copy.len() && sides.clone().count() == 2 && sides.all(Self::is_place)
    }
}
