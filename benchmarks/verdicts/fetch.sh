#!/usr/bin/env bash
# Fetch the projects of projects.py into PREFIX, and install what they need to build.
# It needs Debian 12, pip, npm, go, cargo and mvn.
set -euo pipefail
mkdir -p "${1:?usage: fetch.sh PREFIX [PROJECT...]}"
prefix=$(realpath "$1")
shift
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# Each of these fills the current folder.

from_pypi() { # NAME==VERSION, then the packages that its code and tests import
    python3 -m pip download --quiet --no-deps --no-binary "${1%==*}" --dest "$tmp/sdist" "$1"
    tar -xzf "$tmp"/sdist/*.tar.gz --strip-components 1
    rm -r "$tmp/sdist"
    python3 -m venv --without-pip .venv
    python3 -m pip --python .venv/bin/python install --quiet --no-compile pytest "${@:2}"
}

from_npm() { # NAME@VERSION. Packages come without their tsconfig.json.
    tar -xzf "$tmp/$(npm pack --silent --pack-destination "$tmp" "$1")" --strip-components 1 package/src
    find src -name 'tsconfig*.json' -delete -o -name '*.js' -delete -o -name '*.test.ts' -delete
    rm -rf src/*/tests src/*/*/tests src/*/benchmarks
    echo '{"name": "sample", "type": "module"}' >package.json
    cat >tsconfig.json <<JSON
{"compilerOptions": {"strict": true, "noEmit": true, "target": "es2022", "module": "preserve", "skipLibCheck": true},
 "include": ["src"]}
JSON
}

from_go() { # MODULE@VERSION
    cp -r --no-preserve=mode "$(go mod download -json "$1" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')"/. .
    go mod download all
}

from_crates() { # NAME@=VERSION
    cargo new --quiet --vcs none "$tmp/holder"
    (cd "$tmp/holder" && cargo add --quiet "$1" && cargo vendor --quiet >/dev/null)
    cp -r "$tmp/holder/vendor/${1%@*}"/. .
    rm -rf "$tmp/holder" benches Cargo.lock # benchmarks need a nightly compiler
    sed -i '/^\[\[bench\]\]/,/^$/d' Cargo.toml
    cargo fetch --quiet
}

from_debian() { # The authors' own archive of a source package, without Debian's patches.
    local apt=(-qq -o "Dir::Etc::SourceParts=$tmp/apt" -o Dir::Etc::SourceList=/dev/null -o "Dir::State::Lists=$tmp/lists")
    if [ ! -d "$tmp/apt" ]; then
        mkdir -p "$tmp/apt" "$tmp/lists/partial"
        sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$tmp/apt/debian.sources"
        apt-get "${apt[@]}" update
    fi
    (cd "$tmp" && apt-get "${apt[@]}" source --download-only "$1")
    tar -xf "$tmp/$1"_*.orig.tar.?z --strip-components 1
}

from_maven() { # GROUP:ARTIFACT:VERSION, with its published pom
    mvn --quiet --batch-mode dependency:copy "-Dartifact=$1:jar:sources" "-DoutputDirectory=$tmp/jar"
    mvn --quiet --batch-mode dependency:copy "-Dartifact=$1:pom" "-DoutputDirectory=$tmp/jar"
    python3 -m zipfile -e "$tmp"/jar/*.jar src/main/java
    mv "$tmp"/jar/*.pom pom.xml
    rm -rf "$tmp/jar" src/main/java/META-INF
}

declare -A recipes=(
    [click]="from_pypi click==8.1.8"
    [tomlkit]="from_pypi tomlkit==0.13.2 pyyaml"
    [marshmallow]="from_pypi marshmallow==4.0.0 simplejson"
    [packaging]="from_pypi packaging==25.0 pretend tomli_w"
    [rxjs]="from_npm rxjs@7.8.2"
    [immer]="from_npm immer@10.1.1"
    [query-core]="from_npm @tanstack/query-core@5.62.0"
    [goldmark]="from_go github.com/yuin/goldmark@v1.7.8"
    [cobra]="from_go github.com/spf13/cobra@v1.8.1"
    [chi]="from_go github.com/go-chi/chi/v5@v5.1.0"
    [semver]="from_crates semver@=1.0.23"
    [httparse]="from_crates httparse@=1.9.5"
    [roxmltree]="from_crates roxmltree@=0.20.0"
    [cjson]="from_debian cjson"
    [libyaml]="from_debian libyaml"
    [double-conversion]="from_debian double-conversion"
    [tinyxml2]="from_debian tinyxml2"
    [commons-cli]="from_maven commons-cli:commons-cli:1.9.0"
    [java-diff-utils]="from_debian java-diff-utils"
    [jinja2]="from_pypi jinja2==3.1.6 markupsafe trio"
    [cachetools]="from_pypi cachetools==5.5.2"
    [h11]="from_pypi h11==0.16.0"
    [zod]="from_npm zod@3.25.76"
    [redux]="from_npm redux@5.0.1"
    [mux]="from_go github.com/gorilla/mux@v1.8.1"
    [toml]="from_go github.com/BurntSushi/toml@v1.6.0"
    [indexmap]="from_crates indexmap@=2.7.0"
    [jansson]="from_debian jansson"
    [pugixml]="from_debian pugixml"
    [jsoup]="from_maven org.jsoup:jsoup:1.18.3"
)
[ $# -gt 0 ] || set -- "${!recipes[@]}"
for name in "$@"; do
    rm -rf "${prefix:?}/$name"
    mkdir "$prefix/$name"
    (cd "$prefix/$name" && ${recipes[$name]})
done
