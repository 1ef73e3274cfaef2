//! The solver's working state. It runs a function's syntax tree on symbolic values, with a few states at each point.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use super::doubt::Decision;
use super::flow::{Flow, Harm, Seen};
use super::inferred::Inferred;
use super::merge::Suspect;
use super::range::Range;
use super::state::{Binding, State, Time, Trust};
use super::summary::Null;
use super::terms::{Location, Object, Term, Terms, Value};
use crate::c::ast::{Definition, Expr, ExprKind, Stmt, StmtKind};
use crate::c::{Name, Span};
use crate::project::{File, FileScope};

/// How many times each expression may be evaluated, on average, before the function is given up.
const EFFORT: usize = 96;

pub(super) type States<'a> = Vec<State<'a>>;

/// Where `break` and `continue` lead.
pub(super) struct Target<'a> {
    pub span: Span,
    pub breaks: States<'a>,
    /// None for a `switch`.
    pub continues: Option<States<'a>>,
    /// For a `switch`, the states that wait for their case, each with its value.
    pub waiting: Vec<(State<'a>, Value)>,
    /// Its subject and its cases.
    pub cases: Option<(&'a Expr, Vec<&'a Expr>)>,
}

pub(super) struct Solver<'a> {
    pub program: &'a Program<'a>,
    pub scope: FileScope<'a>,
    pub function: &'a Definition,
    /// How many summaries wait for this one. None for the function being checked.
    pub depth: Option<usize>,
    pub terms: Terms,
    pub flow: Flow<'a>,
    pub inferred: Inferred,
    pub work: usize,
    pub time: Time,

    /// For each variable, the last byte from which a path can still reach a use of it.
    pub last_uses: Vec<u32>,
    /// For each variable, whether it is ever assigned, which shows that its type is no array.
    pub is_assigned: Vec<bool>,
    /// For each variable, whether anything gives it a value that does not depend on its old one.
    pub is_set: Vec<bool>,
    /// For each variable, whether something that we cannot see may have its address.
    pub is_exposed: Vec<bool>,
    pub labels: FxHashMap<Name, Span>,
    /// The labels that a later `goto` jumps back to.
    pub loop_labels: FxHashSet<Name>,
    /// The variables and their members that the function releases, each with the call.
    pub released: Vec<(&'a Expr, &'a Expr)>,
    /// The target of the assignment being evaluated, and the id of its value.
    pub receiver: Option<(&'a Expr, usize)>,

    pub targets: Vec<Target<'a>>,
    pub jumps: FxHashMap<Name, States<'a>>,
    pub loop_depth: usize,
    /// Tells the results of one call in different rounds of a loop apart.
    pub round: u32,
    /// Whether a path was cut off where it went round again.
    pub has_cut_paths: bool,
    /// Above zero inside the arguments of an unknown macro, which may not evaluate them.
    pub quiet: usize,
    /// Whether the current statement is the last of a branch.
    pub ends_branch: bool,

    pub trail: Vec<Decision<'a>>,
    /// The condition being evaluated, and the suspects that all the states at it have. None stands for all.
    pub condition: Option<&'a Expr>,
    pub common: Option<Rc<[Suspect]>>,
    /// For each condition whose two sides meet again, its statement.
    pub rejoins: FxHashMap<usize, Span>,
    pub loop_conditions: FxHashSet<usize>,
    /// The end of the latest statement at which paths met. Every state has made the calls after it.
    pub last_fork: u32,
    /// For each hazard and loss, its index in the flow and how often it was met.
    pub hazards: FxHashMap<(Harm, usize), (usize, u32)>,
    pub losses: FxHashMap<(usize, Span), usize>,

    pub last_read: Option<Binding<'a>>,
    pub calls: FxHashMap<Value, &'a Expr>,
    pub nullable: FxHashMap<Value, Null>,
    /// The numbers from outside, each with the call that gave it.
    pub external: FxHashMap<Value, &'a Expr>,
    /// The size in bytes of what each pointer points to.
    pub extents: FxHashMap<Value, Value>,
    /// The values that some path has compared with something.
    pub tested: FxHashSet<Value>,
    pub measured: FxHashSet<Value>,
    /// The ids of the calls and declarations that fill a whole object with zeros.
    pub zeroing: FxHashSet<usize>,
}

