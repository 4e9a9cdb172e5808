import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { KEY, startEngine, startSession, until } from '../../support/engine'
import { call, lastResult, messageText, results } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { filesHolding } from '../../support/stored'

const EVERYTHING = { allowedTools: ['Read', 'Edit', 'Bash'] }
const WAIT_FOR_GO = 'echo started; while [ ! -e go ]; do sleep 0.02; done; echo finished'

describe('the loop', () => {
  test('goes on until the model calls no tool, and each request only extends the last', async () => {
    const { model, session, root } = await startSession({ 'a.txt': 'one\n' }, EVERYTHING)
    model.script(
      { text: 'Reading.', calls: [call('Read', { file_path: 'a.txt' })] },
      { calls: [call('Edit', { file_path: 'a.txt', old_string: 'one', new_string: 'two' })] },
      { calls: [call('Bash', { command: 'cat a.txt' })] },
      { text: 'Done.' },
      { text: 'Again.' },
    )
    expect((await session.run()).outcome).toBe('done')
    await session.run('More')

    expect(readFileSync(path.join(root, 'a.txt'), 'utf8')).toBe('two\n')
    expect(lastResult(model.requests[3]!)).toContain('two')
    for (const [index, request] of model.requests.slice(1).entries()) {
      const before = model.requests[index]!
      expect(request.tools).toEqual(before.tools)
      expect(request.messages.slice(0, before.messages.length)).toEqual(before.messages)
    }
    expect(JSON.stringify(model.requests[0]).length).toBeLessThan(16_000)
    expect(session.numbered().map(({ seq }) => seq - session.snapshot.seq)).toEqual(
      session.numbered().map((_, index) => index + 1),
    )
  })

  test('runs neighbouring reads together and changes in order', async () => {
    const { model, session, world } = await startSession({}, { allowedTools: ['Bash'] })
    writeFiles(world.home, { one: '1', two: '2' })
    model.script(
      {
        calls: [
          call('Read', { file_path: path.join(world.home, 'one') }),
          call('Read', { file_path: path.join(world.home, 'two') }),
          call('Bash', { command: 'sleep 0.1; echo first >> order' }),
          call('Bash', { command: 'echo second >> order' }),
          call('Read', { file_path: 'order' }),
        ],
      },
      { text: 'Done.' },
    )
    await session.send('Go')
    // Both reads are waiting at once, and the command behind them has not begun.
    await until(() => session.state().questions.length === 2)
    expect(existsSync(path.join(world.root, 'order'))).toBe(false)
    await session.decide('once')
    await session.decide('once')
    await session.idle()
    expect(lastResult(model.requests[1]!)).toMatch(/first[\s\S]*second/)
  })

  test('an unknown tool, bad arguments and a failing tool each become a result', async () => {
    const { model, session } = await startSession({ 'a.txt': 'one\ntwo\n' })
    model.script(
      {
        undeclared: true,
        calls: [
          call('Teleport', {}),
          call('Read', { path: 7 }),
          call('Read', { file_path: 'absent.txt' }),
          call('LS', ''),
          call('Read', { file_path: 'a.txt', offset: '2', limit: null }),
        ],
      },
      { text: 'Done.' },
    )
    expect((await session.run()).outcome).toBe('done')
    const [unknown, invalid, failed, blank, mended] = results(model.requests[1]!)
    expect(unknown).toMatch(/no tool named "Teleport".*Read/)
    expect(invalid).toMatch(/not valid[\s\S]*file_path/)
    expect(failed).toContain('absent.txt')
    expect(blank).toContain('a.txt')
    expect(mended).toContain('two')
    expect(mended).not.toContain('one')
  })

  test('a cut-off call is never run, and its repeats are bounded', async () => {
    const { model, session, root } = await startSession({}, EVERYTHING)
    const cut = (content: string) => ({
      calls: [call('Write', `{"file_path":"a.txt","content":"${content}`)],
    })
    model.script(...['half', 'a half', 'another', 'one more', 'yet another'].map(cut))
    expect((await session.run()).outcome).toBe('repeating')
    expect(lastResult(model.requests[1]!)).toContain('smaller pieces')
    expect(existsSync(path.join(root, 'a.txt'))).toBe(false)
  })

  test('pauses at the step limit, and Continue goes on', async () => {
    const { model, session, commands } = await startSession({}, { maxTurns: 2 })
    model.script({ calls: [call('LS')] }, { calls: [call('Glob', { pattern: '*' })] }, { text: 'Done.' })
    expect((await session.run()).outcome).toBe('step-limit')
    expect(model.requests).toHaveLength(2)
    await commands['session.continue'](session.at)
    expect((await session.idle()).outcome).toBe('done')
  })

  test('pauses after five identical calls with one result, but not when the result changes', async () => {
    const { model, session, commands } = await startSession({}, EVERYTHING)
    const counting = { calls: [call('Bash', { command: 'echo x >> tally; wc -l < tally' })] }
    const same = { calls: [call('LS')] }
    model.script(counting, counting, counting, counting, same, same, same, same, same, { text: 'Done.' })
    expect((await session.run()).outcome).toBe('repeating')
    expect(model.requests).toHaveLength(9)
    await commands['session.continue'](session.at)
    expect((await session.idle()).outcome).toBe('done')
    expect(messageText(model.requests[9]!.messages.at(-1)!)).toContain('You were paused')
  })

  test('finds deferred tools with ToolSearch and runs them through CallTool or directly', async () => {
    const { model, session } = await startSession({}, EVERYTHING)
    const task_id = () => session.state().jobs[0]!.id
    model.script(
      { calls: [call('Bash', { command: WAIT_FOR_GO, run_in_background: true })] },
      {
        calls: [
          call('ToolSearch', { query: 'select:TaskOutput' }),
          call('ToolSearch', { query: 'stop job' }),
        ],
      },
      () => ({
        calls: [call('CallTool', { name: 'TaskOutput', input: { task_id: task_id(), block: false } })],
      }),
      () => ({ undeclared: true, calls: [call('TaskStop', { task_id: task_id() })] }),
      { text: 'Done.' },
    )
    await session.run()
    expect(model.requests[0]!.tools!.map((tool) => tool.function.name)).not.toContain('TaskOutput')
    expect(results(model.requests[2]!).slice(1)).toEqual([
      expect.stringMatching(/"TaskOutput".*task_id/),
      expect.stringContaining('"TaskStop"'),
    ])
    expect(session.results().slice(3)).toMatchObject([
      { tool: 'TaskOutput', status: 'ok' },
      { tool: 'TaskStop', status: 'ok' },
    ])
    expect(session.state().jobs[0]!.status).toBe('stopped')
  })

  test('passes on the task list and the answers to a question', async () => {
    const { model, session, commands } = await startSession()
    const todos = [{ content: 'Pick a database', status: 'in_progress', activeForm: 'Picking' }]
    const questions = [{ question: 'Which one?', options: [{ label: 'SQLite' }, { label: 'Postgres' }] }]
    model.script(
      { calls: [call('TodoWrite', { todos }), call('AskUserQuestion', { questions })] },
      { text: 'Done.' },
    )
    await session.send('Go')
    const answer = { kind: 'choice' as const, answers: { 'Which one?': 'Postgres' } }
    await commands['session.answer']({ ...session.at, questionId: (await session.question()).id, answer })
    await session.idle()
    expect(lastResult(model.requests[1]!)).toContain('Answer: Postgres')
    expect((await commands['session.subscribe'](session.at)).transcript.todos).toEqual(todos)
  })

  test('keeps the key out of commands, results, events and the log', async () => {
    const { model, session, home, events } = await startSession({ 'app.conf': `KEY=${KEY}\n` }, EVERYTHING)
    model.script(
      { calls: [call('Bash', { command: 'env; cat app.conf' }), call('Read', { file_path: 'app.conf' })] },
      { text: 'Done.' },
    )
    await session.run('Look at @app.conf')
    expect(results(model.requests[1]!)[0]).not.toContain('OPENAI_API_KEY')
    expect(JSON.stringify([model.requests, events])).not.toContain(KEY)
    // Undo's copy of the user's own file has to be exact.
    expect(filesHolding(home, KEY).filter((file) => !/[\\/]snapshots[\\/]/.test(file))).toEqual([])
  })

  test('a key that was hidden from the model is not overwritten by its placeholder', async () => {
    const { model, session, root } = await startSession({ 'app.conf': `KEY=${KEY}\n` }, EVERYTHING)
    model.script(
      { calls: [call('Read', { file_path: 'app.conf' })] },
      (request) => ({
        calls: [call('Write', { file_path: 'app.conf', content: `${lastResult(request)}\nA=1` })],
      }),
      { text: 'Done.' },
    )
    await session.run()
    expect(lastResult(model.requests[2]!)).toContain('would destroy that key')
    expect(readFileSync(path.join(root, 'app.conf'), 'utf8')).toBe(`KEY=${KEY}\n`)
  })
})

