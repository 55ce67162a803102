export interface Options {
  /** An agent file. Without one, mm looks for its own. */
  config?: string;
  /** The project. The default is the current folder. */
  cwd?: string;
  /** Only `true` allows the call. With no callback, whatever would ask is refused. */
  onPermission?: (call: ToolCall) => boolean | Promise<boolean>;
  /** Each line of mm's banner, warnings and trail. */
  onStderr?: (line: string) => void;
}

export interface TurnOptions {
  /** Aborting ends the turn with the stop reason `cancelled`. It does not throw. */
  signal?: AbortSignal;
}

export interface Result {
  text: string;
  stopReason: "end_turn" | "max_tokens" | "max_turn_requests" | "refusal" | "cancelled";
}

export type Event =
  | { type: "text" | "thought"; text: string }
  | { type: "tool"; call: ToolCall }
  | ({ type: "end" } & Result);

export interface ToolCall {
  id: string;
  name: string;
  toolKind: "read" | "search" | "edit" | "execute" | "other";
  title: string;
  status: "pending" | "in_progress" | "completed" | "failed";
  /** The arguments, as the model gave them. */
  input: Record<string, unknown>;
  /** What a person would be shown: the reason for asking, the output so far, or the result. */
  text: string;
  diffs: Diff[];
  verdict?: Verdict;
}

export interface Diff {
  path: string;
  /** Null for a new file. */
  oldText: string | null;
  newText: string;
}

/** What a change does to the errors in the changed files and in their users. */
export interface Verdict {
  summary: string;
  added: Problem[];
  mended: Problem[];
  /** Why the two lists may be incomplete. */
  unchecked: string[];
  /** The places where the code compiles, and may mean something else. */
  cautions: string[];
  /** A better verdict is coming. */
  pending: boolean;
  /** A final `no new errors`, with no doubt. */
  clean: boolean;
  /** The last run of the project's tests on the change. `summary` is a line such as `tests: 492 passed`. */
  tests: { summary: string; command: string; failing: string[] } | null;
}

export interface Problem {
  path: string;
  line: number;
  column: number;
  message: string;
}

/** If mm has ended, the message holds its last words. */
export class MinimeError extends Error {}

/** One mm process, with one conversation and one turn at a time. */
export class Agent {
  private constructor();
  static start(options?: Options): Promise<Agent>;
  readonly cwd: string;
  complete(prompt: string, options?: TurnOptions): Promise<Result>;
  /** The last event is `end`. Leaving the loop early cancels the turn. */
  stream(prompt: string, options?: TurnOptions): AsyncGenerator<Event, void>;
  cancel(): void;
  /** Begins a new conversation. */
  reset(): Promise<void>;
  /** Ends mm and all that it started. */
  close(): Promise<void>;
  /** Closes the agent at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void>;
}
