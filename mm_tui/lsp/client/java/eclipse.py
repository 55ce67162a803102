"""Writes source sets as Eclipse projects, which jdtls opens without a build tool. They link to the real folders."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from mm_tui.lsp.client.java.builds import OTHER_LANGUAGES
from mm_tui.lsp.client.java.source_sets import SourceSet

_OLDEST_RELEASE = 8  # that Eclipse compiles
_COMPILER = "org.eclipse.jdt.core.compiler"


def write_projects(sets: list[SourceSet], folder: Path) -> None:
    folder.mkdir()
    names = [f"{re.sub(r'[^\w.-]', '_', source_set.name)}-{number}" for number, source_set in enumerate(sets)]
    makers = {output: name for name, source_set in zip(names, sets, strict=True) for output in source_set.outputs}
    for name, source_set in zip(names, sets, strict=True):
        project = folder / name
        (project / ".settings").mkdir(parents=True)
        ElementTree(_description(name, source_set, makers)).write(project / ".project", "utf-8")
        ElementTree(_classpath(name, source_set, makers)).write(project / ".classpath", "utf-8")
        _write_settings(project, "org.eclipse.core.resources", {"encoding/<project>": source_set.encoding})
        _write_settings(project, "org.eclipse.jdt.core", _compiler_settings(source_set))


def _description(name: str, source_set: SourceSet, makers: dict[Path, str]) -> Element:
    description = Element("projectDescription")
    SubElement(description, "name").text = name
    references = SubElement(description, "projects")  # a rename reaches only the projects that name this one here
    for maker in sorted({makers.get(library, name) for library in source_set.libraries} - {name}):
        SubElement(references, "project").text = maker
    SubElement(SubElement(description, "natures"), "nature").text = "org.eclipse.jdt.core.javanature"
    links = SubElement(description, "linkedResources")
    for number, source in enumerate(source_set.sources):
        link = SubElement(links, "link")
        SubElement(link, "name").text = f"source{number}"
        SubElement(link, "type").text = "2"  # a folder
        SubElement(link, "locationURI").text = source.as_uri()
    return description


def _classpath(name: str, source_set: SourceSet, makers: dict[Path, str]) -> Element:
    classpath = Element("classpath")
    for number, source in enumerate(source_set.sources):
        nested = [f"{inner.relative_to(source)}/" for inner in source_set.sources if source in inner.parents]
        excluding = "|".join([*nested, *source_set.excludes])
        SubElement(classpath, "classpathentry", kind="src", path=f"source{number}", excluding=excluding)
    SubElement(classpath, "classpathentry", kind="output", path="bin")

    entries = {"org.eclipse.jdt.launching.JRE_CONTAINER": "con"}
    for library in source_set.libraries:
        if library in makers and makers[library] != name:
            entries[f"/{makers[library]}"] = "src"
        # Classes that Kotlin or Groovy made lie beside those of a Java set.
        if library.exists() and (library not in makers or library.parent.name in OTHER_LANGUAGES):
            entries[str(library)] = "lib"
    for path, kind in entries.items():
        entry = SubElement(classpath, "classpathentry", kind=kind, path=path)
        if _is_module(source_set):
            SubElement(SubElement(entry, "attributes"), "attribute", name="module", value="true")
    return classpath


def _is_module(source_set: SourceSet) -> bool:
    is_declared = any((source / "module-info.java").exists() for source in source_set.sources)
    return is_declared and not any(pattern.endswith("module-info.java") for pattern in source_set.excludes)


def _compiler_settings(source_set: SourceSet) -> dict[str, str]:
    # The build compiles against the whole JDK, whose internal classes Eclipse would forbid.
    settings = {f"{_COMPILER}.problem.forbiddenReference": "ignore"}
    if source_set.has_previews:
        settings[f"{_COMPILER}.problem.enablePreviewFeatures"] = "enabled"
    if (release := source_set.release.removeprefix("1.")).isdecimal():
        level = release if int(release) > _OLDEST_RELEASE else f"1.{_OLDEST_RELEASE}"
        settings |= {f"{_COMPILER}.{key}": level for key in ("source", "compliance", "codegen.targetPlatform")}
    return settings


def _write_settings(project: Path, plugin: str, settings: dict[str, str]) -> None:
    lines = ["eclipse.preferences.version=1", *(f"{key}={value}" for key, value in settings.items())]
    (project / ".settings" / f"{plugin}.prefs").write_text("\n".join(lines))
