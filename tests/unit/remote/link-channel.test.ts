import { setImmediate as nextTurn } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Channel, MAX_MESSAGE_BYTES } from '../../../src/main/engine/link/channel'
import { Wire } from '../../../src/main/engine/link/wire'
import { type Cable, makeCable } from '../../support/link'

function makeEnds() {
  const got: [string[], string[]] = [[], []]
  const [near, far] = got.map((texts) => new Channel((text) => texts.push(text))) as [Channel, Channel]
  function join(cable: Cable) {
    near.hangUp()
    far.hangUp()
    const counts = [far.received, near.received] as const
    return Promise.race([near.run(new Wire(cable.near), counts[0]), far.run(new Wire(cable.far), counts[1])])
  }
  async function finish(count: number) {
    const cable = makeCable()
    void join(cable)
    for (let turn = 0; got.flat().length < count && turn < 10_000; turn++) await nextTurn()
    await nextTurn()
    cable.cut()
  }
  return { got, near, far, join, finish }
}

test('wherever the stream is cut, each message arrives once, and in order within its lane', async () => {
  const message = fc.record({
    isFromFar: fc.boolean(),
    lane: fc.constantFrom(undefined, 'a', 'b'),
    length: fc.oneof(fc.nat(20), fc.nat(20), fc.integer({ min: 10_000, max: 500_000 })),
  })
  const limit = fc.oneof(fc.nat(60), fc.nat(100_000), fc.nat(1_500_000))
  const round = fc.record({
    messages: fc.array(message, { maxLength: 8 }),
    limits: fc.tuple(limit, limit),
    turns: fc.nat(12),
  })
  const property = fc.asyncProperty(fc.array(round, { maxLength: 8 }), async (rounds) => {
    const { got, near, far, join, finish } = makeEnds()
    const sent: [string[], string[]] = [[], []]
    for (const { messages, limits, turns } of rounds) {
      void join(makeCable(limits, turns % 2 === 0))
      for (const { isFromFar, lane, length } of messages) {
        const text = `${lane ?? '-'}${sent.flat().length}${'字'.repeat(length % 7)}${'x'.repeat(length)}`
        sent[isFromFar ? 0 : 1].push(text)
        expect((isFromFar ? far : near).send(text, { lane })).toBe(true)
      }
      for (let turn = 0; turn < turns; turn++) await nextTurn()
    }
    await finish(sent.flat().length)
    const byLane = (texts: string[]) =>
      ['-', 'a', 'b'].flatMap((lane) => texts.filter((text) => text[0] === lane))
    const [actual, expected] = [got, sent].map((sides) => sides.map(byLane).join('|'))
    return actual === expected
  })
  await fc.assert(property, { seed: 20_270_101, numRuns: 40 })
})

test('a large message lets others pass, except those of its own lane', async () => {
  const { got, near, finish } = makeEnds()
  near.send('L'.repeat(8_000_000), { lane: 'upload' })
  near.send('after', { lane: 'upload' })
  near.send('M'.repeat(500_000), { lane: 'other' })
  near.send('stop', { lane: 'stop' })
  await finish(4)
  expect(got[1].map((text) => text.slice(0, 5))).toEqual(['stop', 'MMMMM', 'LLLLL', 'after'])
})

test('a withdrawn message is never delivered, also when a part of it has arrived', async () => {
  const { got, near, join, finish } = makeEnds()
  near.send('W'.repeat(100_000), { lane: 'click', canWithdraw: true })
  near.send('kept')
  await join(makeCable([50_000, Infinity]))
  near.withdraw()
  await finish(1)
  expect(got[1]).toEqual(['kept'])
})

test(
  'the buffer is bounded, and has room again once the other end has caught up',
  { tags: 'slow' },
  async () => {
    const { near, finish } = makeEnds()
    expect(near.send('x'.repeat(MAX_MESSAGE_BYTES + 1))).toBe(false)
    const text = 'x'.repeat(4_000_000)
    let count = 0
    while (near.send(text)) count++
    expect(count).toBe(33)
    await finish(2)
    expect(near.send(text)).toBe(true)
  },
)