describe('stopping', () => {
  test('ends a stream and keeps the text so far', async () => {
    const { model, session, commands } = await startSession()
    model.script({ text: 'Half a thought', calls: [call('LS')], hang: true }, { text: 'Done.' })
    await session.send('Go')
    await until(() => session.streamed().includes('Half a thought'))
    await commands['session.stop'](session.at)
    expect((await session.idle()).outcome).toBe('stopped')
    expect(session.entries('assistant')).toMatchObject([
      { text: 'Half a thought', calls: [], finish: 'interrupted' },
    ])
    expect((await session.run('Go on')).outcome).toBe('done')
  })

  test('before any text leaves no empty reply in later requests', async () => {
    const { model, session, commands } = await startSession()
    model.script({ hang: true }, { text: 'Done.' })
    await session.send('First')
    await until(() => model.requests.length === 1)
    await commands['session.stop'](session.at)
    expect((await session.run('Second')).outcome).toBe('done')
    expect(model.requests[1]!.messages.map(({ role }) => role)).toEqual(['system', 'user'])
  })

  test('ends a command and answers every call of the reply', async () => {
    const { model, session, commands, root } = await startSession({}, EVERYTHING)
    model.script(
      {
        calls: [
          call('Bash', { command: WAIT_FOR_GO }),
          call('Write', { file_path: 'late.txt', content: 'x' }),
        ],
      },
      { text: 'Done.' },
    )
    await session.send('Go')
    await until(() => session.streamed().includes('started'))
    await commands['session.stop'](session.at)
    expect(session.results().map(({ status }) => status)).toEqual(['cancelled', 'cancelled'])
    expect(existsSync(path.join(root, 'late.txt'))).toBe(false)
    expect((await session.run('Go on')).outcome).toBe('done')
    expect(results(model.requests[1]!)[0]).toContain('started')
  })
})

