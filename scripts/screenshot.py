"""Takes the README's picture: the real window and gopls, with a scripted model. python -m scripts.screenshot"""

import asyncio
import re
from dataclasses import replace

from benchmarks.common import scratch_home
from tests.support.model import ScriptedModel, call, calls, say
from tests.support.programs import CHECKOUT
from tests.support.projects import lay
from tests.support.window import opened

SHOP = {
    "go.mod": "module shop\n\ngo 1.21\n",
    ".git/HEAD": "ref: refs/heads/main\n",
    "text/greet.go": """package text

// Greet builds the first line of every page and mail.
func Greet(name string) string {
\treturn "Hello, " + name
}
""",
    "main.go": """package main

import (
\t"fmt"
\t"os"

\t"shop/text"
)

func main() {
\tfmt.Println(text.Greet(os.Getenv("USER")))
}
""",
    "web/top.go": 'package web\n\nimport "shop/text"\n\nfunc Title(who string) string {\n\treturn text.Greet(who)\n}\n',
    "mail/body.go": 'package mail\n\nimport "shop/text"\n\nfunc Body(to string) string {\n\treturn text.Greet(to)\n}\n',
}
FRENCH = '\tif lang == "fr" {\n\t\treturn "Bonjour, " + name\n\t}\n\treturn'
TEST = """package text

import "testing"

func TestGreet(t *testing.T) {
\tif Greet("Ada", "fr") != "Bonjour, Ada" {
\t\tt.Fail()
\t}
}
"""
STEPS = (
    call("refactor", action="signature", symbol="Greet", parameters="name, lang string", arguments={"lang": '"en"'}),
    calls(
        call("edit_file", path="text/greet.go", old_text="\treturn", new_text=FRENCH),
        call("write_file", path="text/greet_test.go", content=TEST),
    ),
    call("bash", command="go test -v ./..."),
    say("Greet takes a language now, and all three callers pass English."),
)


async def main():
    with scratch_home() as folder, ScriptedModel() as model:
        model.script(*(replace(step, prompt_tokens=2400) for step in STEPS))
        shop = lay(folder.with_name("shop"), SHOP)
        async with opened(shop, model, (110, 34), contextWindow=32768, permissions="draft", profile="full") as user:
            await user.send("Give Greet a language parameter.")
            await user.sees("no new errors", "y apply")
            print(user.screen)
            picture = user.app.export_screenshot(title="mm", simplify=True)
    # The viewer's own fixed-width font will do.
    picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    (CHECKOUT / "docs/window.svg").write_text(picture.replace("<svg ", '<svg xml:space="preserve" ', 1))


if __name__ == "__main__":
    asyncio.run(main())
