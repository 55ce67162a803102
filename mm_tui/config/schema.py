"""The agent file's keys and their defaults."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Mode = Literal["readonly", "ask", "draft", "edits", "allow"]
"""From the strictest to the loosest."""
ProviderName = Literal[
    "dmr",
    "ollama",
    "llamacpp",
    "lmstudio",
    "vllm",
    "local",
    "openai",
    "anthropic",
    "gemini",
    "openrouter",
    "deepseek",
    "mistral",
    "azure",
    "groq",
    "xai",
    "openai-compatible",
]
Effort = Literal["off", "low", "medium", "high"]
Profile = Literal["small", "full"]
HookEvent = Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"]
Seconds = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(gt=0)]
# Each title names a format in `scalars.of_format`.
Program = Annotated[str, Meta(title="program")]
ModelName = Annotated[str, Meta(title="model")]
Address = Annotated[str, Meta(title="address")]
Argument = Annotated[str, Meta(title="argument")]
Script = Annotated[str, Meta(title="script")]
Variable = Annotated[str, Meta(title="variable")]
Word = Annotated[str, Meta(title="word")]
Rule = Annotated[str, Meta(title="rule")]
Matcher = Annotated[str, Meta(title="matcher")]


class _Section(Struct, frozen=True, rename="camel", kw_only=True):
    pass


class ServerConfig(_Section, frozen=True):
    name: str = ""
    command: Program = ""
    args: tuple[Argument, ...] | None = None
    extensions: tuple[Word, ...] = ()
    root_markers: tuple[str, ...] = ()
    language_id: str = ""
    env: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    initialization_options: dict[str, Any] = field(default_factory=dict)


class LspConfig(_Section, frozen=True):
    idle_timeout: Seconds = 300
    start_timeout: Seconds = 180
    request_timeout: Seconds = 30
    prewarm: bool = True
    nvim: bool = False
    servers: tuple[ServerConfig, ...] | None = None


class SandboxConfig(_Section, frozen=True):
    enabled: bool = True
    read: tuple[Path, ...] = ()
    env: tuple[Variable, ...] = ()


class Rules(_Section, frozen=True):
    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()


class Hook(_Section, frozen=True):
    command: Script
    matcher: Matcher = ""
    timeout: Seconds = 30


class McpServerConfig(_Section, frozen=True):
    command: Program = ""
    args: tuple[Argument, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    timeout: Seconds = 120


class OtherAgent(_Section, frozen=True):
    description: str
    config: Path | None = None


class Sessions(_Section, frozen=True):
    enabled: bool = True


class Trace(_Section, frozen=True):
    enabled: bool = False
    lsp: bool = False


class AcpIdentity(_Section, frozen=True):
    name: str = "mini-me"
    title: str = "Mini Me"


class Config(_Section, frozen=True):
    provider: ProviderName | None = None
    model: ModelName = ""
    base_url: Address = ""
    api_key_env: Variable | None = None
    """None leaves it to the provider's usual variable; empty means that no key is sent."""
    api_key_command: Script = ""
    headers: dict[str, str] = field(default_factory=dict)
    context_window: Count | None = None
    profile: Literal["auto", "small", "full"] = "auto"
    effort: Effort | None = None
    sampling: dict[str, Any] = field(default_factory=dict)
    max_turns: Count = 100
    system: str = ""
    permissions: Mode = "ask"
    yolo: bool | None = None
    test: Script = ""
    rules: Rules = field(default_factory=Rules)
    pass_env: tuple[Variable, ...] = ()
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
    skills_dir: Path | None = None
    theme: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    sessions: Sessions = field(default_factory=Sessions)
    trace: Trace = field(default_factory=Trace)
    acp: AcpIdentity = field(default_factory=AcpIdentity)
    lsp: LspConfig = field(default_factory=LspConfig)
    hooks: dict[HookEvent, tuple[Hook, ...]] = field(default_factory=dict)
    mcp_servers: dict[str, McpServerConfig] = field(default_factory=dict)
    agents: dict[str, OtherAgent] = field(default_factory=dict)
