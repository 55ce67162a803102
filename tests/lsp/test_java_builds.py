"""Maven and Gradle projects, built once with this machine's tools and then opened with no network."""

import subprocess

import pytest

from tests.support.lsp import Asker
from tests.support.programs import require, require_sandbox
from tests.support.projects import contents, lay

SOURCES = {
    "core/src/main/java/core/Greeter.java": "package core;\n\npublic class Greeter {\n"
    "  public String greet(String name) { return org.apache.commons.cli.Option.builder(name).build().getOpt(); }\n}\n",
    "app/src/main/java/app/Loud.java": "package app;\n\npublic class Loud extends core.Greeter {\n"
    "  @Override\n  public String greet(String name) { return super.greet(name).toUpperCase(); }\n}\n",
    "app/src/test/java/app/LoudTest.java": "package app;\n\npublic class LoudTest {\n  @org.junit.Test\n"
    '  public void isLoud() { org.junit.Assert.assertEquals("A", new Loud().greet("a")); }\n}\n',
}
JUNIT = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope>"


def pom(name, body):
    parent = "<parent><groupId>demo</groupId><artifactId>parent</artifactId><version>1</version></parent>"
    own = "<groupId>demo</groupId><version>1</version><packaging>pom</packaging>" if name == "parent" else parent
    return f"<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>{own}{body}</project>"


def depending_on(*dependencies):
    return "<dependencies>" + "".join(f"<dependency>{one}</dependency>" for one in dependencies) + "</dependencies>"


MAVEN = {
    "pom.xml": pom(
        "parent",
        "<properties><maven.compiler.release>17</maven.compiler.release><cli>1.9.0</cli></properties>"
        "<modules><module>core</module><module>app</module></modules>",
    ),
    "core/pom.xml": pom(
        "core",
        depending_on("<groupId>commons-cli</groupId><artifactId>commons-cli</artifactId><version>${cli}</version>"),
    ),
    "app/pom.xml": pom(
        "app", depending_on("<groupId>demo</groupId><artifactId>core</artifactId><version>1</version>", JUNIT)
    ),
    ".gitignore": "target/\n",
}
GRADLE = {
    "settings.gradle": "include 'core', 'app'\n",
    "build.gradle": "subprojects {\n  apply plugin: 'java-library'\n  repositories { mavenCentral() }\n}\n",
    "core/build.gradle": "dependencies { implementation 'commons-cli:commons-cli:1.9.0' }\n",
    "app/build.gradle": "dependencies {\n  implementation project(':core')\n"
    "  testImplementation 'junit:junit:4.13.2'\n}\n",
    ".gitignore": "build/\n",
}
BUILDS = {
    "maven": (MAVEN, ["mvn", "--quiet", "--batch-mode", "test-compile"]),
    "gradle": (GRADLE, ["gradle", "--quiet", "--no-daemon", "testClasses"]),
}


def build(project, command):
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("files", "command"), BUILDS.values(), ids=BUILDS)
async def test_an_untrusted_project_is_answered_in_full_on_the_first_ask(project, files, command):
    require("jdtls", command[0])
    require_sandbox()
    build(lay(project, SOURCES | files), command)
    built = contents(project)
    async with Asker(project, {}, "jdtls") as mm:
        assert await mm.places("references", "Greeter") == [
            "app/src/main/java/app/Loud.java:3",
            "core/src/main/java/core/Greeter.java:3",
        ]
        assert await mm.text("diagnostics") == "no diagnostics: the project is clean"
        assert contents(project) == built
        result = await mm.lsp("rename", "Greeter.greet", new_name="welcome")
        assert result.text.endswith("no new errors") and not result.partial
    renamed = {path: text.replace("greet(", "welcome(") for path, text in SOURCES.items()}
    assert {path: (project / path).read_text() for path in SOURCES} == renamed
    build(project, [*command, "--offline"])


async def test_without_a_sandbox_the_build_tool_waits_for_trust(project):
    require("mvn")
    async with Asker(project, SOURCES | MAVEN, "jdtls", sandbox={"enabled": False}) as mm:
        assert "partial: jdtls: Maven is not run before mm trust" in await mm.text("references", "Greeter")


async def test_a_library_that_is_not_downloaded_is_named_with_the_command_that_gets_it(project):
    require("mvn")
    files = SOURCES | MAVEN | {"pom.xml": MAVEN["pom.xml"].replace("1.9.0", "0.0.0")}
    async with Asker(project, files, "jdtls", trusted=True) as mm:
        text = await mm.text("references", "Greeter")
    assert "commons-cli:jar:0.0.0" in text and "run mvn test-compile" in text
