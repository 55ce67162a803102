#!/usr/bin/env bash
# Usage: install-test-tools.sh PREFIX [GROUP...]   then put PREFIX/bin on PATH.
# Programs that the tests run, other than language servers. Groups (default: all): mcp. Safe to run again.
# Needs Node.js 26, with npm.
set -euo pipefail
mkdir -p "${1:?usage: $0 PREFIX [GROUP...]}/bin"
prefix=$(cd "$1" && pwd -P)
shift
[ $# -gt 0 ] || set -- mcp

install_mcp() {  # MCP's reference server
  npm install --silent --no-audit --no-fund --prefix "$prefix/mcp" @modelcontextprotocol/server-everything@2026.8.31
  ln -sfn "$prefix/mcp/node_modules/.bin/mcp-server-everything" "$prefix/bin/"
}

for group; do
  "install_$group"
  echo "$group: installed"
done
