"""What can be told of a file from its path: links resolved, relative to the project, or absolute outside it."""

import os
import re
from functools import lru_cache
lazy import unicodedata

_SECRET = re.compile(
    r"""(^|/)(
        \.env(?!.*\.(example|sample|template|dist)$)(\.[^/]*)? | [^/]+\.env | \.envrc
      | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | [^/]+\.(pem|key|p12|pfx|jks|keystore|ppk)
      | \.netrc | \.pgpass | \.npmrc | \.pypirc | \.git-credentials | credentials\.json
      | \.(ssh|gnupg|aws)/.*
      | \.git/(.*/)?config(\.worktree)?  # a remote's address may hold a token
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_secret(path: str) -> bool:
    # The pattern is tried at each character, so for a large project's files it is kept to the name where it can be.
    has_hidden_part = path.startswith(".") or "/." in path
    return bool(_SECRET.search(path) if has_hidden_part else _SECRET.match(path.rpartition("/")[2]))


def is_outside(path: str) -> bool:
    return path.startswith("/")


def folded(path: str) -> str:
    """The same for all spellings that some disk takes for one name."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


@lru_cache(maxsize=4096)
def extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def module_name(path: str) -> str:
    """A word that stands in the imports of the file."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1] if stem in ("__init__", "index", "mod") and folders else stem or name
