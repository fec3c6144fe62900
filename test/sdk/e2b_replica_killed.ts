// Starts a command through one replica, which the test then kills, and joins it again through the other.
import assert from 'node:assert/strict'
import { Sandbox } from 'e2b'

const sandbox = await Sandbox.create()
const command = 'echo ran >> count; echo started; read -r; echo finished'
const handle = await sandbox.commands.run(command, { background: true, stdin: true, timeoutMs: 0, onStdout: (text) => console.log(text.trim()) })
await assert.rejects(handle.wait(), (error) => error.name !== 'CommandExitError')

const other = await Sandbox.connect(sandbox.sandboxId, { apiUrl: process.env.OTHER_REPLICA, sandboxUrl: process.env.OTHER_REPLICA })
assert.deepEqual((await other.commands.list()).map((running) => running.pid), [handle.pid])
const again = await other.commands.connect(handle.pid)
await again.sendStdin('\n')
assert.equal((await again.wait()).stdout, 'started\nfinished\n')
assert.equal(await other.files.read('count'), 'ran\n')
await other.kill()
