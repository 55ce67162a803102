"""The real projects of first_ask.py: one for each server, with a judge that is not that server."""

import random
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Pick:
    kind: str
    path: str
    line: int
    name: str


@dataclass(frozen=True)
class Sample:
    folder: str
    sources: str
    """A glob: the files whose declarations may be picked."""
    declarations: dict[str, str]
    """For each kind of symbol, a pattern for the start of a line whose group is the name."""
    build: str
    """A shell command that prints a line with `error` or `FAILED` for each fault."""

    def picks(self, root: Path, count: int, seed: int) -> list[Pick]:
        """The kinds take turns, so that methods and types are always among them."""
        chance, by_kind = random.Random(seed), []
        for kind, pattern in self.declarations.items():
            found = [
                Pick(kind, file.relative_to(root).as_posix(), number, match[1])
                for file in sorted(root.glob(self.sources))
                for number, line in enumerate(file.read_text().split("\n"), 1)
                if (match := re.match(pattern, line))
            ]
            by_kind.append(chance.sample(found, len(found)))
        return [found[turn] for turn in range(count) for found in by_kind if turn < len(found)][:count]


_PYTHON = {"method": r"    def (?!__)(\w+)\(self", "type": r"class (\w+)", "function": r"def (?!__)(\w+)\("}
_PYTEST = "PYTHONPATH=src:. python -B -m pytest -q -x -p no:cacheprovider -W ignore --tb=no -rfE"
_TYPESCRIPT = {
    "method": r"  (?:public |protected |private )?(?!constructor|if|for|while|switch)(\w+)(?:<.*>)?\(.*\).* \{$",
    "type": r"export (?:class|interface|type) (\w+)",
    "function": r"export function (\w+)",
}
_RXJS = Sample("rxjs", "src/**/*.ts", _TYPESCRIPT, "tsc7 --pretty false")

SAMPLES = {
    "ty": Sample(
        "click",
        "src/**/*.py",
        _PYTHON,
        f"ruff check -q --isolated --select F8 --output-format concise src | sed 's/$/ error/'; "
        f"{_PYTEST} -k 'not pager'",
    ),
    "pyright": Sample(
        "tomlkit",
        "tomlkit/*.py",
        _PYTHON,
        f"ty check --output-format concise tomlkit; {_PYTEST} --ignore tests/test_toml_tests.py",
    ),
    "gopls": Sample(
        "goldmark",
        "[a-z]*/**/*.go",
        {"method": r"func \(.*?\) (\w+)\(", "type": r"type (\w+) ", "function": r"func (?!Test|init)(\w+)\("},
        "go test -vet=off -gcflags=-e -run NONE ./... 2>&1 | grep '\\.go:' | sed 's/$/ error/'",
    ),
    "typescript-language-server": _RXJS,
    "typescript": _RXJS,
    "rust-analyzer": Sample(
        "semver",
        "src/*.rs",
        {
            "method": r"    (?:pub(?:\(crate\))? )(?:const |unsafe )*fn (\w+)",
            "type": r"(?:pub(?:\(crate\))? )?(?:struct|enum|trait) (\w+)",
            "function": r"(?:pub(?:\(crate\))? )?(?:unsafe )?fn (\w+)",
        },
        "cargo check --offline --all-targets --all-features --message-format short 2>&1 | grep '^error\\|: error'",
    ),
    "clangd": Sample(
        "double-conversion",
        "*/*.[ch]*",
        {
            "method": r"\w[\w:*&]* \w+::(\w+)\(",
            "type": r"(?:class|struct|enum) (\w+) \{",
            "function": r"static (?:inline )?\w+ (\w+)\(",
        },
        "g++ -fsyntax-only */*.cc",
    ),
    "jdtls": Sample(
        "commons-cli",
        "src/**/*.java",
        {
            "method": r"    (?:public|protected|private) (?:static )?[\w<>\[\]]+ (\w+)\(",
            "type": r"(?:public |abstract |final )*(?:class|interface) (\w+)",
            "field": r"    (?:private|protected) (?:static |final )*[\w<>\[\]]+ (?!serialVersionUID)(\w+)(?:;| =)",
        },
        'javac -nowarn -d "$HOME/classes" $(find src -name "*.java")',
    ),
}
