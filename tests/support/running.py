"""Small programs, run before and after a refactoring."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.programs import require

_COMMANDS = {
    "main.py": "python -B main.py",
    "main.ts": "tsc7 --noEmit false --outDir ../out --rootDir . && node ../out/main.js",
    "main.js": "node main.js",
    "main.go": "go run .",
    "src/main.rs": "cargo run --quiet --offline --target-dir ../out",
    "main.c": "gcc -Werror *.c -o ../out && ../out",
    "main.cpp": "g++ -Werror *.cpp -o ../out && ../out",
    "Main.java": "javac -d ../out *.java && java -cp ../out Main",
}
_SETTINGS = {
    "main.ts": {"tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "module": "nodenext"}}'},
    "main.go": {"go.mod": "module demo\n\ngo 1.22\n"},
    "src/main.rs": {
        "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
        "Cargo.lock": 'version = 4\n\n[[package]]\nname = "demo"\nversion = "0.1.0"\n',
    },
    "Main.java": {".project": ""},
}


def read_cases(file):
    """Each case of the file, once for each of its servers."""
    cases = yaml.safe_load(Path(file).read_text())
    return [pytest.param(s, case, id=f"{name}, {s}") for name, case in cases.items() for s in case["servers"].split()]


def files_of(case, project):
    main = next((name for name in _COMMANDS if name in case["files"]), "")
    files = _SETTINGS.get(main, {}) | case["files"]
    if main in ("main.c", "main.cpp") and "CMakeLists.txt" not in files:
        compiler, units = "gcc" if main == "main.c" else "g++", [it for it in files if it.endswith((".c", ".cpp"))]
        commands = [{"directory": str(project), "file": it, "command": f"{compiler} -c {it}"} for it in units]
        files["compile_commands.json"] = json.dumps(commands)
    return files


def output_of(case, project):
    command = case.get("run") or next(command for name, command in _COMMANDS.items() if name in case["files"])
    require(command.split()[0])
    done = subprocess.run(command, shell=True, cwd=project, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout
    return done.stdout
