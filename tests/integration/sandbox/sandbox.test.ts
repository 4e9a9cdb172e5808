import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../support/folder'
import { hasBubblewrap, OFFLINE, programsOnly, sandboxed, skipReason } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'

const text = (...parts: string[]) => readFileSync(path.join(...parts), 'utf8')
const whole = (base: string) => [{ base, pattern: '' }]

async function socketAt(address: string) {
  const server = createServer((socket) => socket.end('answered'))
  await once(server.listen(address), 'listening')
  onTestFinished(() => void server.close())
  const script = `net.connect(${JSON.stringify(address)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)`
  return `node -e '${script}'`
}

describe.skipIf(!hasBubblewrap)(`writing in the sandbox${skipReason}`, () => {
  test('a script writes the workspace and added folders, and visibly fails elsewhere', async () => {
    const [outside, added, allowed] = [scratchFolder(), scratchFolder(), scratchFolder()]
    const { run, output, root, home } = sandboxed({
      files: { 'out.sh': `mkdir -p ${outside} && echo x >${outside}/file` },
    })
    const confinement = { folders: [added], allowWrite: whole(allowed), network: 'network' as const }
    await output(`echo 1 >'我的 file'; echo 2 >${added}/a; echo 3 >${allowed}/b`, confinement)
    expect([text(root, '我的 file'), text(added, 'a'), text(allowed, 'b')]).toEqual(['1\n', '2\n', '3\n'])

    for (const command of ['sh out.sh', 'touch ~/file']) {
      expect(await run(command, confinement)).toMatchObject({
        output: expect.stringContaining('Read-only file system'),
        explanation: expect.stringContaining('stopped a write'),
      })
    }
    expect(readdirSync(outside)).toEqual([])
    expect(readdirSync(home).sort()).toEqual(['.costrict', '.gitconfig'])
    expect(readdirSync(root).sort()).toEqual(['out.sh', '我的 file'])
  })

  test('an empty folder stays empty, whatever the rules name', async () => {
    const { output, root } = sandboxed()
    const missing = ['/.env', '/.claude/settings.json', '*.pem'].map((pattern) => ({ base: root, pattern }))
    expect(await output('ls -A', { denyWrite: missing, neverRead: missing, allowWrite: missing })).toBe('')
    expect(readdirSync(root)).toEqual([])
  })

  test('TMPDIR and /tmp last for the session, are its own, and go with it', async () => {
    const [one, other] = [sandboxed(), sandboxed()]
    const file = `/tmp/made-in-${path.basename(one.root)}`
    const folder = await one.output(`echo a >$TMPDIR/kept; echo b >${file}; echo $TMPDIR`)
    expect(await one.output(`cat $TMPDIR/kept ${file}`)).toBe('a\nb')
    expect(existsSync(file)).toBe(false)
    expect((await other.run(`cat ${folder}/kept || cat ${file}`)).code).toBe(1)

    await one.output('mkdir -p $TMPDIR/locked/in; chmod -R a-w $TMPDIR/locked')
    await one.jobs.close()
    expect(existsSync(path.dirname(folder))).toBe(false)
  })

  test('the folders of an app that died are swept, and no others', async () => {
    const base = scratchFolder({ 'coppice-sandbox-old/tmp/file': '', 'work/file': '' })
    const { output, sandbox, storage } = sandboxed()
    const sample = JSON.parse(text('tests/samples/sandbox-v1.json'))
    const record = (name: string) => JSON.stringify({ ...sample, folder: path.join(base, name) })
    writeFiles(storage.own('sandbox'), { 'a.json': record('coppice-sandbox-old'), 'b.json': record('work') })
    await output('true')
    await sandbox.close()
    expect(readdirSync(base)).toEqual(['work'])
  })

  test('denyWrite holds inside the workspace, and a file that was not there yet is reported', async () => {
    const { run, root } = sandboxed({ files: { 'conf/locked': 'kept' } })
    const denyWrite = ['/conf/locked', '/conf/new'].map((pattern) => ({ base: root, pattern }))
    for (const command of ['echo x >conf/locked', 'rm conf/locked', 'mv conf moved', 'echo x >conf/new']) {
      expect((await run(command, { denyWrite })).explanation).toContain('sandbox')
    }
    expect(readdirSync(path.join(root, 'conf'))).toEqual(['locked', 'new'])
    expect(text(root, 'conf/locked')).toBe('kept')
  })

  test('a link put where writing is allowed does not open its target', async () => {
    const outside = scratchFolder()
    const { run, root } = sandboxed()
    const allowWrite = [{ base: root, pattern: '/build' }]
    await run(`ln -s ${outside} build`, { allowWrite })
    expect((await run('touch build/file', { allowWrite })).code).toBe(1)
  })

  test('package caches are writable, and their programs and configuration are not', async () => {
    const home = scratchFolder({ '.cargo/bin/cargo': '', '.cargo/config.toml': '', '.npm/_logs/a': '' })
    const { run, output } = sandboxed({ home })
    await output('touch ~/.cargo/registry/a ~/.npm/a && mkdir -p $PIP_CACHE_DIR')
    expect((await run('touch ~/.cargo/bin/cargo || touch ~/.cargo/config.toml')).code).toBe(1)
  })

  test('a workspace that is the home folder opens neither credentials nor start-up files', async () => {
    const home = scratchFolder({ '.aws/credentials': 'secret', '.bashrc': '', '.config/gh/hosts.yml': '' })
    const { run, output } = sandboxed({ home, root: home })
    await output('echo fine >notes')
    for (const command of ['cat .aws/credentials', 'touch .costrict/a', 'echo x >>.bashrc', 'mv .config c']) {
      expect(await run(command)).toMatchObject({ code: 1, explanation: expect.stringContaining('sandbox') })
    }
    expect((await run('mkdir .ssh; touch .ssh/authorized_keys')).explanation).toContain('.ssh.blocked')
    expect(existsSync(path.join(home, '.ssh'))).toBe(false)
  })
})

