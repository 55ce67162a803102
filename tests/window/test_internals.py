"""The window leans on private names of Textual, in one module."""

import ast
import re
from pathlib import Path

import textual

from mm_tui.window.toolkit import internals


def test_textual_still_has_each_private_name():
    tree = ast.parse(Path(internals.__file__).read_text())
    names = {getattr(node, "attr", None) or getattr(node, "name", "") for node in ast.walk(tree)}
    private = {name for name in names if re.match("_[a-z]", name)}
    files = "app.py screen.py widget.py driver.py message_pump.py drivers/linux_driver.py".split()
    source = "".join(Path(textual.__file__).parent.joinpath(file).read_text() for file in files)
    assert len(private) > 10
    assert {name for name in private if not re.search(rf"def {name}\(|self\.{name}\b.* = ", source)} == set()
