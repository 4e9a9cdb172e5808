import { expect, test } from 'vitest'
import { startEngine, startSession } from '../../support/engine'
import { call } from '../../support/model-server'

test('a turn that fails returns the queue in order, and no later turn sends it', async () => {
  const { model, session, engine, world } = await startSession()
  model.script({ calls: [call('Bash', { command: 'touch a' })] }, { status: 401 }, { text: 'Fine.' })
  await session.send('First')
  await session.question()
  await session.send('Then commit everything', 'queue')
  await session.send('And push', 'queue')
  await session.decide('once')
  expect((await session.idle()).outcome).toBe('failed')
  const returned = [{ text: 'Then commit everything' }, { text: 'And push' }]
  expect(session.state()).toMatchObject({ queue: [], returned })

  expect((await session.run('Something else')).outcome).toBe('done')
  expect(JSON.stringify(model.requests)).not.toContain('commit everything')
  await engine.close()

  const again = await startEngine(world)
  const reopened = await again.open(session.at.sessionId)
  expect(reopened.state()).toMatchObject({ queue: [], returned })
  const messageId = reopened.state().returned[0]!.id
  await again.commands['session.unqueue']({ ...session.at, messageId })
  expect(reopened.state().returned).toMatchObject(returned.slice(1))
})
