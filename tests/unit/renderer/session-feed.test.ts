import { expect, test } from 'vitest'
import type { CommandReply } from '#contract/commands'
import type { SessionEvent, SessionSnapshot } from '#contract/events'
import { noLive } from '#contract/live'
import { emptyTranscript } from '#contract/transcript'
import { SessionFeed } from '../../../src/renderer/state/session/session-feed'

const idle: SessionSnapshot['state'] = {
  workingSince: null,
  questions: [],
  queue: [],
  returned: [],
  jobs: [],
  running: {},
  retry: null,
  heldElsewhere: false,
  mode: 'default',
  modes: [],
}
const delta = (text: string): SessionEvent => ({ type: 'delta', delta: { text } })

function setUp() {
  const waiting: ((reply: CommandReply<SessionSnapshot>) => void)[] = []
  const published: SessionSnapshot[] = []
  const feed = new SessionFeed(
    () => new Promise((resolve) => waiting.push(resolve)),
    (update) => update.ok && published.push(update.value),
  )
  async function reply(seq: number, text: string): Promise<void> {
    waiting.shift()?.({
      ok: true,
      value: { seq, transcript: emptyTranscript, live: { ...noLive, text }, state: idle },
    })
    await Promise.resolve()
  }
  void feed.sync()
  return { feed, waiting, published, reply }
}

test('events that overtake the snapshot are applied once', async () => {
  const { feed, published, reply } = setUp()
  feed.receive(5, delta('b'))
  feed.receive(6, delta('c'))
  await reply(5, 'ab')
  expect(published.at(-1)?.live.text).toBe('abc')
})

test('a gap fetches one new snapshot and goes on from it', async () => {
  const { feed, waiting, published, reply } = setUp()
  await reply(1, 'a')
  feed.receive(3, delta('c'))
  feed.receive(4, delta('d'))
  expect(waiting).toHaveLength(1)
  await reply(3, 'abc')
  expect(published.map(({ live }) => live.text)).toEqual(['a', 'abc', 'abcd'])
})

test('a delta leaves the transcript untouched', async () => {
  const { feed, published, reply } = setUp()
  await reply(0, '')
  feed.receive(1, delta('a'))
  expect(published[1]?.transcript).toBe(published[0]?.transcript)
})

test('a snapshot that arrives after the session has left the screen is dropped', async () => {
  const { feed, published, reply } = setUp()
  feed.close()
  await reply(0, 'late')
  expect(published).toEqual([])
})
