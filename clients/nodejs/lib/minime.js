// Drives `mm -acp` from Node.js 26 or newer. The API is described in minime.d.ts.
import { spawn } from "node:child_process";
import { EventEmitter, on } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

const LAST_WORDS_KEPT = 20;
const CLOSE_PATIENCE_MS = 5000;
const METHOD_NOT_FOUND = -32601;

export class MinimeError extends Error {
  name = "MinimeError";
}

export class Agent {
  #options;
  #mm;
  #connection;
  #ended;
  #isClosed = false;
  #sessionId;
  #turn;

  static async start(options = {}) {
    const agent = new this(options);
    try {
      await agent.#request("initialize", { protocolVersion: 1, clientCapabilities: { session: { notices: {} } } });
      await agent.#newSession();
      return agent;
    } catch (error) {
      await agent.close();
      throw error;
    }
  }

  /** JSON-RPC on the streams of the process. minime-sdk replaces this with the official SDK. */
  static connect({ stdin, stdout }, { onUpdate, onPermission }) {
    const waiting = new Map();
    let nextId = 0;
    const send = (message) => stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

    async function receive({ id, method, params, result, error }) {
      if (method === "session/update") onUpdate(params);
      else if (method === "session/request_permission") send({ id, result: await onPermission(params) });
      else if (method && id !== undefined) send({ id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } });
      else if (error) waiting.get(id)?.reject(error);
      else waiting.get(id)?.resolve(result);
    }

    // Not readline, which also ends a line at U+2028. JSON leaves that character as it is.
    let unfinished = "";
    stdout.setEncoding("utf8").on("data", (chunk) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      for (const line of lines) receive(parseOrSkip(line));
    });

    return {
      notify: (method, params) => send({ method, params }),
      request(method, params) {
        const id = nextId++;
        send({ id, method, params });
        const response = Promise.withResolvers();
        waiting.set(id, response);
        return response.promise.finally(() => waiting.delete(id));
      },
    };
  }

  constructor({ config, cwd = ".", ...callbacks }) {
    this.cwd = resolve(cwd);
    this.#options = callbacks;
    const program = process.env.MM_BIN || "mm";
    this.#mm = spawn(program, ["-acp", ...(config ? ["-config", resolve(config)] : []), this.cwd]);
    this.#mm.stdin.on("error", () => {}); // a broken pipe is reported as the end of the process

    const lastWords = [];
    createInterface({ input: this.#mm.stderr }).on("line", (line) => {
      lastWords.push(line);
      lastWords.splice(0, lastWords.length - LAST_WORDS_KEPT);
      callbacks.onStderr?.(line);
    });
    this.#ended = new Promise((resolve) => {
      this.#mm.on("error", (cause) =>
        resolve(new MinimeError(`cannot start ${program} (${cause.code}): put mm on the PATH, or set MM_BIN`, { cause })),
      );
      this.#mm.on("close", (code, signal) =>
        resolve(new MinimeError([`mm ended (${signal ?? `exit status ${code}`})`, ...lastWords].join("\n"))),
      );
    });
    this.#connection = this.constructor.connect(this.#mm, {
      onUpdate: ({ update }) => this.#turn?.hear(update),
      onPermission: (request) => this.#ask(request),
    });
  }

  async complete(prompt, { signal } = {}) {
    return this.#run(prompt, signal, new Turn());
  }

  async *stream(prompt, { signal } = {}) {
    const turn = new Turn();
    const events = on(turn, "event");
    const result = this.#run(prompt, signal, turn);
    const over = result.catch(() => {}).then(() => turn.emit("event", null));
    try {
      for await (const [event] of events) {
        if (!event) break;
        yield event;
      }
      yield { type: "end", ...(await result) };
    } finally {
      if (this.#turn === turn) this.cancel();
      await over;
    }
  }

  cancel() {
    if (this.#turn && !this.#isClosed) this.#connection.notify("session/cancel", { sessionId: this.#sessionId });
  }

  async reset() {
    await this.#request("session/close", { sessionId: this.#sessionId });
    await this.#newSession();
  }

  async close() {
    this.#isClosed = true;
    this.#mm.stdin.end();
    using _timer = setTimeout(() => this.#mm.kill("SIGKILL"), CLOSE_PATIENCE_MS);
    await this.#ended;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  async #newSession() {
    const params = { cwd: this.cwd, mcpServers: [], _meta: { minime: { commands: false } } };
    this.#sessionId = (await this.#request("session/new", params)).sessionId;
  }

  async #run(text, signal, turn) {
    if (this.#turn) throw new MinimeError("a turn is still running; wait for it, or cancel it");
    if (signal?.aborted) return { text: "", stopReason: "cancelled" };
    const cancel = () => this.cancel();
    this.#turn = turn;
    signal?.addEventListener("abort", cancel);
    try {
      const params = { sessionId: this.#sessionId, prompt: [{ type: "text", text }] };
      const { stopReason } = await this.#request("session/prompt", params);
      return { text: turn.text, stopReason };
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#turn = undefined;
    }
  }

  async #ask({ toolCall }) {
    let isAllowed = false;
    try {
      isAllowed = (await this.#options.onPermission?.(this.#turn.merge(toolCall))) === true;
    } catch (error) {
      console.error("minime: the permission callback threw, so the call is refused:", error);
    }
    return { outcome: { outcome: "selected", optionId: isAllowed ? "allow_once" : "reject_once" } };
  }

  #request(method, params) {
    if (this.#isClosed) return Promise.reject(new MinimeError("this agent is closed"));
    return Promise.race([
      this.#connection.request(method, params).catch((error) => Promise.reject(new MinimeError(error.message))),
      this.#ended.then((error) => Promise.reject(error)),
    ]);
  }
}

/** Turns the updates of one turn into events. */
class Turn extends EventEmitter {
  text = "";
  #calls = new Map();

  hear(update) {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.text += update.content.text;
        return this.emit("event", { type: "text", text: update.content.text });
      case "agent_thought_chunk":
        return this.emit("event", { type: "thought", text: update.content.text });
      case "tool_call":
      case "tool_call_update":
        return this.emit("event", { type: "tool", call: this.merge(update) });
    }
  }

  /** An update names only what changed. */
  merge(update) {
    const known = { ...this.#calls.get(update.toolCallId), ...update };
    this.#calls.set(update.toolCallId, known);
    const { toolCallId: id, name, kind: toolKind, title, status, rawInput: input, content = [], _meta } = known;
    const diffs = content.filter(({ type }) => type === "diff");
    return {
      id,
      name,
      toolKind,
      title,
      status,
      input,
      diffs: diffs.map(({ path, oldText = null, newText }) => ({ path, oldText, newText })),
      text: _meta?.minime.text ?? "",
      verdict: _meta?.minime.verdict,
    };
  }
}

/** A script that wraps mm may print a line of its own. */
function parseOrSkip(line) {
  try {
    return JSON.parse(line) ?? {};
  } catch {
    return {};
  }
}