describe('steering', () => {
  test('cuts the reply short, and the session never looks idle in between', async () => {
    const { model, session } = await startSession()
    model.script({ text: 'Using tabs', hang: true }, { text: 'Using spaces.' })
    await session.send('Format it')
    await until(() => session.streamed().includes('Using tabs'))
    await session.run('Use spaces')
    expect(session.entries('turn-end').map(({ outcome }) => outcome)).toEqual(['steered', 'done'])
    expect(messageText(model.requests[1]!.messages.at(-1)!)).toMatch(/Use spaces$/)
    const working = session
      .numbered()
      .flatMap(({ event }) => (event.type === 'state' ? event.state.workingSince !== null : []))
    expect(working.slice(working.indexOf(true), -1)).not.toContain(false)
  })

  test('cancels a pending approval and the calls behind it', async () => {
    const { model, session, root } = await startSession()
    model.script(
      { calls: [call('Bash', { command: 'touch one' }), call('Bash', { command: 'touch two' })] },
      { text: 'Understood.' },
    )
    await session.send('Go')
    await session.question()
    await session.run('No, wait')
    expect(session.state().questions).toEqual([])
    expect(results(model.requests[1]!)).toEqual([
      expect.stringContaining('new message'),
      expect.stringContaining('new message'),
    ])
    expect(existsSync(path.join(root, 'one'))).toBe(false)
  })

  test('moves a running command to the background, and the model learns when it ends', async () => {
    const { model, session, root, commands } = await startSession({}, EVERYTHING)
    model.script(
      { calls: [call('Bash', { command: WAIT_FOR_GO })] },
      { text: 'Meanwhile…' },
      { text: 'Seen.' },
    )
    await session.send('Go')
    await until(() => session.streamed().includes('started'))
    await session.run('Do something else')
    const [job] = session.state().jobs
    expect(job).toMatchObject({ status: 'running' })
    expect(lastResult(model.requests[1]!)).toContain(job!.id)

    writeFiles(root, { go: '' })
    await until(() => session.state().jobs[0]!.status === 'exited')
    await until(() => session.entries('job-end').length === 1)
    const { callId } = session.results()[0]!
    expect((await commands['session.subscribe'](session.at)).transcript.byId[callId]).toMatchObject({
      details: { ended: 'exit', exitCode: 0 },
    })
    expect((await commands['session.callOutput']({ ...session.at, callId })).text.trim()).toBe(
      'started\nfinished',
    )
    await session.run('And now?')
    expect(messageText(model.requests[2]!.messages.at(-1)!)).toContain(`${job!.id} exited with code 0`)
  })

  test('keeps every one of several quick messages, in order', async () => {
    const { model, session } = await startSession()
    const untilLast = (request: object) =>
      JSON.stringify(request).includes('four') ? { text: 'Done.' } : { hang: true }
    model.script(untilLast, untilLast, untilLast, untilLast)
    await Promise.all(['one', 'two', 'three', 'four'].map((text) => session.send(text)))
    expect((await session.idle()).outcome).toBe('done')
    const sent = model.requests.at(-1)!.messages.slice(1).map(messageText).join('\n')
    expect(sent.match(/^(one|two|three|four)$/gm)).toEqual(['one', 'two', 'three', 'four'])
  })
})

