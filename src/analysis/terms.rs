//! Symbolic values and the places that hold them. Equal terms are one value, which is how two tests are seen to agree.

use rustc_hash::FxHashMap;

use super::range::Range;
use crate::c::Name;
use crate::c::literals::fold;

/// A term that nests deeper than this is an unknown value.
const DEPTH: u8 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(i128),
    /// A constant whose value is not known, or the address of a function.
    Named(Name),
    /// The size of a type that has none here.
    Size(Name),
    Unknown(u32),
    Parameter(usize),
    /// What a place held in some epoch.
    Load(Place, u32),
    /// That of the call with this id, in some round of the loops around it.
    Result(usize, u32),
    /// What this place holds before it is given a value.
    Unset(Place),
    /// The whole of a struct.
    Copy(Place),
    Address(Place),
    /// The first element of an array.
    Elements(Place),
    /// A string literal, with its length.
    Text(usize, Option<u32>),
    /// That of a string in some epoch.
    Length(Value, u32),
    /// A value plus a constant, which for a pointer counts bytes.
    Offset(Value, i128),
    /// A pointer plus a number of bytes.
    At(Value, Value),
    Operation(Name, Value, Value),
    /// A value cut to a type with these limits, which may not hold it.
    Converted(Value, Range),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Local(usize),
    Global(Name),
    Pointee(Value),
    Member(Place, Name),
}

/// The object that a place lies in, or that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Local(usize),
    Global(Name),
    /// What this value points to.
    Behind(Value),
}

struct Entry {
    term: Term,
    range: Range,
    object: Object,
    depth: u8,
}

#[derive(Default)]
pub struct Terms {
    values: Vec<Entry>,
    by_term: FxHashMap<Term, Value>,
    places: Vec<(Location, Object, u8)>,
    by_location: FxHashMap<Location, Place>,
}

impl Terms {
    pub fn term(&self, value: Value) -> Term {
        self.values[value.0 as usize].term
    }

    /// What a value can be on any path.
    pub fn limits(&self, value: Value) -> Range {
        self.values[value.0 as usize].range
    }

    pub fn location(&self, place: Place) -> Location {
        self.places[place.0 as usize].0
    }

    pub fn object_of(&self, place: Place) -> Object {
        self.places[place.0 as usize].1
    }

    pub fn pointed_to(&self, value: Value) -> Object {
        self.values[value.0 as usize].object
    }

    pub fn constant_of(&self, value: Value) -> Option<i128> {
        if let Term::Constant(number) = self.term(value) { Some(number) } else { None }
    }

    pub fn value(&mut self, term: Term, range: Range) -> Value {
        if let Some(&known) = self.by_term.get(&term) {
            return known;
        }
        let own = Value(self.values.len() as u32);
        let depth_of = |value: Value| self.values[value.0 as usize].depth;
        let (object, depth) = match term {
            Term::Address(place) | Term::Elements(place) => (self.object_of(place), self.places[place.0 as usize].2),
            Term::Load(place, _) => (Object::Behind(own), self.places[place.0 as usize].2),
            Term::Offset(base, _) | Term::Converted(base, _) => (self.pointed_to(base), depth_of(base)),
            Term::At(base, by) => (self.pointed_to(base), depth_of(base).max(depth_of(by))),
            Term::Operation(_, a, b) => (Object::Behind(own), depth_of(a).max(depth_of(b))),
            _ => (Object::Behind(own), 0),
        };
        let kept = if depth < DEPTH { term } else { Term::Unknown(own.0) };
        self.values.push(Entry { term: kept, range, object, depth: if depth < DEPTH { depth + 1 } else { 0 } });
        self.by_term.insert(term, own);
        own
    }

    pub fn constant(&mut self, number: i128) -> Value {
        self.value(Term::Constant(number), Range::exactly(number))
    }

    pub fn unknown(&mut self, range: Range) -> Value {
        self.value(Term::Unknown(self.values.len() as u32), range)
    }

    pub fn place(&mut self, location: Location) -> Place {
        let (object, depth) = match location {
            Location::Pointee(value) => match self.term(value) {
                Term::Address(place) => return place,
                _ => (self.pointed_to(value), self.values[value.0 as usize].depth),
            },
            Location::Member(owner, _) => (self.object_of(owner), self.places[owner.0 as usize].2),
            Location::Local(index) => (Object::Local(index), 0),
            Location::Global(name) => (Object::Global(name), 0),
        };
        *self.by_location.entry(location).or_insert_with(|| {
            self.places.push((location, object, depth));
            Place(self.places.len() as u32 - 1)
        })
    }

    pub fn address(&mut self, place: Place) -> Value {
        match self.location(place) {
            Location::Pointee(pointer) => pointer,
            _ => self.value(Term::Address(place), Range::NONZERO),
        }
    }

    /// A value as another plus a constant.
    pub fn split(&self, value: Value) -> (Value, i128) {
        if let Term::Offset(base, by) = self.term(value) { (base, by) } else { (value, 0) }
    }

