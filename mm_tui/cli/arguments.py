"""The command line's options."""

import argparse
import os
from collections.abc import Sequence

from mm_tui.values.errors import UsageError
from mm_tui.values.words import nearest

SUBCOMMANDS = ("lsp", "refactor", "check", "draft", "undo", "mcp", "servers", "init", "doctor", "trust", "completion")
WORDS = frozendict(
    lsp="definition references hover symbols diagnostics rename implementation callers callees move".split(),
    refactor="signature delete move extract inline imports rewrite".split(),
    draft=["apply", "discard"],
    servers=["install"],
    completion=["bash", "zsh", "fish"],
)
"""What can follow a command."""
_ONE_DASH = ("-acp", "-config", "-tui")
_EPILOG = """\
commands:
  mm lsp ACTION ...   ask the language server, with no model (see mm lsp --help)
  mm refactor ...     change a signature, delete, move, extract, inline or rewrite (see mm refactor --help)
  mm check [REF]      list the errors that the working tree has added since a git revision
  mm draft [ACTION]   show the latest draft's diff and verdict; apply or discard ends it
  mm undo             show how the last change in this project would be undone; --apply does it
  mm mcp              offer the lsp and refactor tools to other agents, over MCP on stdio
  mm servers          list the project's languages and their servers; install NAME adds one
  mm init             write an agent.yaml for this folder
  mm doctor           try the agent file, the model and each language server
  mm trust            trust this folder, and its agent file as it now stands
  mm completion SHELL print the completion script for bash, zsh or fish
"""
_REFACTORINGS = """\
actions:
  mm refactor signature total "items: list[int], tax: int" --argument tax=0
  mm refactor delete total
  mm refactor move total shop/sums.py
  mm refactor extract app.py:10-14 NAME        (app.py:10:5-10:20 for an expression)
  mm refactor inline NAME
  mm refactor imports PATH
  mm refactor rewrite 'len($X) == 0' 'not $X' [PATH]
"""


def _shared_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--config", metavar="PATH", help="the agent file (also -config, or AGENT_CONFIG)")
    parser.add_argument("--model", metavar="NAME", help="the model")
    parser.add_argument("--provider", metavar="NAME", help="the kind of model server")
    parser.add_argument("--permissions", metavar="MODE", help="ask, draft, edits, allow or readonly")
    return parser


def _change_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="make the change")
    parser.add_argument("--json", action="store_true", help="print the answer as data")


def _test_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test", action="store_true", help="run the project's tests on the change first, in the sandbox"
    )


def main_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mm",
        description="A coding agent that asks the language server, and shows what a change will do before it is made.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
    front = parser.add_mutually_exclusive_group()
    front.add_argument("--tui", action="store_true", help="the window, which is the default (also -tui)")
    front.add_argument("--plain", action="store_true", help="line mode, in the terminal's own scrollback")
    front.add_argument("-p", "--prompt", nargs="?", const="", help="run one turn; piped input is added to the prompt")
    front.add_argument("--acp", action="store_true", help="serve an editor on stdio (also -acp)")
    parser.add_argument("--json", action="store_true", help="with -p: print one event a line")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("-c", "--continue", dest="latest", action="store_true", help="go on with the last conversation")
    again.add_argument("--resume", nargs="?", const="", metavar="ID", help="go on with a stored conversation")
    parser.add_argument("--version", action="store_true", help="print the version")
    return _shared_options(parser)


def lsp_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mm lsp",
        description="Ask the language server, with no model. A change is only previewed, unless --apply is given.",
        epilog="examples:\n  mm lsp references greet\n  mm lsp rename greet hello --apply\n  mm lsp diagnostics a.go",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "action",
        metavar="ACTION",
        help="definition, references, hover, symbols, diagnostics, rename, implementation, callers, callees, move "
        "or code_actions",
    )
    parser.add_argument(
        "words", nargs="*", default=[], metavar="[PATH] [SYMBOL] [NEW_NAME]", help="the usual fields, unflagged"
    )
    parser.add_argument("--symbol", help="a name, or Class.name")
    parser.add_argument("--path", help="a file")
    parser.add_argument("--new-name", help="for rename and move")
    for flag in ("--line", "--column", "--end-line", "--end-column"):
        parser.add_argument(flag, type=int, metavar="N", help="counted from 1")
    parser.add_argument("--pick", type=int, metavar="N", help="the code action to carry out")
    parser.add_argument("--offset", type=int, metavar="N", help="go on with a long answer")
    parser.add_argument("--include-declaration", nargs="?", const="true", metavar="BOOL", help="for references")
    parser.add_argument("--force", action="store_true", help="rename even if that misses uses or adds errors")
    _test_option(parser)
    _change_options(parser)
    parser.set_defaults(dir=".")
    return _shared_options(parser)


