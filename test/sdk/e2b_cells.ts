// runCode.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { Sandbox, TimeoutError } from '@e2b/code-interpreter'

const sandbox = await Sandbox.create()
const textOf = async (code, options) => (await sandbox.runCode(code, options)).text
after(() => sandbox.kill())

test('a cell has a value and two streams, and its variables stay', async () => {
  const first = await sandbox.runCode("import sys\nx = 6\nprint('größe')\nprint('careful', file=sys.stderr)")
  assert.deepEqual([first.logs, first.results, first.error], [{ stdout: ['größe\n'], stderr: ['careful\n'] }, [], undefined])
  assert.equal(await textOf('x * 7'), '42')
  assert.equal(await textOf("import os; os.environ['A']", { envs: { A: 'b' }, language: 'python' }), "'b'")
  assert.deepEqual((await sandbox.runCode('')).results, [])
})

test('cells, commands and files share a folder', async () => {
  await sandbox.files.write('helper.py', 'answer = 42')
  assert.equal(await textOf("import helper, os\nos.makedirs('sub')\nos.chdir('sub')\nhelper.answer"), '42')
  assert.equal(await textOf('os.getcwd()'), "'/home/user/sub'")
})

test('results have their richer forms', async () => {
  const { results } = await sandbox.runCode(`
import pandas as pd, matplotlib.pyplot as plt
class Data:
    def _repr_json_(self): return {'a': [1]}
display(Data())
plt.plot([1, 4, 9])
plt.show()
pd.DataFrame({'a': [1]})`)
  assert.deepEqual(results.map((result) => [result.formats(), result.isMainResult]), [[['json'], false], [['png'], false], [['html'], true]])
  assert.deepEqual(results[0].json, { a: [1] })
  assert.equal(Buffer.from(results[1].png, 'base64').subarray(1, 4).toString(), 'PNG')
})

test('an exception is the error', async () => {
  const { error } = await sandbox.runCode("{}['a']")
  assert.deepEqual([error.name, error.value], ['KeyError', "'a'"])
  assert.match(error.traceback, /\{\}\['a'\]/)
  assert.equal((await sandbox.runCode('raise SystemExit(3)')).error.name, 'NonZeroExit')
  await assert.rejects(sandbox.runCode('1', { language: 'javascript' }), /does not serve cells in "javascript"/)
  await assert.rejects(sandbox.runCode('1', { context: { id: 'second' } }), /does not serve code contexts/)
})

test('output is streamed, and a long one keeps every character', async () => {
  const waits = "import os, time\nprint('waiting')\nwhile not os.path.exists('/tmp/go'): time.sleep(0.01)\nprint('€' * 1_000_000)"
  let released = null
  const { logs } = await sandbox.runCode(waits, { onStdout: () => { released ??= sandbox.files.write('/tmp/go', '') } })
  await released
  assert.ok(logs.stdout.join('') === `waiting\n${'€'.repeat(1_000_000)}\n`)
})

test('a timeout interrupts the cell and keeps the variables', async () => {
  await assert.rejects(sandbox.runCode('while True: pass', { timeoutMs: 1000 }), TimeoutError)
  assert.equal(await textOf('x'), '6')
})

test('a kernel that dies says so, and starts again in the same folder', async () => {
  const died = await sandbox.runCode('import os; os._exit(1)')
  assert.match(died.logs.stderr.join(''), /kernel was restarted/)
  assert.ok(died.error)
  assert.equal(await textOf("import os; os.getcwd(), 'x' in globals()"), "('/home/user', False)")
})
