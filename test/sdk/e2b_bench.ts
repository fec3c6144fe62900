// For each line on stdin, cell or create, it does that once in the template of its argument, and prints the milliseconds.
import assert from 'node:assert/strict'
import { createInterface } from 'node:readline'
import { Sandbox } from '@e2b/code-interpreter'

const template = process.argv[2]
const open = await Sandbox.create(template, { timeoutMs: 1_800_000 })
for await (const operation of createInterface({ input: process.stdin })) {
  const began = performance.now()
  const result = operation === 'cell' ? await open.runCode('print(6*7)') : await Sandbox.create(template)
  const milliseconds = performance.now() - began
  const execution = operation === 'cell' ? result : await result.runCode('print(6*7)')
  assert.deepEqual(execution.logs.stdout, ['42\n'])
  if (operation === 'create') await result.kill()
  console.log(milliseconds)
}
await open.kill()
