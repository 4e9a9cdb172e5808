import { readFileSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { defaultChoice } from '#contract/restores'
import { startCoppice } from '../../support/command-line'
import { environmentOf, startEngine, until } from '../../support/engine'
import { messageText } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { logFiles } from '../../support/stored'
import { bash, edit, treeOf, undoableSession, write } from '../../support/undo'

async function twoTurns() {
  const started = await undoableSession({ 'a.txt': 'zero\n' })
  const first = await started.turn(edit('a.txt', 'zero', 'one'))
  const second = await started.turn(edit('a.txt', 'one', 'two'), write('b.txt', 'b'))
  const sent = () => started.model.requests.at(-1)!.messages.map(messageText).join('\n')
  return { ...started, first, second, sent }
}

describe('rewind', () => {
  test('restores code and conversation, and redo brings both back after a restart', async () => {
    const { root, world, engine, session, model, restore, second, read, sent } = await twoTurns()
    const before = treeOf(root)
    await restore({ kind: 'message', message: second })
    expect(Object.keys(treeOf(root))).toEqual(['a.txt'])
    expect(read('a.txt')).toBe('one\n')
    await engine.close()

    const { commands, open } = await startEngine(world)
    const resumed = await open(session.at.sessionId)
    expect(JSON.stringify(resumed.snapshot.transcript.byId)).not.toContain('Turn 2')
    const preview = await commands['restore.preview']({ ...session.at, target: { kind: 'redo' } })
    await commands['restore.apply']({ ...session.at, ...defaultChoice(preview!) })
    expect(treeOf(root)).toEqual(before)
    model.script({ text: 'Done.' })
    await resumed.run()
    expect(sent()).toContain('Turn 2')
    expect(await commands['restore.preview']({ ...session.at, target: { kind: 'redo' } })).toBeNull()
  })

  test('of the code alone keeps the conversation, and tells the model', async () => {
    const { restore, turn, first, read, sent } = await twoTurns()
    await restore({ kind: 'message', message: first }, { conversation: false })
    await turn()
    expect(read('a.txt')).toBe('zero\n')
    expect(sent()).toMatch(/Turn 2[\s\S]*undone[\s\S]*a\.txt, b\.txt/)
  })

  test('of the conversation alone keeps the files, which a later rewind still takes back', async () => {
    const { root, restore, turn, first, second, read, sent, commands, session, model } = await twoTurns()
    await commands['session.setModel']({ ...session.at, model: 'other-model' })
    await restore({ kind: 'message', message: second }, { items: [] })
    await turn()
    expect(read('a.txt')).toBe('two\n')
    expect(sent()).not.toContain('Turn 2')
    expect(sent()).toContain('Files may still hold later changes')
    expect(model.requests.at(-1)!.model).toBe('other-model')

    await restore({ kind: 'message', message: first })
    expect(treeOf(root)).toEqual({ 'a.txt': expect.stringMatching(/ zero\n$/) })
    await turn()
    expect(model.requests.at(-1)!.messages.map(({ role }) => role)).toEqual(['system', 'user'])
    expect(sent()).toContain('You are Coppice')
  })

  test('then a new message: redo brings the files back, and drops no message', async () => {
    const { restore, redo, turn, second, read, sent } = await twoTurns()
    await restore({ kind: 'message', message: second })
    await turn()
    expect(await redo()).toMatchObject({ conversation: false, restored: ['a.txt', 'b.txt'] })
    await turn()
    expect([read('a.txt'), sent()]).toEqual(['two\n', expect.stringContaining('Turn 3')])
  })

  test('takes in what a stopped command had done', async () => {
    const { root, model, session, commands, restore, first } = await twoTurns()
    model.script(bash('echo x > c.txt; echo started; sleep 600'))
    await session.send('Go')
    await until(() => session.streamed().includes('started'))
    await commands['session.stop'](session.at)
    await restore({ kind: 'message', message: first })
    expect(Object.keys(treeOf(root))).toEqual(['a.txt'])
  })
})

test('a fork from any message has its own id and history, and leaves the original as it is', async () => {
  const { home, commands, session, open, model, second, sent } = await twoTurns()
  const [file] = logFiles(home)
  const original = readFileSync(file!, 'utf8')
  const forkAt = async (messageId: string) => {
    const { id } = await commands['session.fork']({ ...session.at, messageId })
    model.script({ text: 'Done.' })
    expect((await (await open(id)).run('In the fork')).outcome).toBe('done')
    expect(id).not.toBe(session.at.sessionId)
    return sent()
  }
  expect(await forkAt(second)).toMatch(/Turn 1(?![\s\S]*Turn 2)/)
  expect(await forkAt(session.entries('assistant').at(-3)!.id)).toMatch(
    /Turn 2[\s\S]*Edited a\.txt(?![\s\S]*b\.txt)/,
  )
  expect(readFileSync(file!, 'utf8')).toBe(original)
})

describe('under -p', () => {
  async function afterTwoTurns() {
    const started = await twoTurns()
    const env = environmentOf(started.world)
    return {
      ...started,
      run: (task: string) => startCoppice(['-p', '-c', task], { cwd: started.root, env }).finished,
    }
  }

  test('/undo and /redo ask no model, and a conflict is named and exits with 1', async () => {
    const { root, engine, model, run, read } = await afterTwoTurns()
    await engine.close()
    const [before, requests] = [treeOf(root), model.requests.length]
    expect(await run('/undo')).toMatchObject({ code: 0, stdout: expect.stringMatching(/a\.txt\n.*b\.txt/) })
    expect(read('a.txt')).toBe('one\n')
    expect((await run('/redo')).code).toBe(0)
    expect(treeOf(root)).toEqual(before)

    writeFiles(root, { 'a.txt': 'mine\n' })
    expect(await run('/undo')).toMatchObject({ code: 1, stderr: expect.stringMatching(/a\.txt \(conflict/) })
    expect(treeOf(root)).toEqual({ 'a.txt': expect.stringMatching(/ mine\n$/) })
    expect(model.requests).toHaveLength(requests)
  })

  test.each(['/undo', '/redo'])('a restore that was killed half way is settled by %s', async (task) => {
    const { root, home, engine, undo, run } = await afterTwoTurns()
    const before = treeOf(root)
    await undo()
    const after = treeOf(root)
    await engine.close()

    // As a kill leaves it: the intent logged, one file of two written, and a temporary file.
    const [file] = logFiles(home)
    writeFileSync(file!, readFileSync(file!, 'utf8').replace(/\{"type":"restore-end".*\n$/, ''))
    writeFiles(root, { 'b.txt': 'b', '.coppice-3f6c1c1e-5b0a-4c53-9f0e-0a1b2c3d4e5f.tmp': 'half' })

    expect((await run(task)).code).toBe(0)
    expect(treeOf(root)).toEqual(task === '/undo' ? after : before)
    await run(task === '/undo' ? '/redo' : '/undo')
    expect(treeOf(root)).toEqual(task === '/undo' ? before : after)
  })
})
