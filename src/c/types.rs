//! Types. Sizes are those of 64-bit Unix.

use std::sync::Arc;

use super::names::Name;
use super::scope::Scope;

#[derive(Clone, Debug, Default)]
pub struct Type {
    pub kind: TypeKind,
    pub is_const: bool,
    pub is_volatile: bool,
    /// The typedef that it was written as.
    pub alias: Option<Name>,
}

#[derive(Clone, Debug, Default)]
pub enum TypeKind {
    #[default]
    Unknown,
    Void,
    Bool,
    Integer(Rank, Sign),
    /// With its size.
    Real(u8),
    /// With its first enumerator or its tag, which tells it from others.
    Enum(Name),
    Pointer(Arc<Type>),
    Array(Arc<Type>, Length),
    /// A struct or union. Its members are looked up by its tag unless they stood with it.
    Record(Option<Name>, Option<Arc<Record>>),
    Function(Arc<Signature>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
    /// A plain `char`, which may be either.
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Unknown,
    /// `[]`
    Open,
    Fixed(i128),
    /// A constant whose value is not known, plus a number.
    Named(Name, i128),
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub is_union: bool,
    pub members: Vec<Member>,
    /// Whether all of it could be read, and no other definition of it may be the one that is meant.
    pub is_complete: bool,
}

/// A member, or a parameter. Its name may be empty.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub result: Type,
    pub parameters: Vec<Member>,
    pub is_variadic: bool,
    /// False for `f()` and K&R.
    pub is_prototype: bool,
}

/// `format(printf, 1, 2)`, without underscores around its words.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub arguments: Vec<Name>,
}

impl Attribute {
    /// Stands for a macro in an attribute's place that the project does not define.
    pub const UNKNOWN: Name = "?";
    /// Stands for a global's initializer, which is its argument if it is one number.
    pub const INITIALIZER: Name = "=";

    /// The arguments of the attribute with a name.
    pub fn find<'a>(all: &'a [Self], name: &str) -> Option<&'a [Name]> {
        all.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.arguments[..])
    }
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl Signature {
    /// Whether two declarations can be of one function: they take as many arguments, and no two different structs.
    pub fn takes_same(&self, other: &Self) -> bool {
        let is_other = |(a, b): (&Member, &Member)| {
            a.ty.target()
                .zip(b.ty.target())
                .is_some_and(|(a, b)| a.is_record() && b.is_record() && a.same(b) == Some(false))
        };
        self.parameters.len() == other.parameters.len() && !self.parameters.iter().zip(&other.parameters).any(is_other)
    }
}

impl Rank {
    pub fn bytes(self) -> u8 {
        [1, 2, 4, 8, 8][self as usize]
    }
}

impl Type {
    pub const POINTER_SIZE: i128 = 8;

    pub fn integer(rank: Rank, sign: Sign) -> Self {
        TypeKind::Integer(rank, sign).into()
    }

    pub fn int() -> Self {
        Self::integer(Rank::Int, Sign::Signed)
    }

    pub fn size_t() -> Self {
        Self { alias: Some("size_t"), ..Self::integer(Rank::Long, Sign::Unsigned) }
    }

