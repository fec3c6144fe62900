// Reading, writing, listing, moving and removing files.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { after, test } from 'node:test'
import { FileNotFoundError, NotEnoughSpaceError, Sandbox } from 'e2b'

const sandbox = await Sandbox.create('code-interpreter-v1')
const { files } = sandbox
const shell = async (command) => (await sandbox.commands.run(command)).stdout
after(() => sandbox.kill())

test('a file comes back as it was written', async () => {
  const saved = '\uFEFFa,b\r\ngröße,€\r\n'
  assert.deepEqual({ ...(await files.write('deep/in/a.csv', saved)) }, { name: 'a.csv', path: '/home/user/deep/in/a.csv', type: 'file', metadata: undefined })
  assert.deepEqual(Buffer.from(await files.read('~/deep/in/a.csv', { format: 'bytes' })), Buffer.from(saved))
  await files.write('/tmp/empty', '')
  assert.equal(await files.read('/tmp/empty'), '')
  assert.match(await files.read('/etc/passwd'), /^toolcell:/m)
})

test('large files go in and out, as a form, as a stream and compressed', async () => {
  for (const [path, size, options] of [['/work/a[1]*.bin', 20e6, {}], ['medium.bin', 900e3, { useOctetStream: true }], ['/workspace/z.bin', 3e6, { gzip: true }]]) {
    const bytes = randomBytes(size)
    await files.write(path, options.useOctetStream ? new Blob([bytes]).stream() : new Blob([bytes]), options)
    assert.ok(bytes.equals(await files.read(path, { format: 'bytes' })), path)
  }
  await shell('ln -s /workspace/z.bin link.bin')
  assert.equal((await files.read('link.bin', { format: 'blob' })).size, 3e6)
})

test('names stay data', async () => {
  const names = ['$(touch hit)', '; rm -rf *', '-rf', 'a "b" c', "it's", 'two\nlines', 'back\\slash', '100% {a,b}', '日本語.txt']
  await files.write(names.map((name) => ({ path: `names/${name}`, data: name })))
  assert.deepEqual((await files.list('names')).map((entry) => entry.name).sort(), [...names].sort())
  assert.deepEqual(await Promise.all(names.map((name) => files.read(`names/${name}`))), names)
  assert.equal(await files.exists('hit'), false)
  await assert.rejects(files.read('a\0b'), /without a NUL/)
})

test('writing keeps a mode, and goes through links', async () => {
  await files.write('run.sh', 'echo one')
  assert.equal((await files.getInfo('run.sh')).permissions, '-rw-r--r--')
  await shell('chmod +x run.sh; ln -s run.sh alias.sh; ln run.sh same.sh')
  await files.write('alias.sh', 'echo two')
  assert.equal(await shell('./run.sh; ./same.sh'), 'two\ntwo\n')
  const link = await files.getInfo('alias.sh')
  assert.deepEqual([link.type, link.symlinkTarget, link.owner], ['symlink', 'run.sh', 'toolcell'])
})

test('folders are made, listed, moved between file systems and removed', async () => {
  assert.equal(await files.makeDir('tree/sub'), true)
  assert.equal(await files.makeDir('tree/sub'), false)
  await files.write('tree/sub/leaf', 'abc')
  const listed = async (path, depth) => (await files.list(path, { depth })).map((entry) => `${entry.type} ${entry.path}`)
  assert.deepEqual(await listed('tree', 1), ['dir /home/user/tree/sub'])
  assert.equal((await files.rename('tree', '/tmp/moved/tree')).type, 'dir')
  assert.deepEqual(await listed('/tmp/moved/tree', 2), ['dir /tmp/moved/tree/sub', 'file /tmp/moved/tree/sub/leaf'])
  const leaf = await files.getInfo('/tmp/moved/tree/sub/leaf')
  assert.deepEqual([leaf.size, leaf.mode, leaf.modifiedTime.getFullYear() > 2000], [3, 0o644, true])
  await files.remove('/tmp/moved')
  assert.deepEqual([await files.exists('tree'), await files.exists('/tmp/moved')], [false, false])
})

test('a failure says why, and leaves nothing behind', async () => {
  await assert.rejects(files.read('absent'), FileNotFoundError)
  await assert.rejects(files.list('absent'), FileNotFoundError)
  await assert.rejects(files.rename('absent', 'b'), FileNotFoundError)
  await assert.rejects(files.read('/tmp'), /is a folder/)
  await assert.rejects(files.read('/dev/zero'), /not a regular file/)
  await assert.rejects(files.remove(''), /path is empty/)
  await assert.rejects(files.write('/usr/local/a', 'a'), /read-only.*can write in \/home\/user/)
  await shell('echo old > /dev/shm/kept; cat /dev/zero > /dev/shm/full || true')
  await assert.rejects(files.write('/dev/shm/more', 'a'), NotEnoughSpaceError)
  await assert.rejects(files.write('/dev/shm/more', 'a'.repeat(500_000)), NotEnoughSpaceError)
  await shell('truncate -s -150K /dev/shm/full')
  await assert.rejects(files.write('/dev/shm/kept', 'a'.repeat(100_000)), NotEnoughSpaceError)
  assert.equal(await files.read('/dev/shm/kept'), 'old\n')
  await files.remove('/dev/shm/full')
  assert.doesNotMatch(await shell('ls -a /home/user /dev/shm'), /\.toolcell-/)
})
