add, remove and reorder:
  servers: ty pyright
  files:
    lib.py: |
      def total(items, unused, scale=1):
          return sum(items) * scale
    main.py: |
      import lib
      from lib import total as add
      print(lib.total([1], 0), add([2], None, 3), add(unused=1, items=[4]))
      print(lib.total([lib.total([5], 0, 2)], 0, scale=2), add((n for n in [1]), 0))
  refactor: {action: signature, symbol: total, parameters: "tax, items, scale=1", arguments: {tax: "0"}}
  is:
    main.py: |
      import lib
      from lib import total as add
      print(lib.total(0, [1]), add(0, [2], 3), add(0, items=[4]))
      print(lib.total(0, [lib.total(0, [5], 2)], scale=2), add(0, (n for n in [1])))
comments and layout stay:
  servers: ty
  files:
    main.py: |
      def area(
          width,  # in metres
          # never zero
          height,
      ):
          return width - height
      print(area(
          1,  # wide
          2  # high
      ))
  refactor: {action: signature, symbol: area, parameters: "height, width, depth", arguments: {depth: "1"}}
  is:
    main.py: |
      def area(
          # never zero
          height,
          width,  # in metres
          depth,
      ):
          return width - height
      print(area(
          2,  # high
          1,  # wide
          1
      ))
overrides with other names, and an explicit receiver:
  servers: ty pyright
  files:
    main.py: |
      class Base:
          def run(self, a: int, b: int, /):
              return a - b
      class Child(Base):
          def run(self, x: int, y: int, /):
              return Base.run(self, x, y) + super().run(x, y)
      def go(job: Base):
          return job.run(5, 2)
      print(go(Base()), go(Child()), Child().run(9, 1))
  refactor: {action: signature, symbol: Base.run, parameters: "b: int, a: int, /"}
  has: {main.py: ["run(self, y: int, x: int, /)", "Base.run(self, y, x)"]}
a constructor:
  servers: ty
  files:
    main.py: |
      class Point:
          def __init__(self, x, y):
              self.text = f"{x} {y}"
          @classmethod
          def unit(cls):
              return cls(1, 0)
      class Plain(Point):
          pass
      class Own(Point):
          def __init__(self):
              super().__init__(7, 8)
      print(Point(1, 2).text, Plain(3, 4).text, Own().text, Point.unit().text, isinstance(Own(), Point))
  refactor: {action: signature, symbol: Point, parameters: "y, x"}
a parameter becomes keyword only:
  servers: ty
  files: {main.py: "def f(a, b=2):\n    return a - b\nprint(f(1, 3), f(1))\n"}
  refactor: {action: signature, symbol: f, parameters: "a, *, b=2"}
  has: {main.py: "f(1, b=3), f(1)"}
a list that does not parse:
  servers: ty
  files: &f {main.py: "def f(a, b):\n    return a - b\nprint(f(1, 3))\n"}
  refactor: {action: signature, symbol: f, parameters: "a, b): pass\ndef g(c"}
  refused: is not a parameter list
no value for the callers:
  servers: ty
  files: *f
  refactor: {action: signature, symbol: f, parameters: "a, b, c"}
  refused: needs a value for the 1 call(s), the first at main.py:3:7
a parameter that is used:
  servers: ty
  files: {main.py: "b = 9\ndef f(a, b):\n    return a - b\nprint(f(1, 3))\n"}
  refactor: {action: signature, symbol: f, parameters: "a"}
  refused: the parameter b is still used at main.py:3:16
a parameter that would hide a global:
  servers: ty
  files: {main.py: "b = 9\ndef f(a):\n    return a - b\nprint(f(1))\n"}
  refactor: {action: signature, symbol: f, parameters: "a, b=0"}
  refused: would hide another b at main.py:3:16
a spread:
  servers: ty
  files: {main.py: "def f(a, b):\n    return a - b\nprint(f(*[1, 3]))\n"}
  refactor: {action: signature, symbol: f, parameters: "b, a"}
  refused: a spread hides which argument is which at main.py:3:7
