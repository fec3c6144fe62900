// Creating, finding and ending sandboxes, and what is refused.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { AuthenticationError, Sandbox, SandboxNotFoundError, Template, Volume } from 'e2b'
import { Sandbox as Interpreter } from '@e2b/code-interpreter'

const secondsLeft = async (sandbox) => ((await sandbox.getInfo()).endAt.getTime() - Date.now()) / 1000
const odd = { 'a key&=%41+': 'grüße & 100% = +1' }
const sandbox = await Sandbox.create({ metadata: odd, envs: { GREETING: 'a $b' }, timeoutMs: 600_000 })

test('a sandbox describes itself, and is reached again by its ID', async () => {
  const info = await sandbox.getInfo()
  assert.deepEqual([info.templateId, info.state, info.metadata, info.cpuCount, info.memoryMB], ['base', 'running', odd, 1, 1024])
  assert.equal(info.endAt.getTime() - info.startedAt.getTime(), 600_000)
  const again = await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1000 })
  assert.equal((await again.commands.run('echo "$GREETING" $PWD $HOME')).stdout, 'a $b /home/user /home/user\n')
  assert.deepEqual((await sandbox.getInfo()).endAt, info.endAt, 'connecting does not shorten its life')
})

test('a timeout moves the end, within the maximum', async () => {
  await sandbox.setTimeout(2_000_000)
  assert.ok((await secondsLeft(sandbox)) > 1900)
  await assert.rejects(sandbox.setTimeout(7_200_000), /as late as it may.*at most 3600/)
  await sandbox.setTimeout(500_000)
  assert.ok((await secondsLeft(sandbox)) <= 501)
  await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1_000_000 })
  assert.ok((await secondsLeft(sandbox)) > 900)
  await assert.rejects(Sandbox.create({ timeoutMs: 7_200_000 }), /at most 3600/)
})

test('one idempotency key makes one sandbox, which is listed and then expires', async () => {
  const options = { idempotencyKey: 'order-7', metadata: { order: '7' } }
  const [first, second] = await Promise.all([Sandbox.create(options), Sandbox.create(options)])
  assert.equal(first.sandboxId, second.sandboxId)
  await assert.rejects(Sandbox.create({ ...options, metadata: {} }), /other options/)

  const idsOf = async (pages) => {
    const ids = []
    while (pages.hasNext) ids.push(...(await pages.nextItems()).map((found) => found.sandboxId))
    return ids
  }
  assert.deepEqual((await idsOf(Sandbox.list({ limit: 1 }))).sort(), [first.sandboxId, sandbox.sandboxId].sort())
  assert.deepEqual(await idsOf(Sandbox.list({ query: { metadata: odd } })), [sandbox.sandboxId])
  assert.deepEqual(await idsOf(Sandbox.list({ query: { state: ['paused'] } })), [])

  const running = await first.commands.run('sleep 600', { background: true })
  await first.setTimeout(1000)
  await assert.rejects(running.wait(), /sandbox was not found.*(expired|lifetime)/i)
  await assert.rejects(first.files.list('.'), /sandbox was not found/)
})

test('a key that failed to make a sandbox can be used again', async () => {
  await assert.rejects(Sandbox.create({ idempotencyKey: 'again', timeoutMs: 7_200_000 }), /at most 3600/)
  await assert.rejects(Sandbox.create({ idempotencyKey: 'again', timeoutMs: 9_000_000 }), /at most 3600/)
})

test('a template is a Tool with sessions', async () => {
  assert.equal(await Template.exists('base'), true)
  assert.equal(await Template.exists('absent'), false)
  await assert.rejects(Sandbox.create('absent'), /no template "absent": a template is a Tool/)
  await assert.rejects(Sandbox.create('../tools'), /no template/)
  await assert.rejects(Sandbox.create('offline-please', { allowInternetAccess: false }), /can reach some hosts/)
})

test('what is not served is refused in words', async () => {
  const interpreter = await Interpreter.connect(sandbox.sandboxId)
  const refusals = [
    [() => sandbox.pause(), /pausing/],
    [() => Sandbox.create({ lifecycle: { onTimeout: 'pause' } }), /pausing/],
    [() => sandbox.createSnapshot(), /snapshots/],
    [() => Sandbox.listSnapshots().nextItems(), /snapshots/],
    [() => Sandbox.deleteSnapshot('base'), /templates/],
    [() => sandbox.fork(), /forks/],
    [() => Template.build(Template().fromBaseImage(), 'mine'), /templates/],
    [() => sandbox.getMetrics(), /metrics/],
    [() => sandbox.updateNetwork({ allowOut: ['example.invalid'] }), /network rules/],
    [() => Sandbox.create({ network: { allowOut: ['example.invalid'] } }), /network rules/],
    [() => Sandbox.create({ network: { allowPublicTraffic: true } }), /ports/],
    [() => Sandbox.create('base', { mcp: { duckduckgo: {} } }), /MCP servers/],
    [() => Volume.create('data'), /volumes/],
    [() => sandbox.pty.create({ cols: 80, rows: 24, onData() {} }), /terminals/],
    [() => sandbox.files.watchDir('.', () => {}), /watching/],
    [() => sandbox.commands.run('id', { user: 'root' }), /the user "root"/],
    [() => sandbox.files.read('/etc/passwd', { user: 'root' }), /the user "root"/],
    [() => interpreter.createCodeContext(), /contexts/],
    [() => interpreter.listCodeContexts(), /contexts/],
    [() => interpreter.restartCodeContext('default'), /contexts/],
  ]
  for (const [call, words] of refusals) {
    await assert.rejects(call, new RegExp(`Toolcell does not serve [^;]*${words.source}`), call.toString())
  }
  await assert.rejects(interpreter.runCode('1'), /has no Python kernel/)
  assert.match(sandbox.getHost(8000), /\.toolcell-serves-no-ports\.invalid$/)
  assert.match(await (await fetch(await sandbox.downloadUrl('a'))).text(), /does not serve the signed URLs/)
})

test('a wrong key, and a key of another namespace, learn nothing', async () => {
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${'ab'.repeat(20)}` }), AuthenticationError)
  const stranger = { apiKey: process.env.STRANGERS_KEY }
  await assert.rejects(Sandbox.connect(sandbox.sandboxId, stranger), SandboxNotFoundError)
  await assert.rejects(Sandbox.getInfo(sandbox.sandboxId, stranger), SandboxNotFoundError)
  await assert.rejects(Sandbox.setTimeout(sandbox.sandboxId, 1000, stranger), SandboxNotFoundError)
  assert.equal(await Sandbox.kill(sandbox.sandboxId, stranger), false)
  assert.deepEqual(await Sandbox.list(stranger).nextItems(), [])
  assert.equal(await sandbox.isRunning(), true)
})

test('a sandbox that is killed is gone', async () => {
  assert.equal(await sandbox.kill(), true)
  assert.equal(await sandbox.kill(), false)
  assert.equal(await sandbox.isRunning(), false)
  await assert.rejects(sandbox.commands.run('true'), /sandbox was not found/)
  await assert.rejects(Sandbox.connect(sandbox.sandboxId), SandboxNotFoundError)
})
