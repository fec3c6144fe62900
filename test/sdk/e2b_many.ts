// Makes as many small operations in one sandbox as its argument says, more at once than a session runs.
import assert from 'node:assert/strict'
import { Sandbox } from '@e2b/code-interpreter'

const sandbox = await Sandbox.create()
const workers = 20
await Promise.all(
  Array.from({ length: workers }, async (_, worker) => {
    for (let round = 0; round < Number(process.argv[2]) / workers / 3; round++) {
      await sandbox.files.write(`${worker}.txt`, `${round}`)
      assert.equal((await sandbox.commands.run(`cat ${worker}.txt`)).stdout, `${round}`)
      assert.equal((await sandbox.runCode(`${round} + 1`)).text, `${round + 1}`)
    }
  }),
)
await sandbox.kill()
