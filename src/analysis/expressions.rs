//! Evaluating expressions, as values and as conditions.

use super::doubt::{Cause, Turn};
use super::flow::Harm;
use super::range::Range;
use super::solver::{Solver, States};
use super::state::{State, Trust};
use super::terms::{Term, Value};
use crate::c::ast::{Expr, ExprKind, is_comparison};
use crate::c::types::{Type, TypeKind};
use crate::c::{Name, Origin, intern};

impl<'a> Solver<'a> {
    pub(super) fn evaluate(&mut self, state: &mut State<'a>, expr: &'a Expr) -> Value {
        self.work += 1;
        let value = self.value_of(state, expr);
        if !state.is_dead {
            self.observe(state, expr, value);
        }
        value
    }

    pub(super) fn unknown(&mut self, ty: &Type) -> Value {
        self.terms.unknown(Range::of_type(ty))
    }

    fn value_of(&mut self, state: &mut State<'a>, expr: &'a Expr) -> Value {
        if let Some(number) = expr.constant {
            return self.terms.constant(number);
        }
        match &expr.kind {
            ExprKind::Opaque | ExprKind::Number | ExprKind::Character => self.unknown(&expr.ty),
            ExprKind::String(text) => {
                let length =
                    text.filter(|_| expr.ty.size().is_some()).map(|text| text.find('\0').unwrap_or(text.len()) as u32);
                let text = self.terms.value(Term::Text(expr.id, length), Range::NONZERO);
                let size = expr.ty.size().filter(|_| expr.is_written()).map(|size| self.terms.constant(size));
                self.extents.extend(size.map(|size| (text, size)));
                text
            }
            ExprKind::Global(_, Some(declared)) if let Some(number) = declared.fixed_value() => {
                self.terms.constant(number)
            }
            ExprKind::Global(name, declared) if expr.is_constant() || matches!(expr.ty.kind, TypeKind::Function(_)) => {
                let is_error_number = declared.is_some() && self.scope.standard(name).is_some() && expr.is_constant();
                self.terms.value(Term::Named(name), if is_error_number { Range::new(1, 4095) } else { Range::ANY })
            }
            ExprKind::Variable(_)
            | ExprKind::Global(..)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Unary("*", _) => self.read(state, expr, false),
            ExprKind::Unary("&", operand) => self.address_of(state, operand, false),
            ExprKind::Unary("++" | "--", target) | ExprKind::Postfix(_, target) => self.step(state, expr, target),
            ExprKind::Unary(operator, operand) => {
                let (value, zero) = (self.evaluate(state, operand), self.terms.constant(0));
                let result = match *operator {
                    "!" => return self.terms.operation("==", value, zero),
                    "-" => self.terms.operation("-", zero, value),
                    "~" => self.terms.operation("~", value, value),
                    _ => value,
                };
                self.convert(state, result, &Type::default(), &expr.ty)
            }
            ExprKind::Binary(",", left, right) => {
                self.evaluate(state, left);
                self.evaluate(state, right)
            }
            ExprKind::Binary("&&" | "||", ..) | ExprKind::Conditional(..) => self.either(state, expr),
            ExprKind::Binary(operator, left, right) => {
                let values = [self.evaluate(state, left), self.evaluate(state, right)];
                self.operate(state, expr, operator, [left, right], values)
            }
            ExprKind::Assign(operator, target, value) => self.assign(state, expr, operator, target, value),
            ExprKind::Call(..) => self.call(state, expr, false),
            ExprKind::Cast(operand) if expr.ty.is_void() && operand.is_place() => self.unknown(&expr.ty),
            ExprKind::Cast(operand) => {
                let value = self.evaluate(state, operand);
                self.convert(state, value, &operand.ty, &expr.ty)
            }
            ExprKind::SizeOf(ty, _) => self.size_of(ty).unwrap_or_else(|| self.terms.unknown(Range::POSITIVE)),
            ExprKind::List(items) => {
                for item in items.iter().filter(|item| item.constant.is_none()) {
                    let value = self.evaluate(state, item);
                    self.keep(state, value, Some(expr));
                }
                self.terms.unknown(Range::ANY)
            }
            ExprKind::Block(block) => {
                let (condition, common) = (self.condition, self.common.clone());
                let states = self.execute(block, vec![std::mem::take(state)]);
                (self.condition, self.common) = (condition, common);
                let values = states.into_iter().map(|own| (own.last, own)).collect();
                self.rejoin(state, values)
            }
        }
    }

