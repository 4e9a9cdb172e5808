import { expect, test } from 'vitest'
import { isSummaryRequest, sent, smallSession } from '../../support/compaction'
import { startEngine } from '../../support/engine'
import { call, type ChatRequest, type Step } from '../../support/model-server'
import { done } from '../../support/steps'

const TASK = 'Read both files piece by piece. 不要修改任何文件。'
const TODOS = {
  calls: [call('TodoWrite', { todos: [{ content: 'Read every piece', status: 'in_progress' }] })],
}

function reads(count: number): Step[] {
  return Array.from({ length: count }, (_, step) => ({
    calls: [call('Read', { file_path: step % 3 ? 'zh.txt' : 'en.txt', offset: 1 + (step % 200) })],
  }))
}

test(
  '500 steps fit a 16,000-token window, and between compactions each request extends the last',
  { tags: 'slow', timeout: 150_000 },
  async () => {
    const { session, model, play } = await smallSession({ files: { 'AGENTS.md': 'Use tabs, always.' } })
    play([TODOS, ...reads(500), done], { text: 'Pieces were read. 已读取若干片段。'.repeat(40) })
    await session.send(TASK)
    await expect.poll(() => session.state().workingSince, { timeout: 120_000, interval: 250 }).toBeNull()

    expect(session.entries('turn-end')).toMatchObject([{ outcome: 'done' }])
    expect(model.violations).toEqual([])
    expect(session.results().filter(({ status }) => status === 'ok')).toHaveLength(501)
    const requests = model.requests.filter((request) => !isSummaryRequest(request))
    for (const kept of [TASK, 'Use tabs, always.', 'Read every piece'])
      expect(sent(requests.at(-1))).toContain(kept)

    const types = session.numbered().flatMap(({ event }) => (event.type === 'entry' ? event.entry.type : []))
    const betweenReplies = types.join(' ').split('assistant')
    const compacted = requests.map((_, index) => /cleared|summary/.test(betweenReplies[index]!))
    for (const [index, request] of requests.entries()) {
      if (index === 0 || compacted[index]) continue
      expect(sent(request).startsWith(sent(requests[index - 1]).slice(0, -1))).toBe(true)
    }
    expect(compacted.filter(Boolean).length).toBeLessThan(250)
    expect(session.entries('summary').length).toBeGreaterThan(1)
    expect(session.entries('summary').length).toBeLessThan(session.entries('cleared').length / 2)
  },
)

test('an unknown window is learned from one refusal, and is still known after a restart', async () => {
  const { session, model, play, world, engine } = await smallSession({
    variables: { COPPICE_CONTEXT_WINDOW: '' },
  })
  play([...reads(16), done])
  expect((await session.run(TASK)).outcome).toBe('done')
  expect(model.violations).toHaveLength(1)

  await engine.close()
  const resumed = await (await startEngine(world)).open(session.at.sessionId)
  play([...reads(10), done])
  expect((await resumed.run('Once more')).outcome).toBe('done')
  expect(model.violations).toHaveLength(1)
  expect(sent(model.requests.at(-1))).toContain(TASK)
})

/** A server with its own tokeniser, whose refusal names no size. */
function counting(perChinese: number, refused: number[]) {
  return (step: Step, request: ChatRequest): Step => {
    const body = JSON.stringify(request)
    const chinese = body.length - body.replace(/[\u3000-\uffff]/g, '').length
    const tokens = Math.ceil(chinese * perChinese + (body.length - chinese) / 3.5)
    if (tokens > 16_000) {
      refused.push(tokens)
      return { status: 400, body: { error: { message: 'Prompt too long' } } }
    }
    const tool_calls = step.calls?.map(({ name, input }, index) => ({
      index,
      function: { name, arguments: JSON.stringify(input) },
    }))
    const choice = { index: 0, delta: { content: step.text, tool_calls }, finish_reason: 'stop' }
    return { chunks: [{ choices: [choice], usage: { prompt_tokens: tokens, completion_tokens: 20 } }] }
  }
}

test('a server that counts a Chinese character as 1.5 tokens refuses nothing', async () => {
  const { session, play } = await smallSession({ contextWindow: Infinity })
  const refused: number[] = []
  play([...reads(70), done], { text: '已读取若干片段。'.repeat(400) }, counting(1.5, refused))
  expect((await session.run(TASK)).outcome).toBe('done')
  expect(refused).toEqual([])
  expect(session.entries('summary')).not.toEqual([])
})

test('refusals that name no size narrow the window down', async () => {
  const { session, play } = await smallSession({
    contextWindow: Infinity,
    variables: { COPPICE_CONTEXT_WINDOW: '' },
  })
  const refused: number[] = []
  play([...reads(24), done], undefined, counting(1.5, refused))
  expect((await session.run(TASK)).outcome).toBe('done')
  expect(refused.length).toBeLessThan(5)
  expect(session.entries('window').at(-1)?.tokens).toBeLessThan(20_000)
})