impl<'a> Solver<'a> {
    pub fn run(program: &'a Program<'a>, file: File, function: &'a Definition, depth: Option<usize>) -> Self {
        let count = function.variables.len();
        let mut this = Self {
            program,
            scope: program.project.scope(file),
            function,
            depth,
            terms: Terms::default(),
            flow: Flow { is_followed: function.unknowns == 0, ..Flow::default() },
            inferred: Inferred::new(function),
            work: 0,
            time: 0,
            last_uses: vec![0; count],
            is_assigned: vec![false; count],
            is_set: vec![false; count],
            is_exposed: function.variables.iter().map(|variable| variable.is_static || variable.has_cleanup).collect(),
            labels: Default::default(),
            loop_labels: Default::default(),
            released: Vec::new(),
            receiver: None,
            targets: Vec::new(),
            jumps: Default::default(),
            loop_depth: 0,
            round: 0,
            has_cut_paths: false,
            quiet: 0,
            ends_branch: false,
            trail: Vec::new(),
            condition: None,
            common: None,
            rejoins: Default::default(),
            loop_conditions: Default::default(),
            last_fork: 0,
            hazards: Default::default(),
            losses: Default::default(),
            last_read: None,
            calls: Default::default(),
            nullable: Default::default(),
            external: Default::default(),
            extents: Default::default(),
            tested: Default::default(),
            measured: Default::default(),
            zeroing: Default::default(),
        };
        if this.flow.is_followed {
            this.flow.seen = vec![None; if depth.is_none() { function.expressions } else { 0 }];
            this.survey(&function.body, 0);
            if depth.is_none() {
                this.find_released();
            }
            let entry = this.entry();
            for state in this.execute(&function.body, vec![entry]) {
                this.leave(state, None, None);
            }
        }
        this
    }

    /// Finds the labels, and how far each variable lives. `loop_end` is the end of the outermost loop around it.
    fn survey(&mut self, statement: &'a Stmt, loop_end: u32) {
        let is_loop = matches!(statement.kind, StmtKind::Loop(_));
        let loop_end = if is_loop { loop_end.max(statement.span.end) } else { loop_end };
        match statement.kind {
            StmtKind::Label(name) => drop(self.labels.insert(name, statement.span)),
            StmtKind::Goto(name) if self.labels.contains_key(name) => drop(self.loop_labels.insert(name)),
            _ => {}
        }
        for root in statement.expressions() {
            root.walk(&mut |expr| {
                if let Some(index) = expr.variable() {
                    self.last_uses[index] = self.last_uses[index].max(root.span.end).max(loop_end);
                }
                expr.changed().and_then(Expr::variable).into_iter().for_each(|index| self.is_assigned[index] = true);
                let set = expr.assignment().map(|own| own.0).or(expr.unary("&"));
                set.and_then(Expr::variable).into_iter().for_each(|index| self.is_set[index] = true);
                if let ExprKind::Call(callee, given) = &expr.kind
                    && matches!(callee.kind, ExprKind::Global(name, None) if crate::c::is_upper(name))
                {
                    given.iter().filter_map(Expr::variable).for_each(|index| self.is_set[index] = true);
                }
            });
        }
        statement.children().for_each(|child| self.survey(child, loop_end));
    }

    fn entry(&mut self) -> State<'a> {
        let mut state = State::default();
        for (index, variable) in self.function.variables.iter().enumerate().filter(|(_, own)| own.is_parameter) {
            let value = self.terms.value(Term::Parameter(index), Range::of_type(&variable.ty));
            let place = self.terms.place(Location::Local(index));
            let is_pointer = !variable.ty.is_number();
            state.store.push(Binding { place, value, set_by: None, time: 0, trust: Trust::Firm, is_pointer });
        }
        state
    }

    pub fn tick(&mut self) -> Time {
        self.time += 1;
        self.time
    }

    pub fn is_spent(&mut self) -> bool {
        self.flow.is_followed &= self.work <= EFFORT * (self.function.expressions + 100);
        !self.flow.is_followed
    }

    /// Whether only this function can see an object.
    pub fn is_private(&self, object: Object) -> bool {
        matches!(object, Object::Local(index) if !self.is_exposed[index])
    }

    pub fn observe(&mut self, state: &State<'a>, expr: &Expr, value: Value) {
        if self.depth.is_some() {
            return;
        }
        let range = state.range(&self.terms, value);
        let result = if let Term::Converted(inner, _) = self.terms.term(value) { inner } else { value };
        let producer = self.calls.get(&result).copied();
        let slot = &mut self.flow.seen[expr.id];
        *slot = Some(match *slot {
            None => Seen { range, producer, visits: 1 },
            Some(seen) => Seen {
                range: seen.range.join(range),
                producer: producer.filter(|own| seen.producer.is_some_and(|other| other.id == own.id)),
                visits: seen.visits + 1,
            },
        });
    }

    pub fn into_flow(mut self) -> Flow<'a> {
        if !self.flow.is_followed {
            return Flow { summaries: self.flow.summaries, ..Flow::default() };
        }
        for (index, count) in self.hazards.into_values() {
            let hazard = &mut self.flow.hazards[index];
            hazard.is_always = self.flow.seen[hazard.subject.id].is_some_and(|seen| seen.visits <= count);
        }
        self.flow
    }
}
