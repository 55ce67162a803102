"""The address of a model server, and its key."""

import os
import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from mm_tui.config.scalars import check_address
from mm_tui.config.schema import Config, ProviderName
from mm_tui.providers.presets import PRESETS, Preset
from mm_tui.values.errors import ModelError, UsageError
from mm_tui.values.words import without_keys

_ROUTES = ("/chat/completions", "/responses", "/messages")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Endpoint(Struct, frozen=True):
    provider: ProviderName
    url: str
    key_variable: str = ""
    key_required: bool = False
    own_key: str = ""
    """The key of a server that mm started itself, or that a command gave."""
    title: str = ""
    query: str = ""
    headers: dict[str, str] = {}
    """The user's, in which `${NAME}` stands for a variable."""

    @property
    def preset(self) -> Preset:
        if self.provider == "azure" and "/deployments/" in self.url:  # such an address has only chat completions
            return replace(PRESETS["azure"], protocol="chat", extras=Preset().extras, usual_effort=None)
        return PRESETS[self.provider]

    @property
    def root(self) -> str:
        """Where the server's own routes start, beside the ones that it shares with OpenAI."""
        return self.url.removesuffix("/v1")

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def __str__(self) -> str:
        address = urlsplit(self.url)
        name = "the model server" if self.provider == "openai-compatible" else f"the {self.provider} server"
        return f"{self.title or name} at {address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"

    def key(self) -> str:
        key = self._secret()
        if self.key_required and not key:
            raise ModelError(f"{self} needs a key, and {self.key_variable} is not set; export it and start mm again")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{self.key_variable} holds characters that no key has; copy the key again")
        return key

    def credentials(self) -> dict[str, str]:
        """The headers that go with every request."""
        key, name = self.key(), self.preset.key_header
        headers = {} if not key else {name: key} if name else {"authorization": f"Bearer {key}"}
        for name, template in self.headers.items():
            if unset := [variable for variable in _VARIABLE.findall(template) if variable not in os.environ]:
                raise ModelError(f"the header {name} needs the variable {unset[0]}, which is not set")
            value = headers[name.lower()] = _VARIABLE.sub(lambda named: os.environ[named[1]], template).strip()
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise ModelError(f"the header {name!r} holds a line break, or a character that a header cannot have")
        return headers

    def without_key(self, text: str) -> str:
        variables = _VARIABLE.findall(" ".join(self.headers.values()))
        return without_keys(text, [self._secret(), *(os.environ.get(name, "") for name in variables)])

    def _secret(self) -> str:
        return self.own_key or os.environ.get(self.key_variable, "").strip()


def configured_endpoint(config: Config) -> Endpoint:
    provider = config.provider or "openai-compatible"
    preset = PRESETS[provider]
    if not (url := config.base_url.strip() or _gateway(preset) or preset.base_url):
        raise UsageError(f"provider {provider} has no usual address; add baseUrl, such as http://127.0.0.1:8080/v1")
    endpoint = Endpoint(provider, _base_of(url, preset), query=urlsplit(url).query, headers=config.headers)
    if config.api_key_command:
        return endpoint
    if config.api_key_env is None:
        return replace(endpoint, key_variable=preset.key_variable, key_required=preset.hosted)
    return replace(endpoint, key_variable=config.api_key_env, key_required=bool(config.api_key_env))


def _gateway(preset: Preset) -> str:
    if not (url := os.environ.get(preset.address_variable, "").strip().rstrip("/")):
        return ""
    try:
        check_address(url)
    except ValueError as error:
        raise UsageError(f"{preset.address_variable} is {error}") from None
    return url.removesuffix(preset.address_suffix) + preset.address_suffix


def _base_of(url: str, preset: Preset) -> str:
    """Forgives the address of a route, and a bare host, in place of the base."""
    try:
        check_address(url)
    except ValueError as error:
        raise UsageError(f"baseUrl is {error}") from None
    address = urlsplit(url)
    path = address.path.rstrip("/")
    for route in _ROUTES:
        path = path.removesuffix(route)
    if not address.path.strip("/"):
        path = urlsplit(preset.base_url).path if preset.base_url else preset.address_suffix
    return f"{address.scheme}://{address.netloc}{path}"


def key_variables(config: Config) -> frozenset[str]:
    """The environment variables that may hold a model's key."""
    in_headers = _VARIABLE.findall(" ".join(config.headers.values()))
    return frozenset(
        filter(None, [config.api_key_env, *in_headers, *(preset.key_variable for preset in PRESETS.values())])
    )