describe.skipIf(!hasBubblewrap)(`reading in the sandbox${skipReason}`, () => {
  test('a credential that appears between two commands is hidden too', async () => {
    const { jobs, home, root, output } = sandboxed()
    await output('test ! -e ~/.netrc')
    writeFiles(home, { '.netrc': 'secret' })
    const { job } = await jobs.start('cat ~/.netrc', root, { confinement: OFFLINE })
    await job.returned
    expect(await job.output.read()).toContain('Permission denied')
  })

  test('credentials and stored state are hidden, but not skills or saved output', async () => {
    const hidden = ['.ssh/id', '.netrc', '.config/gh/hosts.yml', '.claude.json', '.costrict/projects/a']
    const home = scratchFolder({
      ...Object.fromEntries(hidden.map((name) => [name, 'secret'])),
      '.costrict/skills/a/run.sh': 'skill ',
      '.costrict/coppice/output/session/a': 'output ',
      '.costrict/coppice/output/other/a': 'secret',
      notes: 'notes',
    })
    const { run, output } = sandboxed({ home })
    for (const name of [...hidden, '.costrict/coppice/output/other/a']) {
      expect(await run(`cat ~/${name}`)).toMatchObject({
        code: 1,
        explanation: expect.stringContaining(`hides ${home}/`),
      })
    }
    expect(await output('cd; cat .costrict/skills/a/run.sh .costrict/coppice/output/session/a notes')).toBe(
      'skill output notes',
    )
    expect(await output('cat ~/.ssh/id', { allowRead: whole(path.join(home, '.ssh')) })).toBe('secret')
  })

  test.for([
    ['/.env', ['.env']],
    ['.env', ['.env', 'app/deep/.env']],
    ['*.PEM', ['app/key.pem']],
    ['node_modules/**/*.pem', ['node_modules/a/b.pem']],
    ['/app/*.pem', ['app/key.pem']],
    ['app/**/.env', ['app/deep/.env']],
    ['/app/**', ['app/deep/.env', 'app/key.pem']],
    ['deep/', ['app/deep/.env']],
    ['linked.*', ['{a}']],
    ['{a}', ['{a}']],
  ] as const)('a deny rule for %s hides %j', async ([pattern, expected]) => {
    const names = ['.env', 'app/deep/.env', 'app/key.pem', 'node_modules/a/b.pem', 'plain', '{a}']
    const { run, root, at } = sandboxed({ files: Object.fromEntries(names.map((name) => [name, 'text'])) })
    symlinkSync('{a}', at('linked.txt'))
    const script = `for f in ${names.join(' ')}; do cat $f >/dev/null 2>&1 || echo $f; done`
    expect((await run(script, { neverRead: [{ base: root, pattern }] })).output.split('\n')).toEqual(expected)
  })

  test('allowRead beats denyRead and never a Read rule', async () => {
    const data = scratchFolder({ 'open/a': 'a', 'closed/b': 'b' })
    const { run, output } = sandboxed()
    const allowRead = whole(path.join(data, 'open'))
    expect(await output(`cat ${data}/open/a`, { denyRead: whole(data), allowRead })).toBe('a')
    expect((await run(`cat ${data}/closed/b`, { denyRead: whole(data), allowRead })).code).toBe(1)
    expect((await run(`cat ${data}/open/a`, { neverRead: whole(data), allowRead })).code).toBe(1)
  })

  test('a denied file cannot be linked, moved or uncovered', async () => {
    const { run, root } = sandboxed({ files: { 'conf/key': 'secret' } })
    const neverRead = [{ base: root, pattern: '/conf/key' }]
    const command = 'ln conf/key a; ln -s conf/key b; mv conf c; umount conf/key; cat a b c/key conf/key'
    expect((await run(command, { neverRead })).output).not.toContain('secret')
    expect(text(root, 'conf/key')).toBe('secret')
  })

  test('other processes are out of sight, and no capability is left', async () => {
    const { output } = sandboxed()
    const script = `test ! -e /proc/${process.pid}/environ && grep -E '^Cap(Eff|Prm)' /proc/self/status | cut -f2`
    expect(await output(script)).toBe(`${'0'.repeat(16)}\n${'0'.repeat(16)}`)
  })

  test("the machine's sockets are closed unless they are allowed", async () => {
    const [runtime, elsewhere] = [scratchFolder(), scratchFolder()]
    const { output } = sandboxed({ inherited: { XDG_RUNTIME_DIR: runtime } })
    for (const socket of [path.join(runtime, 'bus'), path.join(elsewhere, 'agent')]) {
      const call = await socketAt(socket)
      expect(await output(call, { network: 'network' })).toMatch(/^E[A-Z]+$/)
      expect(await output(call, { allowUnixSockets: [socket] })).toBe('answered')
      expect(await output(call, { allowUnixSockets: [path.dirname(socket)] })).toBe('answered')
      expect(await output(call, { allowUnixSockets: 'all' })).toBe('answered')
    }
  })

  const [major = 0, minor = 0] = os.release().split('.').map(Number)
  test.runIf(major * 100 + minor >= 612)('a shared network brings no abstract sockets', async () => {
    const { output, root } = sandboxed()
    const call = await socketAt(`\0${root}`)
    expect(await output(call, { network: 'network' }, { LANG: 'xx_XX', PERL5OPT: '-Mno' })).toBe('EPERM')
    expect(await output(call, { network: 'network', allowUnixSockets: 'all' })).toBe('answered')
  })

  test("the settings' variables reach the command, inside and outside", async () => {
    const { output, run, jobs, root } = sandboxed()
    const variables = { GREETING: '你好\n--bind $x' }
    expect(await output('echo "$GREETING"', {}, variables)).toBe(variables.GREETING)
    await expect(run('true', {}, { BAD: 'a\0--bind' })).rejects.toThrow('NUL')
    const { job } = await jobs.start('echo "$GREETING"', root, { variables })
    await job.finished
    expect(await job.output.read()).toContain(variables.GREETING)
  })
})

