"""Reads YAML against a schema, so that each mistake names its file, line and key."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml
from msgspec import inspect

from mm_tui.config import scalars
from mm_tui.config.yaml_file import MAX_BYTES, MAX_DEPTH, nodes_of
from mm_tui.values.errors import UsageError
from mm_tui.values.words import did_you_mean

MAX_VALUES = 50_000  # aliases let a small file stand for billions
_NULL = "tag:yaml.org,2002:null"
_JSON_TAGS = [f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")]
_STRICT_SECTIONS = ("rules", "hooks")  # a misspelt guard must not be skipped
type Keys = tuple[str, ...]
type Pair = tuple[yaml.Node, yaml.Node]


class FileReader:
    """Gives plain data that fits the schema and holds only the keys that the file sets."""

    def __init__(self, path: Path, label: str) -> None:
        self.warnings: list[str] = []
        self._path, self._label = path, label
        self._values = self._characters = 0

    def read(self, schema: type[msgspec.Struct]) -> dict[str, Any]:
        document = nodes_of(self._path, self._label)
        if document is None or document.tag == _NULL:
            return {}
        data: dict[str, Any] = self._value(document, inspect.type_info(schema), ())
        return data

    def _where(self, node: yaml.Node, keys: Keys) -> str:
        return f"{self._label}:{node.start_mark.line + 1}" + (f": {'.'.join(keys)}" if keys else "")

    def _fail(self, node: yaml.Node, keys: Keys, problem: str) -> NoReturn:
        raise UsageError(f"{self._where(node, keys)}: {problem}")

    def _count(self, node: yaml.Node, keys: Keys) -> None:
        self._values += 1
        if self._values > MAX_VALUES or len(keys) > MAX_DEPTH:
            self._fail(node, keys[:1], f"it expands past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self._characters > MAX_BYTES:
            self._fail(node, keys[:1], f"it expands past the limit of {MAX_BYTES:,} characters")

    def _value(self, node: yaml.Node, kind: inspect.Type, keys: Keys) -> Any:
        self._count(node, keys)
        match kind:
            case inspect.UnionType():
                return self._value(node, next(t for t in kind.types if not isinstance(t, inspect.NoneType)), keys)
            case inspect.StructType():
                return self._section(node, kind, keys)
            case inspect.DictType():
                return self._map(node, kind, keys)
            case inspect.VarTupleType():
                items = node.value if isinstance(node, yaml.SequenceNode) else [node]
                return [self._value(item, kind.item_type, (*keys, str(n + 1))) for n, item in enumerate(items)]
            case inspect.AnyType() if isinstance(node, yaml.MappingNode):
                return self._value(node, inspect.DictType(inspect.StrType(), kind), keys)
            case inspect.AnyType() if isinstance(node, yaml.SequenceNode):
                return self._value(node, inspect.VarTupleType(kind), keys)
        if not isinstance(node, yaml.ScalarNode):
            self._fail(node, keys, "expected a single value, not a list or a map; put text with colons in quotes")
        try:
            return self._scalar(node, kind)
        except ValueError as error:
            self._fail(node, keys, str(error))

    def _pairs(self, node: yaml.Node, keys: Keys, fold: Callable[[str], str] = str) -> list[Pair]:
        """A key without a value is left out. Keys that `fold` makes equal may not both be set."""
        if not isinstance(node, yaml.MappingNode):
            self._fail(node, keys, "expected lines of the form `key: value`, with a space after the colon")
        lines: dict[str, int] = {}
        for key, item in node.value:
            self._count(key, keys)
            if not isinstance(key, yaml.ScalarNode):
                self._fail(key, keys, "a key must be a plain name")
            if node.flow_style and item.tag == _NULL and not item.value:
                self._fail(key, keys, f"{key.value!r} has no value; put a space after each colon, and commas in quotes")
            if earlier := lines.get(fold(key.value)):
                self._fail(key, (*keys, key.value), f"already set on line {earlier}; keep one of the two")
            lines[fold(key.value)] = key.start_mark.line + 1
        pairs = []
        for key, item in node.value:
            if key.value == "<<":
                pairs += [pair for pair in self._merged_in(item, keys) if fold(pair[0].value) not in lines]
            elif item.tag != _NULL:
                pairs.append((key, item))
        return pairs

    def _merged_in(self, node: yaml.Node, keys: Keys) -> list[Pair]:
        """What `<<: *anchor` stands for. Of several maps the first wins, so it comes last."""
        sources = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return [*self._pairs(source, (*keys, "<<")) for source in reversed(sources)]

    def _map(self, node: yaml.Node, kind: inspect.DictType, keys: Keys) -> dict[str, Any]:
        fold = scalars.folded if isinstance(kind.key_type, inspect.LiteralType) else str
        return {
            self._value(key, kind.key_type, keys): self._value(item, kind.value_type, (*keys, key.value))
            for key, item in self._pairs(node, keys, fold)
        }

    def _section(self, node: yaml.Node, kind: inspect.StructType, keys: Keys) -> dict[str, Any]:
        fields = {scalars.folded(field.encode_name): field for field in kind.fields}
        required = [field.encode_name for field in kind.fields if field.required]
        if required and isinstance(node, yaml.ScalarNode):
            self._fail(node, keys, f"expected a map, as in {{{required[0]}: ...}}")
        section = {}
        for key, item in self._pairs(node, keys, scalars.folded):
            if field := fields.get(scalars.folded(key.value)):
                section[field.encode_name] = self._value(item, field.type, (*keys, field.encode_name))
                continue
            known = [field.encode_name for field in kind.fields]
            problem = "unknown key" + (did_you_mean(key.value, known) or f"; the keys here are {', '.join(known)}")
            if keys and keys[0] in _STRICT_SECTIONS:
                self._fail(key, (*keys, key.value), problem)
            self.warnings.append(f"{self._where(key, (*keys, key.value))}: {problem}")
        if missing := [name for name in required if name not in section]:
            self._fail(node, keys, f"add the key {missing[0]}")
        return section

    def _scalar(self, node: yaml.ScalarNode, kind: inspect.Type) -> Any:
        """The schema gives the type, not YAML, for which `model: 3.10` is a number and `theme: off` is false."""
        text: str = node.value
        if "\0" in text:
            raise ValueError("a null character cannot be used here")
        match kind:
            case inspect.StrType():
                return text
            case inspect.Metadata(extra_json_schema={"title": name}):
                return scalars.of_format(name, text, self._path.parent)
            case inspect.CustomType():
                return scalars.path(text, self._path.parent)
            case inspect.LiteralType():
                return scalars.choice(text, [str(value) for value in kind.values])
            case inspect.BoolType():
                return scalars.truth(text)
            case inspect.IntType():
                return scalars.positive(text, int)
            case inspect.FloatType():
                return scalars.positive(text, float)
        return _free_value(node)


def _free_value(node: yaml.ScalarNode) -> Any:
    """One that the schema leaves open. It goes on as JSON, and so is read as JSON first."""
    text: str = node.value
    if not node.style:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text)
        if re.fullmatch(r"-?\d+,\d+", text):
            raise ValueError(f"write {text} with a decimal point, or in quotes if it is text")
    if node.tag not in _JSON_TAGS:
        return text
    with suppress(ValueError, LookupError, OverflowError):
        value = yaml.constructor.SafeConstructor().construct_object(node)
        if value is None or math.isfinite(value):
            return value
    raise ValueError(f"JSON cannot carry {text!r} as a number; put it in quotes if it is text")
