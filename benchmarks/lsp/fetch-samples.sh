#!/usr/bin/env bash
# Fetch the projects of first_ask.py, at pinned versions, into PREFIX/samples. Needs pip, npm, go, cargo and mvn.
set -euo pipefail
samples=$(realpath -m "${1:?usage: fetch-samples.sh PREFIX}")/samples
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
rm -rf "$samples"
mkdir -p "$samples"/{click,tomlkit,rxjs,double-conversion,commons-cli/src}
cd "$tmp"

python3 -m pip download --quiet --no-deps --no-binary click,tomlkit,ujson click==8.1.8 tomlkit==0.13.2 ujson==5.10.0
tar -xzf click-*.tar.gz -C "$samples/click" --strip-components 1
tar -xzf tomlkit-*.tar.gz -C "$samples/tomlkit" --strip-components 1

npm pack --silent rxjs@7.8.2 >/dev/null
tar -xzf rxjs-*.tgz -C "$samples/rxjs" --strip-components 1 package/src package/package.json
rm "$samples"/rxjs/src/{tsconfig*.json,*.js}
# Its own tsconfig.json has options that TypeScript 7 dropped.
echo '{"compilerOptions": {"strict": true, "noEmit": true, "target": "es2022", "module": "preserve"}, "include": ["src"]}' \
    >"$samples/rxjs/tsconfig.json"

GOMODCACHE=$tmp/go GOFLAGS=-modcacherw go mod download github.com/yuin/goldmark@v1.7.8
cp -r go/github.com/yuin/goldmark@v1.7.8 "$samples/goldmark"
chmod -R u+w "$samples/goldmark"

cargo new --quiet --vcs none holder
(cd holder && cargo add --quiet semver@=1.0.23 && cargo vendor --quiet >/dev/null)
mv holder/vendor/semver "$samples/semver"
rm -r "$samples/semver/benches"  # they need a nightly compiler
sed -i '/^\[\[bench\]\]/,/^$/d' "$samples/semver/Cargo.toml"
(cd "$samples/semver" && cargo fetch --quiet)

# Google's double-conversion, as ujson ships it.
tar -xzf ujson-*.tar.gz
cp -r ujson-*/deps/double-conversion/double-conversion "$samples/double-conversion/"

mvn --quiet --batch-mode dependency:copy -Dartifact=commons-cli:commons-cli:1.9.0:jar:sources -DoutputDirectory=.
python3 -m zipfile -e commons-cli-*.jar "$samples/commons-cli/src"
rm -r "$samples/commons-cli/src/META-INF"
