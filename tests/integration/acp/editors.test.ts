import { existsSync, readFileSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { defaultChoice } from '#contract/restores'
import { makeWorld, startEngine, until } from '../../support/engine'
import { deferred, markdown, one } from '../../support/extensions'
import { scratchFolder } from '../../support/folder'
import { odd } from '../../support/mcp-servers'
import { call, lastResult } from '../../support/model-server'
import { png } from '../../support/pictures'
import { bash, done, settingsFile, write } from '../../support/steps'
import { startEditor } from './editor'

const read = (root: string, name: string) => readFileSync(path.join(root, name), 'utf8')
const choice = { question: 'Which database?', options: [{ label: 'SQLite' }, { label: 'Postgres' }] }

test('an editor trusts a folder and approves an edit, the window undoes it, and the session loads again', async () => {
  const world = await makeWorld({
    '价格.txt': 'price 1\n',
    'check.sh': 'grep -q 2 价格.txt',
    ...settingsFile({ checks: ['sh check.sh'] }),
    '.costrict/skills/ship/SKILL.md': markdown('description: Ships it', 'Ship it.'),
  })
  // The editor knows the folder by a link.
  const cwd = path.join(scratchFolder(), 'shop')
  symlinkSync(world.root, cwd)
  const file = path.join(cwd, '价格.txt')
  const editor = await startEditor(world, [], { fs: { readTextFile: true } })
  expect(editor.introduction).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } })
  const session = await editor.open(cwd)
  const { sessionId } = session
  await editor.agent.request('session/set_config_option', { sessionId, configId: 'effort', value: 'low' })

  const refused = session.prompt('Raise the price')
  const trust = await session.question()
  expect(JSON.stringify(trust.toolCall)).toMatch(/Trust the folder.*Checks, which Coppice runs.*sh check\.sh/)
  trust.choose('deny')
  await expect(refused).rejects.toThrow(/not trusted\. Try again and choose Trust/)
  expect(world.model.requests).toEqual([])

  const todos = [{ content: 'Raise it', status: 'in_progress' }]
  world.model.script(
    {
      reasoning: 'Read first.',
      text: ['I will ', 'look.'],
      calls: [call('Read', { file_path: '价格.txt' }), call('TodoWrite', { todos })],
    },
    one('Edit', { file_path: '价格.txt', old_string: '1', new_string: '2' }),
    done,
  )
  editor.buffers.set(file, 'price 1\nmy unsaved line\n')
  const working = session.prompt('Raise the price')
  ;(await session.question()).choose('trust')
  const { toolCall, options, choose } = await session.question()
  const diff = { type: 'diff', path: file, oldText: 'price 1\n', newText: 'price 2\n' }
  expect(toolCall).toMatchObject({
    kind: 'edit',
    title: 'Edit 价格.txt (unsaved changes)',
    content: [diff, {}],
  })
  expect(options.map(({ kind }) => kind)).toEqual(['allow_once', 'allow_always', 'reject_once'])
  expect(read(cwd, '价格.txt')).toBe('price 1\n')
  choose('once')
  expect(await working).toBe('end_turn')
  expect(read(cwd, '价格.txt')).toBe('price 2\n')
  expect(world.model.requests[0]).toMatchObject({ reasoning_effort: 'low' })
  expect(session.text('agent_thought_chunk')).toBe('Read first.')
  expect(session.text()).toMatch(
    /^I will look\.\n\nDone\.[^]*unsaved changes in the editor[^]*Verdict: passed/,
  )
  const calls = [
    { kind: 'read', status: 'completed', locations: [{ path: file }], rawInput: { file_path: '价格.txt' } },
    { kind: 'think', status: 'completed' },
    {
      toolCallId: toolCall.toolCallId,
      status: 'completed',
      content: [diff],
      locations: [{ path: file, line: 1 }],
    },
    { kind: 'execute', title: 'Check: sh check.sh', status: 'completed' },
  ]
  expect(session.calls().slice(1)).toMatchObject(calls)
  expect(session.updates('plan')).toMatchObject([{ entries: todos }])
  expect(session.updates('session_info_update')).toMatchObject([{ title: 'Raise the price' }])
  const commands = session
    .updates('available_commands_update')
    .at(-1)!
    .availableCommands.map(({ name }) => name)
  expect(commands).toEqual(expect.arrayContaining(['undo', 'goal', 'plan', 'ship']))
  expect(commands).not.toContain('rewind')

  // The editor still has the session open. The folder is trusted for the window too.
  const window = await startEngine(world, { trust: false })
  const { at, snapshot } = await window.open(sessionId)
  expect(snapshot.state.heldElsewhere).toBe(false)
  const preview = await window.commands['restore.preview']({ ...at, target: { kind: 'turn' } })
  await window.commands['restore.apply']({ ...at, ...defaultChoice(preview!) })
  expect(read(cwd, '价格.txt')).toBe('price 1\n')
  await expect(session.prompt('More')).rejects.toThrow(/open in another Coppice process/)
  expect(session.text()).toMatch(/Files were restored[^]*价格\.txt/)
  await window.commands['session.unsubscribe'](at)
  await session.prompt('/redo')
  expect(read(cwd, '价格.txt')).toBe('price 2\n')

  await editor.agent.request('session/close', { sessionId })
  await expect(session.prompt('More')).rejects.toMatchObject({ code: -32002 })
  expect(await editor.agent.request('session/list', { cwd })).toMatchObject({
    sessions: [{ sessionId, cwd, title: 'Raise the price' }],
  })
  const loaded = editor.view(sessionId)
  await editor.agent.request('session/load', { sessionId, cwd, mcpServers: [] })
  expect(loaded.text('user_message_chunk')).toBe('Raise the price')
  expect(loaded.text()).toMatch(/^I will look\.\n\nDone\.[^]*Verdict/)
  expect(loaded.calls()).toMatchObject(calls)
  const resumed = editor.view(sessionId)
  await editor.agent.request('session/resume', { sessionId, cwd })
  expect(resumed.calls()).toEqual([])
  for (const missing of ['../x', crypto.randomUUID()])
    await expect(
      editor.agent.request('session/load', { sessionId: missing, cwd, mcpServers: [] }),
    ).rejects.toMatchObject({ code: -32002 })
  await expect(
    window.commands['project.launch']({ root: world.root, launch: { options: {} }, newId: sessionId }),
  ).rejects.toThrow(/exists/)
})