    pub fn pointer_to(self) -> Self {
        TypeKind::Pointer(Arc::new(self)).into()
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, TypeKind::Unknown)
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, TypeKind::Void)
    }

    pub fn is_bool(&self) -> bool {
        matches!(self.kind, TypeKind::Bool)
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, TypeKind::Pointer(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..))
    }

    pub fn is_record(&self) -> bool {
        matches!(self.kind, TypeKind::Record(..))
    }

    pub fn is_real(&self) -> bool {
        matches!(self.kind, TypeKind::Real(_))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, TypeKind::Bool | TypeKind::Integer(..) | TypeKind::Enum(_))
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || self.is_real()
    }

    pub fn is_char(&self) -> bool {
        matches!(self.kind, TypeKind::Integer(Rank::Char, _))
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self.kind, TypeKind::Integer(_, Sign::Unsigned))
    }

    /// What a pointer points to, or an array holds.
    pub fn target(&self) -> Option<&Self> {
        match &self.kind {
            TypeKind::Pointer(target) | TypeKind::Array(target, _) => Some(target),
            _ => None,
        }
    }

    /// Of a function, or of a pointer to one.
    pub fn signature(&self) -> Option<&Arc<Signature>> {
        match &self.target().unwrap_or(self).kind {
            TypeKind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// As a value: an array or a function becomes a pointer.
    pub fn decayed(&self) -> Self {
        match &self.kind {
            TypeKind::Array(target, _) => TypeKind::Pointer(target.clone()).into(),
            TypeKind::Function(_) => self.clone().pointer_to(),
            _ => self.clone(),
        }
    }

    /// The least and the greatest value of an integer type, on any platform.
    pub fn limits(&self) -> Option<(i128, i128)> {
        match self.kind {
            TypeKind::Bool => Some((0, 1)),
            TypeKind::Integer(_, Sign::Plain) => Some((-128, 255)),
            TypeKind::Integer(rank, Sign::Unsigned) => Some((0, (1 << (8 * rank.bytes())) - 1)),
            TypeKind::Integer(rank, Sign::Signed) => {
                let half = 1 << (8 * rank.bytes() - 1);
                Some((-half, half - 1))
            }
            _ => None,
        }
    }

    /// A value after conversion to this type.
    pub fn wrap(&self, value: i128) -> i128 {
        match self.limits() {
            Some(_) if self.is_bool() => i128::from(value != 0),
            Some((low, high)) if !(low..=high).contains(&value) => {
                value.wrapping_sub(low).rem_euclid(high - low + 1) + low
            }
            _ => value,
        }
    }

    /// Structs have none here, since packing and platforms change it.
    pub fn size(&self) -> Option<i128> {
        match &self.kind {
            TypeKind::Bool => Some(1),
            TypeKind::Integer(rank, _) => Some(rank.bytes().into()),
            TypeKind::Real(bytes) => Some((*bytes).into()),
            TypeKind::Pointer(_) => Some(Self::POINTER_SIZE),
            TypeKind::Array(target, Length::Fixed(length)) => target.size()?.checked_mul(*length),
            _ => None,
        }
    }

    /// The type in which arithmetic on two numbers is done.
    pub fn common(&self, other: &Self) -> Self {
        let promoted = |ty: &Self| match ty.kind {
            TypeKind::Integer(rank, sign) if rank >= Rank::Int => Some((rank, sign)),
            _ => ty.is_integer().then_some((Rank::Int, Sign::Signed)),
        };
        match (&self.kind, &other.kind, promoted(self).zip(promoted(other))) {
            (TypeKind::Real(a), TypeKind::Real(b), _) => TypeKind::Real(*a.max(b)).into(),
            (TypeKind::Real(bytes), ..) | (_, TypeKind::Real(bytes), _) => TypeKind::Real(*bytes).into(),
            (.., Some(((a, first), (b, second)))) => {
                let is_unsigned = first == Sign::Unsigned && a.bytes() >= b.bytes()
                    || second == Sign::Unsigned && b.bytes() >= a.bytes();
                let alias = if a >= b { self.alias } else { other.alias }.filter(|_| a.max(b) > Rank::Int);
                Self { alias, ..Self::integer(a.max(b), if is_unsigned { Sign::Unsigned } else { Sign::Signed }) }
            }
            _ => Self::default(),
        }
    }

    /// Whether two types are the same but for qualifiers and typedefs. None if that is not known.
    pub fn same(&self, other: &Self) -> Option<bool> {
        use TypeKind::*;
        match (&self.kind, &other.kind) {
            _ if self.alias.is_some() && self.alias == other.alias => Some(true),
            (Unknown, _) | (_, Unknown) | (Enum(_), Integer(..)) | (Integer(..), Enum(_)) => None,
            (Void, Void) | (Bool, Bool) | (Function(_), Function(_)) => Some(true),
            (Integer(a, first), Integer(b, second)) => Some(a == b && first == second),
            (Real(a), Real(b)) => Some(a == b),
            (Enum(a), Enum(b)) | (Record(Some(a), _), Record(Some(b), _)) => Some(a == b),
            (Pointer(a), Pointer(b)) => a.same(b),
            (Array(a, first), Array(b, second)) => a.same(b).map(|same| same && first == second),
            (Record(_, Some(a)), Record(_, Some(b))) => {
                Some(a.members.iter().map(|member| member.name).eq(b.members.iter().map(|member| member.name)))
            }
            (Record(..), Record(..)) => None,
            _ => Some(false),
        }
    }

    pub fn record(&self, scope: &dyn Scope) -> Option<Arc<Record>> {
        match &self.kind {
            TypeKind::Record(_, Some(record)) => Some(record.clone()),
            TypeKind::Record(Some(tag), None) => scope.record(tag),
            _ => None,
        }
    }

    /// As C writes it in a cast, if it has such a spelling.
    pub fn spelling(&self) -> Option<String> {
        let base = match (&self.kind, self.alias) {
            (_, Some(alias)) => alias.into(),
            (TypeKind::Void, _) => "void".into(),
            (TypeKind::Bool, _) => "bool".into(),
            (TypeKind::Integer(Rank::Char, Sign::Signed), _) => "signed char".into(),
            (TypeKind::Integer(rank, sign), _) => {
                let name = ["char", "short", "int", "long", "long long"][*rank as usize];
                format!("{}{name}", if *sign == Sign::Unsigned { "unsigned " } else { "" })
            }
            (TypeKind::Real(bytes), _) => ["float", "double", "long double"][usize::from(bytes / 8)].into(),
            (TypeKind::Record(Some(tag), _), _) => format!("struct {tag}"),
            (TypeKind::Pointer(target), _) => return Some(format!("{} *", target.spelling()?).replace("* *", "**")),
            _ => return None,
        };
        Some(if self.is_const { format!("const {base}") } else { base })
    }
}

impl Record {
    /// Looks inside nameless members too.
    pub fn member(&self, name: Name) -> Option<&Member> {
        self.members.iter().find_map(|member| match &member.ty.kind {
            _ if member.name == name => Some(member),
            TypeKind::Record(_, Some(inner)) if member.name.is_empty() => inner.member(name),
            _ => None,
        })
    }

    /// Whether writing one member may change another.
    pub fn overlaps(&self) -> bool {
        self.is_union || !self.is_complete || self.members.iter().any(|member| member.name.is_empty())
    }
}
