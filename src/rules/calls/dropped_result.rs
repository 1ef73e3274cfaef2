use crate::analysis::{Answer, Convention, Effect, Outcome};
use crate::rules::Step;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "dropped-result",
    kinds: &[Kind::DroppedResult],
    finds: "A call whose result is thrown away, where the function does nothing else, where its other callers store \
        it in the variable that they pass, or where they all test it before they use what the call fills.",
    why: "The call has no effect, or a variable keeps its old value, or has none.",
    unless: "The function does more in another build.",
    faulty: &[
        "char first(char letter) { «¦letter = »toupper(letter); return letter; }",
        "static unsigned mix(unsigned sum, int byte) { return sum * 31 + byte; }
unsigned hash(const char *text) { unsigned sum = 0; for (; *text; text++) «¦sum = »mix(sum, *text); return sum; }",
        "struct list *list_prepend(struct list *list, int item);
struct list *one(struct list *list) { list = list_prepend(list, 1); return list; }
struct list *two(struct list *list) { list = list_prepend(list, 2); list = list_prepend(list, 3); return list; }
struct list *four(struct list *list) { «¦list = »list_prepend(list, 4); return list; }",
        "struct stat { long st_size; };
long a(const char *path) { struct stat facts; if (stat(path, &facts)) return -1; return facts.st_size; }
int b(const char *path) { struct stat facts; return stat(path, &facts) == 0 && stat(path + 1, &facts) == 0; }
int c(const char *path) { struct stat facts; return stat(path, &facts); }
long d(const char *path) { struct stat facts; «stat(path, &facts);¦if (stat(path, &facts)) return -1;» return facts.st_size; }",
    ],
    correct: &[
        "static int calls;
static int next(void) { return ++calls; }
void f(void) { next(); }",
        "static int twice(int n) { return 2 * n; }
void f(int n) { (void)twice(n); }",
    ],
    checks: &[Check::Statement(check), Check::Statement(ignored_failure)],
};

/// How many other calls must store the result in their argument.
const WITNESSES: usize = 3;

fn check<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Expr(call) = &statement.kind else { return None };
    let (name, given) = call.call().filter(|_| call.is_written() && call.origin == crate::c::Origin::Code)?;
    let is_value_of_block = cx.owners(statement).last().is_none_or(|top| !std::ptr::eq(top, &cx.function.body));
    // Only its other calls can show that a function which we lack has a result.
    let is_stored_elsewhere = || bstr::ByteSlice::contains_str(cx.text, format!("= {name}("));
    let has_result = !call.ty.is_void() && (!call.ty.is_unknown() || is_stored_elsewhere());
    if !has_result || is_value_of_block || cx.is_among_tests() || cx.scope.is_macro_anywhere(name) {
        return None;
    }
    let summary = cx.summary(call)?;
    let is_like_result = |own: &Expr| {
        own.is_place()
            && own.is_exact
            && !own.has_effects()
            && !own.ty.is_const
            && !own.ty.is_array()
            && !own.ty.target().is_some_and(|own| own.is_char() && summary.parameters.len() > 1)
            && own.ty.same(&call.ty).unwrap_or(call.ty.is_unknown() && !own.ty.is_number())
    };
    let store = |target: &Expr| cx.wrap(call, &format!("{} = ", cx.code(target.span)), "");
    // One that returns a single constant is a stub.
    if summary.is_pure && summary.result().single().is_none() && !given.is_empty() {
        let target = given.first().filter(|own| {
            is_like_result(own) || own.is_place() && own.ty.is_char() && summary.source == Source::Library
        });
        let message = format!("{} only works out a result, and this throws it away", cx.callee(call));
        let flaw = Flaw::new(call.operator, LIKELY, message).steps(cx.step_into(call, "changes nothing"));
        return Some(flaw.guess(target.and_then(store)));
    }
    let is_read_later = |own: &Expr| {
        own.variable().is_none()
            || cx.is_in_loop(statement)
            || cx.expressions.iter().any(|later| later.span.start >= call.span.end && later.same(own))
    };
    let index = given.iter().position(|own| is_like_result(own) && is_read_later(own))?;
    // A status is not an updated number, and an argument that comes back as it was needs no storing.
    let is_same = summary.outcomes.iter().any(|own| own.returns == crate::analysis::Returns::Argument(index))
        && call.ty.is_pointer()
        && summary
            .outcomes
            .iter()
            .all(|own| own.returns == crate::analysis::Returns::Argument(index) || own.result == Range::ZERO);
    let is_status = call.ty.is_integer()
        && summary.outcomes.iter().all(|own| own.result.single().is_some() || own.result.high < 0)
        || summary
            .outcomes
            .iter()
            .any(|own| own.result.high < 0 && own.returns != crate::analysis::Returns::Argument(index));
    if is_same || is_status || summary.source == Source::Library {
        return None;
    }
    let (mut stored, mut others, mut example) = (0, 0, None);
    cx.other_calls(call, |site| {
        let argument = site.call.call().and_then(|(_, given)| given.get(index));
        if site.receiver().zip(argument).is_some_and(|(target, argument)| target.same(argument)) {
            stored += 1;
            let message = "another caller stores it here".into();
            example.get_or_insert(Step { file: site.file, byte: site.call.span.start as usize, message });
        }
        others += usize::from(site.is_discarded());
    });
    (stored >= WITNESSES && others == 0).then(|| {
        let message = format!(
            "other callers store the result of {} in the argument that is {} here",
            cx.callee(call),
            cx.quote(&given[index])
        );
        Flaw::new(call.operator, POSSIBLE, message).steps(example).guess(store(&given[index]))
    })
}