test('sessions in two folders ask, plan, stop and are cancelled without disturbing each other', async () => {
  const world = await makeWorld()
  const editor = await startEditor(world, ['--trust', '--max-turns', '4', '--model', 'other-model'])
  const otherRoot = scratchFolder()
  const [session, other] = await Promise.all([editor.open(), editor.open(otherRoot)])
  const { sessionId } = session
  expect(session.configOptions).toMatchObject([
    { currentValue: 'default' },
    { currentValue: 'env::other-model' },
    {},
  ])

  world.model.script(write('never.txt'))
  const waiting = other.prompt('Write')
  const open = await other.question()

  world.model.script(write('denied.txt'), write('a.txt'), write('b.txt'), done)
  const writing = session.prompt('Write')
  ;(await session.question()).choose('deny')
  ;(await session.question()).choose('always')
  expect(await writing).toBe('end_turn')
  expect(session.calls().map(({ status }) => status)).toEqual(['failed', 'completed', 'completed'])
  expect(existsSync(path.join(world.root, 'denied.txt'))).toBe(false)

  // This editor never answers the open request, which is withdrawn.
  await other.cancel()
  expect(await waiting).toBe('cancelled')
  await until(() => open.signal.aborted)
  open.choose('once')
  expect(other.calls()).toMatchObject([{ status: 'failed' }])

  await editor.agent.request('session/set_config_option', {
    sessionId,
    configId: 'model',
    value: 'env::test-model',
  })
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'plan' })
  await expect(
    editor.agent.request('session/set_mode', { sessionId, modeId: 'bypassPermissions' }),
  ).rejects.toMatchObject({ code: -32602 })
  world.model.script(
    one('AskUserQuestion', { questions: [choice] }),
    deferred('ExitPlanMode', { plan: '# Use it' }),
    done,
  )
  const planning = session.prompt('Plan a store')
  const asked = await session.question()
  asked.choose(asked.options.find(({ name }) => name === 'Postgres')!.optionId)
  const plan = await session.question()
  expect(plan.toolCall).toMatchObject({ kind: 'switch_mode', content: [{ content: { text: '# Use it' } }] })
  expect(lastResult(world.model.requests.at(-1)!)).toContain('Answer: Postgres')
  plan.choose('acceptEdits')
  expect(await planning).toBe('end_turn')
  expect(session.updates('current_mode_update').at(-1)).toMatchObject({ currentModeId: 'acceptEdits' })
  expect(world.model.requests.at(-1)!.model).toBe('test-model')

  world.model.script(bash('echo started; sleep 60'))
  const running = other.prompt('Run')
  await until(() => JSON.stringify(other.calls()).includes('text\\nstarted'))
  expect(other.calls()).toMatchObject([{ kind: 'execute', status: 'in_progress' }])
  await other.cancel()
  expect(await running).toBe('cancelled')
  expect(existsSync(path.join(otherRoot, 'never.txt'))).toBe(false)

  world.model.script(one('Agent', { description: 'Write', prompt: 'Write it' }), write('sub.txt'), done, done)
  const delegating = other.prompt('Delegate')
  const subagents = await other.question()
  expect(subagents.toolCall.title).toMatch(/^Subagent .*: Write .*sub\.txt$/)
  subagents.choose('once')
  expect(await delegating).toBe('end_turn')
  expect(read(otherRoot, 'sub.txt')).toBe('x')

  world.model.script(...['a', 'b', 'c', 'd'].map((pattern) => one('Glob', { pattern })))
  expect(await other.prompt('Search')).toBe('max_turn_requests')
  world.model.script(
    { text: 'I can', finish: 'content_filter' },
    { status: 401, body: { error: { message: 'Bad key' } } },
  )
  expect(await other.prompt('Say it')).toBe('refusal')
  await expect(other.prompt('Again')).rejects.toThrow(/key was not accepted.*Bad key/)
})

