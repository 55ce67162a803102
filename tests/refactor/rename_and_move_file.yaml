a CommonJS export:
  servers: tsls
  files: &commonjs
    fee.js: "function charge(n) { return n * 2 }\nmodule.exports = { charge };\n"
    main.js: "const fee = require('./fee');\nconst { charge } = require('./fee');\nconsole.log(fee.charge(2), charge(3));\n"
  lsp: {action: rename, symbol: charge, path: fee.js, line: 1, new_name: bill}
  may_be_unchecked: true
a CommonJS export that the server cannot follow:
  servers: ts7
  files: *commonjs
  lsp: {action: rename, symbol: charge, path: fee.js, line: 1, new_name: bill}
  refused: it would miss the use at main.js:3:17
a workspace package known by its built declarations:
  servers: tsls ts7
  files:
    package.json: '{"workspaces": ["packages/*"]}'
    package-lock.json: "{}"
    .gitignore: "dist\nnode_modules\n"
    packages/text/package.json: '{"name": "text", "main": "dist/index.js", "types": "dist/index.d.ts"}'
    packages/text/tsconfig.json: '{"compilerOptions": {"declaration": true, "rootDir": "src", "outDir": "dist", "module": "nodenext"}}'
    packages/text/src/index.ts: "export function slug(s: string) { return s + '-' }\n"
    packages/app/package.json: '{"name": "app"}'
    packages/app/tsconfig.json: '{"compilerOptions": {"rootDir": "src", "outDir": "dist", "module": "nodenext"}}'
    packages/app/src/main.ts: "import { slug } from 'text';\nconsole.log(slug('a'));\n"
  set_up: mkdir node_modules && ln -s ../packages/text node_modules/text
  run: tsc7 -p packages/text && tsc7 -p packages/app && node packages/app/dist/main.js
  lsp: {action: rename, symbol: slug, new_name: to_slug}
an attribute that a subclass sets too:
  servers: ty pyright
  files:
    main.py: |
      class Job:
          def __init__(self):
              self.tries = 1
          def show(self):
              print(self.tries)
      class Stubborn(Job):
          def __init__(self):
              super().__init__()
              self.tries = 5
      Stubborn().show()
  lsp: {action: rename, symbol: Job.tries, new_name: attempts}
a parameter of an overridden method:
  servers: ty pyright
  files:
    main.py: |
      class Base:
          def run(self, times: int):
              return times
      class Child(Base):
          def run(self, times: int):
              return times * 2
      def go(job: Base):
          return job.run(times=2)
      print(go(Child()), Child().run(times=3))
  lsp: {action: rename, symbol: times, path: main.py, line: 2, new_name: count}
an optional property that a literal has:
  servers: tsls ts7
  files:
    main.ts: |
      interface Options { url: string; retries?: number }
      function get(options: Options) { return options.retries ?? 0 }
      const options = { url: "a", retries: 3 };
      console.log(get(options));
  lsp: {action: rename, symbol: Options.retries, new_name: attempts}
  partial: main.ts:3:29
a local in an empty macro:
  servers: clangd
  files:
    main.c: |
      #include <stdio.h>
      #ifdef DEBUG
      #define TRACE(x) printf("%d", x)
      #else
      #define TRACE(x)
      #endif
      int main(void) {
        int steps = 1;
        TRACE(steps);
        printf("%d", steps);
      }
  lsp: {action: rename, symbol: steps, path: main.c, line: 8, new_name: count}
  run: gcc -DDEBUG main.c -o ../out && ../out
a local that a macro would capture:
  servers: clangd
  files:
    main.c: |
      #include <stdio.h>
      int base = 100;
      #define PLUS(x) ((x) + base)
      int main(void) {
        int n = 1;
        printf("%d", PLUS(n));
      }
  lsp: {action: rename, symbol: n, path: main.c, line: 5, new_name: base}
  refused: capture another base
a local that a format string would capture:
  servers: rust-analyzer
  files: {src/main.rs: "fn main() {\n    let b = 1;\n    let a = 2;\n    println!(\"{b} {}\", a);\n}\n"}
  lsp: {action: rename, symbol: a, path: src/main.rs, line: 3, new_name: b}
  refused: capture
a build folder two levels down:
  servers: clangd
  files:
    CMakeLists.txt: "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(a main.c lib.c)\ntarget_include_directories(a PRIVATE include)\n"
    include/lib.h: "int one(void);\n"
    lib.c: "#include \"lib.h\"\nint one(void) { return 1; }\n"
    main.c: "#include <stdio.h>\n#include \"lib.h\"\nint main(void) { printf(\"%d\", one()); }\n"
    .gitignore: build
  set_up: cmake -B build/debug -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  run: gcc -Werror -Iinclude *.c -o ../out && ../out
  lsp: {action: rename, symbol: one, new_name: uno}
