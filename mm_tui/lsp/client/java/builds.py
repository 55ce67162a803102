"""Asks a project's own Maven or Gradle, offline, for its source sets.

jdtls carries build tools of its own, but they cannot read what other versions downloaded. Both scripts beside this file
print lines of the form `mm:KEY=VALUE`, with the value URL-encoded.
"""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote_plus

from mm_tui.lsp.client.build_tools import BuildTools
from mm_tui.lsp.client.java.source_sets import SourceSet
from mm_tui.system.home import java_user_folder
from mm_tui.system.programs import find_program
from mm_tui.values.errors import ServerError
from mm_tui.values.words import shorten, without_escapes

GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
OTHER_LANGUAGES = ("kotlin", "groovy", "scala")
_EXTENSION = Path(__file__).with_name("DescribeProjects.java")
_INIT_SCRIPT = Path(__file__).with_name("describe.gradle")


def tool_of(root: Path) -> str | None:
    if (root / "pom.xml").is_file():
        return "Maven"
    return "Gradle" if any((root / name).is_file() for name in GRADLE_FILES) else None


def javac() -> str:
    return os.path.join(os.environ["JAVA_HOME"], "bin/javac") if os.environ.get("JAVA_HOME") else "javac"


async def describe(root: Path, tools: BuildTools) -> list[SourceSet]:
    """Raises `ServerError` with the tool's complaint."""
    command = await _maven_command(root, tools) if tool_of(root) == "Maven" else _gradle_command(root, tools.scratch)
    output = await _output(tools, command)
    if "\nmm:end=" not in output:
        raise ServerError("it described no project")
    return _read(output)


async def _maven_command(root: Path, tools: BuildTools) -> list[str]:
    maven = _tool("mvn", root / ".mvn/wrapper/maven-wrapper.properties", java_user_folder() / ".m2")
    source, classes = shutil.copy(_EXTENSION, str(tools.scratch)), tools.scratch / "extension"
    (classes / "META-INF/sisu").mkdir(parents=True)
    (classes / "META-INF/sisu/javax.inject.Named").write_text(_EXTENSION.stem)
    if not (home := re.search(r"^Maven home: (.*)", await _output(tools, [maven, "-B", "--version"]), re.MULTILINE)):
        raise ServerError(f"{maven} does not say where it is installed")
    options = ["-proc:none", "-nowarn", "-source", "8", "-target", "8", "-cp", f"{home[1]}/lib/*", "-d", str(classes)]
    await _output(tools, [javac(), "-J-XX:TieredStopAtLevel=1", *options, source])
    return [
        maven,
        "--offline",
        "--batch-mode",
        "--quiet",
        f"-Dmaven.ext.class.path={classes}",
        # A download then counts whichever mirror, or whichever version of Maven, it came from.
        "-Daether.enhancedLocalRepository.trackingFilename=_none.repositories",
        "-Daether.lrm.enhanced.trackingFilename=_none.repositories",
        "validate",
    ]


def _gradle_command(root: Path, scratch: Path) -> list[str]:
    user_home = Path(os.environ.get("GRADLE_USER_HOME") or java_user_folder() / ".gradle")
    return [
        _tool("gradle", root / "gradle/wrapper/gradle-wrapper.properties", user_home),
        "--offline",
        "--no-daemon",
        "--quiet",
        "--console=plain",
        f"--project-cache-dir={scratch / 'gradle'}",
        f"--init-script={shutil.copy(_INIT_SCRIPT, scratch)}",
        "-Dorg.gradle.configuration-cache=false",
        "-Dorg.gradle.unsafe.isolated-projects=false",
        "-Dorg.gradle.parallel=false",
        "mmDescribe",
    ]


def _tool(name: str, wrapper_settings: Path, user_home: Path) -> str:
    """The version that the project's wrapper has downloaded, or else the one on the PATH. A wrapper would download."""
    settings = wrapper_settings.read_text(errors="replace") if wrapper_settings.is_file() else ""
    if archive := re.search(r"^distributionUrl\s*=.*/([\w.-]+?)(?:-bin|-all)?\.zip", settings, re.MULTILINE):
        for folder in (archive[1], f"{archive[1]}-bin", f"{archive[1]}-all"):
            for pattern in (f"*/bin/{name}", f"*/*/bin/{name}"):
                if found := next((user_home / "wrapper/dists" / folder).glob(pattern), None):
                    return str(found)
    if not (program := find_program(name)):
        raise ServerError(f"{name} is not on the PATH")
    return program


async def _output(tools: BuildTools, command: list[str]) -> str:
    done = await tools.run(command)
    output = without_escapes(done.stdout)
    if done.returncode:
        lines = [line.strip() for line in output.partition("* Try:")[0].splitlines() if not line.startswith("mm:")]
        complaints = [line.removeprefix("[ERROR] ") for line in lines if line.startswith(("[ERROR]", "[FATAL]"))]
        raise ServerError(shorten(" ".join(complaints[:3] or filter(None, lines[-8:])), 400))
    return output


def _read(output: str) -> list[SourceSet]:
    sets = [SourceSet("")]
    for key, encoded in re.findall(r"^mm:(\w+)=(\S*)$", output, re.MULTILINE):
        value, current = unquote_plus(encoded).replace("\0", ""), sets[-1]
        match key:
            case "set":
                sets.append(SourceSet(value))
            case "source":
                current.sources.append(Path(os.path.realpath(value)))
            case "library":
                current.libraries.append(Path(value))
            case "output":
                current.outputs.append(Path(value))
            case "exclude":
                current.excludes.append(value)
            case "missing":
                current.missing.append(value)
            case "level" | "release":
                current.release, current.limits_api = value, key == "release"
            case "encoding" if re.fullmatch(r"[\w-]+", value):
                current.encoding = value
            case "preview":
                current.has_previews = True
    return sets[1:]
