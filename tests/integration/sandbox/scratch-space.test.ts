import { randomBytes } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { makeWorld, startEngine, startSession } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { call } from '../../support/model-server'
import { play, type Player, type Step } from '../../support/play'
import { hasBubblewrap, skipReason } from '../../support/sandbox'
import { removeFolder, writeFiles } from '../../support/scratch'
import { bash, done, settingsFile, write } from '../../support/steps'

const read = (file_path: string): Step => ({ calls: [call('Read', { file_path })] })

/** A name in the machine's `/tmp` that no other test uses. */
function tmpPath(): string {
  const file = `/tmp/test-${randomBytes(5).toString('hex')}.log`
  onTestFinished(() => removeFolder(file))
  return file
}

const toldFolders = ({ session }: Pick<Player, 'session'>): string[] =>
  session.entries('context').flatMap(({ topic, value }) => (topic === 'scratch' && value) || [])

describe.skipIf(process.platform === 'win32').each([
  ['in the sandbox', true],
  ['without a sandbox', false],
])('%s', (_, enabled) => {
  const start = () => startSession(settingsFile({ sandbox: { enabled } }))

  test('commands and file tools share /tmp and $TMPDIR, unasked and outside the changes', async () => {
    const started = await start()
    const [log, script] = [tmpPath(), tmpPath()]
    const { asked, failed, texts } = await play(started, [
      bash(`echo hello > ${log}`),
      read(log),
      read(`$TMPDIR/${path.basename(log)}`),
      write(script),
      bash(`chmod +x ${script} && cat ${script} | tee -a ${log} && rm ${script} && test ! -e ${script}`),
      write('${TMPDIR}/notes/a.txt'),
      bash('mkdir -p "$TMPDIR/copy" && cp $TMPDIR/notes/a.txt "${TMPDIR}/copy/" && cd $TMPDIR && ls copy'),
    ])
    expect({ asked, failed }).toEqual({ asked: [], failed: [] })
    expect(texts.slice(1, 3)).toEqual([expect.stringContaining('hello'), expect.stringContaining('hello')])
    expect(texts.at(-1)).toContain('a.txt')
    expect(started.session.entries('changes')).toEqual([])
    expect(readdirSync(started.root)).toEqual(['.costrict'])
  })

  test('a link in the scratch space is judged by where it leads', async () => {
    const started = await start()
    const secret = path.join(started.home, 'diary.txt')
    writeFileSync(secret, 'private')
    await play(started, [])
    const [folder = ''] = toldFolders(started)
    symlinkSync(secret, path.join(folder, 'link'))
    symlinkSync(started.root, path.join(folder, 'project'))
    const { asked } = await play(started, [
      read('$TMPDIR/link'),
      bash('cat $TMPDIR/link'),
      bash('echo x > $TMPDIR/link'),
      write('$TMPDIR/project/new.txt'),
      bash('cat /tmp/../etc/passwd'),
      bash('cd /tmp && cat ../etc/passwd'),
    ])
    expect(asked).toEqual([
      'outside',
      'outside',
      'outside',
      'edit',
      'outside',
      expect.stringContaining('outside'),
    ])
  })
})

