import { PassThrough } from 'node:stream'
import { expect, test } from 'vitest'
import { startSession, until } from '../../support/engine'
import { call, lastResult, messageText } from '../../support/model-server'
import { strictServer } from '../../support/remote-model'

test('a side question extends the turn’s request, costs like any other, and leaves no trace', async () => {
  const { model, commands, session } = await startSession({ 'a.txt': 'Apples\n' })
  const reply = new PassThrough({ encoding: 'utf8' })
  model.script(
    { calls: [call('Read', { file_path: 'a.txt' })] },
    { text: reply },
    { text: ['About ', 'apples.'] },
  )
  await session.send('Summarise a.txt')
  await until(() => model.requests.length === 2)
  const logged = session.numbered().filter(({ event }) => event.type === 'entry').length

  const asked = await commands['sideQuestion.ask']({ ...session.at, question: 'What is it about?' })
  expect(asked).toMatchObject({ status: 'answered', answer: 'About apples.' })
  expect(session.state().sideQuestion).toEqual(asked)
  expect(session.streamed()).toContain('About apples.')
  const [, turn, side] = model.requests
  expect(side!.tools).toEqual(turn!.tools)
  expect(side!.messages.slice(0, -1)).toEqual(turn!.messages)
  expect(messageText(side!.messages.at(-1)!)).toMatch(/What is it about\?$/)
  expect(session.numbered().filter(({ event }) => event.type === 'entry')).toHaveLength(logged)

  reply.end('A fruit.')
  expect((await session.idle()).outcome).toBe('done')
  model.script({ text: 'Gladly.' })
  await session.run('Thanks')
  expect(JSON.stringify(model.requests.at(-1))).not.toMatch(/What is it about|About apples/)
  expect((await commands['cost.session'](session.at)).requests).toBe(4)
  await commands['sideQuestion.dismiss'](session.at)
  expect(session.state().sideQuestion).toBeUndefined()
})

test('a side question runs no tool, and leaves a waiting approval as it is', async () => {
  const { model, commands, session } = await startSession()
  const write = call('Write', { file_path: 'b.txt', content: 'b' })
  model.script(
    { calls: [write] },
    { calls: [call('Read', { file_path: 'b.txt' })] },
    { text: 'It writes b.txt.' },
  )
  await session.send('Go')
  const question = await session.question()

  const asked = await commands['sideQuestion.ask']({ ...session.at, question: 'What is this?' })
  expect(asked.answer).toBe('It writes b.txt.')
  expect(lastResult(model.requests[1]!)).toBe('This call has not finished yet.')
  expect(lastResult(model.requests[2]!)).toContain('Not run')
  expect(session.state().questions).toEqual([question])
  expect(session.results()).toEqual([])
})

test('a side question can be stopped, says why it failed, and works before the first message', async () => {
  const { model, commands, session } = await startSession()
  model.script({ text: 'So far', hang: true }, { status: 401 })
  await commands['shell.run']({ ...session.at, command: 'echo fresh output' })
  const asking = commands['sideQuestion.ask']({ ...session.at, question: 'Well?' })
  await until(() => session.streamed().includes('So far'))
  expect(model.requests[0]!.messages.map(messageText)).toEqual([
    expect.stringContaining('Coppice'),
    expect.stringContaining('fresh output'),
  ])
  await commands['sideQuestion.stop'](session.at)
  expect(await asking).toMatchObject({ status: 'stopped', answer: 'So far' })
  expect(await commands['sideQuestion.ask']({ ...session.at, question: 'Now?' })).toMatchObject({
    status: 'failed',
    failure: { kind: 'auth' },
  })
})

test.each(['messages', 'responses'] as const)(
  'a side question about an open call works over %s',
  async (protocol) => {
    const { commands, open } = await startSession()
    const model = await strictServer()
    await commands['provider.save']({
      name: 'p',
      baseUrl: model.url,
      model: 'test-model',
      options: { protocol },
    })
    await commands['provider.setDefault']({ model: 'p::test-model' })
    const session = await open()
    model.script(
      { reasoning: 'Hmm.', calls: [call('Write', { file_path: 'b.txt', content: 'b' })] },
      { reasoning: 'Look.', calls: [call('Read', { file_path: 'b.txt' })] },
      { text: 'It writes b.txt.' },
      { text: 'Done.' },
    )
    await session.send('Go')
    await session.question()
    await commands['shell.run']({ ...session.at, command: 'echo mine' })
    expect((await commands['sideQuestion.ask']({ ...session.at, question: 'Why?' })).answer).toBe(
      'It writes b.txt.',
    )
    await session.decide('once')
    expect((await session.idle()).outcome).toBe('done')
  },
)
