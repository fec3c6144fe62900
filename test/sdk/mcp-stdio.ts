// Usage: node mcp-stdio.ts PLUGIN SCENARIO. It exits with 0 if the official client got what it should.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { type Answer, assertPNG, linkTo, text, textsOf, viewOf } from "./mcp-answer.ts";

const [command, scenario] = process.argv.slice(2);
const { KUBECONFIG } = process.env;
assert.ok(command && KUBECONFIG);
const client = new Client({ name: "test", version: "1" });
const flags = scenario === "killed" ? ["--session-lease=8s"] : [];
const transport = new StdioClientTransport({ command, args: ["mcp", "--stderr-tail=2000", ...flags], env: { KUBECONFIG } });
await client.connect(transport);
const call = (name: string, args: Record<string, unknown>, signal?: AbortSignal) =>
  client.callTool({ name, arguments: args }, undefined, { signal, timeout: 180_000 }) as Promise<Answer>;
// The scenarios of sessions have one Tool, with a kernel.
async function onlyTool() {
  const [tool] = (await client.listTools()).tools;
  assert.ok(tool);
  return { name: tool.name, description: tool.description ?? "" };
}
const cell = async (script: string, files?: object[]) => text(await call((await onlyTool()).name, { script, files }));
const plugin = (...args: string[]) => execFileSync(command, args, { encoding: "utf8" });
type Session = { metadata: { name: string }; status: { phase: string; startTime: string } };
const sessions = (): Session[] => JSON.parse(plugin("session", "list", "-o", "json")).items;

