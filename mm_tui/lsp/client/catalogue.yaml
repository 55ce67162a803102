# The language servers that mm knows. The keys are described in catalogue.py.
# Where several serve one extension, the first that is installed and suits the project is used.

- &pyright
  name: pyright
  title: Python
  command: pyright-langserver
  aliases: [basedpyright-langserver]
  package: {manager: npm, names: [pyright@1.1.414]}
  args: [--stdio]
  languages: &python {.py: python, .pyi: python}
  rootMarkers: [pyrightconfig.json, pyproject.toml, setup.py, setup.cfg]
  alsoReads: [py.typed]
  install: npm install -g pyright
  onlyWith: {pyrightconfig.json: "", pyproject.toml: "[tool.pyright"}
  setUpBy: [".venv/**", "venv/**", .python-version, .tool-versions]
  dialect: pyright
  runsNothing: true
  # Until this line it answers from the open files alone.
  readyLog: Found \d+ source files?|No source files found
  busyProgress: ""
  diagnostics: pull
  pythonOverrides: true
  helper: ty
  reach: importers
  unresolvedCodes: [reportMissingImports]
  neighbours: &python-neighbours [.pyx, .ipynb]

- <<: *pyright
  name: basedpyright
  command: basedpyright-langserver
  aliases: []
  install: pip install basedpyright
  package: {manager: pip, names: [basedpyright==1.40.2]}
  onlyWith: {pyrightconfig.json: "", pyproject.toml: "[tool.basedpyright"}

- name: pyrefly
  title: Python
  command: pyrefly
  args: [lsp, --indexing-mode, lazy-blocking]
  languages: *python
  rootMarkers: [pyrefly.toml, pyproject.toml, setup.py, setup.cfg]
  install: pip install pyrefly
  package: {manager: pip, names: [pyrefly==1.5.3]}
  onlyWith: {pyrefly.toml: "", pyproject.toml: "[tool.pyrefly"}
  initializationOptions: {pyrefly: {displayTypeErrors: force-on}}
  busyProgress: ""
  diagnostics: pull
  pythonOverrides: true
  helper: ty
  reach: importers
  unresolvedCodes: [missing-import]
  importsOnlyFromDisk: true
  neighbours: *python-neighbours

- name: ty
  title: Python
  command: ty
  args: [server]
  languages: *python
  rootMarkers: [ty.toml, pyproject.toml, setup.py, setup.cfg]
  workspaceMarkers: [uv.lock]
  alsoReads: [py.typed, .python-version, .gitignore, .ignore]
  install: pip install ty
  dialect: ty
  settings: {ty: {diagnosticMode: workspace}}
  initializationOptions: {diagnosticMode: workspace}
  reach: importers
  unresolvedCodes: [import-not-found, unresolved-import]
  runsNothing: true
  neighbours: *python-neighbours
  busyProgress: ""
  diagnostics: pull
  pythonOverrides: true

- name: gopls
  title: Go
  package: {manager: go, names: [golang.org/x/tools/gopls@v0.25.0]}
  command: gopls
  languages: {.go: go}
  rootMarkers: [go.mod]
  workspaceMarkers: [go.work]
  alsoReads: [go.sum, modules.txt, "*.[chs]"]
  setUpBy: [.tool-versions]
  dialect: gopls
  runsNothing: true
  idleCommands:
    [gopls.assembly, gopls.client_open_url, gopls.doc, gopls.free_symbols, gopls.gc_details, gopls.split_package]
  install: go install golang.org/x/tools/gopls@latest
  needs: [go]
  importsFolders: true
  skippedFolders: ["_*", ".*", testdata]
  unseen: No packages found for open file|no package metadata for file
  unresolvedCodes: [BrokenImport]
  env: {GOPROXY: "off", GOTOOLCHAIN: local}
  initializationOptions: {pullDiagnostics: true, symbolScope: workspace}
  busyProgress: ""
  diagnostics: pull

