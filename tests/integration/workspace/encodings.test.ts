import { readFileSync } from 'node:fs'
import path from 'node:path'
import iconv from 'iconv-lite'
import { expect, test } from 'vitest'
import type { TextContent } from '#contract/review'
import { startEngine, startSession } from '../../support/engine'
import { call, messageText } from '../../support/model-server'
import { play } from '../../support/play'
import { bash, done } from '../../support/steps'

const BYPASS = { permissionMode: 'bypassPermissions' } as const
const CAUSE_AND_REMEDIES = /not (valid )?UTF-8.*encoding set.*files\.encoding/s
const naming = (encoding: string) => ({ '.costrict/settings.json': JSON.stringify({ files: { encoding } }) })
const step = (...calls: ReturnType<typeof call>[]) => ({ calls, undeclared: true })
const korean = (text: string) => iconv.encode(text, 'euc-kr')

test('every editing tool keeps the encoding that Read named, after a resume too, and diffs show it', async () => {
  const first = await startSession({ 'a.c': korean('// 주석\none\n') }, BYPASS)
  await play(first, [step(call('Read', { file_path: 'a.c', encoding: 'euc-kr' }))])
  await first.engine.close()

  const { open, commands } = await startEngine(first.world, BYPASS)
  const session = await open(first.session.at.sessionId)
  const patch = (body: string) => call('apply_patch', { input: `*** Begin Patch\n${body}\n*** End Patch` })
  const edit = (from: string, to: string) => ({ old_string: from, new_string: to })
  for (const [change, expected] of [
    [call('Edit', { file_path: 'a.c', ...edit('one', '하나') }), '// 주석\n하나\n'],
    [call('MultiEdit', { file_path: 'a.c', edits: [edit('하나', '둘'), edit('둘', '셋')] }), '// 주석\n셋\n'],
    [call('Write', { file_path: 'a.c', content: '// 주석\n넷\n' }), '// 주석\n넷\n'],
    [patch('*** Update File: a.c\n-넷\n+다섯'), '// 주석\n다섯\n'],
  ] as const) {
    expect((await play({ model: first.model, session }, [step(change)])).failed).toEqual([])
    expect(readFileSync(path.join(first.root, 'a.c'))).toEqual(korean(expected))
  }
  const at = { ...session.at, path: 'a.c' }
  expect(await commands['session.diff'](at)).toMatchObject({ after: '// 주석\n다섯\n' })
  expect(await commands['changes.compare']({ ...at, scope: { kind: 'session' } })).toMatchObject({
    before: { text: '// 주석\none\n' },
  })

  await play({ model: first.model, session }, [
    step(patch('*** Update File: a.c\n*** Move to: b.c\n-다섯\n+여섯')),
    step(call('Edit', { file_path: 'b.c', ...edit('여섯', '일곱') })),
  ])
  expect(readFileSync(path.join(first.root, 'b.c'))).toEqual(korean('// 주석\n일곱\n'))
})

test.each([
  ['shift_jis', 'ファイルがありません'],
  ['big5', '找不到檔案'],
  ['windows-1251', 'Файл не найден'],
])(
  'output in %s is never guessed, and is read among UTF-8 lines once it is named',
  async (encoding, text) => {
    const log = iconv.encode(`${text}\r\n`, encoding)
    const steps = [bash('echo 开始; cat log; echo 结束')]
    const [unnamed] = (await play(await startSession({ log }, BYPASS), steps)).texts
    expect(unnamed).toContain(`开始\n${log.toString().trimEnd()}\n结束`)
    expect(unnamed).toMatch(CAUSE_AND_REMEDIES)
    const [named] = (await play(await startSession({ log, ...naming(encoding) }, BYPASS), steps)).texts
    expect(named).toBe(`开始\n${text}\n结束\n\nExit code 0.`)
  },
)

test('instructions that are not UTF-8 are loaded with the cause and the remedies', async () => {
  const { model, session } = await startSession({ 'AGENTS.md': korean('Use tabs. 주석') })
  model.script(done)
  await session.run()
  const told = messageText(model.requests[0]!.messages[1]!)
  expect(told).toContain('Use tabs. \ufffd')
  expect(told).toMatch(CAUSE_AND_REMEDIES)
})

test('a subagent that is not UTF-8 is reported, and loads once its encoding is named', async () => {
  const agent = korean('---\nname: helper\ndescription: 도우미\n---\nHelp.\n')
  const { engine, commands, root } = await startSession({ '.costrict/agents/helper.md': agent })
  const { extensions } = engine.projects.get(root)
  expect((await extensions.current()).problems.agents).toMatchObject([
    { detail: expect.stringMatching(/not UTF-8.*files\.encoding/) },
  ])
  await commands['files.setEncoding']({ root, encoding: 'euc-kr' })
  expect((await extensions.current()).agents).toContainEqual(
    expect.objectContaining({ description: '도우미' }),
  )
})

test('the editor saves no replacement character, and keeps both forms of a character', async () => {
  const content = (word: string) => Buffer.from(`\x87\x90 ${word} \x81\xe0\r\n`, 'latin1')
  const { commands, session, root } = await startSession({ f: content('old') })
  const at = { ...session.at, path: 'f' }
  const garbled = (await commands['files.read'](at)) as TextContent
  expect(garbled).toMatchObject({ editable: false, lossless: false })
  const save = (text: string, encoding?: string) =>
    commands['files.save']({ ...at, text, encoding, baseHash: garbled.hash })
  await expect(save(garbled.text)).rejects.toMatchObject({ code: 'file-not-editable' })
  await expect(save(garbled.text, 'shift_jis')).rejects.toMatchObject({ code: 'file-encoding' })
  await expect(save('', 'klingon')).rejects.toMatchObject({ code: 'bad-request' })

  await commands['files.setEncoding']({ root, encoding: 'shift_jis' })
  expect(await commands['files.read'](at)).toMatchObject({ text: '≒ old ≒\n', editable: true })
  await save('≒ new ≒\n')
  expect(readFileSync(path.join(root, 'f'))).toEqual(content('new'))
})