describe.skipIf(!hasBubblewrap)(`finding the sandbox${skipReason}`, () => {
  test('a missing one refuses commands, and a later install is noticed', async () => {
    const bin = scratchFolder()
    const { sandbox, run } = sandboxed({ inherited: { PATH: `${bin}:${programsOnly('bash')}` } })
    expect(await sandbox.support()).toMatchObject({ kind: 'none', why: 'not-installed' })
    await expect(run('true')).rejects.toThrow('Nothing was run')
    symlinkSync(path.join(programsOnly('bwrap'), 'bwrap'), path.join(bin, 'bwrap'))
    expect(await sandbox.support()).toEqual({ kind: 'bubblewrap' })
  })

  test('one that cannot start gives its words', async () => {
    const bin = scratchFolder()
    writeFileSync(path.join(bin, 'bwrap'), '#!/bin/sh\necho no namespaces >&2; exit 1', { mode: 0o755 })
    const { sandbox } = sandboxed({ inherited: { PATH: bin } })
    expect(await sandbox.support()).toEqual({ kind: 'none', why: 'blocked', detail: 'no namespaces' })
  })

  test('a set-up that fails is tried again, and then gives its words', async () => {
    const bin = scratchFolder()
    const real = path.join(programsOnly('bwrap'), 'bwrap')
    const script = `#!/bin/sh
[ "$1" = --args ] && [ -e ${bin}/fail ] || exec ${real} "$@"
[ -s ${bin}/fail ] || /bin/rm ${bin}/fail
exec ${real} --bind /no/such/folder /mnt "$@"`
    writeFileSync(path.join(bin, 'bwrap'), script, { mode: 0o755 })
    const { output } = sandboxed({ inherited: { PATH: `${bin}:${programsOnly('bash')}` } })
    writeFiles(bin, { fail: '' })
    expect(await output('echo ran')).toBe('ran')
    writeFiles(bin, { fail: 'always' })
    await expect(output('echo ran')).rejects.toThrow(/Nothing was run.*no\/such\/folder/)
  })

  test("a project's own bwrap is never run", async () => {
    const root = scratchFolder({ '.git/HEAD': '' })
    mkdirSync(path.join(root, 'bin'))
    writeFileSync(path.join(root, 'bin/bwrap'), '#!/bin/sh\n', { mode: 0o755 })
    const { sandbox } = sandboxed({ root, inherited: { PATH: `bin:${root}/bin` } })
    expect(await sandbox.support()).toMatchObject({ why: 'not-installed' })
  })
})
