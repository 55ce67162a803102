"""A server's workspace edit, against what the protocol says that it means."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_tui.lsp.client.source import Source
from mm_tui.lsp.client.source_files import SourceFiles
from mm_tui.refactor.editing.edits import EditBuilder, read_edit
from mm_tui.values.changes import ChangeSet, edited
from mm_tui.values.content import decode, encode
from mm_tui.values.errors import ToolError
from mm_tui.workspace.project import Project
from tests.support.lsp import edit
from tests.support.projects import contents, journal_of, lay


def outcome(files, steps):
    """The files after `documentChanges` whose URIs are given as paths."""
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder, "project").resolve()).mkdir()
        project = Project(lay(root, {path: encode(text) for path, text in files.items()}))

        def with_uris(step):
            uris = {key: f"{root.as_uri()}/{step[key]}" for key in ("uri", "oldUri", "newUri") if key in step}
            return step | uris | ({"textDocument": with_uris(step["textDocument"])} if "edits" in step else {})

        whole = read_edit({"documentChanges": list(map(with_uris, steps))})
        changed = EditBuilder(SourceFiles(project, lambda path: False), {}.get).add(whole).changes
        assert all(edited(file.before or "", file.edits) == file.after for file in changed if file.edits)
        journal_of(root).apply(ChangeSet("", tuple(changed)))
        return {path: decode(content) for path, content in contents(root).items()}


def in_file(path, *edits, version=None):
    return {"textDocument": {"uri": path, "version": version}, "edits": list(edits)}


def whole(text):
    return {"range": {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}, "newText": text}


@pytest.mark.parametrize(
    ("steps", "after"),
    [
        ([in_file("a", edit(0, 1, 1, ")"), edit(0, 1, 1, ")"))], "a))b\n"),
        ([in_file("a", edit(0, 0, 0, "2"), edit(0, 0, 0, "1"), edit(0, 0, 1, "A"))], "21Ab\n"),
        ([in_file("a", edit(0, 99, 99, "!"), edit(7, 0, 0, "end"))], "ab!\nend"),
        ([in_file("a", edit(0, 0, 1, "A") | {"annotationId": "1"})], "Ab\n"),
        ([in_file("a", edit(0, 0, 0, "x")), in_file("a", edit(0, 0, 0, "x"))], "xxab\n"),
        ([in_file("a", edit(0, 0, 1, "AA"), version=1), in_file("a", edit(0, 1, 2, "B"), version=1)], "AAB\n"),
        ([in_file("a", edit(0, 0, 1, "AA")), in_file("%61", edit(0, 0, 1, "AA"), edit(0, 1, 2, "B"))], "AAB\n"),
    ],
    ids=["same insertion", "one place", "past the end", "annotated", "same step", "one version", "two spellings"],
)
def test_text_edits(steps, after):
    assert outcome({"a": "ab\n"}, steps) == {"a": after}


@given(
    st.text("aé😀\n", max_size=12), st.lists(st.tuples(st.integers(0, 12), st.text("x😀\n", max_size=2)), max_size=6)
)
def test_edits_count_in_utf16_from_the_text_before_them(text, cuts):
    def position(offset):
        ahead = text[:offset]
        return {"line": ahead.count("\n"), "character": len(ahead.rpartition("\n")[2].encode("utf-16-le")) // 2}

    cuts = sorted({min(offset, len(text)): new for offset, new in cuts}.items(), reverse=True)
    edits, expected = [], text
    for (end, _), (start, new) in zip(cuts[::2], cuts[1::2], strict=False):
        edits.append({"range": {"start": position(start), "end": position(end)}, "newText": new})
        expected = expected[:start] + new + expected[end:]
    assert outcome({"a": text}, [in_file("a", *edits)]) == {"a": expected}


@given(st.booleans(), st.lists(st.sampled_from(["old", "x", " ", "\n", "\r\n", "\r", "\udce9", "\u2028"]), max_size=14))
def test_an_edit_of_the_whole_file_changes_only_what_differs(has_mark, parts):
    text = "\ufeff" * has_mark + "".join(f"w{number} {part}" for number, part in enumerate(parts))
    sent = Source("a", text).for_server
    assert outcome({"a": text}, [in_file("a", whole(sent.replace("old", "new")))]) == {"a": text.replace("old", "new")}


def test_a_byte_that_the_server_cannot_read_is_not_copied_as_its_stand_in():
    with pytest.raises(ToolError, match="would lose characters of a"):
        outcome({"a": "caf\udce9\n"}, [in_file("a", edit(1, 0, 0, "caf\ufffd\n"))])


FILES = st.sampled_from(["a", "b", "d/a", "d/b", "e/a"])
FOLDERS = st.sampled_from(["d", "e"])


def _options(*names):
    return st.fixed_dictionaries({}, optional=dict.fromkeys(names, st.booleans()))


def _step(kind, options, **fields):
    return st.fixed_dictionaries({"kind": st.just(kind), "options": _options(*options.split()), **fields})


STEPS = st.one_of(
    _step("create", "overwrite ignoreIfExists", uri=FILES),
    _step("rename", "overwrite ignoreIfExists", oldUri=FILES, newUri=FILES),
    _step("rename", "overwrite ignoreIfExists", oldUri=FOLDERS, newUri=st.sampled_from(["f", "g"])),
    _step("delete", "recursive ignoreIfNotExists", uri=FILES | FOLDERS),
    st.builds(in_file, FILES, st.just(edit(0, 0, 0, "+"))),
)


def carried_out(files, step):
    """None if the protocol says that the step fails."""
    options = step.get("options", {})
    path = step.get("newUri") or step.get("uri") or step["textDocument"]["uri"]
    others = {name: text for name, text in files.items() if not re.match(f"{path}(/|$)", name)}
    exists = others != files
    if "edits" in step:
        return files | {path: "+" + files[path]} if exists else None
    if step["kind"] == "delete":
        may = (path in files or options.get("recursive")) if exists else options.get("ignoreIfNotExists")
        return others if may else None
    if step.get("oldUri") == path or (exists and options.get("ignoreIfExists") and not options.get("overwrite")):
        return files
    if step["kind"] == "create":
        return None if exists and not options.get("overwrite") else files | {path: ""}
    moved = {re.sub(f"^{step['oldUri']}(?=/|$)", path, name): text for name, text in others.items()}
    return moved if moved != others and (options.get("overwrite") or not exists) else None


@given(st.lists(STEPS, max_size=8))
def test_file_operations_work_on_the_result_of_those_before_them(steps):
    start = files = {"a": "1", "d/a": "2", "d/b": "3"}
    taken = []
    for step in steps:
        if (after := carried_out(files, step)) is None:
            with pytest.raises(ToolError):
                outcome(start, [*taken, step])
        else:
            files, taken = after, [*taken, step]
    assert outcome(start, taken) == files