a function passed as a value:
  servers: ty
  files: {main.py: "def f(a, b):\n    return a - b\nprint(*map(f, [1], [3]))\n"}
  refactor: {action: signature, symbol: f, parameters: "b, a"}
  refused: f is passed as a value, and so is called elsewhere, at main.py:3:12
side effects in another order:
  servers: ty
  files: {main.py: "def f(a, b):\n    return a - b\nxs = [1, 2]\nprint(f(xs.pop(), xs[-1]))\n"}
  refactor: {action: signature, symbol: f, parameters: "b, a"}
  refused: would run in another order at main.py:4:7
a dropped side effect:
  servers: ty
  files: {main.py: "def f(a, b):\n    return a\nprint(f(1, print('x')))\n"}
  refactor: {action: signature, symbol: f, parameters: "a"}
  refused: would be dropped at main.py:3:7
a call on a value of unknown type:
  servers: ty
  files: {main.py: "class A:\n    def run(self, a, b):\n        return a - b\ndef go(x):\n    return x.run(1, 2)\nprint(go(A()))\n"}
  refactor: {action: signature, symbol: A.run, parameters: "b, a"}
  partial: cannot tell what run is at main.py:5:14
an interface and its classes:
  servers: ts7 tsls
  files:
    shape.ts: |
      export interface Shape { area(scale: number, unit?: string): string }
      export class Square implements Shape {
        area(factor: number, unit = "m") { return factor + unit }
      }
      export const dot: Shape = { area: scale => "dot" + scale };
    main.ts: |
      import { dot, Square, type Shape } from "./shape.js";
      const shapes: Shape[] = [new Square(), dot];
      console.log(shapes.map(it => it.area(2, "cm")), new Square().area(/* twice */ 2));
  refactor: {action: signature, symbol: Shape.area, parameters: "digits: number, scale: number, unit?: string", arguments: {digits: "1"}}
  has:
    shape.ts: ['area(digits: number, factor: number, unit = "m")', "(digits: number, scale) =>"]
    main.ts: "area(1, /* twice */ 2)"
a TypeScript constructor:
  servers: ts7 tsls
  files:
    main.ts: |
      class A { constructor(public a: number, public b: number) {} }
      class B extends A { constructor() { super(3, 4) } }
      console.log(new A(1, 2).a, new B().b);
  refactor: {action: signature, symbol: A, parameters: "public b: number, public a: number"}
plain JavaScript:
  servers: tsls
  files:
    lib.js: "function f(a, b) { return a - b }\nmodule.exports = { f };\n"
    main.js: "const lib = require('./lib');\nconst { f } = require('./lib');\nconsole.log(lib.f(1, 3), f(5, 1));\n"
  refactor: {action: signature, symbol: f, path: lib.js, line: 1, parameters: "b, a"}
  may_be_unchecked: true
Go interfaces and grouped parameters:
  servers: gopls
  files:
    main.go: |
      package main

      import "fmt"

      type Sub interface{ Do(int, int) int }
      type impl struct{}

      func (impl) Do(a, b int) int { return a - b }

      func main() {
      	var s Sub = impl{}
      	fmt.Println(s.Do(5, 1), impl{}.Do(9, 2), impl.Do(impl{}, 4, 3))
      }
  refactor: {action: signature, symbol: impl.Do, parameters: "label string, b, a int", arguments: {label: '"x"'}}
  has: {main.go: ["Do(string, int, int) int", "Do(label string, b, a int)"]}
Rust traits and macros:
  servers: rust-analyzer
  files:
    src/main.rs: |
      trait Sub { fn go(&self, a: i32, b: i32) -> i32; }
      struct S;
      impl Sub for S { fn go(&self, mut x: i32, y: i32) -> i32 { x -= y; x } }
      fn main() {
          let n = S::go(&S, 7, 2);
          println!("{} {}", S.go(5, 1), n);
      }
  refactor: {action: signature, symbol: Sub.go, parameters: "b: i32, a: i32, _c: bool", arguments: {_c: "true"}}
  has: {src/main.rs: ["S.go(1, 5, true)", "go(&self, y: i32, mut x: i32, _c: bool)"]}