    /// The same, taking it that no conversion changes a number.
    pub fn linear(&self, value: Value) -> (Value, i128) {
        match self.term(value) {
            Term::Converted(inner, _) => self.linear(inner),
            Term::Offset(base, by) => {
                let (base, more) = self.linear(base);
                (base, by + more)
            }
            _ => (value, 0),
        }
    }

    pub fn offset(&mut self, value: Value, by: i128) -> Value {
        let (base, before) = self.split(value);
        match (self.term(base), before.saturating_add(by)) {
            (_, sum) if sum.unsigned_abs() > u128::from(u64::MAX) => self.unknown(Range::ANY),
            (Term::Constant(number), sum) => self.constant(number + sum),
            (_, 0) => base,
            (_, sum) => self.value(Term::Offset(base, sum), Range::ANY),
        }
    }

    /// A pointer moved by some bytes.
    pub fn at(&mut self, pointer: Value, bytes: Value) -> Value {
        match self.constant_of(bytes) {
            Some(by) => self.offset(pointer, by),
            None => self.value(Term::At(pointer, bytes), Range::ANY),
        }
    }

    pub fn operation(&mut self, operator: Name, a: Value, b: Value) -> Value {
        match (operator, self.constant_of(a), self.constant_of(b)) {
            (_, Some(x), Some(y)) => match fold(operator, x, y).filter(|result| result.unsigned_abs() >> 96 == 0) {
                Some(result) => self.constant(result),
                None => self.unknown(Range::ANY),
            },
            ("+" | "*" | "&" | "|", Some(_), None) => self.operation(operator, b, a),
            ("*", None, None) if matches!(self.term(a), Term::Size(_)) && !matches!(self.term(b), Term::Size(_)) => {
                self.operation(operator, b, a)
            }
            ("+", _, Some(by)) => self.offset(a, by),
            ("-", _, Some(by)) => self.offset(a, -by),
            ("*" | "/", _, Some(1)) => a,
            ("*", _, Some(0)) => b,
            ("&", _, Some(mask)) if let Term::Operation(inner @ ("|" | "&"), rest, bits) = self.term(a) => {
                // A flag that has just been set or cleared, or one beside it.
                match (inner, self.constant_of(bits).map(|bits| bits & mask)) {
                    ("|", Some(common)) if common == mask => b,
                    ("&", Some(0)) => self.constant(0),
                    ("|", Some(0)) => self.operation("&", rest, b),
                    ("&", Some(common)) if common == mask => self.operation("&", rest, b),
                    _ => self.value(Term::Operation(operator, a, b), Range::ANY),
                }
            }
            _ => self.value(Term::Operation(operator, a, b), Range::ANY),
        }
    }

    /// How many units some bytes make, if that is plain.
    pub fn count(&mut self, bytes: Value, unit: Value) -> Option<Value> {
        match (self.term(bytes), self.constant_of(unit)) {
            (_, Some(1)) | (Term::Constant(0), _) => Some(bytes),
            _ if bytes == unit => Some(self.constant(1)),
            (Term::Constant(total), Some(each @ 1..)) => Some(self.constant(total / each)),
            (Term::Operation("*", count, factor) | Term::Operation("*", factor, count), _) if factor == unit => {
                Some(count)
            }
            (Term::Converted(inner, _), _) => self.count(inner, unit),
            _ => None,
        }
    }

    /// Whether a place lies in an object, or in one that is reached through it.
    pub fn is_reached_from(&self, place: Place, object: Object) -> bool {
        self.object_of(place) == object
            || self.loaded_from(self.object_of(place)).is_some_and(|holder| self.is_reached_from(holder, object))
    }

    /// The place that the pointer to an object was read from.
    pub fn loaded_from(&self, object: Object) -> Option<Place> {
        let Object::Behind(pointer) = object else { return None };
        if let Term::Load(place, _) = self.term(pointer) { Some(place) } else { None }
    }

    /// Whether a place is another, or a member or an element of it.
    pub fn is_inside(&self, place: Place, whole: Place) -> bool {
        place == whole || self.container(place).is_some_and(|owner| self.is_inside(owner, whole))
    }

    /// The struct or array that a place is a part of.
    pub fn container(&self, place: Place) -> Option<Place> {
        match self.location(place) {
            Location::Member(owner, _) => Some(owner),
            Location::Pointee(pointer) => match self.term(self.base(pointer)) {
                Term::Elements(array) | Term::Address(array) => Some(array),
                Term::Result(..) if self.base(pointer) != pointer => {
                    self.by_location.get(&Location::Pointee(self.base(pointer))).copied()
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// A pointer without the bytes added to it.
    pub fn base(&self, pointer: Value) -> Value {
        match self.term(pointer) {
            Term::Offset(base, _) | Term::At(base, _) => self.base(base),
            _ => pointer,
        }
    }
}
