"""`mm completion SHELL`: a script that completes mm's commands and options."""

from argparse import ArgumentParser

from mm_tui.cli.arguments import SUBCOMMANDS, WORDS, parser_for


def script(shell: str) -> str:
    words = {name: [*WORDS.get(name, ()), *_options(parser_for(name))] for name in SUBCOMMANDS}
    first = " ".join([*SUBCOMMANDS, *_options(parser_for(None))])
    if shell == "fish":
        lines = [f"complete -c mm -n __fish_use_subcommand -a '{first}'"]
        lines += [f"complete -c mm -n '__fish_seen_subcommand_from {it}' -a '{' '.join(words[it])}'" for it in words]
        return "\n".join(lines)
    return "\n".join(
        [
            *(["autoload -U +X compinit bashcompinit && compinit -i && bashcompinit"] if shell == "zsh" else []),
            "_mm() {",
            f"  local offered='{first}'",
            '  if [ "$COMP_CWORD" -gt 1 ]; then case "${COMP_WORDS[1]}" in',
            *(f"    {name}) offered='{' '.join(offered)}' ;;" for name, offered in words.items()),
            "  esac; fi",
            '  COMPREPLY=($(compgen -W "$offered" -- "${COMP_WORDS[COMP_CWORD]}"))',
            "}",
            "complete -o default -F _mm mm",
        ]
    )


def _options(parser: ArgumentParser) -> list[str]:
    return [option for action in parser._actions for option in action.option_strings if option.startswith("--")]
