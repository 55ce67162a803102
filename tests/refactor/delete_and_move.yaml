delete with its comments and imports:
  servers: ty pyright
  files:
    main.py: |
      import json
      import os, sys
      from math import ceil, floor


      # Old.
      def unused(x):
          return json.dumps(ceil(x)) + os.sep + unused(x)


      print(floor(1.5), bool(sys.path))
  refactor: {action: delete, symbol: unused}
  is: {main.py: "import sys\nfrom math import floor\n\n\nprint(floor(1.5), bool(sys.path))\n"}
delete the only method:
  servers: ty
  files: {main.py: "class A:\n    def f(self):\n        return 1\nprint(A.__name__)\n"}
  refactor: {action: delete, symbol: A.f}
  is: {main.py: "class A:\n    pass\nprint(A.__name__)\n"}
delete what is used:
  servers: ty
  files: {main.py: "def f():\n    return 1\nprint(f())\n"}
  refactor: {action: delete, symbol: f}
  refused: "f has 1 use(s), so nothing was deleted:\nmain.py:3:7"
delete what a library calls:
  servers: ty
  files: {main.py: "import json\nclass E(json.JSONEncoder):\n    def default(self, o):\n        return 1\nprint(E().encode({1}))\n"}
  refactor: {action: delete, symbol: E.default}
  refused: overrides JSONEncoder.default of a library
delete what a string names:
  servers: ty
  files: {main.py: "class A:\n    def f(self):\n        return 1\nprint(getattr(A(), 'f')())\n"}
  refactor: {action: delete, symbol: A.f}
  refused: it may be used at main.py:4
delete in TypeScript:
  servers: ts7
  files:
    lib.ts: "export const a = 1, b = 2;\nexport default 3;\n"
    main.ts: "import c, { a, b } from './lib.js';\n\n/** Old. */\nexport const f = () => a + c;\n\nconsole.log(b);\n"
  refactor: {action: delete, symbol: f}
  is: {main.ts: "import { b } from './lib.js';\n\nconsole.log(b);\n"}
delete in Go:
  servers: gopls
  files:
    main.go: "package main\n\nimport (\n\t\"fmt\"\n\t\"strings\"\n)\n\n// Old.\ntype old struct{ b strings.Builder }\n\nfunc main() { fmt.Println(\"strings\") }\n"
  refactor: {action: delete, symbol: old}
  is: {main.go: "package main\n\nimport (\n\t\"fmt\"\n)\n\nfunc main() { fmt.Println(\"strings\") }\n"}
delete in Rust:
  servers: rust-analyzer
  files:
    src/main.rs: "use std::cmp::{max, min};\n\n/// Old.\n#[inline]\nfn old() -> i32 { max(1, 2) }\n\nfn main() { println!(\"{}\", min(1, 2)); }\n"
  refactor: {action: delete, symbol: old}
  is: {src/main.rs: "use std::cmp::{min};\n\nfn main() { println!(\"{}\", min(1, 2)); }\n"}
delete a prototype too:
  servers: clangd
  files:
    lib.h: "int old(void);\nint one(void);\n"
    main.c: "#include <stdio.h>\n#include \"lib.h\"\nint old(void) { return 0; }\nint main(void) { puts(\"x\"); }\n"
  refactor: {action: delete, symbol: old}
  is: {lib.h: "int one(void);\n"}
delete in Java:
  servers: jdtls
  files:
    Main.java: "import java.util.List;\n\npublic class Main {\n    /** Old. */\n    static List<String> old() { return null; }\n\n    public static void main(String[] a) { System.out.println(1); }\n}\n"
  refactor: {action: delete, symbol: old}
  is: {Main.java: "public class Main {\n    public static void main(String[] a) { System.out.println(1); }\n}\n"}