- &tsserver
  name: typescript-language-server
  title: TypeScript
  package: {manager: npm, names: [typescript-language-server@6.1.0, typescript@6.0.3]}
  standIn: typescript
  command: typescript-language-server
  args: [--stdio]
  languages: &typescript
    {.ts: typescript, .tsx: typescriptreact, .mts: typescript, .cts: typescript,
     .js: javascript, .jsx: javascriptreact, .mjs: javascript, .cjs: javascript}
  rootMarkers: &node-roots [tsconfig.json, jsconfig.json, package.json]
  workspaceMarkers: &node-workspaces [pnpm-workspace.yaml, pnpm-lock.yaml, package-lock.json, yarn.lock, bun.lock]
  configFiles: &node-config ["tsconfig.*.json"]
  install: npm install -g typescript-language-server typescript@6
  setUpBy: &node-programs ["node_modules/**", .tool-versions]
  dialect: tsserver
  checksUnsavedFiles: false
  unresolvedCodes: &node-unresolved ["2307", "2792", "7016"]
  runsNothing: true
  idleCommands: [_typescript.applyCodeActionCommand, _typescript.applyFixAllCodeAction]
  neighbours: &components [.vue, .svelte, .astro]
  initializationOptions:
    disableAutomaticTypingAcquisition: true
    # The syntax server answers from one file while the project loads.
    tsserver: {useSyntaxServer: never}
  busyProgress: ""
  crashLog: "Exited\\. Code|Exited with error"
  diagnostics: dialect

# TypeScript's server reads components through a plugin, and then takes the project's other files too.
- <<: *tsserver
  name: vue
  title: Vue
  languages: {<<: *typescript, .vue: vue}
  plugin: "@vue/typescript-plugin"
  onlyWith: {package.json: '"vue"'}
  install: npm install -g typescript-language-server typescript@6 @vue/typescript-plugin
  package: {manager: npm, names: [typescript-language-server@6.1.0, typescript@6.0.3, "@vue/typescript-plugin@3.3.14"]}
  neighbours: [.svelte, .astro]
  standIn: ""

- <<: *tsserver
  name: svelte
  title: Svelte
  plugin: typescript-svelte-plugin
  onlyWith: {package.json: '"svelte"'}
  install: npm install -g typescript-language-server typescript@6 typescript-svelte-plugin svelte
  package:
    manager: npm
    names: [typescript-language-server@6.1.0, typescript@6.0.3, typescript-svelte-plugin@0.3.53, svelte@5.65.0]
  standIn: ""

- name: typescript
  title: TypeScript
  package: {manager: npm, names: [typescript@7.1.2]}
  command: tsc
  aliases: [tsgo, tsc7]
  args: [--lsp, --stdio]
  languages: *typescript
  rootMarkers: *node-roots
  workspaceMarkers: *node-workspaces
  configFiles: *node-config
  alsoReads: ["*.json"]
  install: npm install -g typescript@7
  setUpBy: *node-programs
  dialect: typescript7
  checksUnsavedFiles: false
  unresolvedCodes: *node-unresolved
  checksClosedFiles: true
  runsNothing: true
  neighbours: *components
  settings:
    typescript: &no-downloads
      disableAutomaticTypeAcquisition: true
      tsserver: {automaticTypeAcquisition: {enabled: false}}
    js/ts: *no-downloads
  busyProgress: ""
  diagnostics: pull

