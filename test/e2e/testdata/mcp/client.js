// Usage: node client.js PLUGIN SCENARIO. It exits with 0 if the official client got what it should.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, scenario] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const flags = scenario === "killed" ? ["--session-lease=8s"] : [];
const transport = new StdioClientTransport({ command, args: ["mcp", "--stderr-tail=2000", ...flags], env: { KUBECONFIG: process.env.KUBECONFIG } });
await client.connect(transport);
const call = (name, args, signal) => client.callTool({ name, arguments: args }, undefined, { signal, timeout: 180_000 });
const text = (answer) => answer.content.map((part) => part.text ?? part.resource?.text ?? "").join("");
// The scenarios of sessions have one Tool, with a kernel.
const onlyTool = async () => (await client.listTools()).tools[0];
const cell = async (script, files) => text(await call((await onlyTool()).name, { script, files }));
const plugin = (...args) => execFileSync(command, args, { encoding: "utf8" });
const sessions = () => JSON.parse(plugin("session", "list", "-o", "json")).items;

if (scenario === "calls") {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["db-query", "python", "reverse"]);
  assert.match(tools[0].description, /read-only SQLite/);
  assert.deepEqual(tools[0].inputSchema.required, ["query"]);
  assert.deepEqual(tools[0].outputSchema.required, ["rows", "truncated"]);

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
  assert.match(JSON.parse(mistake.content[0].text).stderr, /no such table: nowhere/);
  assert.deepEqual(reversed.structuredContent, { result: [[2], 1] });
  const image = plot.content.find((part) => part.type === "image");
  assert.equal(image?.mimeType, "image/png", JSON.stringify(plot));
  assert.equal(Buffer.from(image.data, "base64").toString("latin1", 0, 4), "\x89PNG");
} else if (scenario === "limits") {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["py_3", "python"]);
  assert.deepEqual(tools[0].inputSchema, { type: "object", properties: {} });

  const python = (script) => call("python", { script, args: null });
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
  const view = JSON.parse(many.content[0].text);
  assert.ok(view.files.length === 139 && view.files.includes("big") && !view.filesNotKept, many.content[0].text);
  const link = many.content.find((part) => part.type === "resource_link" && part.name === "big");
  const first = await client.readResource({ uri: link.uri });
  assert.deepEqual([link.size, first.contents[0].text.length, first.contents[1].uri], [3000000, 65536, `${link.uri}?offset=65536`]);
  const rest = await client.readResource({ uri: `${first.contents[1].uri}&length=3000000` });
  assert.deepEqual(rest.contents.map((part) => part.text.length), [3000000 - 65536]);
  assert.doesNotMatch(text(many), /raise/);
  const { stderr } = JSON.parse(mistake.content[0].text);
  assert.match(stderr, /File "<path>".*https:\/\/a\.example\/b.*: '\/mnt\/data\/b\.txt'/s);
} else if (scenario === "notebook") {
  const shown = await call("notebook", {
    script: "import pandas as pd, matplotlib.pyplot as plt\ndf = pd.DataFrame({'a': [1, 2]})\ndf.plot()\nplt.show()\ndf.head()",
  });
  assert.deepEqual(shown.content.map((part) => part.text ?? part.mimeType), ["<Figure size 640x480 with 1 Axes>", "image/png", "   a\n0  1\n1  2"]);
  assert.equal(Buffer.from(shown.content[1].data, "base64").toString("latin1", 0, 4), "\x89PNG");
  const mistake = await call("notebook", { script: "import pandas as pd\npd.DataFrame()['a']" });
  const { error, stderr } = JSON.parse(mistake.content[0].text);
  assert.deepEqual([mistake.isError, error.name, error.value, stderr], [true, "KeyError", "'a'", undefined]);
  assert.match(error.traceback, /"<cell 2>", line 2.*File "<path>"/s);
} else if (scenario === "state") {
  assert.match((await onlyTool()).description, /variables, imports, files and background processes stay/);
  await Promise.all([cell("a = 6"), cell("b = 7", [{ name: "note", text: "kept" }])]);
  assert.equal(await cell("print(a * b, open('note').read())"), "42 kept\n");
  assert.match(await cell("import os; os._exit(1)"), /"kernelRestarted":true.*variables and imports are gone/);
  assert.equal(await cell("print('a' in dir(), open('note').read())"), "False kept\n");
  const [session, ...others] = sessions().filter((s) => s.status.phase === "Ready");
  assert.deepEqual(others, []);
  plugin("session", "close", session.metadata.name);
  while (sessions().some((s) => s.status.phase === "Ready")) await setTimeout(100);
  assert.match(await cell("import os; print(os.path.exists('note'))"), /^State was lost: the earlier session ended \(Closed\).*new, empty session\.False\n$/);
  assert.equal(await cell("6 * 7"), "42");
} else if (scenario === "killed") {
  await cell("x = 42");
  const firstExpiry = Date.parse(sessions()[0].status.startTime) + 9000;
  while (Date.now() < firstExpiry) await setTimeout(100);
  assert.equal(await cell("x"), "42");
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
