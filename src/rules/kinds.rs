//! The kinds of finding, as users name them in the config.
//!
//! Rankers' trees split on a kind's position here, so new kinds go at the end.

macro_rules! kinds {
    ($($variant:ident $name:literal $cwe:expr, $description:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Kind {
            $($variant),*
        }

        /// Each kind's name, weakness and description, in the order of [`Kind`].
        const ALL: &[(&str, Option<u32>, &str)] = &[$(($name, $cwe, $description)),*];
    };
}

kinds! {
    WrongVariable "wrong-variable" None, "Another variable fits far better";
    WrongField "wrong-field" None, "Another field fits far better";
    WrongCall "wrong-call" None, "Another function fits far better";
    WrongConstant "wrong-constant" None, "Another constant fits far better";
    WrongLiteral "wrong-literal" None, "Another number or character fits far better";
    WrongOperator "wrong-operator" None, "Another operator fits far better";
    UnaryOperator "unary-operator" None, "A `!`, `*`, `&`, `-` or `~` is missing or extra";
    OffByOne "off-by-one" Some(193), "A bound, index or size is off by one";
    SwappedArguments "swapped-arguments" Some(683), "Two arguments are in the wrong order";
    LogicalForBitwise "logical-for-bitwise" Some(480), "`&&`, `||` or `!` is used on flags";
    AssignmentInCondition "assignment-in-condition" Some(481), "A condition assigns instead of comparing";
    NoEffect "no-effect" Some(482), "A statement compares instead of assigning";
    Precedence "precedence" Some(783), "A parenthesis is missing or misplaced";
    ConstantCondition "constant-condition" Some(570), "A condition is always true or always false";
    WrongVariableChecked "wrong-variable-checked" Some(252), "A test looks at another variable than the one just set";
    NullDereference "null-dereference" Some(476), "A pointer is used where it is null";
    MissingDereference "missing-dereference" Some(1025), "A pointer stands in for what it points to";
    RepeatedOperand "repeated-operand" None, "The same operand, test or branch stands twice";
    AssignedTwice "assigned-twice" Some(563), "The same place is set twice running";
    DoubleRelease "double-release" Some(415), "Something is released twice";
    WrongSize "wrong-size" Some(467), "`sizeof` measures the wrong thing";
    WrongLoop "wrong-loop" Some(835), "A loop starts, tests and steps different things";
    MisleadingLayout "misleading-layout" Some(483), "A statement looks as if it were inside an `if` or a loop";
    HalfRenamed "half-renamed" None, "A copied line was edited in some places and not in another";
    InvertedTest "inverted-test" Some(697), "A test is the opposite of what its branch says";
    FormatMismatch "format-mismatch" Some(686), "A format disagrees with its arguments";
    UncheckedResult "unchecked-result" Some(690), "An allocation, an open or a like call is used without a test";
    Leak "leak" Some(401), "A way out of a function does not release memory or a handle";
    MissingUnlock "missing-unlock" Some(667), "A way out of a function keeps a lock";
    UseAfterRelease "use-after-release" Some(416), "Something is used after it has been released";
    UncheckedBound "unchecked-bound" Some(787), "An index or a length from outside is used before any bound";
    UnboundedCopy "unbounded-copy" Some(120), "Text of any length is written into a fixed buffer";
    TextAsFormat "text-as-format" Some(134), "Text is used as a format";
    ReallocLeak "realloc-leak" Some(401), "`p = realloc(p, …)` loses the block when it fails";
    SizeOverflow "size-overflow" Some(190), "A size from outside can overflow before an allocation";
    MissingBreak "missing-break" Some(484), "A case runs on into the next";
    Syntax "syntax" None, "In an exercise, a `;` or a bracket is missing or extra";
    Undeclared "undeclared" None, "In an exercise, a variable is not declared";
    MissingOrExtra "missing-or-extra" None, "In an exercise, correct solutions have more here, or less";
    Unlikely "unlikely" None, "In an exercise, the paper's network gives a token a probability under 0.1";
    Repair "repair" None, "A patch for a flaw that was located elsewhere";
    Uninitialized "uninitialized" Some(457), "A variable is read before it has a value";
    OutOfBounds "out-of-bounds" Some(787), "An index or a size is outside its buffer";
    DivisionByZero "division-by-zero" Some(369), "A divisor is zero";
    Overflow "overflow" Some(190), "A shift or a constant does not fit its type";
    InvalidRelease "invalid-release" Some(590), "Something is released that must not be, or by the wrong function";
    DanglingPointer "dangling-pointer" Some(562), "The address of a local variable outlives it";
    MissingReturn "missing-return" Some(758), "A function can end without its result";
    WrongResultTest "wrong-result-test" Some(253), "A result is tested for what the function never returns";
    TypeMismatch "type-mismatch" Some(686), "A member or an argument disagrees with its declaration";
    DroppedResult "dropped-result" Some(252), "A call's result is needed, and is thrown away";
}

impl Kind {
    pub fn name(self) -> &'static str {
        ALL[self as usize].0
    }

    pub fn cwe(self) -> Option<u32> {
        ALL[self as usize].1
    }
}

pub fn kind_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|kind| kind.0)
}

pub fn describe_kind(name: &str) -> &'static str {
    ALL.iter().find(|kind| kind.0 == name).map_or("", |kind| kind.2)
}
