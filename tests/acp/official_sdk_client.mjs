// Usage: node official_sdk_client.mjs COMMAND...   Prints what it saw, as JSON.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const [command, ...args] = process.argv.slice(2);
const where = { cwd: process.cwd(), mcpServers: [] };
const seen = { asked: [], stopReasons: [], replayed: [] };

async function connect(onUpdate, work) {
  const mm = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  await client({ name: "test" })
    .onRequest(methods.client.session.requestPermission, ({ params }) => {
      seen.asked.push(params.toolCall.title);
      return { outcome: { outcome: "selected", optionId: params.options[0].optionId } };
    })
    .onNotification(methods.client.session.update, ({ params, agent }) => onUpdate(params.update, agent))
    .connectWith(ndJsonStream(Writable.toWeb(mm.stdin), Readable.toWeb(mm.stdout)), async (agent) => {
      await agent.request(methods.agent.initialize, { protocolVersion: 1 });
      await work(agent);
    });
  mm.stdin.end();
  await once(mm, "exit");
}

let sessionId;
async function prompt(agent, text) {
  const answer = await agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
  seen.stopReasons.push(answer.stopReason);
}

await connect(
  (update, agent) => {
    if (update.content?.text === "Stalling") agent.notify(methods.agent.session.cancel, { sessionId });
  },
  async (agent) => {
    ({ sessionId } = await agent.request(methods.agent.session.new, where));
    await prompt(agent, "First");
    await prompt(agent, "Second");
  },
);
await connect(
  (update) => seen.replayed.push(update.sessionUpdate),
  async (agent) => {
    await agent.request(methods.agent.session.load, { sessionId, ...where });
    await prompt(agent, "Third");
  },
);
console.log(JSON.stringify(seen));