describe.skipIf(!hasBubblewrap)(`the mounted scratch space${skipReason}`, () => {
  test("a usual name can be written although the machine's /tmp has it", async () => {
    const started = await startSession()
    const [log, notes, out] = [tmpPath(), tmpPath(), tmpPath()]
    writeFiles('/', { [log]: 'theirs', [notes]: 'theirs', [`${out}/old`]: 'theirs' })
    const { asked, failed, texts } = await play(started, [
      bash(`echo mine > ${log} && cat ${log}`),
      write(notes),
      bash(`mkdir -p ${out} && cp ${notes} ${out}/new && ls ${out} && rm ${log} ${notes}`),
    ])
    expect({ asked, failed }).toEqual({ asked: [], failed: [] })
    expect(texts[0]).toContain('mine')
    expect(texts[2]).toMatch(/^new\n(?!old)/)
    for (const file of [log, notes, `${out}/old`]) expect(readFileSync(file, 'utf8')).toBe('theirs')
  })

  test("the user's file in /tmp is read after a question, and leaves no mount point behind", async () => {
    const started = await startSession()
    const file = tmpPath()
    writeFileSync(file, 'crash report')
    scratchFolder()
    const { asked, texts } = await play(
      started,
      [
        read(file),
        bash(`cat ${file}`),
        write('/tmp/own.txt'),
        { calls: [call('LS', { path: '/tmp' })] },
        bash('ls /tmp'),
      ],
      'once',
    )
    expect(asked).toEqual(['outside', 'outside'])
    expect(texts.slice(0, 2).join()).toMatch(/crash report[^]*crash report/)
    expect(texts[3]).toBe('own.txt')
    expect(texts[4]).not.toContain(path.basename(file))
    expect(texts[4]).not.toMatch(/coppice-(sandbox|tmp)-/)
  })

  test("a glob that meets the user's folder in /tmp asks", async () => {
    const started = await startSession()
    const folder = tmpPath()
    writeFiles(folder, { 'secret.txt': 'private' })
    const { asked } = await play(started, [bash(`cat ${folder.replace('test', 't?st')}/secret.txt`)])
    expect(asked).toEqual(['outside'])
  })

  test("a subagent shares its parent's scratch space", async () => {
    const started = await startSession()
    const agent = call('Agent', { description: 'Look', prompt: 'Read it', subagent_type: 'Explore' })
    const steps = [
      write('/tmp/brief.md'),
      { calls: [agent] },
      bash('cp /tmp/brief.md /tmp/answer.md'),
      done,
      read('/tmp/answer.md'),
    ]
    expect(await play(started, steps)).toMatchObject({ asked: [], failed: [] })
  })

  test('a relative link is followed as the command would follow it', async () => {
    const started = await startSession()
    await play(started, [])
    symlinkSync('../etc/passwd', path.join(toldFolders(started)[0] ?? '', 'link'))
    expect((await play(started, [read('/tmp/link'), bash('cat /tmp/link')])).asked).toEqual([
      'outside',
      'outside',
    ])
  })

  test("a command outside the sandbox finds the scratch file, and never the machine's file of that name", async () => {
    const started = await startSession()
    const [body, made, clash] = [tmpPath(), tmpPath(), tmpPath()]
    writeFileSync(clash, 'theirs')
    const outside = (command: string) => bash(command, { dangerouslyDisableSandbox: true })
    const { asked, failed, texts } = await play(
      started,
      [
        write(body),
        outside(`cp ${body} ${made}`),
        read(made),
        bash(`cat ${made}`),
        write(clash),
        outside(`cat ${clash}`),
      ],
      'once',
    )
    expect(asked).toHaveLength(2)
    expect(texts[3]).toMatch(/^x/)
    expect(failed).toEqual([expect.stringContaining(`Use "$TMPDIR/${path.basename(clash)}"`)])
    expect(existsSync(body)).toBe(false)
  })

  test('plan mode may keep scratch files, and still changes nothing else', async () => {
    const started = await startSession(settingsFile({ permissions: { defaultMode: 'plan' } }))
    const { failed } = await play(started, [
      write('/tmp/plan-notes.md'),
      bash('ls > /tmp/list'),
      bash('cp /tmp/list .'),
    ])
    expect(failed).toEqual([expect.stringMatching(/plan mode/i)])
  })
})

test('the folder is private, short, kept for a reopened session, and replaced after a restart', async () => {
  const world = await makeWorld()
  const first = await startEngine(world)
  const session = await first.open()
  await play({ ...world, session }, [write('$TMPDIR/kept.txt')])
  const [folder = ''] = toldFolders({ session })
  expect(JSON.stringify(world.model.requests[0])).toContain(JSON.stringify(folder).slice(1, -1))
  if (process.platform !== 'win32') {
    expect(statSync(folder).mode & 0o777).toBe(0o700)
    expect(folder.length).toBeLessThan(52)
  }

  await first.commands['session.unsubscribe'](session.at)
  const reopened = await first.open(session.at.sessionId)
  expect((await play({ ...world, session: reopened }, [read('$TMPDIR/kept.txt')])).failed).toEqual([])
  expect(toldFolders({ session: reopened })).toEqual([])

  await first.engine.close()
  expect(existsSync(folder)).toBe(false)
  const resumed = await (await startEngine(world)).open(session.at.sessionId)
  await play({ ...world, session: resumed }, [])
  expect(toldFolders({ session: resumed }).map(existsSync)).toEqual([true])
  expect(JSON.stringify(world.model.requests.at(-1))).toContain('your earlier scratch files are not in it')
})
