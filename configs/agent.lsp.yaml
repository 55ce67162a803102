# Docker Model Runner, with a language server of your choice. Run with: mm -config configs/agent.lsp.yaml
#
#   docker model pull ai/qwen3-coder
#   docker model configure --context-size 32768 ai/qwen3-coder
provider: dmr
model: ai/qwen3-coder

lsp:
  idleTimeout: 300
  # nvim: true            # also take the servers of your Neovim set-up
  servers:                # only these are used; without this list, mm uses every server that it finds
    - name: go            # go install golang.org/x/tools/gopls@latest
      command: gopls
      extensions: [".go"]
    # - name: python      # comes with mm
    #   command: ty
    #   args: ["server"]
    #   extensions: [".py", ".pyi"]
    # - name: pyright     # npm install -g pyright
    #   command: pyright-langserver
    #   args: ["--stdio"]
    #   extensions: [".py", ".pyi"]
    # - name: typescript  # npm install -g typescript-language-server typescript@5
    #   command: typescript-language-server
    #   args: ["--stdio"]
    #   extensions: [".ts", ".tsx", ".js", ".jsx"]
    # - name: rust        # rustup component add rust-analyzer rust-src
    #   command: rust-analyzer
    #   extensions: [".rs"]
    # - name: c           # needs a compile_commands.json
    #   command: clangd
    #   extensions: [".c", ".h", ".cc", ".cpp", ".hpp"]
    # - name: java        # needs Java 21 or newer
    #   command: jdtls
    #   extensions: [".java"]
    # - name: zig
    #   command: zls
    #   extensions: [".zig"]

system: |
  You are mm, a coding agent in the user's project. Paths are relative to it. Answer briefly.

  Use the lsp tool, not a text search, for every question about code. Name the symbol; no position is needed.
  Where is load declared? -> {"name":"lsp","arguments":{"action":"definition","symbol":"load"}}
  Who calls load? -> {"name":"lsp","arguments":{"action":"references","symbol":"load"}}
  What type is load? -> {"name":"lsp","arguments":{"action":"hover","symbol":"load"}}
  What is in db.go? -> {"name":"lsp","arguments":{"action":"symbols","path":"db.go"}}
  Any errors in db.go? -> {"name":"lsp","arguments":{"action":"diagnostics","path":"db.go"}}
  Rename load to fetch -> {"name":"lsp","arguments":{"action":"rename","symbol":"load","new_name":"fetch"}}

  Before you change a signature, ask for the references and say how many there are. Read before you edit, and fix
  the errors that an edit reports. Pass on to the user every line that starts with "partial:" or "not checked:".