test('a message carries images and files, and reaches the editor’s MCP servers, forms and the user commands', async () => {
  const world = await makeWorld({ 'my notes.txt': 'linked words', 'other.txt': 'not asked for' })
  const editor = await startEditor(world, ['--trust', '--allowedTools', 'mcp__odd'], {
    elicitation: { form: {} },
  })
  const session = await editor.open(world.root, [{ name: 'odd', ...odd, env: [] }])
  const uri = (name: string) => pathToFileURL(path.join(world.root, name)).href
  const requestedSchema = { type: 'object', properties: { colour: { type: 'string' } } }
  world.model.script(
    deferred('mcp__odd__ask', { message: 'Which colour?', requestedSchema }),
    one('AskUserQuestion', { questions: [choice] }),
    done,
  )
  const working = session.prompt(
    'Compare',
    { type: 'resource_link', name: 'notes', uri: uri('my notes.txt') },
    { type: 'resource', resource: { uri: uri('draft.ts'), text: 'buffer words @other.txt' } },
    { type: 'image', mimeType: 'image/png', data: png(8, 8).toString('base64') },
  )
  const form = await editor.form()
  expect(form).toMatchObject({ message: 'The MCP server odd asks: Which colour?', requestedSchema })
  form.fill({ action: 'accept', content: { colour: 'green' } })
  ;(await editor.form()).fill({ action: 'accept', content: { own0: 'Plain files' } })
  expect(await working).toBe('end_turn')
  const sent = JSON.stringify(world.model.requests.at(-1)!.messages)
  for (const part of ['linked words', 'buffer words', 'data:image/png', 'green', 'Answer: Plain files'])
    expect(sent).toContain(part)
  expect(sent).not.toContain('not asked for')

  await session.prompt('/export talk.md')
  expect(read(world.root, 'talk.md')).toContain('Compare')
  await session.prompt('!echo mine')
  expect(session.calls()).toMatchObject([{ title: 'echo mine', status: 'completed' }])
  await session.prompt('/help')
  expect(session.text()).toMatch(/\/compact FOCUS +Summarise/)
  await expect(session.prompt('/stats')).rejects.toThrow('Did you mean /status? For the list, run: /help')
  await expect(session.prompt('/rewind')).rejects.toThrow(/for Coppice’s window/)
  await expect(session.prompt({ type: 'image', mimeType: 'image/png', data: 'AAAA' })).rejects.toThrow(
    /damaged/,
  )
  await expect(editor.open('shop')).rejects.toThrow(/absolute path/)
  await expect(editor.open(path.join(world.root, 'gone'))).rejects.toThrow(/does not exist/)
})

test('a policy that forbids side-loading leaves out the editor’s MCP servers', async () => {
  const policy = scratchFolder({ 'managed-settings.json': '{"disableSideloadFlags": true}' })
  const world = { ...(await makeWorld()), policy }
  const { commands } = await startEngine(world, { mcpServers: { odd } })
  expect(await commands['mcp.list']({ root: world.root })).toMatchObject({
    items: [],
    problems: [{ kind: 'forbidden' }],
  })
})

test('without a model, the first message says how to set one up', async () => {
  const world = await makeWorld()
  world.variables = { OPENAI_BASE_URL: '', OPENAI_API_KEY: '', OPENAI_MODEL: '' }
  const session = await (await startEditor(world, ['--trust'])).open()
  await expect(session.prompt('Hello')).rejects.toThrow(
    /No model is set up[^]*OPENAI_BASE_URL.*in the window/,
  )
})
