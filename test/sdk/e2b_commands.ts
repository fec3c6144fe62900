// Commands, in the foreground and the background.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { CommandExitError, Sandbox, TimeoutError } from 'e2b'

const sandbox = await Sandbox.create()
const { commands } = sandbox
after(() => sandbox.kill())

const numbers = (last) => Array.from({ length: last }, (_, i) => `${i + 1}\n`).join('')

// start returns a command in the background, and a function that waits until it has printed a text.
async function start(command, options = {}) {
  let printed = ''
  let wake = () => {}
  const onStdout = (text) => {
    printed += text
    wake()
  }
  const handle = await commands.run(command, { ...options, background: true, onStdout })
  const untilPrinted = async (text) => {
    while (!printed.includes(text)) await new Promise((resolve) => { wake = resolve })
  }
  return { handle, untilPrinted }
}

test('a command has its folder, its variables, both streams and an exit code', async () => {
  const result = await commands.run('echo "$PWD $A"; echo größe >&2', { cwd: '/tmp', envs: { A: '$(id) "b"' } })
  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ['/tmp $(id) "b"\n', 'größe\n', 0])
  await assert.rejects(commands.run('echo partly; exit 3'), (error) => error instanceof CommandExitError && error.exitCode === 3 && error.stdout === 'partly\n')
  await assert.rejects(commands.run('true', { cwd: '/absent' }), /absent.*no such file/)
  await assert.rejects(commands.run(`: ${'x'.repeat(200_000)}`), /shorter than 128 KiB.*files.write/)
  assert.equal((await commands.run('cat')).stdout, '', 'stdin is closed unless it is asked for')
})

test('the home and the workspace belong to the user, so git works in them', async () => {
  for (const cwd of ['~', '/workspace']) {
    assert.equal((await commands.run('git init -q . && git commit -q --allow-empty -m first && git rev-list --count HEAD', { cwd })).stdout, '1\n')
  }
})

test('output is streamed while the command runs, and input reaches it', async () => {
  const { handle, untilPrinted } = await start('echo ready; while read -r line; do echo "got $line"; done; exit 4', { stdin: true })
  await untilPrinted('ready')
  await commands.sendStdin(handle.pid, 'one; $(two)\n')
  await untilPrinted('got one; $(two)')
  const input = commands.streamInput(handle.pid)
  await input.send('three\n')
  await input.close()
  await handle.closeStdin()
  await assert.rejects(handle.wait(), { exitCode: 4, stdout: 'ready\ngot one; $(two)\ngot three\n' })
  await assert.rejects(commands.sendStdin(handle.pid, 'late'), /no command with pid/)
})

test('input is bytes, of any length', async () => {
  const handle = await commands.run('cat > bytes', { background: true, stdin: true })
  const bytes = Uint8Array.from({ length: 400_000 }, (_, i) => i % 251)
  await handle.sendStdin(bytes)
  await handle.closeStdin()
  await handle.wait()
  assert.deepEqual(await sandbox.files.read('bytes', { format: 'bytes' }), bytes)
})

test('output that outruns the status arrives whole and in order', async () => {
  const { stdout } = await commands.run('seq 200000; sleep 1; seq 200001 400000')
  assert.ok(stdout === numbers(400_000), `got ${stdout.length} characters`)
})

test('a burst of output does not hold up what follows it, on the first connection or a later one', async () => {
  const { handle, untilPrinted } = await start('seq 20000 >&2; seq 500000; echo READY; read -r', { stdin: true })
  await untilPrinted('READY')
  const again = await commands.connect(handle.pid)
  await handle.sendStdin('\n')
  for (const { stdout, stderr } of [await handle.wait(), await again.wait()]) {
    assert.ok(stdout === `${numbers(500_000)}READY\n` && stderr === numbers(20_000), `got ${stdout.length} and ${stderr.length} characters`)
  }
})

test('a server runs in the background, is listed, and is killed', async () => {
  const command = 'python3 -m http.server 8000 --bind 127.0.0.1'
  const { handle, untilPrinted } = await start(command, { timeoutMs: 0, envs: { A: 'b' } })
  await untilPrinted('Serving')
  assert.match((await commands.run('curl -sI http://127.0.0.1:8000/')).stdout, /200 OK/)
  assert.deepEqual(await commands.list(), [{ pid: handle.pid, cmd: '/bin/bash', args: ['-l', '-c', command], envs: { A: 'b' }, cwd: '/home/user' }])
  await assert.rejects(handle.sendStdin('x'), /start it with stdin: true/)
  assert.equal(await handle.kill(), true)
  await assert.rejects(handle.wait(), CommandExitError)
  assert.equal(await handle.kill(), false)
  assert.deepEqual(await commands.list(), [])
  await assert.rejects(commands.run('curl -s http://127.0.0.1:8000/'), { exitCode: 7 })
})

test('a command outlives its connection, and can be joined again', async () => {
  const { handle, untilPrinted } = await start('echo before; read -r; echo after', { stdin: true })
  await untilPrinted('before')
  await handle.disconnect()
  const again = await commands.connect(handle.pid)
  await again.sendStdin('\n')
  assert.equal((await again.wait()).stdout, 'before\nafter\n')
  await assert.rejects(commands.connect(1), /no command with pid 1/)
})

test('a timeout ends the command and not the sandbox', async () => {
  await assert.rejects(commands.run('sleep 600', { timeoutMs: 2000 }), TimeoutError)
  while ((await commands.list()).length > 0) await commands.run('true')
})

test('no key or access token is in the sandbox', async () => {
  const { stdout } = await commands.run('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; grep -rIs "" /home/user /tmp /work /var/run; echo end')
  assert.match(stdout, /HOME=\/home\/user/)
  const key = process.env.E2B_API_KEY
  for (const secret of [key.slice(-40), Buffer.from(key.slice(4), 'hex').toString().slice(-40), sandbox.envdAccessToken.slice(-40)]) {
    assert.ok(!stdout.includes(secret))
  }
})
