"""Themes: files of colours, and the styles that the window's roles make of them."""

from pathlib import Path

import msgspec
from rich.color import Color, ColorParseError
from rich.style import Style

from mm_tui.config.folders import bundled, config_folder, make_private, state_folder
from mm_tui.config.reading import FileReader
from mm_tui.values.errors import MmError, UsageError
from mm_tui.values.words import did_you_mean

DEFAULT = "dark"
_FOREGROUNDS = "text muted line accent good warning bad keyword string number function type comment".split()
# What marks a background where the theme leaves it to the terminal.
_BACKGROUNDS = frozendict(
    background="none",
    surface="none",
    cursor="bold",
    added="none",
    removed="none",
    addedWord="underline",
    removedWord="underline",
)
_ThemeFile = msgspec.defstruct("_ThemeFile", [(key, str, "") for key in (*_FOREGROUNDS, *_BACKGROUNDS)])


class Theme:
    """A *role* is a colour's key or an attribute such as `bold`. Several, with spaces between, add up."""

    def __init__(self, name: str, colours: dict[str, str]) -> None:
        self.name = name
        self._styles = {key: Style(color=colours[key]) for key in _FOREGROUNDS}
        for key, stand_in in _BACKGROUNDS.items():
            self._styles[key] = Style.parse(stand_in) if colours[key] == "default" else Style(bgcolor=colours[key])
        if colours["muted"] == "default":
            self._styles["muted"] = Style(dim=True)
        self._base = self._styles["text"] + self._styles["background"]
        self._combined: dict[str, Style] = {}

    def style(self, roles: str) -> Style:
        if (style := self._combined.get(roles)) is None:
            parts = [self._styles[role] if role in self._styles else Style.parse(role) for role in roles.split()]
            style = self._combined[roles] = Style.combine([self._base, *parts])
        return style


def theme_files() -> dict[str, Path]:
    folders = bundled("themes"), config_folder() / "themes"
    return {file.stem.lower(): file for folder in folders for file in sorted(folder.glob("*.y*ml"))}


def load_theme(name: str, warnings: list[str]) -> Theme:
    files = theme_files()
    if name.lower() not in files:
        raise UsageError(f"there is no theme {name}{did_you_mean(name, files) or '; there are ' + ', '.join(files)}")
    colours: dict[str, str] = {}
    for file in dict.fromkeys([bundled("themes") / f"{DEFAULT}.yaml", files[name.lower()]]):
        reader = FileReader(file, file.name)
        colours |= {key: colour.lower() for key, colour in reader.read(_ThemeFile).items()}
        warnings += reader.warnings
    for key, colour in colours.items():
        try:
            Color.parse(colour)
        except ColorParseError:
            raise UsageError(f'theme {name}: {key}: {colour!r} is not a colour; write it as "#rrggbb"') from None
    return Theme(name.lower(), colours)


def first_theme(configured: str, warnings: list[str]) -> Theme:
    """The agent file's, else the one last picked with /theme."""
    picked = state_folder() / "theme"
    try:
        return load_theme(configured or (picked.read_text() if picked.is_file() else DEFAULT), warnings)
    except UsageError as error:
        warnings.append(str(error))
        return Theme(DEFAULT, FileReader(bundled("themes") / f"{DEFAULT}.yaml", DEFAULT).read(_ThemeFile))


def remember(theme: Theme) -> None:
    try:
        (make_private(state_folder()) / "theme").write_text(theme.name)
    except OSError as error:
        raise MmError(f"the theme cannot be remembered in {state_folder()}: {error.strerror}") from None
