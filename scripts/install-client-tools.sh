#!/usr/bin/env bash
# Installs what the tests of the ACP server and of the client libraries need. Safe to run again.
# Usage: install-client-tools.sh PREFIX   then put PREFIX/bin on the PATH.
# Needs Linux, micromamba, Node.js 26 and Java 25.
set -euo pipefail
mkdir -p "${1:?usage: $0 PREFIX}/bin"
prefix=$(cd "$1" && pwd -P)

# The official schema and SDK, a third party's client, and the checkers of the Node.js clients.
install_acp() {
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$prefix/acp" \
    @agentclientprotocol/sdk@2.15.0 zod@4.7.2 acpx@0.28.0 \
    eslint@10.17.0 @eslint/js@10.0.1 typescript@7.1.2 @types/node@26.6.13
  ln -sfn "$prefix/acp/node_modules/.bin/acpx" "$prefix/acp/node_modules/.bin/eslint" "$prefix/bin/"
}

install_gradle() { # without its dependencies, so that it runs on the machine's own Java
  micromamba create -q -y -p "$prefix/gradle" -c conda-forge --no-deps gradle=9.3.1
  ln -sfn "$prefix/gradle/bin/gradle" "$prefix/bin/"
}

for group in acp gradle; do
  wanted="$prefix $(declare -f "install_$group" | cksum)" # a changed pin reinstalls its group
  [ "$(cat "$prefix/.done-$group" 2>/dev/null)" = "$wanted" ] && continue
  began=$SECONDS
  rm -rf "${prefix:?}/$group"
  "install_$group"
  echo "$wanted" >"$prefix/.done-$group"
  echo "$group: installed in $((SECONDS - began))s"
done
