import { appendFileSync, mkdirSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { applyEntries, emptyTranscript } from '#contract/transcript'
import type { AppModel } from '../../../src/main/desktop/app-model'
import { firstScreen } from '../../../src/main/desktop/first-screen'
import { latestTurns } from '../../../src/main/history/latest-turns'
import { SessionLog } from '../../../src/main/history/session-log'
import { TrustStore } from '../../../src/main/settings/trust'
import { StoragePaths } from '../../../src/main/system/storage/paths'
import { scratchFolder } from '../../support/folder'
import { storeSession } from '../../support/stored-sessions'

function stored(messages: number) {
  const [home, root] = [scratchFolder(), scratchFolder()]
  const storage = new StoragePaths({ HOME: home, USERPROFILE: home })
  const { id } = storeSession(home, root, 'Totals', messages)
  return { root, storage, id, file: path.join(storage.project(root), `${id}.coppice.jsonl`) }
}

test('the rows shown first are the last rows of the whole conversation, and never those of a branch that was left', async () => {
  const { file } = stored(2400)
  const log = await SessionLog.open(file)
  const whole = applyEntries(emptyTranscript, log.path)
  const { order, byId } = applyEntries(emptyTranscript, await latestTurns(file))
  expect(order.length).toBeGreaterThan(40)
  expect(order).toEqual(whole.order.slice(-order.length))
  expect(whole.byId).toMatchObject(byId)

  const again = await log.append({ type: 'user', parts: [{ type: 'text', text: 'Again' }] }, log.path[50]!.id)
  await log.close()
  expect(await latestTurns(file)).toEqual([again])
  appendFileSync(file, '{"type":"assist')
  expect(await latestTurns(file)).toEqual([])
  expect(await latestTurns(stored(100).file)).toEqual([])
})

test('the window is drawn ahead of the engine only for a trusted session that this launch shows again', async () => {
  const { root, storage, id } = stored(4)
  const screen = (launch: object, sessionId = id) => {
    const model = { stored: { tabs: [{ root, sessionId }], activeRoot: root }, state: () => ({}) }
    return firstScreen(model as unknown as AppModel, storage, { options: {}, ...launch })
  }
  expect(await screen({})).toBeNull()
  expect(await screen({ options: { trust: true } })).toMatchObject({ sessions: [{ id, title: 'Totals' }] })

  await new TrustStore(storage.own('trust.json'), () => {}).trust(root)
  mkdirSync(path.join(root, 'other'))
  expect(await screen({})).not.toBeNull()
  expect(await screen({ folder: root, resume: undefined })).not.toBeNull()
  expect(await screen({ folder: path.join(root, 'other') })).toBeNull()
  expect(await screen({ folder: root, resume: true })).toBeNull()
  expect(await screen({}, 'in a worktree')).toBeNull()
})
