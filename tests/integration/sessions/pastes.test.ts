import { readdirSync, rmSync, utimesSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { joinPastes } from '#contract/pastes'
import { KEY, startSession } from '../../support/engine'
import { call, type ChatRequest, lastResult, messageText } from '../../support/model-server'

const LOG = Array.from({ length: 3000 }, (_, at) => `12:00:00 INFO 请求 ${at + 1} was served in time`).join(
  '\n',
)

/** Reads the middle of the paste that was named last. */
function readPaste({ messages }: ChatRequest) {
  const named = [
    ...messages
      .map(messageText)
      .join('\n')
      .matchAll(/limit: (.*\.txt)/g),
  ]
  return { calls: [call('Read', { file_path: named.at(-1)![1], offset: 1500, limit: 2 })] }
}

test('a long paste stays out of the request, and the agent reads it in parts without approval, in a fork too', async () => {
  const { root, model, commands, session, open } = await startSession()
  const blob = await commands['paste.add']({ text: `key=${KEY}\n${LOG}` })
  model.script(readPaste, { text: 'All is well.' })
  await session.run(joinPastes('What is wrong?', [{ blob, lines: 3001 }]))
  const first = JSON.stringify(model.requests[0]!.messages)
  expect(first).toMatch(/请求 1 was.*请求 3000 was/)
  expect(first).not.toContain('请求 1500 was')
  expect(first).not.toContain(KEY)
  expect(lastResult(model.requests[1]!)).toContain('请求 1500 was')
  expect((await commands['history.markdown'](session.at)).text).toContain('[Pasted text, 3001 lines]')

  const fork = await open((await commands['session.fork'](session.at)).id)
  await commands['session.delete'](session.at)
  model.script(readPaste, { text: 'Still well.' })
  await fork.run('Look again')
  expect(fork.results()).toMatchObject([{ status: 'ok', text: expect.stringContaining('请求 1500 was') }])
  expect((await commands['session.list']({ root }))[0]!.title).toBe('What is wrong? (2)')
})

test('a paste is kept while a session or a draft names it, and is cleared with them', async () => {
  const { home, model, commands, session } = await startSession()
  const [sent, drafted, unused] = await Promise.all(
    ['sent', 'drafted', 'unused'].map((name) => commands['paste.add']({ text: `${name}\n${LOG}` })),
  )
  model.script({ text: 'Seen.' }, readPaste, { text: 'Read.' })
  await session.run(joinPastes('', [{ blob: sent!, lines: 3001 }]))

  const folder = path.join(home, '.costrict/coppice/blobs/permanent')
  for (const name of readdirSync(folder)) utimesSync(path.join(folder, name), 1, 1)
  await commands['storage.clear']({ kind: 'sessions', onlyOld: true, images: [drafted!] })
  expect(new Set(readdirSync(folder))).toEqual(new Set([sent, drafted]))
  expect(await commands['paste.read']({ blob: unused! })).toBeNull()

  rmSync(path.join(home, '.costrict/coppice/output'), { recursive: true })
  await session.run('And now?')
  expect(session.results()).toMatchObject([{ status: 'ok' }])
})