describe('the queue', () => {
  test('waits for the end of the turn, and a message can be taken back', async () => {
    const { model, session, commands } = await startSession()
    model.script(
      { calls: [call('Bash', { command: 'touch a' })] },
      { text: 'First done.' },
      { text: 'Second done.' },
    )
    await session.send('First')
    await session.question()
    await session.send('Mistake', 'queue')
    await session.send('Second', 'queue')
    const messageId = session.state().queue[0]!.id
    expect(await commands['session.unqueue']({ ...session.at, messageId })).toEqual({
      text: 'Mistake',
      images: [],
    })
    await session.decide('once')
    await session.idle()
    expect(JSON.stringify(model.requests[1])).not.toContain('Second')
    expect(model.requests[2]!.messages.at(-1)).toEqual({ role: 'user', content: 'Second' })
    expect(session.state().queue).toEqual([])
  })

  test('is returned after Stop, also across a restart, and a fork does not inherit it', async () => {
    const { model, session, commands, engine, world } = await startSession()
    model.script({ hang: true })
    await session.send('First')
    await session.send('Second', 'queue')
    await commands['session.stop'](session.at)
    expect(session.state()).toMatchObject({ workingSince: null, queue: [], returned: [{ text: 'Second' }] })
    const fork = await commands['session.fork'](session.at)
    await engine.close()
    const { open } = await startEngine(world)
    expect((await open(session.at.sessionId)).state().returned).toMatchObject([{ text: 'Second' }])
    expect((await open(fork.id)).state().returned).toEqual([])
  })
})
