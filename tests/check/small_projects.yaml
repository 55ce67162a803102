# Changes whose effect reaches a file that does not name what changed. `broken` lists the files in which the compiler
# then finds an error. @ROOT@ stands for the project's folder.
bash-java-open-file:
  broken: [src/main/java/tiny/B.java]
  files:
    src/main/java/tiny/A.java: |
      package tiny;

      public class A {
        static void one() {}
      }
    src/main/java/tiny/B.java: |
      package tiny;

      public class B {
        void go() {
          A.one();
        }
      }
  calls:
  - bash:
      command: sed -i s/one/two/ src/main/java/tiny/A.java
bash-tsconfig:
  broken: [b.ts]
  files:
    b.ts: |
      export const first = (xs: number[]): number => xs[0]
    tsconfig.json: |
      {"compilerOptions": {"strict": true, "noEmit": true, "target": "ES2022", "module": "ESNext", "moduleResolution": "Bundler", "types": []}}
  calls:
  - bash:
      command: 'sed -i ''s/"strict": true/&, "noUncheckedIndexedAccess": true/'' tsconfig.json'
c-include-removed:
  broken: [main.c]
  files:
    box.h: |
      #include "size.h"

      int area(void);
    compile_commands.json: |
      [
       {
        "directory": "@ROOT@",
        "file": "main.c",
        "command": "gcc -std=c11 -Werror=implicit-function-declaration -c main.c"
       }
      ]
    main.c: |
      #include "box.h"

      length side = 1;
    size.h: |
      typedef int length;
  calls:
  - edit_file:
      path: box.h
      old_text: |
        #include "size.h"
      new_text: ''
c-macro-body:
  broken: [main.c]
  files:
    compile_commands.json: |
      [
       {
        "directory": "@ROOT@",
        "file": "main.c",
        "command": "gcc -std=c11 -Werror=implicit-function-declaration -c main.c"
       }
      ]
    main.c: |
      #include "twice.h"

      int main(void) { return TWICE(1); }
    twice.h: |
      int add(int a, int b);
      #define TWICE(x) add(x, x)
  calls:
  - edit_file:
      path: twice.h
      old_text: add(x, x)
      new_text: add(x)
c-typedef-struct-field:
  broken: [main.c]
  files:
    compile_commands.json: |
      [
       {
        "directory": "@ROOT@",
        "file": "main.c",
        "command": "gcc -std=c11 -Werror=implicit-function-declaration -c main.c"
       }
      ]
    main.c: |
      #include "point.h"

      int left(box *b) { return b->corner.x; }
    point.h: |
      typedef struct {
        int x;
        int y;
      } point;

      typedef struct {
        point corner;
      } box;
  calls:
  - edit_file:
      path: point.h
      old_text: int x;
      new_text: int left;
cpp-template-body:
  broken: [show.hpp]
  files:
    compile_commands.json: |
      [
       {
        "directory": "@ROOT@",
        "file": "main.cpp",
        "command": "g++ -std=c++17 -c main.cpp"
       }
      ]
    main.cpp: |
      #include "wrap.hpp"

      int main() { return wrap(1); }
    show.hpp: |
      template <class T> int show(T x) {
        return 1;
      }
    wrap.hpp: |
      #include "show.hpp"

      template <class T> int wrap(T x) { return show(x); }
  calls:
  - edit_file:
      path: show.hpp
      old_text: return 1;
      new_text: return x.size();
go-build-tag:
  broken: [main.go]
  files:
    go.mod: |
      module tiny

      go 1.22
    lib/a.go: |
      package lib

      func A() {}
    lib/b.go: |
      package lib

      func B() {}
    main.go: |
      package main

      import "tiny/lib"

      func main() { lib.A() }
  calls:
  - edit_file:
      path: lib/a.go
      old_text: package lib
      new_text: |-
        //go:build windows

        package lib
