// The OpenAI Agents SDK with its E2B client. The model is scripted, and tracing is off, so nothing is sent to OpenAI.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { run, setTracingDisabled } from '@openai/agents'
import { file, Manifest, SandboxAgent } from '@openai/agents/sandbox'
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing'
import { E2BSandboxClient } from '@openai/agents-extensions/sandbox/e2b'
import { Sandbox } from 'e2b'

setTracingDisabled(true)

test('an agent finds a bug in its workspace, patches it and runs the result', async () => {
  const outputs = []
  const step = (reply) =>
    modelResponder(({ request }) => {
      outputs.push(JSON.stringify(request.input.at(-1)))
      return [reply]
    })
  const operation = { type: 'update_file', path: 'src/answer.py', diff: '@@\n-print(6 * 6)\n+print(6 * 7)\n' }
  const model = new ScriptedModel([
    step(functionCall('exec_command', { cmd: 'pwd; python3 src/answer.py' }, { callId: 'first' })),
    step({ type: 'apply_patch_call', callId: 'patch', status: 'completed', operation }),
    step(functionCall('exec_command', { cmd: 'python3 src/answer.py; exit 5' }, { callId: 'second' })),
    step(assistantMessage('mended')),
  ])
  const defaultManifest = new Manifest({ entries: { 'src/answer.py': file({ content: 'print(6 * 6)\n' }) } })
  const agent = new SandboxAgent({ name: 'mender', model, defaultManifest })

  const result = await run(agent, 'Make it print 42.', { sandbox: { client: new E2BSandboxClient() } })

  assert.equal(result.finalOutput, 'mended')
  assert.match(outputs[1], /\/workspace\\n36/)
  assert.match(outputs[3], /code 5.*42/)
  assert.deepEqual(await Sandbox.list().nextItems(), [], 'the run has killed its sandbox')
})

test('a workspace is saved as an archive, and restored in another sandbox', async () => {
  const client = new E2BSandboxClient()
  const first = await client.create(new Manifest({ entries: { 'notes.txt': file({ content: 'kept' }) } }))
  const archive = await first.persistWorkspace()
  await first.close()
  const second = await client.create(new Manifest())
  await second.hydrateWorkspace(archive)
  assert.match(await second.execCommand({ cmd: 'cat notes.txt' }), /kept/)
  await second.close()
})