- name: rust-analyzer
  title: Rust
  package: {manager: rustup, names: [rust-analyzer, rust-src]}
  command: rust-analyzer
  languages: {.rs: rust}
  rootMarkers: [Cargo.toml, rust-project.json]
  workspaceMarkers: [Cargo.lock]
  configFiles: [Cargo.lock, "rust-toolchain*"]
  setUpBy: [build.rs, "rust-toolchain*", rust-analyzer.toml, .rust-project.json, ".cargo/**"]
  alsoReads: [config.toml]
  install: rustup component add rust-analyzer rust-src
  dialect: rust
  env: {CARGO_NET_OFFLINE: "true", RUSTUP_AUTO_INSTALL: "0"}
  initializationOptions:
    checkOnSave: false
    cachePriming: {enable: false}
    workspace: {symbol: {search: {kind: all_symbols}}}
    diagnostics: {experimental: {enable: true}}  # unknown names, among others
  readyStatus: true
  statusHints:
    no matching package|failed to download|--offline: >-
      the dependencies are not downloaded, and it runs offline; run cargo fetch, then restart it
    Cargo.lock.*Read-only file system: Cargo.lock is missing or out of date; run cargo fetch
  busyProgress: ""
  diagnostics: pull
  blindSpot: rust-analyzer alone finds only some errors, so run cargo check too
  unseen: ^unlinked-file
  compiler: cargo
  # Told that the client announces moves, it leaves the edits out of a module's rename.
  announceMoves: false
  checksUnsavedFiles: false

- name: clangd
  title: C and C++
  package: {manager: conda, names: [clang-tools=22.1.0, clang-22=22.1.5]}
  command: clangd
  extraArgs: [--use-dirty-headers, --limit-references=0, --limit-results=0, --rename-file-limit=0, --log=error]
  languages: {.c: c, .h: cpp, .cc: cpp, .cpp: cpp, .cxx: cpp, .hh: cpp, .hpp: cpp, .hxx: cpp}
  rootMarkers: [compile_commands.json, compile_flags.txt, .clangd]
  alsoReads: ["*.inl", "*.ipp", "*.tcc", "*.tpp", "*.inc", "*.def"]
  configFiles: [CMakeLists.txt, "*.cmake"]
  install: apt install clangd, or brew install llvm
  dialect: clangd
  compiler: cc
  reach: importers
  unresolvedCodes: [pp_file_not_found]
  headers: [.h, .hh, .hpp, .hxx]
  neighbours: [.inl, .ipp, .tcc, .inc, .cu, .m, .mm]
  busyProgress: indexing
  diagnostics: push
  buildsLate: true
  # It learns of a file's symbols, and begins to index, only once it has built an open file.
  readyAfterDiagnostics: true

- name: jdtls
  title: Java
  package: {manager: conda, names: [jdtls=1.57.0]}
  command: jdtls
  languages: {.java: java}
  rootMarkers: [pom.xml, build.gradle, build.gradle.kts, .project]
  workspaceMarkers: [settings.gradle, settings.gradle.kts, pom.xml]
  configFiles: [settings.gradle, settings.gradle.kts, gradle.properties, libs.versions.toml, .classpath, "*.gradle", "*.gradle.kts"]
  setUpBy: ["*.gradle", "*.gradle.kts", ".mvn/**", "buildSrc/**", "build-logic/**", "gradle/**"]
  alsoReads: ["*.jar"]
  install: brew install jdtls, or conda install -c conda-forge jdtls
  dialect: jdtls
  compiler: javac
  unresolvedCodes: ["268435846"]
  runsNothing: true
  buildsLate: true
  neighbours: [.kt, .scala, .groovy]
  extraArgs:
    - --jvm-arg=-XX:TieredStopAtLevel=1  # the quick compiler alone reaches the first answer sooner
    - --jvm-arg=-XX:ReservedCodeCacheSize=240m  # as usual; the flag above cuts it to 48 MB, and a full one is fatal
    # Searches wait for the indexer in this pool, which the indexer needs too. With few cores, that is a deadlock.
    - --jvm-arg=-Djava.util.concurrent.ForkJoinPool.common.parallelism=100
  settings:
    java:
      symbols: {includeSourceMethodDeclarations: true}
      autobuild: {enabled: false}
      import: {maven: {enabled: false}, gradle: {enabled: false}}  # mm asks the project's own
  # Without this, a name from a library leads nowhere, and might be a use of anything.
  initializationOptions: {extendedClientCapabilities: {classFileContentsSupport: true}}
  readyLog: ServiceReady
  busyProgress: ""
  diagnostics: dialect
  checksUnsavedFiles: false

