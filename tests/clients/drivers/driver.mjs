// @ts-check
// A Node.js client under the orders that tests/support/clients.py describes.
import { createInterface } from "node:readline";
import { Agent, MinimeError } from "minime";

/** @type {Agent} */
let agent;
/** @type {(call: import("minime").ToolCall) => Promise<boolean>} */
let decide;
/** @type {string[]} */
let stderr = [];

/** @type {Record<string, (order: any) => Promise<object | void>>} */
const orders = {
  async start({ config, cwd, asks }) {
    stderr = [];
    const onPermission = asks ? (/** @type {import("minime").ToolCall} */ call) => decide(call) : undefined;
    agent = await Agent.start({ config, cwd, onPermission, onStderr: (line) => stderr.push(line) });
  },

  async turn({ prompt, how, answer }) {
    /** @type {{asked: object[], events: string[], second?: string}} */
    const seen = { asked: [], events: [] };
    const controller = new AbortController();
    const { signal } = controller;
    decide = async (call) => {
      seen.asked.push({
        kind: call.toolKind,
        diffs: call.diffs.map((diff) => [diff.path, diff.oldText, diff.newText]),
        errors: call.verdict?.added.map((problem) => `${problem.path}:${problem.line}`) ?? [],
      });
      if (answer === "throw") throw new Error("no idea");
      if (answer === "cancel") await new Promise(() => controller.abort());
      return answer === "allow";
    };
    if (how === "complete") return Object.assign(seen, await agent.complete(prompt, { signal }));
    for await (const event of agent.stream(prompt, { signal })) {
      if (event.type === "end") Object.assign(seen, event);
      else if (event.type === "tool") seen.events.push(`tool:${event.call.name} ${event.call.status}`);
      else {
        seen.events.push(`${event.type}:${event.text}`);
        if (how === "abandon") break;
        if (how === "overlap") await agent.complete("Second").catch((error) => (seen.second = error.message));
        if (how === "cancel" || how === "overlap") controller.abort();
      }
    }
    return seen;
  },

  reset: () => agent.reset(),
  close: () => agent.close().then(() => ({ stderr })),

  async crowd({ config, cwd, prompts }) {
    const one = async (/** @type {string} */ prompt) => {
      const agent = await Agent.start({ config, cwd, onPermission: () => true });
      return (await agent.complete(prompt).finally(() => agent.close())).text;
    };
    return { texts: await Promise.all(prompts.map(one)) };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  try {
    console.log(JSON.stringify((await orders[order.do](order)) ?? {}));
  } catch (error) {
    if (!(error instanceof MinimeError)) throw error;
    console.log(JSON.stringify({ error: error.message }));
  }
}