move to a new module:
  servers: ty pyright
  files:
    shop/__init__.py: ""
    shop/rates.py: "RATE = 2\n"
    shop/cart.py: |
      """The cart."""

      from __future__ import annotations

      import math
      from typing import TYPE_CHECKING

      from .rates import RATE

      if TYPE_CHECKING:
          from collections.abc import Sequence


      # Rounded up.
      def total(items: Sequence[float]) -> int:
          return math.ceil(sum(items)) * RATE


      def show():
          return total([1.5])
    main.py: |
      from shop import cart
      from shop.cart import show, total as add

      print(show(), add([2]), cart.total([3]))
  refactor: {action: move, symbol: total, destination: shop/sums.py}
  is:
    shop/sums.py: |
      from __future__ import annotations
      import math
      from .rates import RATE
      from typing import TYPE_CHECKING

      if TYPE_CHECKING:
          from collections.abc import Sequence


      # Rounded up.
      def total(items: Sequence[float]) -> int:
          return math.ceil(sum(items)) * RATE
move into its user:
  servers: ty
  files:
    lib.py: "def helper():\n    return 1\n\n\nclass Base:\n    n = helper()\n"
    main.py: "from lib import Base\n\n\nclass A(Base):\n    pass\n\n\nprint(A.n)\n"
  refactor: {action: move, symbol: Base, destination: main.py}
  is: {main.py: "from lib import helper\n\n\nclass Base:\n    n = helper()\n\n\nclass A(Base):\n    pass\n\n\nprint(A.n)\n"}
move that makes a circle:
  servers: ty
  files: {main.py: "def a():\n    return 1\ndef b():\n    return a()\nprint(b())\n"}
  refactor: {action: move, symbol: b, destination: other.py}
  refused: "an import circle: main.py → other.py → main.py"
move behind a barrel:
  servers: ts7 tsls
  files:
    lib/math.ts: |
      import { one } from '../one.js';

      interface Pair { a: number }
      const two = 2;

      /** Adds. */
      export function add(pair: Pair) { return pair.a + one + two }
      export const other = 5;
    lib/index.ts: "export * from './math.js';\n"
    one.ts: "export const one = 1;\n"
    main.ts: |
      import { add as viaBarrel } from './lib/index.js';
      import { add, other } from './lib/math.js';
      console.log(add({ a: 1 }), viaBarrel({ a: 2 }), other);
    all.ts: "import * as math from './lib/math.js';\nexport const n = math.add({ a: 1 });\n"
  refactor: {action: move, symbol: add, path: lib/math.ts, destination: sums.ts}
  is:
    sums.ts: |
      import { one } from './one.js';
      import type { Pair } from './lib/math.js';
      import { two } from './lib/math.js';

      /** Adds. */
      export function add(pair: Pair) { return pair.a + one + two }
    all.ts: "import { add } from './sums.js';\nexport const n = add({ a: 1 });\n"
move within a Go package:
  servers: gopls
  files: &go
    main.go: |
      package main

      import (
      	"fmt"
      	"strings"
      )

      // Name is loud.
      type Name struct{ Text string }

      func (n Name) Loud() string { return strings.ToUpper(n.Text) }

      func shout(s string) string { return strings.Repeat(s, 2) }

      func main() { fmt.Println(Name{"a"}.Loud(), shout("b")) }
  refactor: {action: move, symbol: shout, destination: shout.go}
  is: {shout.go: "package main\n\nimport \"strings\"\n\nfunc shout(s string) string { return strings.Repeat(s, 2) }\n"}
move to another Go package:
  servers: gopls
  files: *go
  refactor: {action: move, symbol: Name, destination: names/name.go}
  has: {main.go: 'names.Name{"a"}', names/name.go: "func (n Name) Loud()"}
move what Go does not export:
  servers: gopls
  files: *go
  refactor: {action: move, symbol: shout, destination: names/name.go}
  refused: shout is not exported
delete a C function whose type stands in a macro:
  servers: clangd
  files:
    lib.h: "#define API(type) type\n\n/** Old. */\nAPI(void)\nold(int *p, int w);\n\nAPI(int) kept(void);\n"
    main.c: |
      #include <stdio.h>
      #include "lib.h"

      API(void)
      old(int *p, int w)
      {
          *p = w;
      }

      API(int) kept(void) { return 1; }

      int main(void) { printf("%d\n", kept()); }
  refactor: {action: delete, symbol: old}
  is: {lib.h: "#define API(type) type\n\nAPI(int) kept(void);\n"}
