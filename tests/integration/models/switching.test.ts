import { readFile } from 'node:fs/promises'
import path from 'node:path'
import { expect, test } from 'vitest'
import { KEY, startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { call, results, type Step } from '../../support/model-server'
import { strictServer } from '../../support/remote-model'

const append = (word: string): Step => ({
  reasoning: `Now ${word}.`,
  calls: [call('Bash', { command: `echo ${word} >> ran.txt` }, 'same_id')],
})
const busy: Step = {
  status: 429,
  headers: { 'retry-after-ms': '1' },
  body: { error: { message: 'Slow down.' } },
}

test('a session that switches protocols through 429s, cut streams and stalls runs each tool once', async () => {
  const model = await strictServer({ key: KEY, demands: (id) => (id === 'codex' ? 'responses' : 'chat') })
  const world = {
    home: scratchFolder(),
    root: scratchFolder(),
    model,
    variables: { COPPICE_IDLE_SECONDS: '2' },
  }
  const { open, commands } = await startEngine(world, { allowedTools: ['Bash'] })
  const session = await open()

  const turns: [string, Step[]][] = [
    ['test-model', [busy, { ...append('one'), drop: true }, append('one')]],
    [
      'codex',
      [
        busy,
        { ...append('two'), drop: true },
        append('two'),
        { ...append('three'), hang: true },
        append('three'),
      ],
    ],
    ['test-model', [{ ...append('four'), hang: true }, append('four'), busy]],
    ['codex', [append('five')]],
  ]
  for (const [id, steps] of turns) {
    await commands['session.setModel']({ ...session.at, model: id })
    model.script(...steps, { text: 'Done.' })
    expect(await session.run()).toMatchObject({ outcome: 'done' })
    expect(model.requests.at(-1)?.path).toBe(id === 'codex' ? '/v1/responses' : '/v1/chat/completions')
  }

  expect(await readFile(path.join(world.root, 'ran.txt'), 'utf8')).toBe('one\ntwo\nthree\nfour\nfive\n')
  const last = model.requests.at(-1)!
  expect(results(last)).toHaveLength(5)
  const thoughts = last.responses!.input.flatMap((item) => item.summary?.[0].text ?? [])
  expect(thoughts).toEqual(['Now two.', 'Now three.', 'Now five.'])
}, 90_000)
