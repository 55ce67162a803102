"""The real projects on which verdicts are judged, each with the command by which its authors find errors."""

from dataclasses import dataclass

_TY = "ty check --output-format concise"
_TSC = "tsc7 --pretty false"
_GO = "go test -vet=off -gcflags=-e -exec true ./... && GOOS=windows go build -gcflags=-e ./..."
_CHECK = "cargo check --offline --all-targets --keep-going --message-format short"
_CARGO = f"{_CHECK} --all-features --target-dir target/all && {_CHECK}"
# Without that flag, gcc puts an error inside a macro at the macro's definition.
_FLAGS = "-DCMAKE_C_FLAGS=-ftrack-macro-expansion=0 -DCMAKE_CXX_FLAGS=-ftrack-macro-expansion=0"
_CONFIGURE = f"cmake -B build -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.10 {_FLAGS}"
_NINJA = "cmake --build build -- -k 0"
_MAVEN = "mvn --batch-mode --quiet -Drat.skip -Dcheckstyle.skip -Denforcer.skip test-compile compiler:compile"
_JAVAC = "MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --quiet --offline compiler:compile compiler:testCompile"


@dataclass(frozen=True)
class Project:
    language: str
    server: str
    sources: str
    """A glob of the files that are edited."""
    build: str
    set_up: str = "true"
    settings: tuple[str, str, str] | None = None
    """A file, a text in it, and a stricter or otherwise different one."""
    is_held_out: bool = False
    """It was first tried once the work on the others was done."""


def _python(sources, server="ty", **fields):
    build = _TY if server == "ty" else "pyright --pythonpath .venv/bin/python --level error"
    return Project("Python", server, sources, build, settings=("pyproject.toml", ">=3.", "==3.8,>=3."), **fields)


def _typescript(server, **fields):
    stricter = "tsconfig.json", '"strict": true', '"strict": true, "noUncheckedIndexedAccess": true'
    return Project("TypeScript", server, "src/**/*.ts", _TSC, settings=stricter, **fields)


def _go(**fields):
    return Project("Go", "gopls", "**/*.go", _GO, settings=("go.mod", "\ngo 1.", "\ngo 1.12 // 1."), **fields)


def _rust(**fields):
    older = "Cargo.toml", 'edition = "20', 'edition = "2015" # '
    return Project("Rust", "rust-analyzer", "src/**/*.rs", _CARGO, settings=older, **fields)


def _cmake(language, sources, options="", **fields):
    stricter = "CMakeLists.txt", "add_library", "add_compile_options(-Werror=conversion)\nadd_library"
    return Project(language, "clangd", sources, _NINJA, f"{_CONFIGURE} {options}", stricter, **fields)


# Fewer where the compiler is slow.
EDITS_BY_LANGUAGE = {"Python": 160, "TypeScript": 140, "Go": 80, "Rust": 160, "C": 50, "C++": 40, "Java": 30}
PROJECTS = {
    "click": _python("src/**/*.py"),
    "tomlkit": _python("tomlkit/*.py"),
    "marshmallow": _python("src/**/*.py"),
    "packaging": _python("src/**/*.py"),
    "rxjs": _typescript("typescript"),
    "immer": _typescript("typescript-language-server"),
    "query-core": _typescript("typescript"),
    "goldmark": _go(),
    "cobra": _go(),
    "chi": _go(),
    "semver": _rust(),
    # It denies warnings, of which today's compiler has new ones.
    "httparse": _rust(set_up="sed -i '/deny(warnings)/d' src/lib.rs"),
    "roxmltree": _rust(),
    "cjson": _cmake("C", "cJSON*.[ch]", "-DENABLE_CJSON_UTILS=ON -DENABLE_CUSTOM_COMPILER_FLAGS=OFF"),
    "libyaml": _cmake("C", "[si][rn]c*/*.[ch]"),
    "double-conversion": _cmake("C++", "double-conversion/*.[ch]*", "-DBUILD_TESTING=ON"),
    "tinyxml2": _cmake("C++", "tinyxml2.*"),
    "commons-cli": Project("Java", "jdtls", "src/main/**/*.java", _JAVAC, _MAVEN),
    # A Maven project of several modules.
    "java-diff-utils": Project("Java", "jdtls", "*/src/main/**/*.java", _JAVAC, _MAVEN),
    "jinja2": _python("src/**/*.py", is_held_out=True),
    "cachetools": _python("src/**/*.py", is_held_out=True),
    "h11": _python("h11/*.py", is_held_out=True),
    "zod": _typescript("typescript", is_held_out=True),
    "redux": _typescript("typescript-language-server", is_held_out=True),
    "mux": _go(is_held_out=True),
    "toml": _go(is_held_out=True),
    "indexmap": _rust(is_held_out=True),
    "jansson": _cmake("C", "src/*.[ch]", "-DJANSSON_BUILD_DOCS=OFF", is_held_out=True),
    "pugixml": _cmake("C++", "src/*.[ch]pp", is_held_out=True),
    "jsoup": Project("Java", "jdtls", "src/main/**/*.java", _JAVAC, _MAVEN, is_held_out=True),
}
