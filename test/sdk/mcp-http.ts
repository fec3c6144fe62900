// Usage: node mcp-http.ts CLIENT, with MCP_URL, KEY and OTHER_KEY set. It exits with 0 if that official client got what it should.
// It then waits for a line on stdin, and cancels the call that runs by then.
import assert from "node:assert/strict";
import { once } from "node:events";
import * as current from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { type Answer, assertPNG, linkTo, text, textsOf, viewOf } from "./mcp-answer.ts";

const { MCP_URL, KEY, OTHER_KEY } = process.env;
assert.ok(MCP_URL && KEY && OTHER_KEY);
const url = new URL(MCP_URL);
const info = { name: "test", version: "1" };
const withKey = (key: string) => ({ requestInit: { headers: { Authorization: `Bearer ${key}` } } });
type Arguments = Record<string, unknown>;

async function connectWithInitialize(key: string) {
  const client = new Client(info);
  await client.connect(new StreamableHTTPClientTransport(url, withKey(key)));
  const call = (args: Arguments, signal?: AbortSignal) => client.callTool({ name: "notebook", arguments: args }, undefined, { signal });
  return { client, call: call as (args: Arguments, signal?: AbortSignal) => Promise<Answer> };
}

async function connectWithoutInitialize(key: string) {
  const client = new current.Client(info, { versionNegotiation: { mode: "auto" } });
  await client.connect(new current.StreamableHTTPClientTransport(url, withKey(key)));
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  const call = (args: Arguments, signal?: AbortSignal) => client.callTool({ name: "notebook", arguments: args }, { signal });
  return { client, call: call as (args: Arguments, signal?: AbortSignal) => Promise<Answer> };
}

const connect = process.argv[2] === "sdk" ? connectWithInitialize : connectWithoutInitialize;
await assert.rejects(connect(`${KEY.slice(0, -8)}41414141`), (error: { code?: unknown; status?: unknown }) => [error.code, error.status].includes(401));

const { client, call } = await connect(KEY);
const [tool] = (await client.listTools()).tools;
assert.deepEqual(Object.keys(tool?.inputSchema.properties ?? {}).sort(), ["args", "end_session", "files", "script", "session", "stdin"]);

const rows = 400_000;
const csv = `region,units\n${Array.from({ length: rows }, (_, row) => (row % 4 ? "North,000001\n" : "South,000005\n")).join("")}`;
assert.ok(csv.length > 5_000_000);
const loaded = await call({ script: "import pandas as pd\nsales = pd.read_csv('sales.csv')", files: [{ name: "sales.csv", text: csv }] });
// The handle is taken from the words, as a model takes it.
const session = /pass "session": "([^"]+)"/.exec(text(loaded))?.[1];
assert.ok(session && !loaded.isError, text(loaded));

const ask = async (script: string) => (await call({ script, session })).content.at(-1)?.text;
assert.equal(await ask("len(sales)"), String(rows));
assert.equal(await ask("totals = sales.groupby('region').units.sum()\ntotals.idxmax()"), "'South'");
assertPNG(await call({ script: "import matplotlib.pyplot as plt\ntotals.plot.bar()\nplt.show()", session }));

const link = linkTo(await call({ script: "sales.to_csv('clean.csv', index=False)", session }), "clean.csv");
assert.equal(textsOf(await client.readResource({ uri: `${link.uri}?length=29` }))[0], "region,units\nSouth,5\nNorth,1\n");

const other = await connect(OTHER_KEY);
const [stolen, unknown] = [await other.call({ script: "sales", session }), await other.call({ script: "sales", session: "absent_0" })];
assert.deepEqual([viewOf(stolen).reason, text(stolen)], ["SessionNotFound", text(unknown)]);
await assert.rejects(other.client.readResource({ uri: link.uri }), /not found/i);
await other.client.close();

// This cell ignores the interrupt, so cancelling it costs the kernel.
const abort = new AbortController();
const stubborn = `import contextlib, time
print("ignoring", flush=True)
while True:
    with contextlib.suppress(KeyboardInterrupt):
        time.sleep(600)`;
const rejected = assert.rejects(call({ script: stubborn, session }, abort.signal));
await once(process.stdin, "data");
abort.abort();
await rejected;
const last = await call({ script: "import os\n'sales' in dir(), os.path.exists('sales.csv')", session, end_session: true });
assert.match(text(last), /^State was lost: the kernel was restarted.*The session is closed.*\(False, True\)$/);
await client.close();
