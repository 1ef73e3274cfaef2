//! What the solver found in one function.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::range::Range;
use super::state::Resource;
use super::summary::Summary;
use crate::c::ast::{Expr, Stmt};
use crate::c::{Name, Span};

/// Each says what its hazard's `cause` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Harm {
    /// A null pointer is used. The cause is the assignment or the test.
    Null,
    /// The result of a call that may return null is used with no test.
    MaybeNull,
    /// A pointer is tested for null after its use, which is the cause.
    TestAfterUse,
    /// The cause is the declaration, or the call that leaves it unset.
    Unset,
    /// A call reads this member of what it is given, or all of it if the name is empty. The cause is the declaration.
    UnsetForCall(Name),
    /// The cause of these two is the release.
    UseAfterRelease,
    DoubleRelease,
    /// What is released is not the start of a block on the heap.
    NotOnHeap,
    /// It is released as another family than this. The cause acquired it.
    WrongRelease(Name),
    /// It is released although the cause has just kept it.
    ReleaseOfKept,
    /// The cause has taken the lock already.
    Relock,
    /// The cause has released the lock already.
    Reunlock,
    /// An index or a size passes the end by this many elements or bytes. The cause is the test that bounds it, if any.
    Overrun(i128),
    Underrun,
    /// A call accesses this index, which the array that it is given, or its own, does not have.
    Reached(i128),
    /// A string does not fit by this many bytes. The cause allocated the buffer, if anything did.
    StringOverrun(i128),
    /// The cause gave a number from outside, which is used as an index or a size, or as a factor of an allocation.
    UnboundedIndex,
    UnboundedFactor,
    /// A string whose length nothing has looked at is copied into a fixed array.
    UnboundedString,
    /// The cause is the assignment or the test.
    ZeroDivisor,
    /// The cause gave a number from outside, which is a divisor.
    UnboundedDivisor,
    WriteToLiteral,
    /// A call shifts a number of this many bits by its argument.
    WideShift(i128),
    /// The address of this local variable is returned, or is left where the caller will find it.
    ReturnedLocal(usize),
    StoredLocal(usize),
    /// This local variable is used through a pointer after its block has ended. The cause took its address.
    EndedLocal(usize),
}

#[derive(Clone)]
pub struct Hazard<'a> {
    pub harm: Harm,
    /// The pointer, index or variable.
    pub subject: &'a Expr,
    /// The access, call or operation that uses it.
    pub user: &'a Expr,
    pub cause: Option<&'a Expr>,
    /// Whether every path to it rests on a guess that two tests are independent.
    pub is_doubtful: bool,
    /// Where the path to it may have ended: at a call that may never return, or at a test of an unknown constant.
    pub dead_ends: Vec<&'a Expr>,
    /// Whether it happens on every path that gets there.
    pub is_always: bool,
    /// The last few tests between its cause and it, each with its outcome.
    pub decisions: Vec<(&'a Expr, bool)>,
}

/// How the last pointer to a resource goes.
#[derive(Clone, Copy)]
pub enum Parting<'a> {
    /// At a `return`, or at the end of the function.
    Exit(Option<&'a Stmt>),
    /// At a jump out of its variable's block, or at the end of that block.
    Scope(&'a Stmt),
    Overwritten(&'a Expr),
    /// The struct that holds it is released by this call.
    Owner(&'a Expr),
}

/// A resource that is still held when nothing can release it any more.
#[derive(Clone)]
pub struct Loss<'a> {
    pub resource: Resource<'a>,
    /// The variable or member that held it.
    pub holder: Option<&'a Expr>,
    pub parting: Parting<'a>,
    /// The `goto` that every such path took last.
    pub jump: Option<&'a Stmt>,
    /// What the function returns there.
    pub result: Range,
    /// Whether the path has a test that only some of the paths to it held the resource at.
    pub is_mixed: bool,
    pub dead_ends: Vec<&'a Expr>,
    /// Whether the holder may be null or negative there.
    pub may_be_missing: bool,
    pub decisions: Vec<(&'a Expr, bool)>,
}

/// One path's way out.
pub struct Exit<'a> {
    /// None at the closing brace.
    pub statement: Option<&'a Stmt>,
    pub result: Range,
    pub resources: Vec<Resource<'a>>,
    /// Whether the path passes a call that may never return, or leaves a `switch` that no case matched.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub range: Range,
    pub producer: Option<&'a Expr>,
    pub visits: u32,
}

#[derive(Default)]
pub struct Flow<'a> {
    /// False if the function could not be followed. Nothing is then known of its paths.
    pub is_followed: bool,
    pub hazards: Vec<Hazard<'a>>,
    pub losses: Vec<Loss<'a>>,
    pub exits: Vec<Exit<'a>>,
    /// The statements that some path runs off the end of, into a `case`.
    pub fallthroughs: Vec<Span>,
    pub(super) seen: Vec<Option<Seen<'a>>>,
    pub(super) summaries: FxHashMap<Name, Arc<Summary>>,
}

impl<'a> Flow<'a> {
    pub fn is_reached(&self, expr: &Expr) -> bool {
        matches!(self.seen.get(expr.id), Some(Some(_)))
    }

    /// All that an expression can be.
    pub fn range(&self, expr: &Expr) -> Range {
        let seen = self.seen.get(expr.id).copied().flatten();
        expr.constant.map(Range::exactly).or(seen.map(|seen| seen.range)).unwrap_or(Range::ANY)
    }

    /// The call whose result an expression holds on every path.
    pub fn producer(&self, expr: &Expr) -> Option<&'a Expr> {
        self.seen.get(expr.id).copied().flatten()?.producer
    }

    pub fn summary(&self, name: Name) -> Option<&Arc<Summary>> {
        self.summaries.get(name)
    }
}
