"""The text of a file, known by its hash. Packed, one version of a large file costs about what differs from another."""

from functools import cached_property, lru_cache
lazy from compression import zstd
lazy from hashlib import sha256

_WORTHWHILE_SHARE = 4  # a difference is kept only if it is this many times smaller than its base
_SMALLEST_BASE = 1000  # bytes, packed


def decode(content: bytes) -> str:
    """Encoding the text again gives the same bytes, whatever they were."""
    return content.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Content:
    def __init__(self, text: str) -> None:
        self._text = text

    @property
    def text(self) -> str:
        return self._text

    @cached_property
    def digest(self) -> str:
        return sha256(encode(self.text)).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Content) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def packed(self, like: Packed | None) -> Packed:
        """`like` is another version of the same file."""
        content, base = encode(self.text), like and (like.base or like)
        if base and len(base.data) >= _SMALLEST_BASE:
            original = encode(base.text)
            options: dict[int, int] = {
                zstd.CompressionParameter.window_log: (len(original) + len(content)).bit_length(),
                zstd.CompressionParameter.enable_long_distance_matching: True,
            }
            difference = zstd.compress(content, options=options, zstd_dict=_as_prefix(original))
            if len(difference) * _WORTHWHILE_SHARE <= len(base.data):
                return Packed(self.digest, difference, base)
        return Packed(self.digest, zstd.compress(content), None)


class Packed(Content):
    """`data` is a Zstandard frame, which has the text of `base` as its prefix."""

    def __init__(self, digest: str, data: bytes, base: Packed | None) -> None:
        self.digest, self.data, self.base = digest, data, base

    @property
    def text(self) -> str:
        return _unpack(self)


@lru_cache(maxsize=8)
def _unpack(packed: Packed) -> str:
    return decode(zstd.decompress(packed.data, _as_prefix(encode(packed.base.text)) if packed.base else None))


def _as_prefix(content: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(content, is_raw=True).as_prefix
