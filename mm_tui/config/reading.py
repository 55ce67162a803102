"""Reads YAML against a schema, so that each mistake names its file, line and key."""

import shlex
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml
from msgspec import inspect

from mm_tui.values.errors import UsageError
from mm_tui.values.words import did_you_mean

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000  # aliases let a small file stand for billions
MAX_DEPTH = 50
_NULL = "tag:yaml.org,2002:null"
_STRICT_SECTIONS = ("rules", "hooks")  # a misspelt guard must not be skipped


def _folded(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


class FileReader:
    """Gives plain data that fits the schema and holds only the keys that the file sets."""

    def __init__(self, path: Path, label: str) -> None:
        self.warnings: list[str] = []
        self._path, self._label = path, label
        self._constructor = yaml.constructor.SafeConstructor()
        self._values = 0

    def read(self, schema: type[msgspec.Struct]) -> dict[str, Any]:
        document = self._compose()
        if document is None or document.tag == _NULL:
            return {}
        data: dict[str, Any] = self._value(document, inspect.type_info(schema), ())
        return data

    def _compose(self) -> yaml.Node | None:
        try:
            if self._path.exists() and not self._path.is_file():
                raise UsageError(f"{self._label}: not a file")
            if self._path.stat().st_size > MAX_BYTES:
                raise UsageError(f"{self._label}: larger than the limit of {MAX_BYTES:,} bytes")
            content = self._path.read_bytes()
            self._refuse_deep_nesting(content)
            document: yaml.Node | None = yaml.compose(content, yaml.CSafeLoader)
        except OSError as error:
            raise UsageError(f"{self._label}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line if mark else 0
            text = [*content.splitlines(), b"", b""][line]
            mend = "indent with spaces, not tabs" if b"\t" in text else "check the indentation, colons and quotes"
            raise UsageError(f"{self._label}:{line + 1}: not valid YAML ({error.problem}); {mend}") from None
        except yaml.reader.ReaderError as error:
            line = content[: error.position].count(b"\n")
            raise UsageError(f"{self._label}:{line + 1}: {error.reason}; save the file as UTF-8 text") from None
        return document

    def _refuse_deep_nesting(self, content: bytes) -> None:
        # The composer recurses in C, where going too deep is a crash.
        depth = 0
        for event in yaml.parse(content, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise UsageError(f"{self._label}: nested deeper than the limit of {MAX_DEPTH} levels")

    def _where(self, node: yaml.Node, keys: tuple[str, ...]) -> str:
        return f"{self._label}:{node.start_mark.line + 1}" + (f": {'.'.join(keys)}" if keys else "")

    def _fail(self, node: yaml.Node, keys: tuple[str, ...], problem: str) -> NoReturn:
        raise UsageError(f"{self._where(node, keys)}: {problem}")

    def _value(self, node: yaml.Node, kind: inspect.Type, keys: tuple[str, ...]) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(keys) > MAX_DEPTH:
            raise UsageError(f"{self._label}: its aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        match kind:
            case inspect.UnionType():
                return self._value(node, next(t for t in kind.types if not isinstance(t, inspect.NoneType)), keys)
            case inspect.StructType():
                return self._section(node, kind, keys)
            case inspect.DictType():
                return {
                    self._value(key, kind.key_type, keys): self._value(item, kind.value_type, (*keys, key.value))
                    for key, item in self._pairs(node, keys)
                }
            case inspect.VarTupleType():
                items = node.value if isinstance(node, yaml.SequenceNode) else [node]
                return [self._value(item, kind.item_type, (*keys, str(n + 1))) for n, item in enumerate(items)]
            case inspect.AnyType() if isinstance(node, yaml.MappingNode):
                return self._value(node, inspect.DictType(inspect.StrType(), kind), keys)
            case inspect.AnyType() if isinstance(node, yaml.SequenceNode):
                return self._value(node, inspect.VarTupleType(kind), keys)
        if not isinstance(node, yaml.ScalarNode):
            self._fail(node, keys, "expected a single value, not a list or a map; put text with colons in quotes")
        return self._scalar(node, kind, keys)

    def _pairs(self, node: yaml.Node, keys: tuple[str, ...]) -> list[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            self._fail(node, keys, "expected lines of the form `key: value`, with a space after the colon")
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._fail(key, keys, "a key must be a plain name")
            if key.value in lines:
                self._fail(key, (*keys, key.value), f"already set on line {lines[key.value]}; keep one of the two")
            lines[key.value] = key.start_mark.line + 1
        pairs = []
        for key, item in node.value:
            if key.value == "<<":
                merged = self._value(
                    item, inspect.VarTupleType(inspect.AnyType()), keys
                )  # counts it against the limits
                sources = item.value if isinstance(item, yaml.SequenceNode) else [item] * len(merged)
                pairs += [
                    pair for source in sources for pair in self._pairs(source, keys) if pair[0].value not in lines
                ]
            elif item.tag != _NULL:
                pairs.append((key, item))
        return pairs

    def _section(self, node: yaml.Node, kind: inspect.StructType, keys: tuple[str, ...]) -> dict[str, Any]:
        fields = {_folded(field.encode_name): field for field in kind.fields}
        section = {}
        for key, item in self._pairs(node, keys):
            if field := fields.get(_folded(key.value)):
                section[field.encode_name] = self._value(item, field.type, (*keys, field.encode_name))
                continue
            known = [field.encode_name for field in kind.fields]
            problem = "unknown key" + (did_you_mean(key.value, known) or f"; the keys here are {', '.join(known)}")
            if keys and keys[0] in _STRICT_SECTIONS:
                self._fail(key, (*keys, key.value), problem)
            self.warnings.append(f"{self._where(key, (*keys, key.value))}: {problem}")
        for field in kind.fields:
            if field.required and field.encode_name not in section:
                self._fail(node, keys, f"add the key {field.encode_name}")
        return section

    def _scalar(self, node: yaml.ScalarNode, kind: inspect.Type, keys: tuple[str, ...]) -> Any:
        text: str = node.value
        match kind:
            case inspect.StrType():
                if keys[-1:] == ("apiKeyEnv",) and text and not text.isidentifier():
                    self._fail(node, keys, "give the name of an environment variable, never the key itself")
                return text
            case inspect.Metadata():  # a command
                if not text.startswith(("./", "../")):
                    return text
                folder = str(self._path.parent)
                return f"{shlex.quote(folder) if keys[0] == 'hooks' else folder}/{text.removeprefix('./')}"
            case inspect.CustomType():  # a path
                return self._path.parent / Path(text).expanduser()
            case inspect.LiteralType():
                choices = [str(value) for value in kind.values]
                for choice in choices:
                    if _folded(choice) == _folded(text.strip()):
                        return choice
                self._fail(node, keys, f"{text!r} is not one of {', '.join(choices)}{did_you_mean(text, choices)}")
            case inspect.BoolType():
                if (truth := self._constructor.bool_values.get(text.lower())) is None:
                    self._fail(node, keys, f"expected true or false, not {text!r}")
                return truth
            case inspect.IntType() | inspect.FloatType():
                number = int if isinstance(kind, inspect.IntType) else float
                try:
                    if (value := number(text)) > 0:
                        return value
                except ValueError:
                    pass
                self._fail(node, keys, f"expected a number above 0, in digits alone, not {text!r}")
        try:
            return text if node.tag.endswith("timestamp") else self._constructor.construct_object(node)
        except (yaml.YAMLError, ValueError):
            self._fail(node, keys, f"cannot read {text!r}; put it in quotes")
