// The Agent of minime, with the official SDK carrying and validating its messages.
import { Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { client, methods, ndJsonStream, RequestError } from "@agentclientprotocol/sdk";
import { Agent as BaseAgent } from "minime";

export { MinimeError } from "minime";

export class Agent extends BaseAgent {
  static connect({ stdin, stdout }, { onUpdate, onPermission }) {
    const { agent } = client({ name: "minime-sdk" })
      .onNotification(methods.client.session.update, ({ params }) => void onUpdate(params))
      .onRequest(methods.client.session.requestPermission, ({ params }) => onPermission(params))
      .connect(ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout)));

    return {
      notify: (method, params) => agent.notify(method, params).catch(() => {}),
      async request(method, params) {
        try {
          const result = await agent.request(method, params);
          await setImmediate(); // the SDK may still be handing over the updates that came before
          return result;
        } catch (error) {
          if (error instanceof RequestError) throw error;
          return new Promise(() => {}); // the connection broke: the end of the process says why
        }
      },
    };
  }
}
