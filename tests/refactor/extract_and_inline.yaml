extract a function:
  servers: ty
  files: &sum
    main.py: |
      def report(items):
          total = 0
          for item in items:  # each
              total += item
          print(items and total // len(items))


      report([1, 3])
      report([])
  refactor: {action: extract, path: "main.py:2-4", new_name: add_up}
  is:
    main.py: |
      def report(items):
          total = add_up(items)
          print(items and total // len(items))

      def add_up(items):
          total = 0
          for item in items:  # each
              total += item
          return total


      report([1, 3])
      report([])
extract half a loop:
  servers: ty
  files: *sum
  refactor: {action: extract, path: "main.py:2-3", new_name: add_up}
  refused: neither whole statements nor an expression
extract what runs only under a condition:
  servers: ty
  files: *sum
  refactor: {action: extract, path: "main.py:5:21-5:40", new_name: mean}
  refused: it would run earlier, more often or less often than it does at main.py:5:21
extract a variable:
  servers: ty
  files: {main.py: "def f(a):\n    return (a + 1) * 2\nprint(f(1))\n"}
  refactor: {action: extract, path: "main.py:2:12-2:19", new_name: more}
  is: {main.py: "def f(a):\n    more = (a + 1)\n    return more * 2\nprint(f(1))\n"}
extract a Go function:
  servers: gopls
  files: &go
    main.go: "package main\n\nimport \"fmt\"\n\nfunc twice(n int) int { return n * 2 }\n\nfunc main() {\n\ta := 1\n\tb := a + 2\n\tfmt.Println(b*3, twice(a), twice(b))\n}\n"
  refactor: {action: extract, path: "main.go:8-9", new_name: prepare}
  has: {main.go: "func prepare()"}
extract a Go variable:
  servers: gopls
  files: *go
  refactor: {action: extract, path: "main.go:10:14-10:17", new_name: triple}
  has: {main.go: "triple := b * 3"}
inline a Go function:
  servers: gopls
  files: *go
  refactor: {action: inline, symbol: twice}
  has: {main.go: "a * 2, b * 2"}
inline a Go variable:
  servers: gopls
  files: *go
  refactor: {action: inline, symbol: b}
  has: {main.go: "(a + 2)"}
extract in TypeScript:
  servers: tsls
  files: &ts {main.ts: "function f(a: number) {\n  const b = a + 1;\n  console.log(b * 2);\n}\nf(1);\n"}
  refactor: {action: extract, path: "main.ts:2-3", new_name: show}
  has: {main.ts: "function show(a: number)"}
inline in TypeScript:
  servers: tsls
  files: *ts
  refactor: {action: inline, symbol: b}
  has: {main.ts: "(a + 1) * 2"}
a server that cannot extract:
  servers: ts7
  files: *ts
  refactor: {action: extract, path: "main.ts:2-3", new_name: show}
  refused: cannot extract the code at main.ts:2:3
extract in Rust:
  servers: rust-analyzer
  files: &rust {src/main.rs: "fn main() {\n    let a = 1;\n    let b = a + 1;\n    let c = b * 2;\n    println!(\"{}\", c);\n}\n"}
  refactor: {action: extract, path: "src/main.rs:3-4", new_name: work}
  has: {src/main.rs: "fn work("}
inline in Rust:
  servers: rust-analyzer
  files: *rust
  refactor: {action: inline, symbol: b}
  has: {src/main.rs: "(a + 1) * 2"}
extract in C++:
  servers: clangd
  files: {main.cpp: "#include <cstdio>\nint main() {\n  int a = 1;\n  std::printf(\"%d\", a);\n  std::puts(\"\");\n}\n"}
  refactor: {action: extract, path: "main.cpp:4-5", new_name: show}
  has: {main.cpp: "void show("}
extract in Java:
  servers: jdtls
  files: &java {Main.java: "public class Main {\n    public static void main(String[] args) {\n        int a = args.length + 1;\n        System.out.println(a * 2);\n    }\n}\n"}
  refactor: {action: extract, path: "Main.java:3-4", new_name: show}
  has: {Main.java: "void show("}
inline in Java:
  servers: jdtls
  files: *java
  refactor: {action: inline, symbol: a}
  has: {Main.java: "(args.length + 1) * 2"}
inline a variable:
  servers: ty pyright
  files: {main.py: "def f(a):\n    b = a + 1  # more\n    return b * 2, b\nprint(f(1))\n"}
  refactor: {action: inline, symbol: b}
  is: {main.py: "def f(a):\n    return (a + 1) * 2, a + 1\nprint(f(1))\n"}
inline a variable whose input changes:
  servers: ty
  files: {main.py: "def f(a):\n    b = a + 1\n    a = 0\n    return b\nprint(f(1))\n"}
  refactor: {action: inline, symbol: b}
  refused: a may have changed by the time of a use, at main.py:3:5
inline a list that is shared:
  servers: ty
  files: {main.py: "def f():\n    b = []\n    b.append(1)\n    return b\nprint(f())\n"}
  refactor: {action: inline, symbol: b}
  refused: each use would get an object of its own
inline a function into another file:
  servers: ty
  files:
    lib.py: "import math\n\nSTEP = 1\n\n\ndef less(a, b=2):\n    \"\"\"Doc.\"\"\"\n    return math.floor(a) - b * STEP\n"
    main.py: "from lib import less\n\nprint(10 * less(5.5, b=1 + 1), less(less(9)))\n"
  refactor: {action: inline, symbol: less}
  is:
    lib.py: "STEP = 1\n"
    main.py: "from lib import STEP\nimport math\n\nprint(10 * (math.floor(5.5) - (1 + 1) * STEP), math.floor(math.floor(9) - 2 * STEP) - 2 * STEP)\n"
inline an argument with a side effect:
  servers: ty
  files: {main.py: "def twice(a):\n    return a + a\nxs = [1, 2]\nprint(twice(xs.pop()))\n"}
  refactor: {action: inline, symbol: twice}
  refused: would not run once, and first, at main.py:4:7
imports in Python:
  servers: ty
  files: {main.py: "import sys\nimport os\nimport json  # for dumps\n\nprint(json.dumps(1), bool(sys.path))\n"}
  refactor: {action: imports, path: main.py}
  is: {main.py: "import json  # for dumps\nimport sys\n\nprint(json.dumps(1), bool(sys.path))\n"}
imports in TypeScript:
  servers: ts7 tsls
  files:
    lib.ts: "export const a = 1, b = 2, c = 3;\n"
    main.ts: "import { c, b, a } from './lib.js';\nconsole.log(a, c);\n"
  refactor: {action: imports, path: main.ts}
  has: {main.ts: "import { a, c } from"}
imports in Go:
  servers: gopls
  files: {main.go: "package main\n\nimport (\n\t\"os\"\n\t\"fmt\"\n)\n\nfunc main() { fmt.Println(len(os.Args)) }\n"}
  refactor: {action: imports, path: main.go}
  has: {main.go: "\"fmt\"\n\t\"os\""}
imports in Rust:
  servers: rust-analyzer
  files: {src/main.rs: "use std::cmp::{max, min};\nfn main() { println!(\"{}\", min(1, 2)); }\n"}
  refactor: {action: imports, path: src/main.rs}
  has: {src/main.rs: "use std::cmp::min;"}
imports in Java:
  servers: jdtls
  files: {Main.java: "import java.util.Map;\nimport java.util.List;\n\npublic class Main {\n    public static void main(String[] a) { System.out.println(List.of()); }\n}\n"}
  refactor: {action: imports, path: Main.java}
  has: {Main.java: "import java.util.List;\n\npublic"}
rewrite keeps each part whole:
  servers: ty
  files: {main.py: "a, b = [], [1]\nprint('é', len(a or b) == 0, (len(a) == 0) + 1, 'len(a) == 0')  # len(a) == 0\n"}
  refactor: {action: rewrite, pattern: "len($X) == 0", replacement: "not $X"}
  is: {main.py: "a, b = [], [1]\nprint('é', not (a or b), (not a) + 1, 'len(a) == 0')  # len(a) == 0\n"}
rewrite nested matches and lists:
  servers: ty
  files: {main.py: "def f(*a):\n    return sum(a)\nprint(f(f(), 2))\n"}
  refactor: {action: rewrite, pattern: "f($$$A)", replacement: "f(0, $$$A)"}
  has: {main.py: "print(f(0, f(0), 2))"}
rewrite a call in Go:
  servers: gopls
  files: *go
  refactor: {action: rewrite, pattern: "twice($X)", replacement: "$X + $X"}
  has: {main.go: "b*3, a + a, b + b"}
rewrite with a pattern that does not parse:
  servers: ty
  files: *sum
  refactor: {action: rewrite, pattern: "len($X == 0", replacement: "not $X"}
  refused: does not parse
rewrite with a variable that the pattern lacks:
  servers: ty
  files: *sum
  refactor: {action: rewrite, pattern: "len($X)", replacement: "$Y"}
  refused: the replacement has $Y
an assignment before a continue in Go:
  servers: gopls
  files:
    main.go: |
      package main

      import "fmt"

      func main() {
      	total := 0
      	for range 3 {
      		total++
      		continue
      	}
      	fmt.Println(total)
      }
  refactor: {action: extract, path: main.go, line: 8, end_line: 9, new_name: step}
  refused: would lose an assignment before the jump at main.go:9
inline a field past a call that changes it:
  servers: rust-analyzer
  files:
    src/main.rs: |
      struct Stream { pos: i32 }
      impl Stream {
          fn skip(&mut self) { self.pos += 1; }
          fn take(&mut self) -> i32 {
              let start = self.pos;
              self.skip();
              start
          }
      }
      fn main() { println!("{}", Stream { pos: 0 }.take()); }
  refactor: {action: inline, path: src/main.rs, line: 5, column: 13}
  refused: may have changed by the time of a use, at src/main.rs:6
