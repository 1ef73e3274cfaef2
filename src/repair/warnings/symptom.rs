//! What a warning says is wrong, whichever analyzer gave it.

use std::sync::LazyLock;

use regex::RegexSet;

use super::Warning;
use crate::analysis::Harm;
use crate::rules::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    Unset,
    /// A conversion disagrees with its value.
    Conversion,
    ExtraValues,
    TextAsFormat,
    ScanWidth,
    Realloc,
    OpenList,
    Leak,
    /// A call can fail, and its result is used with no test.
    Unchecked,
    Null,
    UseAfterRelease,
    DoubleRelease,
    InvalidRelease,
    Dangling,
    IndexBeforeTest,
    Unterminated,
    Overlap,
    Overrun,
    PointerSize,
    ZeroDivisor,
    MissingReturn,
    ComparedLiteral,
    Shift,
    NarrowLetter,
    SignedIndex,
    Parentheses,
    UnusedVariable,
    DeadStore,
    VoidArithmetic,
    BareNull,
    NarrowPointer,
    ImplicitInt,
    ConstantOverflow,
    /// An operator, a condition or a statement that the rules may know better.
    Slip,
    /// A matter of style or of the build, which no patch of ours is for.
    Advice,
    Unknown,
}

/// What is looked for in a warning's rule and text, with a space between them. The first that fits holds. Some
/// releases of clang only number their rules, so its words count too.
#[rustfmt::skip]
const SIGNS: [(Symptom, &str); 35] = [
    (Symptom::UnusedVariable, r"^unusedVariable |unused variable '"),
    (Symptom::DeadStore, r"^(uselessAssignment\w*Arg|unreadVariable|deadcode\.DeadStores) "),
    (Symptom::VoidArithmetic, r"^arithOperationsOnVoidPointer |type 'void \*' used in (arithmetic|subtraction)|arithmetic on (a )?pointers? to void"),
    (Symptom::BareNull, r"^varFuncNullUB "),
    (Symptom::NarrowPointer, r"cast to pointer from integer of different size|from smaller integer type"),
    (Symptom::ImplicitInt, r"^returnImplicitInt |return type defaults to|type specifier missing"),
    (Symptom::ConstantOverflow, r"^integerOverflow .*\*|integer overflow in expression|overflow in expression; result"),
    (Symptom::ScanWidth, r"^invalidscanf |^invalidScanfFormatWidth |scanf' may overflow"),
    (Symptom::ExtraValues, r"^wrongPrintfScanfArgNum .* but \d|too many arguments for format|data argument not used"),
    (Symptom::TextAsFormat, r"format not a string literal and no|not a string literal \(potentially|non-constant-format"),
    (Symptom::Conversion, r"^invalid(Printf|Scanf)ArgType|format .* expects argument of type|format specifies type|wrong-type-format"),
    (Symptom::Realloc, r"^memleakOnRealloc |suspicious-realloc"),
    (Symptom::OpenList, r"^va_end_missing |va-list-leak|va_list .* is leaked"),
    (Symptom::Dangling, r"^return(DanglingLifetime|AddressOf\w+|LocalVariable) |returns? address of local|stack memory .* returned"),
    (Symptom::InvalidRelease, r"^(autovarInvalidDeallocation|mismatchAllocDealloc) |non-?heap|not memory allocated by|mismatch\w*.dealloc"),
    (Symptom::DoubleRelease, r"^doubleFree |double.(free|f?close)|(free|release already) released memory"),
    (Symptom::UseAfterRelease, r"^(dealloc(use|ret)|useClosedFile) |use.after.(free|close)|after it is (freed|released)|already (be )?closed"),
    (Symptom::Leak, r"^(memleak|resourceLeak) |-leak |leak of|(memory|resource) leak|never.(freed|closed)"),
    (Symptom::Unchecked, r"^(ctu)?nullPointer\w*OutOf|possible-null|fd-use-without-check|stream pointer might be null|missing-null-test"),
    (Symptom::Null, r"^(ctu)?nullPointer|null-(dereference|argument)|deref-before-check|^core\.(NullDereference|NonNullParam)|null pointer|null passed to"),
    (Symptom::Unset, r"uninit|garbage"),
    (Symptom::IndexBeforeTest, r"^arrayIndexThenCheck |offset-use-before-range-check"),
    (Symptom::Unterminated, r"^terminateStrncpy |strncpy.* specified bound \d+ equals"),
    (Symptom::Overlap, r"^(sprintfOverlappingData|overlappingWriteFunction) |^-Wrestrict "),
    (Symptom::PointerSize, r"^(pointerSize|sizeofwithsilentarraypointer) |sizeof.(pointer|array)|MallocSizeof|allocation-size|size is based on a different type"),
    (Symptom::Overrun, r"out.?of.?bound|array.bound|(stringop|format)-over|buffer.over|BadSizeArg|past the end|will always overflow|argument (in 'strncat' )?is too large|aggressive-loop"),
    (Symptom::ZeroDivisor, r"^zerodiv|division by zero"),
    (Symptom::MissingReturn, r"^missingReturn |control reaches end|does not return a value|should return a value|return.* with no value"),
    (Symptom::ComparedLiteral, r"^literalWithCharPtrCompare |comparison (with|against a) string literal"),
    (Symptom::Shift, r"^(shiftTooManyBits\w*|integerOverflow) |shift.count.overflow|shift count >="),
    (Symptom::NarrowLetter, r"^checkCastIntToCharAndBack "),
    (Symptom::SignedIndex, r"^(signed|unknownSign)CharArrayIndex |array subscript (has|is of) type .char."),
    (Symptom::Parentheses, r"suggest parentheses|assignment as a condition|has lower precedence|' within '|^clarify(Condition|Calculation) "),
    (Symptom::Slip, r"^(constStatement|duplicate\w+|incorrectLogicOperator|suspicious\w+|\w*Bitmask\w+|comparisonError|selfAssignment|knownConditionTrueFalse|unsigned(LessThanZero|Positive)|charLiteralWithCharPtrCompare|\w+InnerCondition|clarifyStatement|bitwiseOnBoolean) |no effect$|result unused|indentation|empty.body|fall.?through|tautolog|logical-(op|not)|type-limits|duplicated-|bool-(compare|operation)|pointer-compare|memset-|still locked|already been acquired"),
    (Symptom::Advice, r"^(-W|warn_|ext_|err_|\d+ |error |warning |(core|unix|deadcode|security|optin|alpha|clang)[.-])"),
];

