import { expect, test } from 'vitest'
import { ENGLISH, isSummaryRequest, sent, smallSession } from '../../support/compaction'
import { call } from '../../support/model-server'
import { done } from '../../support/steps'

const FLAWED = [
  { flaw: 'cut off', summary: { text: 'FLAWED: the user wants', finish: 'length' } },
  { flaw: 'longer', summary: { text: `FLAWED ${ENGLISH.repeat(3)}` } },
]

test.for(FLAWED)(
  '/compact asks again for a summary that is $flaw, and then changes nothing',
  async ({ flaw, summary }) => {
    const { model, session, commands } = await smallSession()
    const compact = () => commands['context.compact']({ ...session.at, focus: '' })
    model.script(done, summary, summary, done, summary, { text: 'A good one.' })
    await session.run('The first task')
    await expect(compact()).rejects.toMatchObject({ detail: expect.stringContaining(flaw) })
    expect(session.entries('summary')).toEqual([])
    expect(await session.run()).toMatchObject({ outcome: 'done' })

    await compact()
    expect(session.entries('summary')).toMatchObject([{ text: 'A good one.' }])
    const [first, second] = model.requests
      .slice(-2)
      .map((request) => Number(/at most (\d+) words/.exec(sent(request))![1]))
    expect(second).toBeLessThan(first!)
  },
)

test.for(FLAWED)(
  'a turn goes on with its last steps in place of a summary that is $flaw',
  async ({ summary }) => {
    const { model, session, play } = await smallSession()
    play(
      [
        ...Array.from({ length: 6 }, (_, at) => ({
          text: ENGLISH.slice(0, 8000),
          calls: [call('Glob', { pattern: `*${at}` })],
        })),
        done,
      ],
      summary,
    )
    expect(await session.run()).toMatchObject({ outcome: 'done' })
    expect(session.entries('summary')[0]).toMatchObject({ isFallback: true })
    expect(
      model.requests
        .filter((request) => !isSummaryRequest(request))
        .map(sent)
        .join(),
    ).not.toContain('FLAWED')
  },
)
