"""One module for each grammar, with its `LANGUAGE`. It is loaded on first use."""

from importlib import import_module

from mm_tui.syntax.language import UNKNOWN, Language
from mm_tui.values.paths import extension

_EXTENSIONS = frozendict(
    bash=".sh .bash",
    c=".c",
    cpp=".h .cc .cpp .cxx .hh .hpp .hxx .inl .ipp .tcc .tpp",
    go=".go",
    java=".java",
    python=".py .pyi",
    rust=".rs",
    tsx=".tsx .js .jsx .mjs .cjs",
    typescript=".ts .mts .cts",
)
_MODULES = frozendict({suffix: name for name, suffixes in _EXTENSIONS.items() for suffix in suffixes.split()})


def language_of(path: str) -> Language:
    name = _MODULES.get(extension(path))
    return import_module(f"{__name__}.{name}").LANGUAGE if name else UNKNOWN
