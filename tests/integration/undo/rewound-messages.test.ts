import { expect, test } from 'vitest'
import { undoableSession } from '../../support/undo'

test('messages that rewinds left behind open as forks, also after a new message', async () => {
  const { turn, restore, session, commands, open, root } = await undoableSession()
  const [, second, third] = [await turn(), await turn(), await turn()]
  await restore({ kind: 'message', message: third })
  await restore({ kind: 'message', message: second })
  await turn()

  const look = async (sessionId: string) => {
    const { order, byId } = (await open(sessionId)).snapshot.transcript
    const asked = order.flatMap((id) => (byId[id]?.kind === 'user' ? byId[id].text : []))
    return { sessionId, asked, restore: order.find((id) => byId[id]?.kind === 'restore')! }
  }
  const fork = async ({ sessionId, restore }: { sessionId: string; restore: string }) =>
    look((await commands['session.forkRewound']({ root, sessionId, restore })).id)

  const original = await look(session.at.sessionId)
  expect(original.asked).toEqual(['Turn 1', 'Turn 4'])
  const beforeSecondRewind = await fork(original)
  expect(beforeSecondRewind.asked).toEqual(['Turn 1', 'Turn 2'])
  expect((await fork(beforeSecondRewind)).asked).toEqual(['Turn 1', 'Turn 2', 'Turn 3'])
})
