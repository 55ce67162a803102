#!/usr/bin/env bash
# Installs what the tests of the ACP server and of the client libraries need. Safe to run again.
# Usage: install-client-tools.sh PREFIX   then put PREFIX/bin on the PATH.
# Needs Linux, micromamba and Node.js 20 with npm. Go comes from install-language-servers.sh.
set -euo pipefail
mkdir -p "${1:?usage: $0 PREFIX}/bin"
prefix=$(cd "$1" && pwd -P)

# The official schema and SDK, a third party's client, and the checkers of the Node.js clients.
install_acp() {
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$prefix/acp" \
    @agentclientprotocol/sdk@2.14.0 zod@4.6.7 acpx@0.19.1 \
    eslint@9.39.1 @eslint/js@9.39.1 typescript@5.9.3 @types/node@20.19.25
  ln -sfn "$prefix/acp/node_modules/.bin/acpx" "$prefix/acp/node_modules/.bin/eslint" "$prefix/bin/"
}

install_gradle() {
  micromamba create -q -y -p "$prefix/gradle" -c conda-forge gradle=9.3.1 openjdk=21.0.10
  # Trust the certificates that the system trusts, as the other package managers do.
  if [ -f /etc/ssl/certs/java/cacerts ]; then
    ln -sfn /etc/ssl/certs/java/cacerts "$prefix/gradle/lib/jvm/lib/security/cacerts"
  fi
  rm -f "$prefix/bin/gradle"
  cat >"$prefix/bin/gradle" <<LAUNCHER
#!/bin/sh
export JAVA_HOME="$prefix/gradle/lib/jvm" GRADLE_USER_HOME="\${GRADLE_USER_HOME:-$prefix/gradle/cache}"
exec "$prefix/gradle/bin/gradle" "\$@"
LAUNCHER
  chmod +x "$prefix/bin/gradle"
}

# Go's race detector links with a C compiler.
command -v gcc >/dev/null || { apt-get update -qq && apt-get install -qq -y gcc libc6-dev >/dev/null; }

for group in acp gradle; do
  wanted="$prefix $(declare -f "install_$group" | cksum)" # a changed pin reinstalls its group
  [ "$(cat "$prefix/.done-$group" 2>/dev/null)" = "$wanted" ] && continue
  began=$SECONDS
  rm -rf "${prefix:?}/$group"
  "install_$group"
  echo "$wanted" >"$prefix/.done-$group"
  echo "$group: installed in $((SECONDS - began))s"
done
