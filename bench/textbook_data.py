"""Small C programs with known defects, read from other analyzers' tests and from NIST's Juliet suite."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from common import git
from peers import digest

CPPCHECK = "danmar/cppcheck", "72547b3a7d7a1d98898448364a3d7e60943d9857"
SMATCH = "error27/smatch", "d50c5a4ccd33dc2910236c84039adb6db3fd80b9"
JULIET = "arichardson/juliet-test-suite-c", "f88433e3443648a17671398797a04ea1f8e1a274"
# How many faulty and correct snippets one of cppcheck's tests gives, and how many programs one of Juliet's CWEs gives.
FAULTY_SNIPPETS, CORRECT_SNIPPETS, PROGRAMS = 5, 2, 16
# The library tests try the same few defects on hundreds of functions, and would outweigh the rest.
LIBRARY_TESTS = 120
HERE = " // HERE"

# What cppcheck's ids and messages, and smatch's messages, call each class of defect.
EXPECTED = {
    "null": r"nullPointer(RedundantCheck|OutOf\w+)?\b|could be null|dereferenced before check",
    "uninitialized": r"[uU]ninit(var|data|StructMember)\b|uninitialized",
    "bounds": r"arrayIndexOutOfBounds|bufferAccessOutOfBounds|negativeIndex|ctuArrayIndex|objectIndex"
    r"|Buffer is accessed out|buffer overflow|too large for|copies too much|printing too much",
    "division": r"zerodiv",
    "overflow": r"integerOverflow|shiftNegative\b|shiftTooManyBits|Shifting \d+-bit",
    "release": r"doubleFree|deallocuse|deallocret|useClosedFile|mismatchAllocDealloc|autovarInvalidDeallocation"
    r"|invalidFree|double free",
    "leak": r"memleak|resourceLeak|leakReturnValNotUsed|leakNoVarFunctionCall|memory leak|may leak",
    "dangling": r"returnDanglingLifetime|autoVariables|danglingLifetime|invalidLifetime",
    "return": r"missingReturn",
    "lock": r"inconsistent returns|double (un)?locked",
    "format": r"invalid(Printf|Scanf)ArgType|wrongPrintfScanfArgNum|invalidScanfFormatWidth\b|in format string \(no"
    r"|format string requires",
}
CWES = {
    "null": (476, 690),
    "uninitialized": (457,),
    "bounds": (121, 122, 124, 126, 127),
    "division": (369,),
    "overflow": (190, 191),
    "release": (415, 416, 590, 761),
    "leak": (401, 775),
    "dangling": (562,),
    "lock": (667, 832),
    "format": (134, 685, 688),
}
TESTS = (
    "bufferoverrun",
    "nullpointer",
    "uninitvar",
    "leakautovar",
    "memleak",
    "autovariables",
    "io",
    "other",
    "type",
    "functions",
)
# Snippets have no #include, so each gets the headers of the names that it uses.
HEADERS = {
    "stddef": r"NULL|size_t|wchar_t|ptrdiff_t|offsetof",
    "stdbool": r"bool|true|false",
    "stdint": r"u?int(\d+|ptr|max)_t|U?INT\d+_M..|SIZE_MAX",
    "limits": r"U?(INT|L?LONG|CHAR|SHRT)_M..",
    "stdio": r"FILE|EOF|std(in|out|err)|\w*(printf|scanf)|f(d?open|reopen|close|read|write|seek|tell|flush)"
    r"|f?(get|put)(c|s|char)|p(open|close)|tmpfile|rewind",
    "stdlib": r"(m|c|re)alloc|alloca|free|exit|abort|ato[ifl]|strto\w+|getenv|rand|abs",
    "string": r"mem(set|cpy|move|cmp|chr)|str(n?(cpy|cat|cmp|len|dup)|r?chr|str|tok)",
    "wchar": r"wcs\w+|wmem\w+|\w*w(printf|scanf)",
    "assert": r"assert",
    "stdarg": r"va_\w+",
    "unistd": r"read|write|close|pipe|ssize_t",
    "fcntl": r"open|O_[A-Z]+",
}
CPLUSPLUS = re.compile(
    r"::|<<\s*\"|\b(class|new|delete|template|namespace|nullptr|throw|try|auto|this|operator|using|\w+_cast)\b"
)
STRING = r'"(?:[^"\\\n]|\\.)*"'
STRINGS = rf"(?:{STRING}(?:\s|//.*\n)*)+"
FUNCTION = r"(?ms)^\w[^\n;#{]*?(\w+) ?\([^;{]*\)\s*\{\s*?\n.*?^\}\n"


@dataclass(frozen=True)
class Case:
    suite: str
    # Cases that resemble each other, and so must fall in the same half.
    family: str
    defect: str
    # Each faulty line ends in HERE. A correct program has none.
    text: str
    # Juliet marks each line that takes part in its one defect.
    has_one_defect: bool = False

    @property
    def lines(self) -> list[int]:
        return [number for number, line in enumerate(self.text.split("\n"), 1) if line.endswith(HERE)]

    @property
    def name(self) -> str:
        stem = re.sub(r"\W+", "_", f"{self.suite}_{self.family}")
        return f"{stem}_{digest(self.text)[:6]}{'' if self.lines else '.ok'}.c"


def defect_of(message: str) -> str | None:
    return next((defect for defect, pattern in EXPECTED.items() if re.search(pattern, message)), None)


def faulty(suite: str, family: str, text: str, messages: Iterable[tuple[int, str]], top: str = "") -> Iterator[Case]:
    """One case for each class of defect that the messages name."""
    lines = defaultdict(set)
    for line, message in messages:
        if defect := defect_of(message):
            lines[defect].add(line)
    for defect, own in lines.items():
        marked = "\n".join(line + HERE * (number in own) for number, line in enumerate(text.split("\n"), 1))
        if HERE in marked:
            yield Case(suite, family, defect, top + marked + "\n")


def includes(text: str) -> str:
    return "".join(f"#include <{name}.h>\n" for name, uses in HEADERS.items() if re.search(rf"\b({uses})\b", text))


def literal(strings: str) -> str:
    inside = "".join(found[1:-1] for found in re.findall(rf"{STRING}|//.*", strings) if found[0] == '"')
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), inside)


def some(cases: Iterable[Case], count: int) -> list[Case]:
    return sorted(set(cases), key=lambda case: digest(case.text, case.defect))[:count]


def snippets(show: Callable[[str], str]) -> Iterator[Case]:
    """Each test's snippets. One that expects no message is correct for the class that the test's others show."""
    for file in TESTS:
        parts = re.split(r"(?m)^    void (\w+)\(\) *(?:const *)?\{", show(f"test/test{file}.cpp"))
        for name, body in zip(parts[1::2], parts[2::2], strict=True):
            if "Microsoft" in name:
                continue
            family, bad, good = f"{file}.{name}", list[Case](), list[str]()
            pattern = rf"(?m)^ +\w+\(({STRINGS})(?:,[^;\n]*)?\);.*\s+ASSERT_EQUALS\(\s*({STRINGS}), *errout_str"
            for code, expected in ((literal(a), literal(b)) for a, b in re.findall(pattern, body)):
                if CPLUSPLUS.search(code):
                    continue
                messages = re.findall(r"test\.c(?:pp)?:(\d+)[:\d]*\]: \((?:error|warning)\) (.*)", expected)
                bad += faulty("cppcheck", family, code, ((int(n), text) for n, text in messages), includes(code))
                good += [] if expected else [includes(code) + code + "\n"]
            yield from some(bad, FAULTY_SNIPPETS)
            for defect in sorted({case.defect for case in bad})[:1]:
                yield from some((Case("cppcheck", family, defect, text) for text in good), CORRECT_SNIPPETS)


def samples(show: Callable[[str], str], paths: list[str]) -> Iterator[Case]:
    for folder in (path.removesuffix("/bad.c") for path in paths if path.endswith("/bad.c")):
        messages = [(int(n), text) for n, text in re.findall(r"bad\.c:(\d+):\d+: (.*)", show(f"{folder}/out.txt"))]
        for case in faulty("cppcheck", folder, show(f"{folder}/bad.c"), messages):
            yield from (case, Case("cppcheck", folder, case.defect, show(f"{folder}/good.c")))


def library_tests(show: Callable[[str], str]) -> Iterator[Case]:
    """Each function of the tests of cppcheck's library tables. A suppression stands above the line that it expects."""
    for file in "std", "posix", "gnu":
        text = show(f"test/cfg/{file}.c")
        top = re.sub(r"(?ms)^#if.*?^#endif", "", text)
        headers = "".join(f"{line}\n" for line in re.findall(r"(?m)^#include <.*>", top))
        for function in re.finditer(FUNCTION, text):
            lines = function[0].split("\n")
            code, messages = list[str](), list[tuple[int, str]]()
            for line in lines:
                if suppression := re.match(r"\s*// cppcheck-suppress ([^;]*)", line):
                    messages += [(len(code) + 1, check) for check in re.findall(r"\w+", suppression[1])]
                elif not line.lstrip().startswith("//"):
                    code.append(line)
            body = "\n".join(code)
            # A function's name ends in that of the library function that it tries.
            yield from faulty("cppcheck-library", function[1].rpartition("_")[2], body, messages, headers)


