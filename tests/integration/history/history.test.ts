import { existsSync, readFileSync, rmSync, symlinkSync, truncateSync, utimesSync } from 'node:fs'
import path from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { MAX_TRANSCRIPT_BYTES } from '#contract/history'
import { convertTranscript, parseLines } from '../../../src/main/history/foreign/conversion'
import { entryLine, parseEntry } from '../../../src/main/history/log-format'
import { missingResults } from '../../../src/main/history/recovery'
import { startSession } from '../../support/engine'
import { textIn } from '../../support/extensions'
import { results } from '../../support/model-server'
import { png } from '../../support/pictures'
import { writeFiles } from '../../support/scratch'
import { bash, done, write } from '../../support/steps'
import { filesUnder, logFiles } from '../../support/stored'
import { foreignTranscript, transcriptPath } from '../../support/transcripts'

test('a transcript of CSC or Claude Code goes on in a copy', async () => {
  const { commands, open, root, home, model } = await startSession()
  const original = `\uFEFF${foreignTranscript(root)}`
  writeFiles(home, {
    [transcriptPath('.claude', root)]: original,
    [transcriptPath('.costrict', root)]: original,
    [transcriptPath('.claude', root, 'other-project')]: foreignTranscript(`${root}-2`),
    [transcriptPath('.claude', root, 'damaged')]: '\0\0',
  })
  const listed = await commands['history.foreign']({ root })
  expect(listed.map(({ product, title }) => `${product}: ${title}`).sort()).toEqual([
    'CSC: Checkout total',
    'Claude Code: Checkout total',
  ])
  const { file } = listed[0]!
  const session = await open((await commands['history.copy']({ root, file })).id)
  expect(Object.values(session.snapshot.transcript.byId).filter((row) => row.kind === 'user')).toMatchObject([
    { text: 'BEFORE THE SUMMARY' },
    { text: '修复结账 total', images: [{ width: 8 }] },
    { text: '/review cart' },
  ])

  model.script(done)
  expect((await session.run()).outcome).toBe('done')
  expect(results(model.requests[0]!)).toEqual([
    'const total',
    '1 failing',
    'no tax',
    expect.stringContaining('interrupted'),
  ])
  expect(textIn(model.requests[0])).toContain('THE SUMMARY')
  expect(JSON.stringify(model.requests[0])).not.toMatch(/BEFORE THE|INJECTED|REWOUND|SIDECHAIN|THOUGHT/)
  expect(readFileSync(file, 'utf8')).toBe(original)

  await expect(commands['history.copy']({ root, file: path.join(home, 'x.jsonl') })).rejects.toThrow(
    'session-missing',
  )
  truncateSync(file, MAX_TRANSCRIPT_BYTES + 1)
  await expect(commands['history.copy']({ root, file })).rejects.toThrow('transcript-too-large')
})

test('any lines in any order become a log that can be read back, with every call closed', () => {
  const line = fc.oneof(fc.constantFrom(...foreignTranscript('/srv/app').split('\n')), fc.json())
  const holds = (lines: string[]) => {
    const { path: entries } = convertTranscript(parseLines(lines.join('\n')))
    expect(entries.map((entry) => parseEntry(entryLine(entry)))).toEqual(entries)
    expect(missingResults(entries)).toEqual([])
  }
  fc.assert(fc.property(fc.array(line, { maxLength: 30, size: 'max' }), holds), { seed: 9, numRuns: 100 })
})

test('search finds what was said and run, and the export holds it', async () => {
  const { commands, session, open, root, model } = await startSession({}, { allowedTools: ['Bash'] })
  model.script(bash('echo "C:\\a" \'```\''), { text: 'The 价格 (net) is right.' }, done)
  await session.run('Check the\n# 价格 (NET)')
  await (await open()).run('Something else')
  const search = (query: string) => commands['history.search']({ roots: [root, '/elsewhere'], query })
  expect(await search('价格 (net')).toEqual([
    { ...session.at, count: 2, excerpt: ['The ', '价格 (net', ') is right.'] },
  ])
  expect(await search('"C:\\a"')).toHaveLength(1)
  expect(await search('Today is')).toEqual([])

  expect((await commands['history.markdown'](session.at)).text.split('\n\n## ').slice(1)).toEqual([
    'You\n\n> Check the\n> # 价格 (NET)',
    'Agent (test-model)\n\n### `Bash` ```` echo "C:\\a" \'```\' ```` (ok)\n\n' +
      '````text\nC:\\a ```\n\nExit code 0.\n````\n\nThe 价格 (net) is right.\n',
  ])
})

