//! What a call does, as far as its caller needs to know.

use super::range::Range;
use crate::c::Name;
use crate::project::Item;

/// Where a piece of knowledge comes from, the most trusted first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Body,
    Attribute,
    Library,
    Config,
    /// The words of a name. This never blocks, and never justifies a patch that releases.
    Name,
    #[default]
    Nothing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    No,
    #[default]
    Unknown,
    Yes,
}

/// How a caller reaches a value: a parameter, or a global's address, and then some steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub start: Start,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Parameter(usize),
    Global(Name),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// From a struct's address to a member's.
    Member(Name),
    /// From an address to the value there.
    Load,
}

impl Path {
    pub fn parameter(index: usize) -> Self {
        Self { start: Start::Parameter(index), steps: Vec::new() }
    }

    pub fn is_parameter(&self, index: usize) -> bool {
        self.start == Start::Parameter(index) && self.steps.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// With the family of the release.
    Releases(Path, Name),
    /// It fails, and leaves with the caller what it would have taken over.
    Declines(Path),
    Locks(Path),
    Unlocks(Path),
    /// It stores a new resource of a family at an address.
    Gives(Path, Name),
    /// The struct at an address now holds something to release.
    Fills(Path),
    /// It stores this number at an address.
    Sets(Path, i128),
    /// It writes nothing through this parameter.
    Leaves(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Returns {
    #[default]
    Unknown,
    /// A number, or a null pointer.
    Plain,
    /// Something that the function did not make, or that it still holds.
    Borrowed,
    Argument(usize),
    /// A resource of a family, which the caller owns.
    New(Name),
}

/// One way in which a call ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub result: Range,
    pub returns: Returns,
    /// What it needs of its arguments to end so.
    pub conditions: Vec<(usize, Range)>,
    pub effects: Vec<Effect>,
}

impl Outcome {
    pub fn of(result: Range, returns: Returns) -> Self {
        Self { result, returns, conditions: Vec::new(), effects: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    /// Whether the function holds on to it, or may release it.
    pub is_kept: Answer,
    /// Whether it is still stored somewhere at every return.
    pub is_always_kept: bool,
    /// Whether it may keep or release what it finds through it.
    pub takes_members: Answer,
    pub is_written: Answer,
    /// Whether it goes through the pointer on every path.
    pub is_used: bool,
    /// Whether it goes through the pointer on some path, and never tests it.
    pub is_trusted: bool,
    /// Whether it releases it on some path.
    pub may_release: bool,
    /// Whether it releases something that it finds through it.
    pub releases_members: bool,
    /// Whether it releases it only if it succeeds, as `realloc` does.
    pub is_moved: bool,
    pub is_external: bool,
    /// The parameters whose product is how many bytes of it are used.
    pub size: Vec<usize>,
    /// The parameter that says how many elements it has.
    pub count: Option<usize>,
    /// The parameter that every call uses as an index into it.
    pub index: Option<usize>,
    /// The indexes of it that every call accesses.
    pub reach: Option<Range>,
    /// What it must be, as a divisor or as an index.
    pub domain: Option<Range>,
    /// The width of the number that is shifted by it.
    pub shifts: Option<i128>,
    /// The members that it may read before it writes anything. An empty name is what it points to itself.
    pub reads: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Printf,
    Scanf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub dialect: Dialect,
    pub index: usize,
    /// Whether the values follow as arguments, and not as a `va_list`.
    pub has_values: bool,
}

/// Why a call may return null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Null {
    /// It finds nothing, or it refuses its arguments. The caller may know that it will not.
    Sometimes,
    /// It fails for reasons that the caller cannot know.
    Failure,
}

/// What a function that returns a number means by it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Convention {
    Status,
    Count,
    Descriptor,
    Error,
    Order,
    Mapping,
    Letter,
}

/// A string of any length that a call writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Copying {
    pub to: usize,
    pub from: Option<usize>,
    pub appends: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub source: Source,
    /// Its body, if that is the source.
    pub definition: Option<Item>,
    /// Empty if it never returns.
    pub outcomes: Vec<Outcome>,
    /// Whether those are all that the code can do in any build. A stub or a shortened loop leaves this false.
    pub is_exhaustive: bool,
    /// Whether it does nothing but return one constant, and another definition may take its place.
    pub is_idle: bool,
    /// The constant that its last statement returns, unless that is where failures jump to.
    pub last_result: Option<i128>,
    pub parameters: Vec<Parameter>,
    /// What holds for the arguments after those.
    pub rest: Parameter,
    /// Whether it may end the program, for all that we know.
    pub may_exit: bool,
    pub writes_globals: bool,
    pub may_allocate: bool,
    /// Whether its result is all that it is for.
    pub is_pure: bool,
    /// Whether its declaration says that its result must be used.
    pub must_use: bool,
    /// Whether it may release a lock that its caller holds.
    pub may_unlock: bool,
    pub returns_twice: bool,
    pub null: Option<Null>,
    pub convention: Option<Convention>,
    pub format: Option<Format>,
    pub copying: Option<Copying>,
    /// The parameters whose product is the size of the result.
    pub size: Vec<usize>,
    pub is_unset: bool,
    pub is_zeroed: bool,
    /// Whether it sets each byte of its first argument to its second.
    pub fills: bool,
    /// The parameter that the result points into, is no more than, or is the length of.
    pub inside: Option<usize>,
    pub at_most: Option<usize>,
    pub length_of: Option<usize>,
    pub is_external: bool,
    /// Whether some path returns the length of a string, or what a read or a write has counted.
    pub is_count: bool,
}

impl Summary {
    /// Of a function that we know nothing about.
    pub fn unknown() -> Self {
        Self {
            outcomes: vec![Outcome::of(Range::ANY, Returns::Unknown)],
            may_exit: true,
            writes_globals: true,
            may_allocate: true,
            ..Self::default()
        }
    }

    pub fn parameter(&self, index: usize) -> &Parameter {
        self.parameters.get(index).unwrap_or(&self.rest)
    }

    pub fn never_returns(&self) -> bool {
        self.outcomes.is_empty()
    }

    /// The family of the resource that the caller gets whenever it gets anything.
    pub fn allocates(&self) -> Option<Name> {
        let mut given = self.outcomes.iter().filter(|outcome| outcome.result.high > 0).map(|outcome| outcome.returns);
        match given.next()? {
            first @ Returns::New(family) if given.all(|other| other == first) => Some(family),
            _ => None,
        }
    }

    /// The family of what it releases when it is given something.
    pub fn releases(&self, index: usize) -> Option<Name> {
        let family = |outcome: &Outcome| {
            outcome.effects.iter().find_map(|effect| match effect {
                Effect::Releases(path, family) if path.is_parameter(index) => Some(*family),
                _ => None,
            })
        };
        let is_given =
            |outcome: &&Outcome| !outcome.conditions.iter().any(|(own, range)| *own == index && range.high <= 0);
        let mut all = self.outcomes.iter().filter(is_given).map(family);
        all.next()?.filter(|_| all.all(|other| other.is_some()))
    }

    /// All that it can return.
    pub fn result(&self) -> Range {
        self.outcomes.iter().map(|outcome| outcome.result).reduce(Range::join).unwrap_or(Range::ANY)
    }
}