def refactor_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mm refactor",
        description="Change code by its structure, with no model. It is only previewed, unless --apply is given.",
        epilog=_REFACTORINGS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("action", metavar="ACTION", help="one of those below")
    parser.add_argument("words", nargs="*", default=[], metavar="WORD")
    parser.add_argument(
        "--argument", action="append", default=[], metavar="NAME=VALUE", help="what callers pass for a new parameter"
    )
    parser.add_argument("--path", help="the file of the symbol, or where to search")
    parser.add_argument("--line", type=int, metavar="N", help="the line of the symbol")
    parser.add_argument("--force", action="store_true", help="make the change in spite of objections")
    _test_option(parser)
    _change_options(parser)
    parser.set_defaults(dir=".")
    return _shared_options(parser)


def simple_parser(name: str) -> argparse.ArgumentParser:
    description = next(line for line in _EPILOG.splitlines() if line.startswith(f"  mm {name} "))[22:]
    parser = argparse.ArgumentParser(prog=f"mm {name}", description=description, allow_abbrev=False)
    if name == "check":
        parser.add_argument("revision", nargs="?", default="HEAD", metavar="REF", help="HEAD by default")
        parser.add_argument("--json", action="store_true", help="print the answer as data")
        parser.set_defaults(dir=".")
    elif name == "draft":
        parser.add_argument("action", nargs="?", choices=WORDS[name])
        parser.add_argument("--json", action="store_true", help="print the answer as data")
        _test_option(parser)
        parser.set_defaults(dir=".")
    elif name == "servers":
        parser.add_argument("action", nargs="?", choices=WORDS[name])
        parser.add_argument("name", nargs="?", metavar="NAME", help="a server or a language")
        parser.add_argument("-y", "--yes", action="store_true", help="install without asking")
        parser.set_defaults(dir=".")
    elif name == "completion":
        parser.add_argument("shell", choices=WORDS[name])
        return parser
    else:
        parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
    if name == "undo":
        _change_options(parser)
    return _shared_options(parser)


def parser_for(command: str | None) -> argparse.ArgumentParser:
    special = {None: main_parser, "lsp": lsp_parser, "refactor": refactor_parser}
    return special[command]() if command in special else simple_parser(command or "")


def parse(words: Sequence[str]) -> argparse.Namespace:
    # argparse would read -acp as -a -c -p, and -prompt as -p rompt.
    words = [f"-{word}" if word.partition("=")[0] in _ONE_DASH else word for word in words]
    if words and words[0] in ("help", "version"):
        words = [*words[1:2], f"--{words[0]}"]
    takes_value = ("--config", "--model", "--provider", "--permissions")
    start = 0
    while start < len(words) and words[start].partition("=")[0] in takes_value:
        start += 1 if "=" in words[start] else 2
    command = words.pop(start) if words[start : start + 1] and words[start] in SUBCOMMANDS else None
    parser = parser_for(command)
    for previous, word in zip(["", *words], words, strict=False):
        if len(word) > 2 and word[0] == "-" and word[1:].isalpha() and previous not in ("-p", "--prompt"):
            parser.error(f"unknown option {word}")
    first = words[0] if words and not command else "."
    if first.isalpha() and not os.path.lexists(first) and (close := nearest(first, (*SUBCOMMANDS, "help", "version"))):
        raise UsageError(f"{first} is not a folder or a command; did you mean mm {close[0]}?")
    arguments = (
        parser.parse_intermixed_args(words) if command in ("lsp", "refactor", "servers") else parser.parse_args(words)
    )
    if not command and arguments.json and arguments.prompt is None:
        parser.error("--json goes with -p")
    arguments.command = command
    return arguments