test('a reply’s excerpt has no Markdown marks, and a message’s keeps what was typed', async () => {
  const { commands, session, root, model } = await startSession()
  model.script({ text: '# Done.\n## Result\n**Both** `src/**/*.ts` pass' })
  await session.run('Is 2 ** 3 `eight`?')
  const excerpt = async (query: string) =>
    (await commands['history.search']({ roots: [root], query }))[0]?.excerpt.join('')
  expect(await excerpt('both')).toBe('Done. Result Both src/**/*.ts pass')
  expect(await excerpt('result both src')).toBe('Done. Result Both src/**/*.ts pass')
  expect(await excerpt('eight')).toBe('Is 2 ** 3 `eight`?')
})

test('clearing stored data spares what is in use and what is not ours, and work goes on after it', async () => {
  const started = await startSession({ 'kept.txt': 'mine' }, { allowedTools: ['Bash', 'Write'] })
  const { commands, session, open, root, home, model } = started
  const clear = (
    kind: Parameters<(typeof commands)['storage.clear']>[0]['kind'],
    onlyOld = false,
    images: string[] = [],
  ) => commands['storage.clear']({ kind, onlyOld, images })
  const images = await Promise.all(
    [1, 2, 3].map(async (shade) =>
      commands['image.add']({ name: 'a', bytes: png(2, 2, () => [shade, 0, 0]) }),
    ),
  )
  const pictures = () => filesUnder(path.join(home, '.costrict/coppice/blobs/permanent'))
  writeFiles(home, { [transcriptPath('.costrict', root)]: 'theirs' })

  model.script(done, write('a.txt'), bash('echo x > b.txt'), done)
  const other = await open()
  await commands['session.send']({ ...other.at, text: 'Old', images: [images[0]!], when: 'now' })
  await other.idle()
  await commands['session.unsubscribe'](other.at)
  await commands['session.send']({ ...session.at, text: 'Go', images: [images[1]!], when: 'now' })
  await expect(clear('undo')).rejects.toThrow('storage-busy')
  await session.idle()

  for (const file of pictures()) utimesSync(file, 1, 1)
  await clear('sessions', true, [images[2]!.blob])
  expect([logFiles(home).length, pictures().length]).toEqual([2, 3])
  expect(await clear('sessions')).toBe(1)
  expect((await commands['session.list']({ root })).map(({ id }) => id)).toEqual([session.at.sessionId])
  expect(existsSync(path.join(home, transcriptPath('.costrict', root)))).toBe(true)
  for (const kind of ['undo', 'snapshots'] as const) {
    expect((await commands['storage.measure']({ kind })).bytes).toBeGreaterThan(0)
    await clear(kind)
    expect((await commands['storage.measure']({ kind })).bytes).toBe(0)
  }
  expect(pictures().map((file) => path.basename(file))).toEqual([images[1]!.blob])

  model.script(bash('echo theirs > kept.txt'), done)
  await session.run()
  expect(await commands['session.diff']({ ...session.at, path: 'kept.txt' })).toMatchObject({
    before: 'mine',
  })
})

test('no image is cleared while a folder of sessions cannot be listed', async () => {
  const { commands, home } = await startSession()
  const { blob } = await commands['image.add']({ name: 'a', bytes: png(2, 2, () => [1, 0, 0]) })
  const image = path.join(home, '.costrict/coppice/blobs/permanent', blob)
  utimesSync(image, 1, 1)
  writeFiles(home, { '.costrict/projects/.DS_Store': '' })
  // A link to itself stops root too, which permissions would not.
  const closed = path.join(home, '.costrict/projects/closed')
  symlinkSync(closed, closed)
  const clear = () => commands['storage.clear']({ kind: 'sessions', onlyOld: false, images: [] })

  await expect(clear()).rejects.toThrow(closed)
  expect(existsSync(image)).toBe(true)
  rmSync(closed)
  await clear()
  expect(existsSync(image)).toBe(false)
})
