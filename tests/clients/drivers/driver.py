"""The Python client under the orders that tests/support/clients.py describes."""

import asyncio
import json
import sys

from mm_tui import Agent, MmError


class Driver:
    async def start(self, config, cwd, asks):
        self.agent = Agent(config=config, cwd=cwd, on_permission=self.decide if asks else None)

    async def decide(self, call):
        diffs = [[str(self.agent.cwd / f.path), f.before, f.after] for f in call.change.changed] if call.change else []
        errors = [f"{e.location.path}:{e.location.line}" for e in call.verdict.added] if call.verdict else []
        self.seen["asked"].append({"kind": call.kind, "diffs": diffs, "errors": errors})
        if self.answer == "throw":
            raise ValueError("no idea")
        if self.answer == "cancel":
            self.agent.cancel()
            await asyncio.Event().wait()
        return self.answer == "allow"

    async def turn(self, prompt, how, answer):
        self.answer, self.seen = answer, {"asked": [], "events": []}
        if how == "complete":
            ending = await self.agent.complete(prompt)
            return self.seen | {"text": ending.text, "stopReason": ending.stop_reason}
        async for event in self.agent.stream(prompt):
            if event.type == "turn_end":
                self.seen |= {"text": event.text, "stopReason": event.stop_reason}
            elif event.type == "tool_call":
                name = event.call.name
                self.seen["events"].append(f"tool:{name} pending")
            elif event.type == "tool_result":
                self.seen["events"].append(f"tool:{name} {event.result.status.replace('done', 'completed')}")
            elif event.type in ("text", "thought"):
                self.seen["events"].append(f"{event.type}:{event.text}")
                if how == "abandon":
                    break
                if how == "overlap":
                    try:
                        await self.agent.complete("Second")
                    except MmError as error:
                        self.seen["second"] = str(error)
                if how in ("cancel", "overlap"):
                    self.agent.cancel()
        return self.seen

    async def reset(self):
        await self.agent.reset()

    async def close(self):
        await self.agent.close()

    async def crowd(self, config, cwd, prompts):
        async def one(prompt):
            async with Agent(config=config, cwd=cwd, on_permission=lambda call: True) as agent:
                return (await agent.complete(prompt)).text

        return {"texts": await asyncio.gather(*map(one, prompts))}


async def main():
    driver = Driver()
    while line := await asyncio.to_thread(sys.stdin.readline):
        order = json.loads(line)
        try:
            report = await getattr(driver, order.pop("do"))(**order) or {}
        except MmError as error:
            report = {"error": str(error)}
        print(json.dumps(report), flush=True)


asyncio.run(main())
