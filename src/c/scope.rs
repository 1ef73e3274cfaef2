//! What the parser asks of the rest of the project.

use std::sync::Arc;

use super::names::Name;
use super::preprocess::Macro;
use super::types::{Attribute, Record, Type};

pub trait Scope {
    /// The macro of a name at some byte of the file.
    fn macro_named(&self, name: Name, at: usize) -> Option<Arc<Macro>>;
    fn typedef(&self, name: Name) -> Option<Type>;
    /// A variable, a function or an enumerator.
    fn declared(&self, name: Name) -> Option<Arc<Declared>>;
    /// The members of a struct or union with this tag.
    fn record(&self, tag: Name) -> Option<Arc<Record>>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Typedef,
    /// A variable or a function.
    Object,
    /// With its value, if that is known.
    Enumerator(Option<i128>),
}

/// A name that is declared outside functions.
#[derive(Clone, Debug)]
pub struct Declared {
    pub name: Name,
    pub meaning: Meaning,
    pub ty: Type,
    pub attributes: Vec<Attribute>,
}

impl Declared {
    /// The number in a `const` variable, if all its definitions agree and the linker cannot replace them.
    pub fn fixed_value(&self) -> Option<i128> {
        let is_fixed = self.ty.is_const && self.ty.is_integer() && !self.ty.is_volatile;
        let initializers = self.attributes.iter().filter(|own| is_fixed && own.name == Attribute::INITIALIZER);
        let mut values = initializers.map(|own| super::literals::number(own.arguments.first()?).1);
        let first = values.next()??;
        let is_replaceable = self.attributes.iter().any(|own| matches!(own.name, "weak" | Attribute::UNKNOWN));
        (values.all(|other| other == Some(first)) && !is_replaceable).then(|| self.ty.wrap(first))
    }
}
