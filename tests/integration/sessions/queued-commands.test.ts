import { PassThrough } from 'node:stream'
import { expect, test } from 'vitest'
import { startSession, until } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { messageText } from '../../support/model-server'
import { commitAll } from '../../support/repository'
import { writeFiles } from '../../support/scratch'

async function duringTurn(files: Record<string, string> = {}) {
  const started = await startSession(files)
  const { model, commands, session } = started
  const reply = new PassThrough({ encoding: 'utf8' })
  model.script({ text: reply })
  await session.send('First')
  await until(() => model.requests.length === 1)
  return {
    ...started,
    queue: (text: string) => commands['typed.queue']({ ...session.at, text }),
    finish: () => (reply.end('The first answer.'), session.idle()),
    returned: () => session.state().returned.map(({ text }) => text),
  }
}

test('queued commands wait their turn, and run in order with the messages', async () => {
  const { model, session, queue, finish } = await duringTurn()
  for (const text of ['/compact the fox', '/effort low', '!echo checked; exit 1', '/model other'])
    await queue(text)
  await session.send('Second', 'queue')
  await queue('/plan next')
  expect(session.state()).toMatchObject({ mode: 'default', queue: { length: 6 } })
  expect(session.entries('shell-start')).toEqual([])

  model.script(
    { text: 'A summary.' },
    () => ({ text: `The mode is ${session.state().mode}.` }),
    () => ({ text: `The mode is ${session.state().mode}.` }),
  )
  await finish()
  const sent = model.requests.map(({ messages }) => messageText(messages.at(-1)!))
  expect(sent[1]).toContain('the fox')
  expect(sent[2]).toMatch(/checked.*Exit code 1.*Second$/s)
  expect(sent[3]).toMatch(/\nnext$/)
  expect(model.requests.map((request) => request.model)).toEqual([
    'test-model',
    'test-model',
    'other',
    'other',
  ])
  expect(session.entries('assistant').map(({ text }) => text)).toEqual([
    'The first answer.',
    'The mode is default.',
    'The mode is plan.',
  ])
  expect(session.state()).toMatchObject({ queue: [], returned: [] })
})

test('a queued /rename, /add-dir, /review and /goal each take effect in their turn', async () => {
  const { root, model, commands, session, queue, finish } = await duringTurn({ 'a.txt': 'a\n' })
  commitAll(root)
  writeFiles(root, { 'a.txt': 'b\n' })
  const folder = scratchFolder()
  await commands['checks.save']({ root, commands: ['true'] })
  for (const text of ['/rename Taxes', `/add-dir "${folder}"`, '/review the rounding', '/goal Add tax'])
    await queue(text)
  model.script({ text: 'No findings.' }, { text: 'Added.' })
  await finish()
  expect(session.state()).toMatchObject({ queue: [], returned: [] })
  expect(session.entries('title').at(-1)!.title).toBe('Taxes')
  const [, review, goal] = model.requests.map(({ messages }) => messages.map(messageText).join())
  expect(review).toContain('the rounding')
  expect(goal).toContain('Add tax')
  expect(JSON.stringify(await commands['permissions.view'](session.at))).toContain(JSON.stringify(folder))
  expect(session.entries('goal')).not.toEqual([])
})

test('Stop gives back commands and messages in order, and runs none', async () => {
  const { commands, session, queue, returned } = await duringTurn()
  await queue('/plan A')
  await session.send('B', 'queue')
  await queue('!touch C')
  await commands['session.stop'](session.at)
  expect(returned()).toEqual(['/plan A', 'B', '!touch C'])
  expect(session.state().mode).toBe('default')
})

test('Stop ends a queued command that runs, and gives back what follows it', async () => {
  const { commands, session, queue, finish, returned } = await duringTurn()
  await queue('!echo started; sleep 60')
  await session.send('B', 'queue')
  const finishing = finish()
  await until(() => session.streamed().includes('started'))
  await commands['session.stop'](session.at)
  await finishing
  expect(await until(() => session.entries('shell-end')[0])).toMatchObject({ ended: 'stopped' })
  expect(returned()).toEqual(['B'])
})

test.each([
  ['/model gone::x', { refusal: { code: 'provider-missing' } }],
  ['/goal Add tax', { refusal: { code: 'no-checks' } }],
  ['/fork', { isDue: true }],
])('%s comes back with the reason, and what follows it is not sent', async (text, reason) => {
  const { model, session, queue, finish } = await duringTurn()
  await queue(text)
  await session.send('B', 'queue')
  await finish()
  expect(session.state().returned).toMatchObject([{ text, ...reason }, { text: 'B' }])
  expect(model.requests).toHaveLength(1)
})

test('a name that is no command gets the names that may be meant, and a path or a sentence gets none', async () => {
  const { root, commands } = await startSession({ '.claude/commands/deploy.md': 'Deploy it.' })
  const expected = {
    '/compcat': ['compact'],
    '/compcat keep the tax rules': ['compact'],
    '/depoly staging': ['deploy'],
    '/frobnicate': [],
    '/deploy staging': null,
    '/Compact': null,
    '/coppice-help what is a goal?': null,
    '/usr/bin/x is broken': null,
    '/tmp': null,
    '/index.html': null,
    '// a comment': null,
    '/login returns a 500': null,
    '/tmp is full, clean it': null,
    '/data is full': null,
    '/models returns 500': null,
  }
  for (const [text, similar] of Object.entries(expected))
    expect(await commands['typed.checkName']({ root, text }), text).toEqual(similar)
})