def cppcheck(clones: Path) -> Iterator[Case]:
    def show(path: str) -> str:
        return git(clones / CPPCHECK[0], "show", f"{CPPCHECK[1]}:{path}")

    yield from samples(show, git(clones / CPPCHECK[0], "ls-tree", "-r", "--name-only", CPPCHECK[1], "samples").split())
    yield from snippets(show)
    yield from some(library_tests(show), LIBRARY_TESTS)


def smatch(clones: Path) -> Iterator[Case]:
    clone = clones / SMATCH[0]
    for path in git(clone, "ls-tree", "--name-only", SMATCH[1], "validation/").split():
        if re.fullmatch(r"validation/sm_\w+\.c", path):
            text = git(clone, "show", f"{SMATCH[1]}:{path}")
            messages = [(int(n), own) for n, own in re.findall(r"\.c:(\d+) \w+\(\) (?:error|warn): (.*)", text)]
            code = re.sub(r'#include "[./]*check_debug.h"', "", re.split(r"/\*\s*\* check-name", text)[0])
            yield from faulty("smatch", Path(path).stem.rstrip("0123456789"), code, messages)


def configured(text: str, defined: set[str]) -> str:
    """Keeps the lines that a compiler would, if the conditions are on nothing but the names of Juliet's switches."""
    kept, stack = list[str](), list[bool | None]()
    for line in text.replace("\r", "").split("\n"):
        if switch := re.match(r"\s*#\s*if(n?)def (OMITBAD|OMITGOOD|INCLUDEMAIN|_WIN32|__cplusplus)", line):
            stack.append((switch[2] in defined) != bool(switch[1]))
            continue
        if re.match(r"\s*#\s*if", line):
            stack.append(None)
        elif re.match(r"\s*#\s*else", line) and stack[-1] is not None:
            stack[-1] = not stack[-1]
            continue
        elif re.match(r"\s*#\s*endif", line) and stack.pop() is not None:
            continue
        kept += [] if False in stack else [line]
    return "\n".join(kept) + "\n"