go-interface-grows:
  broken: [main.go]
  files:
    box.go: |
      package main

      type box struct{}

      func (box) Area() int { return 1 }
    go.mod: |
      module tiny

      go 1.22
    main.go: |
      package main

      import "tiny/shape"

      func main() { shape.Scene{}.Add(box{}) }
    shape/shape.go: "package shape\n\ntype Shape interface {\n\tArea() int\n}\n\ntype Scene struct{}\n\nfunc (Scene) Add(s\
      \ Shape) {}\n"
  calls:
  - edit_file:
      path: shape/shape.go
      old_text: "\tArea() int\n"
      new_text: "\tArea() int\n\tSides() int\n"
java-lambda-interface:
  broken: [src/App.java]
  files:
    src/App.java: |
      public class App {
        void go() {
          Pool.submit(() -> {});
        }
      }
    src/Job.java: |
      public interface Job {
        void run();
      }
    src/Pool.java: |
      public class Pool {
        public static void submit(Job job) {}
      }
  calls:
  - edit_file:
      path: src/Job.java
      old_text: |2
          void run();
      new_text: |2
          void run();

          void cancel();
java-maven-half-import:
  broken: [src/main/java/tiny/B.java]
  files:
    pom.xml: |
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>tiny</groupId>
        <artifactId>tiny</artifactId>
        <version>1</version>
        <build>
          <plugins>
            <plugin>
              <artifactId>maven-compiler-plugin</artifactId>
              <version>3.6.2</version>
              <configuration><source>8</source><target>8</target></configuration>
            </plugin>
            <plugin><artifactId>maven-jar-plugin</artifactId><version>3.1.0</version></plugin>
            <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.1</version></plugin>
            <plugin>
              <groupId>org.sonatype.plugins</groupId>
              <artifactId>nexus-staging-maven-plugin</artifactId>
              <version>1.6.13</version>
              <extensions>true</extensions>
            </plugin>
          </plugins>
        </build>
      </project>
    src/main/java/tiny/A.java: |
      package tiny;

      public class A {
        static void one() {}
      }
    src/main/java/tiny/B.java: |
      package tiny;

      public class B {
        void go() {
          A.one();
        }
      }
  calls:
  - edit_file:
      path: src/main/java/tiny/A.java
      old_text: one()
      new_text: two()