    /// Makes `state` the merge of some states, and returns the value that stands for all of theirs.
    fn rejoin(&mut self, state: &mut State<'a>, mut all: Vec<(Option<Value>, State<'a>)>) -> Value {
        all.retain(|(_, own)| !own.is_dead);
        let first = all.first().and_then(|(value, _)| *value);
        let value = first.filter(|_| all.iter().all(|(value, _)| *value == first)).unwrap_or_else(|| {
            let ranges = all.iter().map(|(value, own)| value.map_or(Range::ANY, |value| own.range(&self.terms, value)));
            self.terms.unknown(ranges.reduce(Range::join).unwrap_or(Range::ANY))
        });
        *state = State { is_dead: true, ..State::default() };
        for (own_value, mut own) in all {
            own_value.filter(|own| *own != value).into_iter().for_each(|lost| self.lose_sight_of(&mut own, lost));
            self.join(state, own);
        }
        value
    }

    /// `&&`, `||` or `?:` as a value.
    fn either(&mut self, state: &mut State<'a>, expr: &'a Expr) -> Value {
        let (trail, before) = (state.trail, std::mem::take(state));
        let mut all = Vec::new();
        if let ExprKind::Conditional(condition, then, otherwise) = &expr.kind {
            let (holds, fails) = self.branch(condition, before);
            for (side, states) in [(then.as_deref(), holds), (Some(&**otherwise), fails)] {
                for mut own in self.merge(states, expr.span.start) {
                    let value = side
                        .or(Some(&**condition).filter(|first| first.is_place()))
                        .map(|side| self.evaluate(&mut own, side));
                    if value.is_none() {
                        own.resources.retain(|resource| {
                            resource.acquired.is_none_or(|call| !condition.span.contains(call.span))
                        });
                    }
                    all.push((value, own));
                }
            }
        } else {
            let (holds, fails) = self.branch(expr, before);
            for (truth, states) in [(1, holds), (0, fails)] {
                let value = Some(self.terms.constant(truth));
                all.extend(states.into_iter().map(|own| (value, own)));
            }
        }
        let value = self.rejoin(state, all);
        state.trail = trail;
        value
    }

    pub(super) fn convert(&mut self, state: &State<'a>, value: Value, from: &Type, to: &Type) -> Value {
        if from.is_real() != to.is_real() || to.is_real() {
            return self.unknown(to);
        }
        if to.limits().is_none() || matches!(self.terms.term(value), Term::Unset(_)) {
            return value;
        }
        let (range, limits) = (state.range(&self.terms, value), Range::of_type(to));
        match self.terms.constant_of(value) {
            Some(number) => self.terms.constant(to.wrap(number)),
            None if range.is_within(limits) => value,
            None if to.is_bool() => {
                let zero = self.terms.constant(0);
                self.terms.operation("!=", value, zero)
            }
            // Signed arithmetic may not overflow, and what is unknown is taken to fit a signed type.
            None if limits.low < i128::from(i16::MIN) && !from.is_unsigned() => value,
            None => self.terms.value(Term::Converted(value, limits), limits),
        }
    }

    /// Structs, and types that we lack, have a size that is known only by its name.
    pub(super) fn size_of(&mut self, ty: &Type) -> Option<Value> {
        use crate::c::types::Length;
        let name = match (&ty.kind, ty.size()) {
            (_, Some(size)) => return Some(self.terms.constant(size)),
            (TypeKind::Array(element, length), _) => {
                let count = match *length {
                    Length::Fixed(count) => self.terms.constant(count),
                    Length::Named(name, extra) => {
                        let named = self.terms.value(Term::Named(name), Range::ANY);
                        self.terms.offset(named, extra)
                    }
                    Length::Unknown | Length::Open => return None,
                };
                let unit = self.size_of(element)?;
                return Some(self.terms.operation("*", count, unit));
            }
            (TypeKind::Record(Some(tag), _) | TypeKind::Enum(tag), _) => intern(&format!("tag {tag}")),
            _ => ty.alias?,
        };
        Some(self.terms.value(Term::Size(name), Range::POSITIVE))
    }

    /// A pointer moved by some elements.
    pub(super) fn advance(&mut self, pointer: Value, ty: &Type, count: Value) -> Value {
        let unit = match ty.target() {
            Some(target) if target.is_void() => Some(self.terms.constant(1)),
            target => target.and_then(|target| self.size_of(target)),
        };
        let unit = unit.unwrap_or_else(|| self.terms.value(Term::Size("?"), Range::POSITIVE));
        let bytes = self.terms.operation("*", count, unit);
        self.terms.at(pointer, bytes)
    }

    fn operate(
        &mut self,
        state: &mut State<'a>,
        expr: &'a Expr,
        operator: Name,
        [left, right]: [&'a Expr; 2],
        [a, b]: [Value; 2],
    ) -> Value {
        if left.ty.is_real() || right.ty.is_real() {
            return if is_comparison(operator) {
                self.terms.unknown(Range::new(0, 1))
            } else {
                self.terms.unknown(Range::ANY)
            };
        }
        if is_comparison(operator) {
            let [a, b] = self.balanced(state, [left, right], [a, b]);
            return self.terms.operation(operator, a, b);
        }
        match (operator, left.ty.target().is_some(), right.ty.target().is_some()) {
            ("+", true, _) => return self.advance(a, &left.ty, b),
            ("+", _, true) => return self.advance(b, &right.ty, a),
            ("-", true, true) => return self.terms.value(Term::Operation("apart", a, b), Range::ANY),
            ("-", true, _) if !right.ty.is_unknown() => {
                let zero = self.terms.constant(0);
                let back = self.terms.operation("-", zero, b);
                return self.advance(a, &left.ty, back);
            }
            ("/" | "%", ..) if !left.ty.is_unknown() => self.check_divisor(state, right, b, expr),
            ("<<" | ">>", ..) if let Some(size) = left.ty.common(&left.ty).size() => {
                self.note_shift(state, b, 8 * size)
            }
            _ => {}
        }
        let result = self.terms.operation(operator, a, b);
        // A pointer may be hidden in a number, or in a type that we lack.
        for value in [a, b] {
            if self.terms.pointed_to(value) != self.terms.pointed_to(result) {
                self.lose_sight_of(state, value);
            }
        }
        self.convert(
            state,
            result,
            &Type::default(),
            &left.ty.common(if matches!(operator, "<<" | ">>") { &left.ty } else { &right.ty }),
        )
    }

    /// Two sides of a comparison, in their common type.
    fn balanced(&mut self, state: &State<'a>, [left, right]: [&Expr; 2], [a, b]: [Value; 2]) -> [Value; 2] {
        let common = left.ty.common(&right.ty);
        [self.convert(state, a, &left.ty, &common), self.convert(state, b, &right.ty, &common)]
    }

    pub(super) fn check_divisor(&mut self, state: &State<'a>, divisor: &'a Expr, value: Value, user: &'a Expr) {
        self.note_domain(state, value, Range::NONZERO);
        let (range, (base, by)) = (state.range(&self.terms, value), self.terms.linear(value));
        if range == Range::ZERO {
            let binding = self.binding_read(divisor, value);
            let cause = binding.map_or(Cause::plain(None), |binding| self.cause_of(state, &binding));
            self.report(state, Harm::ZeroDivisor, divisor, user, cause);
        } else if let Some(&source) = self.external.get(&base)
            && range.contains(0)
            && by == 0
            && !state.is_tested(&self.terms, base)
        {
            self.report(state, Harm::UnboundedDivisor, divisor, user, Cause::plain(Some(source)));
        }
    }

    fn assign(
        &mut self,
        state: &mut State<'a>,
        expr: &'a Expr,
        operator: Name,
        target: &'a Expr,
        source: &'a Expr,
    ) -> Value {
        self.receiver = Some((target, source.uncast().id));
        let mut value = self.evaluate(state, source);
        let copied = self.binding_read(source, value).filter(|_| state.range(&self.terms, value) == Range::ZERO);
        let is_doubtful = copied.is_some_and(|binding| {
            let cause = self.cause_of(state, &binding);
            self.is_doubtful(state, cause, source)
                || !self.dead_ends(state, cause.time).is_empty()
                || binding.trust != Trust::Firm
        });
        let place = self.place(state, target, true);
        if operator != "=" {
            let old = self.load(state, place, target);
            self.observe(state, target, old);
            value = self.operate(state, expr, &operator[..operator.len() - 1], [target, source], [old, value]);
        }
        value = self.convert(state, value, &source.ty, &target.ty);
        if let ExprKind::Index(pointer, _) | ExprKind::Unary("*", pointer) = &target.kind {
            self.check_writable(state, pointer, self.terms.object_of(place), expr);
        }
        self.store(state, place, value, expr, target);
        if let Some(binding) = state.store.last_mut().filter(|binding| is_doubtful && binding.place == place) {
            binding.trust = Trust::Doubtful;
        }
        value
    }

    fn step(&mut self, state: &mut State<'a>, expr: &'a Expr, target: &'a Expr) -> Value {
        let place = self.place(state, target, true);
        let old = self.load(state, place, target);
        self.observe(state, target, old);
        let by = if matches!(expr.kind, ExprKind::Postfix("++", _) | ExprKind::Unary("++", _)) { 1 } else { -1 };
        let count = self.terms.constant(by);
        let new =
            if target.ty.is_pointer() { self.advance(old, &target.ty, count) } else { self.terms.offset(old, by) };
        // A counter is taken not to wrap on its way up.
        let is_rising =
            by > 0 && self.terms.constant_of(new).is_none() && target.ty.size().is_some_and(|size| size >= 4);
        let new = if is_rising { new } else { self.convert(state, new, &Type::default(), &target.ty) };
        self.store(state, place, new, expr, target);
        if matches!(expr.kind, ExprKind::Postfix(..)) { old } else { new }
    }

    pub(super) fn branch_all(&mut self, condition: &'a Expr, states: States<'a>) -> (States<'a>, States<'a>) {
        let (mut all_holding, mut all_failing) = (Vec::new(), Vec::new());
        for state in states {
            let (holds, fails) = self.branch(condition, state);
            all_holding.extend(holds);
            all_failing.extend(fails);
        }
        (all_holding, all_failing)
    }

    fn branch(&mut self, condition: &'a Expr, mut state: State<'a>) -> (States<'a>, States<'a>) {
        match &condition.kind {
            _ if state.is_dead || self.is_spent() => (Vec::new(), Vec::new()),
            _ if condition.constant.is_some() => self.split(condition, state),
            ExprKind::Unary("!", operand) => {
                let (holds, fails) = self.branch(operand, state);
                (fails, holds)
            }
            ExprKind::Binary(operator @ ("==" | "!="), left, right) if left.is_truth() && right.constant == Some(0) => {
                let (holds, fails) = self.branch(left, state);
                if *operator == "==" { (fails, holds) } else { (holds, fails) }
            }
            ExprKind::Binary(operator @ ("&&" | "||"), left, right) => {
                let (holds, fails) = self.branch(left, state);
                let (going_on, mut settled) = if *operator == "&&" { (holds, fails) } else { (fails, holds) };
                let going_on = self.merge(going_on, right.span.start);
                let (holds, fails) = self.branch_all(right, going_on);
                let (agreeing, others) = if *operator == "&&" { (fails, holds) } else { (holds, fails) };
                settled.extend(agreeing);
                let settled = self.merge(settled, right.span.start);
                if *operator == "&&" { (others, settled) } else { (settled, others) }
            }
            ExprKind::Binary(",", left, right) => {
                self.evaluate(&mut state, left);
                self.branch(right, state)
            }
            ExprKind::Cast(operand) if operand.is_truth() => self.branch(operand, state),
            ExprKind::Conditional(first, Some(then), otherwise) => {
                let (holds, fails) = self.branch(first, state);
                let ((a, b), (c, d)) = (self.branch_all(then, holds), self.branch_all(otherwise, fails));
                ([a, c].concat(), [b, d].concat())
            }
            _ => self.split(condition, state),
        }
    }

    /// Forks on a test that has no parts.
    fn split(&mut self, test: &'a Expr, mut state: State<'a>) -> (States<'a>, States<'a>) {
        let value = self.evaluate(&mut state, test);
        if state.is_dead {
            return (Vec::new(), Vec::new());
        }
        self.check_test(&state, test, value);
        self.note_tested(value);
        match state.range(&self.terms, value).truth() {
            _ if test.ty.is_void() => return (vec![state], Vec::new()),
            Some(true) => return (vec![state], Vec::new()),
            Some(false) => return (Vec::new(), vec![state]),
            None => {}
        }
        let [holds, fails] = [(state.clone(), true), (state, false)].map(|(mut own, holds)| {
            if self.is_fixed(value) {
                self.decide(&mut own, test, Turn::MayExit);
            }
            self.decide(&mut own, test, self.test_turn(holds, self.is_about_result(value)));
            // A test inside a macro says nothing of what the author expects here.
            let shown = Some(test).filter(|test| {
                test.origin != Origin::Macro && test.is_exact && self.condition.is_none_or(|whole| whole.is_exact)
            });
            own.assume(&self.terms, value, if holds { Range::NONZERO } else { Range::ZERO }, shown, self.time);
            self.settle(&mut own);
            if own.is_dead { Vec::new() } else { vec![own] }
        });
        (holds, fails)
    }

    fn note_tested(&mut self, value: Value) {
        self.tested.insert(value);
        if let Term::Operation(_, a, b) = self.terms.term(value) {
            self.tested.extend([a, b].map(|side| self.terms.linear(side).0));
        }
    }

    /// Whether a test only asks how the latest call ended.
    fn is_about_result(&self, value: Value) -> bool {
        let tested = match self.terms.term(value) {
            Term::Operation(operator, a, b) if is_comparison(operator) && self.is_fixed(b) => a,
            _ => value,
        };
        let call = self.calls.get(&self.terms.linear(tested).0).filter(|call| call.span.start >= self.last_fork);
        let summary = call.and_then(|call| self.flow.summary(call.call()?.0));
        summary.is_some_and(|own| {
            own.null == Some(super::Null::Failure)
                || own.convention.is_some_and(|own| own != super::Convention::Order)
                || own.outcomes.iter().any(|own| own.result.high < 0)
        })
    }

    /// Whether a value is a constant that we do not know, so that only one side of a test of it is real.
    fn is_fixed(&self, value: Value) -> bool {
        match self.terms.term(value) {
            Term::Named(_) | Term::Constant(_) | Term::Size(_) => true,
            Term::Operation(_, a, b) => self.is_fixed(a) && self.is_fixed(b),
            Term::Offset(inner, _) | Term::Converted(inner, _) => self.is_fixed(inner),
            _ => false,
        }
    }

    fn check_test(&mut self, state: &State<'a>, test: &'a Expr, value: Value) {
        let (subject, pointer) = match (test.comparison(), self.terms.term(value)) {
            (Some(("==" | "!=", subject, null)), Term::Operation(_, a, b)) if null.constant == Some(0) => {
                (subject, if self.terms.constant_of(a).is_some() { b } else { a })
            }
            _ => (test, value),
        };
        if let Some(&(_, Some(first))) = state.used.iter().find(|(used, _)| *used == pointer) {
            self.report(state, Harm::TestAfterUse, subject, test, Cause::plain(Some(first)));
        }
    }
}
