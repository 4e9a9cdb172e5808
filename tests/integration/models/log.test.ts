import { expect, test } from 'vitest'
import { readLogEnd, startLog } from '../../../src/main/system/log'
import { scratchFolder } from '../../support/folder'
import { connectedModel, failureFrom, user } from '../../support/remote-model'

test('each failed request is logged with its status, kind, time and attempt, and without a body or key', async () => {
  startLog(scratchFolder())
  const { server, ask } = await connectedModel({ key: 'sk-private-key' })
  const refusal = (status: number) => ({
    status,
    body: { error: { message: 'Echo: sk-private-key, private words' } },
  })
  server.script(refusal(503), refusal(401))
  await failureFrom(ask([user('private words')]))

  const log = await readLogEnd(10_000)
  expect(log).toMatch(/attempt 2\): auth, status 401, after \d+ ms/)
  expect(log).toMatch(/test-model at 127\.0\.0\.1:\d+ \(chat, attempt 1\): server, status 503/)
  expect(log).not.toContain('private')
})