if (scenario === "calls") {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["db-query", "python", "reverse"]);
  assert.match(tools[0]?.description ?? "", /read-only SQLite/);
  assert.deepEqual(tools[0]?.inputSchema.required, ["query"]);
  assert.deepEqual(tools[0]?.outputSchema?.required, ["rows", "truncated"]);

  const [rows, mistake, reversed, plot] = await Promise.all([
    call("db-query", { query: "SELECT count(*) AS n FROM products" }),
    call("db-query", { query: "SELECT * FROM nowhere" }),
    call("reverse", { input: [1, [2]] }),
    call("python", {
      script: "import matplotlib.pyplot as p\np.plot([int(n) for n in open('data')])\np.savefig('plot.png')",
      files: [{ name: "data", text: "1\n3\n2\n" }],
    }),
  ]);
  assert.deepEqual(rows.structuredContent, { rows: [{ n: 4 }], truncated: false });
  assert.equal(mistake.isError, true);
  assert.match(viewOf(mistake).stderr, /no such table: nowhere/);
  assert.deepEqual(reversed.structuredContent, { result: [[2], 1] });
  assertPNG(plot);
} else if (scenario === "limits") {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["py_3", "python"]);
  assert.deepEqual(tools[0]?.inputSchema, { type: "object", properties: {} });

  const python = (script: string) => call("python", { script, args: null });
  const [listed, own, nothing, large, many, mistake] = await Promise.all([
    call("py_3", {}),
    call("py.3", {}),
    call("python", {}),
    python("import numpy, matplotlib.image as i\ni.imsave('tall.png', numpy.zeros((9000, 400), 'uint8'))\nopen('a.csv', 'w').write('1,2\\n' * 200000)"),
    python("open('big', 'w').write('x' * 3000000)\nfor n in range(138): open(f'f{n}', 'w').write('x')"),
    python("import json\ntry: json.loads('')\nexcept ValueError as e: open('/mnt/data/b.txt', 'w')  # https://a.example/b"),
  ]);
  assert.deepEqual([text(listed), text(own)], ["3\n", "3\n"]);
  assert.match(text(nothing), /nothing to run/);
  assert.ok(JSON.stringify(large).length < 65536 && large.content.every((part) => ["text", "resource_link"].includes(part.type)), text(large).slice(0, 2000));
  assert.match(text(large), /"a.csv", 800000 bytes.*400 by 9000 pixels.*capped at 65536 bytes/);
  const view = viewOf(many);
  assert.ok(view.files.length === 139 && view.files.includes("big") && !view.filesNotKept, text(many));
  const link = linkTo(many, "big");
  const first = await client.readResource({ uri: link.uri });
  assert.deepEqual([link.size, textsOf(first)[0]?.length, first.contents[1]?.uri], [3000000, 65536, `${link.uri}?offset=65536`]);
  const rest = await client.readResource({ uri: `${first.contents[1]?.uri}&length=3000000` });
  assert.deepEqual(textsOf(rest).map((part) => part.length), [3000000 - 65536]);
  assert.doesNotMatch(text(many), /raise/);
  const { stderr } = viewOf(mistake);
  assert.match(stderr, /File "<path>".*https:\/\/a\.example\/b.*: '\/mnt\/data\/b\.txt'/s);
} else if (scenario === "notebook") {
  const shown = await call("notebook", {
    script: "import pandas as pd, matplotlib.pyplot as plt\ndf = pd.DataFrame({'a': [1, 2]})\ndf.plot()\nplt.show()\ndf.head()",
  });
  assert.deepEqual(shown.content.map((part) => part.text ?? part.mimeType), ["<Figure size 640x480 with 1 Axes>", "image/png", "   a\n0  1\n1  2"]);
  assertPNG(shown);
  const mistake = await call("notebook", { script: "import pandas as pd\npd.DataFrame()['a']" });
  const { error, stderr } = viewOf(mistake);
  assert.deepEqual([mistake.isError, error.name, error.value, stderr], [true, "KeyError", "'a'", undefined]);
  assert.match(error.traceback, /"<cell 2>", line 2.*File "<path>"/s);
} else if (scenario === "state") {
  assert.match((await onlyTool()).description, /variables, imports, files and background processes stay/);
  await Promise.all([cell("a = 6"), cell("b = 7", [{ name: "note", text: "kept" }])]);
  assert.equal(await cell("print(a * b, open('note').read())"), "42 kept\n");
  assert.match(await cell("import os; os._exit(1)"), /"kernelRestarted":true.*variables and imports are gone/);
  assert.equal(await cell("print('a' in dir(), open('note').read())"), "False kept\n");
  const [session, ...others] = sessions().filter((s) => s.status.phase === "Ready");
  assert.ok(session);
  assert.deepEqual(others, []);
  plugin("session", "close", session.metadata.name);
  while (sessions().some((s) => s.status.phase === "Ready")) await setTimeout(100);
  assert.match(await cell("import os; print(os.path.exists('note'))"), /^State was lost: the earlier session ended \(Closed\).*new, empty session\.False\n$/);
  assert.equal(await cell("6 * 7"), "42");
} else if (scenario === "killed") {
  await cell("x = 42");
  const firstExpiry = Date.parse(sessions()[0]?.status.startTime ?? "") + 9000;
  while (Date.now() < firstExpiry) await setTimeout(100);
  assert.equal(await cell("x"), "42");
  assert.ok(transport.pid);
  process.kill(transport.pid, "SIGKILL");
} else if (scenario === "refused") {
  assert.match(await cell("6 * 7"), /^State is not kept: sessions are not allowed here.*42$/);
  assert.match((await onlyTool()).description, /no variable, file or process stays/);
} else {
  // The test writes a line once the Pod runs, and closes stdin once the execution has ended.
  const abort = new AbortController();
  const rejected = assert.rejects(call("python", { script: "import time\ntime.sleep(600)" }, abort.signal));
  await once(process.stdin, "data");
  // Dying closes the server's stdin and stdout, and sends it no signal.
  if (scenario === "die") process.exit(0);
  abort.abort();
  await Promise.all([rejected, once(process.stdin, "end")]);
  await client.ping();
}
await client.close();