a style sheet that the moved file imports:
  servers: tsls ts7
  files:
    card.module.css: ".a {}\n"
    css.d.ts: "declare module '*.css';\n"
    card.ts: "import './card.module.css';\nexport const card = 1;\n"
    main.ts: "import type { card } from './card.js';\nconst n: typeof card = 1;\nconsole.log(n);\n"
  lsp: {action: move, path: card.ts, new_name: parts/card.ts}
  has: {parts/card.ts: "import '../card.module.css'"}
a component that imports the moved file:
  servers: tsls ts7
  files:
    lib.ts: "export const one = 1;\n"
    App.vue: "<script setup lang=\"ts\">\nimport { one } from './lib';\n</script>\n"
    main.ts: "import { one } from './lib.js';\nconsole.log(one);\n"
  lsp: {action: move, path: lib.ts, new_name: util/lib.ts}
  has: {App.vue: "from './util/lib'"}
  may_be_unchecked: true
a setting that names the moved file:
  servers: ty
  files: {tools/job.py: "print(1)\n", main.py: "print(2)\n", ci.yaml: "run: 'tools/job.py'\n"}
  lsp: {action: move, path: tools/job.py, new_name: jobs/job.py}
  partial: ci.yaml:1:7
a script without an extension:
  servers: ty
  files:
    main.py: "def greet():\n    return 1\nprint(greet())\n"
    hello: "#!/usr/bin/env python3\nfrom main import greet\ngreet()\n"
  lsp: {action: rename, symbol: greet, new_name: welcome}
  refused: hello:2:18
a tracked file under an ignore rule:
  servers: ty
  files:
    .gitignore: "gen/\n"
    lib.py: "def greet():\n    return 1\n"
    gen/user.py: "from lib import greet\nvalue = greet()\n"
    main.py: "from gen.user import value\nprint(value)\n"
  set_up: git init -q && git add -f .
  lsp: {action: rename, symbol: greet, new_name: welcome}
a parameter named like the package:
  servers: ty
  files:
    app/__init__.py: ""
    app/core/__init__.py: ""
    app/config.py: "KEY = 1\n"
    main.py: |
      import app.config
      class App:
          config = {"KEY": 2}
      def key(app):
          return app.config["KEY"]
      print(app.config.KEY, key(App()))
  lsp: {action: move, path: app/config.py, new_name: app/core/config.py}
a comment among the bases:
  servers: ty
  files:
    main.py: |
      class Base:
          def run(self):
              return 1
          def go(self):
              return self.run()
      class Child(
          Base,  # type: ignore
      ):
          def run(self):
              return 2
      print(Child().go())
  lsp: {action: rename, symbol: Base.run, new_name: work}
JSX text that looks like a comment:
  servers: ts7
  files:
    tsconfig.json: '{"compilerOptions": {"noEmit": true, "jsx": "react", "jsxFactory": "h", "module": "nodenext"}}'
    page.tsx: "const h = (..._: unknown[]) => 1;\ndeclare global { namespace JSX { interface IntrinsicElements { p: {} } } }\nexport const p = <p>src/*.ts</p>;\nexport function greet() { return 1 }\n"
    main.ts: "import { greet } from './page.js';\nconsole.log(greet());\n"
  lsp: {action: rename, symbol: greet, new_name: welcome}
a pytest fixture:
  servers: pyright
  files:
    conftest.py: "import pytest\n@pytest.fixture\ndef cart():\n    return 1\n"
    test_a.py: "def test_a(cart):\n    assert cart\n"
  run: python -B -m pytest -qq -p no:cacheprovider
  lsp: {action: rename, symbol: cart, path: conftest.py, new_name: basket}
  refused: test_a.py:1:12
an interface that is met only at run time:
  servers: gopls
  files:
    main.go: "package main\n\nimport \"fmt\"\n\ntype T struct{}\n\nfunc (T) String() string { return \"t\" }\n\nfunc main() { fmt.Println(T{}) }\n"
  lsp: {action: rename, symbol: T.String, new_name: Text}
  refused: by way of an interface
a string that looks a method up:
  servers: ty
  files: {main.py: "class A:\n    def run(self):\n        return 1\nprint(getattr(A(), 'run')())\n"}
  lsp: {action: rename, symbol: A.run, new_name: go}
  partial: a string may stand for run at main.py:4:21
a method that an interface without a name asks for:
  servers: gopls
  files:
    main.go: |
      package main

      import "fmt"

      type text struct{}

      func (text) Soft() bool { return true }

      func main() {
      	var value any = text{}
      	_, ok := value.(interface{ Soft() bool })
      	fmt.Println(ok)
      }
  lsp: {action: rename, symbol: text.Soft, new_name: Gentle}
  refused: may no longer have the interface at main.go:11