C prototypes and macros:
  servers: clangd
  files:
    lib.h: "int sub(int, int);\n#define DEC(x) sub(x, 1)\n"
    lib.c: "#include \"lib.h\"\nint sub(int a, int b) { return a - b; }\n"
    main.c: "#include <stdio.h>\n#include \"lib.h\"\nint main(void) { printf(\"%d %d\", sub(5, 2), DEC(9)); }\n"
  refactor: {action: signature, symbol: sub, parameters: "int b, int a, const char *why", arguments: {why: '""'}}
  has: {lib.h: ["int sub(int, int, const char *);", 'sub(1, x, "")']}
C++ virtual methods and defaults:
  servers: clangd
  files:
    main.cpp: |
      #include <cstdio>
      struct A { virtual int go(int a, int b); };
      int A::go(int a, int b) { return a - b; }
      struct B : A { int go(int x, int y) override { return 2 * x - y; } };
      int main() { B b; A &a = b; std::printf("%d %d", a.go(5, 1), A().go(3, 2)); }
  refactor: {action: signature, symbol: A.go, parameters: "int b, int a, bool loud = false"}
  has: {main.cpp: ["virtual int go(int b, int a, bool loud = false);", "A::go(int b, int a, bool loud) {"]}
Java overrides:
  servers: jdtls
  files:
    Main.java: |
      public class Main {
          interface Sub { int go(int a, int b); }
          static class S implements Sub { @Override public int go(final int x, int y) { return x - y; } }
          public static void main(String[] args) {
              Sub s = new S();
              System.out.println(s.go(5, 1) + " " + new S().go(9, 2));
          }
      }
  refactor: {action: signature, symbol: Sub.go, parameters: "int b, int a, String why", arguments: {why: "null"}}
a Java constructor:
  servers: jdtls
  files:
    Main.java: |
      public class Main {
          static class P { int d; P(int a, int b) { d = a - b; } }
          static class Q extends P { Q() { super(8, 1); } }
          public static void main(String[] args) { System.out.println(new P(5, 1).d + " " + new Q().d); }
      }
  refactor: {action: signature, symbol: P, path: Main.java, line: 2, column: 18, parameters: "int b, int a"}
another overload would be called:
  servers: jdtls
  files:
    Main.java: |
      public class Main {
          static String f(long a, int unused) { return "long"; }
          static String f(int a) { return "int"; }
          public static void main(String[] args) { System.out.println(f(1, 2)); }
      }
  refactor: {action: signature, symbol: f, path: Main.java, line: 2, parameters: "long a"}
  refused: another overload would be called at Main.java:4
an override in a class that is local to a function:
  servers: ty
  files:
    main.py: |
      class Base:
          def run(self, a: int):
              return a
      def go():
          class Local(Base):
              def run(self, a):
                  return -a
          job: Base = Local()
          return job.run(1)
      print(go())
  refactor: {action: signature, symbol: Base.run, parameters: "b: int, a: int", arguments: {b: "0"}}
  has: {main.py: ["job.run(0, 1)"]}
each implementation keeps its own spelling of a type:
  servers: gopls
  files:
    shape/shape.go: "package shape\n\ntype Unit int\n\ntype Shape interface{ Scale(u Unit, n int) int }\n"
    main.go: |
      package main

      import "demo/shape"
      import "fmt"

      type box struct{}

      func (box) Scale(u shape.Unit, n int) int { return int(u) - n }

      func main() {
      	var s shape.Shape = box{}
      	fmt.Println(s.Scale(3, 1))
      }
  refactor: {action: signature, symbol: box.Scale, parameters: "n int, u shape.Unit"}
  has: {shape/shape.go: ["Scale(n int, u Unit)"]}