def without_comments(text: str) -> str:
    return re.sub(r"\n\s*\n", "\n", re.sub(rf"(?s)({STRING})|/\*.*?\*/|//(?! HERE)[^\n]*", r"\1", text))


def whole_program(text: str, support: dict[str, str]) -> str:
    """A Juliet file with what it uses of the suite's support files, so that every tool sees the same one file."""
    names = set(re.findall(r"\w+", text))
    header = support["std_testcase.h"]
    used = "ALLOCA" if "RAND" not in text else r"ALLOCA|U?RAND\d+"
    parts = [line + "\n" for line in header.split("\n") if re.match(rf"#define ({used})\b", line)]
    parts += re.findall(r"(?s)typedef struct.*?twoIntsStruct;\n", header) * ("twoIntsStruct" in names)
    parts += [own[0] for own in re.finditer(r"(?m)^(?:const )?int (\w+) = .*\n", support["io.c"]) if own[1] in names]
    parts += [own[0] for own in re.finditer(FUNCTION, support["io.c"]) if own[1] in names]
    if "stdThreadLock" in names:
        parts += [support["std_thread.h"], support["std_thread.c"]]
    body = re.sub(r'#include "std_.*\n', "", "".join(parts) + text)
    return includes(body) + "#include <inttypes.h>\n" * ("PRI" in body or "SCN" in body) + body


def juliet(clones: Path) -> Iterator[Case]:
    """Programs of one file that need neither Windows nor a socket, each with its correct twin."""

    def show(path: str, *defined: str) -> str:
        return configured(git(clones / JULIET[0], "show", f"{JULIET[1]}:{path}"), set(defined))

    paths = git(clones / JULIET[0], "ls-tree", "-r", "--name-only", JULIET[1], "testcases").split()
    paths = [path for path in paths if re.search(r"_\d\d\.c$", path) and not re.search("w32|wchar|socket", path)]
    files = "std_testcase.h", "io.c", "std_thread.h", "std_thread.c"
    support = {name: without_comments(show(f"testcasesupport/{name}")) for name in files}
    for defect, cwes in CWES.items():
        for cwe in cwes:
            for path in sorted((path for path in paths if f"/CWE{cwe}_" in path), key=digest)[:PROGRAMS]:
                variant = Path(path).stem.partition("__")[2]
                # A family is one flaw, whatever its type and its flow. A CWE of one flaw is split by flow.
                flaw = re.sub(r"(unsigned_)?(char|short|int64_t|int|long|double|float|struct)_", "", variant)
                family = f"CWE{cwe}_{variant if flaw[:-3] in ('', 'basic') else flaw[:-3]}"
                bad = re.sub(r"(?s)(/\* (?:POTENTIAL )?FLAW.*?\*/\n[^\n]*)", rf"\1{HERE}", show(path, "OMITGOOD"))
                for text in bad, show(path, "OMITBAD"):
                    if (HERE in text) == (text is bad):
                        yield Case("Juliet", family, defect, whole_program(without_comments(text), support), True)


def cases(clones: Path) -> list[Case]:
    """Each text once for each class, in the first family that has it."""
    unique: dict[tuple[str, str], Case] = {}
    for case in (*cppcheck(clones), *smatch(clones), *juliet(clones)):
        unique.setdefault((case.text, case.defect), case)
    return list(unique.values())