/// `stat(path, &facts);` before a use of `facts`, where every other caller looks at the result
fn ignored_failure<'a>(cx: &Context<'a>, statement: &'a Stmt) -> Option<Flaw> {
    let StmtKind::Expr(call) = &statement.kind else { return None };
    let (_, given) =
        call.call().filter(|_| call.is_written() && call.origin == crate::c::Origin::Code && !call.ty.is_void())?;
    let summary = cx.summary(call)?;
    // It is declared with no value, and this call is the first to have it.
    let is_output = |&(index, argument): &(usize, &Expr)| {
        let place = argument.unary("&").or(Some(argument).filter(|own| own.ty.is_array()));
        let Some(variable) = place.and_then(Expr::variable).filter(|&own| !cx.function.variables[own].is_static) else {
            return false;
        };
        let mut before = cx.uses(variable).filter(|used| used.span.end <= call.span.start && cx.is_evaluated(used));
        let leaves = |own: &Outcome| {
            own.effects.contains(&Effect::Leaves(index))
                && own.result.truth() != summary.last_result.map(|own| own != 0)
        };
        let can_fail = match summary.source {
            Source::Library => {
                summary.parameter(index).is_written == Answer::Yes
                    && (summary.null.is_some()
                        || summary.convention == Some(Convention::Status)
                            && given[0].ty.target().is_some_and(|own| own.is_char()))
            }
            _ => summary.last_result.is_some() && summary.outcomes.iter().any(leaves),
        };
        can_fail
            && before.next().is_some_and(|first| cx.user(first).is_none())
            && before.next().is_none()
            && cx.uses(variable).any(|used| used.span.start >= call.span.end)
    };
    let (_, output) = given.iter().enumerate().find(is_output).filter(|_| !cx.is_among_tests())?;
    let (mut used, mut ignored) = (0, 0);
    cx.other_calls(call, |site| *(if site.is_discarded() { &mut ignored } else { &mut used }) += 1);
    (used > WITNESSES && ignored == 0).then(|| {
        let output = output.unary("&").unwrap_or(output);
        let message = format!(
            "if {} fails, {} has no value; {used} other calls nearby look at the result",
            cx.callee(call),
            cx.quote(output)
        );
        Flaw::new(call.operator, POSSIBLE, message)
    })
}