# Plain entries: mm knows how to start these, and nothing of their habits.
- name: zls
  title: Zig
  command: zls
  languages: {.zig: zig}
  rootMarkers: [build.zig]
  configFiles: [build.zig.zon]
  install: see zigtools.org/zls/install
  compiler: zig
  blindSpot: zls alone finds only some errors, so run zig build too

- name: lua-language-server
  title: Lua
  command: lua-language-server
  languages: {.lua: lua}
  rootMarkers: [.luarc.json, .luarc.jsonc]
  install: brew install lua-language-server
  package: {manager: conda, names: [lua-language-server=3.17.1]}
  dialect: lua
  isSilentWhenClean: true
  blindSpot: Lua has no compiler that checks calls, so run the tests

- name: intelephense
  title: PHP
  command: intelephense
  args: [--stdio]
  languages: {.php: php}
  rootMarkers: [composer.json]
  install: npm install -g intelephense
  package: {manager: npm, names: [intelephense@1.18.5]}
  readyLog: Indexing finished
  blindSpot: PHP has no compiler that checks calls, so run the tests

- name: kotlin-language-server
  title: Kotlin
  command: kotlin-language-server
  languages: {.kt: kotlin, .kts: kotlin}
  rootMarkers: [settings.gradle.kts, settings.gradle]
  setUpBy: ["*.gradle", "*.gradle.kts", pom.xml]
  install: brew install kotlin-language-server
  package: {manager: conda, names: [kotlin-language-server=1.3.13, openjdk=21]}  # it crashes on Java 25
  dialect: kotlin
  blindSpot: kotlin-language-server is not the project's compiler, so run the build

- name: dart
  title: Dart
  command: dart
  args: [--suppress-analytics, language-server]
  dialect: dart
  languages: {.dart: dart}
  rootMarkers: [pubspec.yaml]
  install: it comes with the Dart SDK
  isSilentWhenClean: true
  busyProgress: ""
  blindSpot: mm has not been checked against Dart's compiler, so run dart analyze

- name: bash-language-server
  title: Bash
  command: bash-language-server
  args: [start]
  languages: {.sh: shellscript}
  install: npm install -g bash-language-server
  package: {manager: npm, names: [bash-language-server@5.8.1]}
  readyLog: "BackgroundAnalysis: Completed"
  settings: {bashIde: {includeAllWorkspaceSymbols: true}}
  blindSpot: a shell script has no compiler that checks calls, so run it; only with shellcheck does the server find any error
  isSilentWhenClean: true

# These have not been tried with mm.
- {name: ruby-lsp, title: Ruby, command: ruby-lsp, languages: {.rb: ruby}, rootMarkers: [Gemfile],
   install: gem install ruby-lsp, blindSpot: &untried "mm has not been tried with this language, so run its build or tests"}
- {name: csharp-ls, title: "C#", command: csharp-ls, languages: {.cs: csharp}, rootMarkers: [global.json],
   install: dotnet tool install -g csharp-ls, blindSpot: *untried}
- {name: sourcekit-lsp, title: Swift, command: sourcekit-lsp, languages: {.swift: swift}, rootMarkers: [Package.swift],
   install: it comes with the Swift toolchain, blindSpot: *untried}
- {name: haskell-language-server, title: Haskell, command: haskell-language-server-wrapper, args: [--lsp],
   languages: {.hs: haskell}, rootMarkers: [cabal.project, stack.yaml], install: ghcup install hls, blindSpot: *untried}
- {name: ocamllsp, title: OCaml, command: ocamllsp, languages: {.ml: ocaml, .mli: ocaml}, rootMarkers: [dune-project],
   install: opam install ocaml-lsp-server, blindSpot: *untried}
- {name: elixir-ls, title: Elixir, command: elixir-ls, languages: {.ex: elixir, .exs: elixir}, rootMarkers: [mix.exs],
   install: brew install elixir-ls, blindSpot: *untried}