impl Symptom {
    pub fn of(warning: &Warning) -> Self {
        static SET: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(SIGNS.map(|(_, sign)| format!("(?i){sign}"))).expect("valid patterns"));
        let text = format!("{} {}", warning.rule, warning.text).replace(['‘', '’'], "'");
        // cppcheck's rules have CWEs that are only near to what they find.
        let is_cppcheck = warning.tool.eq_ignore_ascii_case("cppcheck");
        let found = SET.matches(&text).iter().next().map(|index| SIGNS[index].0);
        found.unwrap_or(if is_cppcheck { Self::Advice } else { warning.cwe.map_or(Self::Unknown, Self::of_weakness) })
    }

    pub fn of_weakness(cwe: u32) -> Self {
        match cwe {
            457 | 824 | 908 => Self::Unset,
            686 => Self::Conversion,
            134 => Self::TextAsFormat,
            401 | 404 | 772 | 775 => Self::Leak,
            690 => Self::Unchecked,
            476 => Self::Null,
            416 | 672 | 825 => Self::UseAfterRelease,
            415 | 1341 => Self::DoubleRelease,
            590 | 762 => Self::InvalidRelease,
            562 => Self::Dangling,
            119..=122 | 125 | 193 | 787 | 788 => Self::Overrun,
            467 => Self::PointerSize,
            369 => Self::ZeroDivisor,
            _ => Self::Unknown,
        }
    }

    /// Whether a rule's flaw can be the one that is meant.
    pub fn is_of(self, kind: Kind) -> bool {
        use Kind::*;
        match self {
            Self::Unset => kind == Uninitialized,
            Self::Conversion | Self::ExtraValues => kind == FormatMismatch,
            Self::TextAsFormat => kind == TextAsFormat,
            Self::Realloc => kind == ReallocLeak,
            Self::Leak => matches!(kind, Leak | ReallocLeak),
            Self::Unchecked | Self::Null => matches!(kind, NullDereference | UncheckedResult | WrongVariableChecked),
            Self::UseAfterRelease | Self::DoubleRelease => matches!(kind, UseAfterRelease | DoubleRelease),
            Self::InvalidRelease => kind == InvalidRelease,
            Self::Dangling => kind == DanglingPointer,
            Self::Overrun => matches!(kind, OffByOne | OutOfBounds | WrongSize | UnboundedCopy),
            Self::PointerSize => kind == WrongSize,
            Self::ZeroDivisor => kind == DivisionByZero,
            Self::MissingReturn => kind == MissingReturn,
            Self::Shift => kind == Overflow,
            Self::Parentheses => matches!(kind, AssignmentInCondition | Precedence | LogicalForBitwise),
            Self::Slip => !matches!(kind, Leak | UncheckedResult | Uninitialized | FormatMismatch),
            Self::Unknown => true,
            _ => false,
        }
    }

    /// Whether a hazard of the solver's can be the one that is meant.
    pub fn is_harm(self, harm: Harm) -> bool {
        match self {
            Self::Unset => matches!(harm, Harm::Unset | Harm::UnsetForCall(_)),
            Self::Unchecked | Self::Null => matches!(harm, Harm::Null | Harm::MaybeNull | Harm::TestAfterUse),
            Self::UseAfterRelease | Self::DoubleRelease => matches!(harm, Harm::UseAfterRelease | Harm::DoubleRelease),
            Self::InvalidRelease => matches!(harm, Harm::NotOnHeap | Harm::WrongRelease(_)),
            Self::Dangling => matches!(harm, Harm::ReturnedLocal(_)),
            Self::Overrun => matches!(harm, Harm::Overrun(_) | Harm::StringOverrun(_)),
            Self::ZeroDivisor => harm == Harm::ZeroDivisor,
            _ => false,
        }
    }
}