java-untrusted-library:
  broken: []
  trusted: false
  files:
    pom.xml: |
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>tiny</groupId>
        <artifactId>tiny</artifactId>
        <version>1</version>
        <dependencies>
          <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>1.7.25</version></dependency>
        </dependencies>
        <build>
          <plugins>
            <plugin>
              <artifactId>maven-compiler-plugin</artifactId>
              <version>3.6.2</version>
              <configuration><source>8</source><target>8</target></configuration>
            </plugin>
            <plugin><artifactId>maven-jar-plugin</artifactId><version>3.1.0</version></plugin>
            <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.1</version></plugin>
          </plugins>
        </build>
      </project>
    src/main/java/tiny/A.java: |
      package tiny;

      public class A {
      }
  calls:
  - edit_file:
      path: src/main/java/tiny/A.java
      old_text: |
        A {
      new_text: |
        A {
          org.slf4j.Logger log;
java-untrusted-own-class:
  broken: []
  trusted: false
  files:
    pom.xml: |
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>tiny</groupId>
        <artifactId>tiny</artifactId>
        <version>1</version>
        <build>
          <plugins>
            <plugin>
              <artifactId>maven-compiler-plugin</artifactId>
              <version>3.6.2</version>
              <configuration><source>8</source><target>8</target></configuration>
            </plugin>
            <plugin><artifactId>maven-jar-plugin</artifactId><version>3.1.0</version></plugin>
            <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.1</version></plugin>
          </plugins>
        </build>
      </project>
    src/main/java/tiny/A.java: |
      package tiny;

      public class A {}
    src/main/java/tiny/api/Shape.java: |
      package tiny.api;

      public interface Shape {
        int area();
      }
    src/main/java/tiny/app/Box.java: |
      package tiny.app;

      import tiny.api.Shape;
      import tiny.util.Unit;

      public class Box implements Shape {
        public int area() {
          return Unit.ONE;
        }
      }
    src/main/java/tiny/util/Unit.java: |
      package tiny.util;

      public class Unit {
        public static final int ONE = 1;
        public static final int TWO = 2;
      }
  calls:
  - edit_file:
      path: src/main/java/tiny/app/Box.java
      old_text: Unit.ONE
      new_text: Unit.ONE + Unit.TWO
py-alias-constructor:
  broken: [app.py]
  files:
    app.py: |
      from store import Store

      Store("a")
    kinds.py: |
      from typing import Union

      Key = Union[int, str]
    pyproject.toml: |
      [project]
      name = "tiny"
      version = "1"
      requires-python = ">=3.11"
    store.py: |
      from kinds import Key


      class Store:
          def __init__(self, key: Key) -> None: ...
  calls:
  - edit_file:
      path: kinds.py
      old_text: Union[int, str]
      new_text: int
py-all-entry:
  broken: [app.py]
  files:
    app.py: |
      import pkg

      pkg.Cart()
    pkg/__init__.py: |
      from .core import *
    pkg/core.py: |
      __all__ = [
          "Cart",
          "Item",
      ]


      class Cart: ...


      class Item: ...
    pyproject.toml: |
      [project]
      name = "tiny"
      version = "1"
      requires-python = ">=3.11"
  calls:
  - edit_file:
      path: pkg/core.py
      old_text: |2
            "Cart",
      new_text: ''
rust-use-after-move:
  broken: [src/lib.rs]
  files:
    Cargo.toml: |
      [package]
      name = "tiny"
      version = "0.1.0"
      edition = "2021"
    src/lib.rs: |
      pub fn size() -> usize {
          let s = String::new();
          s.len()
      }
  calls:
  - edit_file:
      path: src/lib.rs
      old_text: '    s.len()'
      new_text: |2-
            drop(s);
            s.len()
ts-config-with-source:
  broken: [b.ts]
  files:
    a.ts: |
      export const a = 1
    b.ts: |
      export const first = (xs: number[]): number => xs[0]
    tsconfig.json: |
      {"compilerOptions": {"strict": true, "noEmit": true, "target": "ES2022", "module": "ESNext", "moduleResolution": "Bundler", "types": []}}
  calls:
  - edit_file:
      path: tsconfig.json
      old_text: '"strict": true'
      new_text: '"strict": true, "noUncheckedIndexedAccess": true'
  - edit_file:
      path: a.ts
      old_text: '1'
      new_text: '2'
ts-required-field:
  broken: [app.ts]
  files:
    app.ts: |
      import { Client } from './client'

      new Client().open({})
    client.ts: |
      import type { Options } from './options'

      export class Client {
        open(options: Options): void {}
      }
    options.ts: |
      export interface Options {
        url?: string
      }
    tsconfig.json: |
      {"compilerOptions": {"strict": true, "noEmit": true, "target": "ES2022", "module": "ESNext", "moduleResolution": "Bundler", "types": []}}
  calls:
  - edit_file:
      path: options.ts
      old_text: |2
          url?: string
      new_text: |2
          url?: string
          retries: number
ts-union-through-field:
  broken: [app.ts]
  files:
    app.ts: |
      import type { Lamp } from './lamp'

      export function watts(lamp: Lamp): number {
        switch (lamp.status) {
          case 'on':
            return 60
          case 'off':
            return 0
        }
      }
    lamp.ts: |
      import type { Status } from './status'

      export interface Lamp {
        status: Status
      }
    status.ts: |
      export type Status = 'on' | 'off'
    tsconfig.json: |
      {"compilerOptions": {"strict": true, "noEmit": true, "target": "ES2022", "module": "ESNext", "moduleResolution": "Bundler", "types": []}}
  calls:
  - edit_file:
      path: status.ts
      old_text: '''off'''
      new_text: '''off'' | ''dim'''
