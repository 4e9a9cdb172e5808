import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { defaultChoice } from '#contract/restores'
import { parseAnswer } from '../../../src/main/extensions/hooks/answers'
import { startSession, until } from '../../support/engine'
import { hooks, one, textIn } from '../../support/extensions'
import { FAILING_PROJECT } from '../../support/repository'
import { bash, done, settingsFile, write } from '../../support/steps'
import { startWebServer } from '../../support/web-server'

const saying = (json: object) => `echo '${JSON.stringify(json)}'`
const specific = (hookSpecificOutput: object) => saying({ hookSpecificOutput })
const edit = (file_path: string, old_string: string, new_string: string) =>
  one('Edit', { file_path, old_string, new_string })

test('a Stop hook that runs the tests keeps the agent working until they pass', async () => {
  const files = { ...FAILING_PROJECT, ...settingsFile(hooks({ Stop: 'node add.test.js >&2 || exit 2' })) }
  const { session, model, commands, root } = await startSession(files, { allowedTools: ['Edit'] })
  model.script(
    { text: 'All good' },
    one('Read', { file_path: 'src/add.js' }),
    edit('src/add.js', 'a - b', 'a + b'),
    done,
  )
  expect((await session.run()).outcome).toBe('done')
  expect(textIn(model.requests[1])).toMatch(/A Stop hook does not let you finish yet[^]*adds/)
  expect(model.requests).toHaveLength(4)
  expect((await commands['hooks.list']({ root })).items[0]?.runs).toMatchObject([
    { outcome: 'passed' },
    { outcome: 'blocked', exitCode: 2 },
  ])
})

test('a Stop hook that the model only talks back to is given up on', async () => {
  const { session, model } = await startSession(
    settingsFile(hooks({ Stop: saying({ decision: 'block', reason: 'No' }) })),
  )
  model.script(...Array(9).fill(done))
  expect((await session.run()).outcome).toBe('blocked')
})

test('every event fires with its documented input', async () => {
  const events =
    'SessionStart UserPromptSubmit PreToolUse PermissionRequest Notification PostToolUseFailure SubagentStart SubagentStop PostToolUse Stop PreCompact PostCompact SessionEnd'.split(
      ' ',
    )
  const settings = hooks({
    ...Object.fromEntries(events.map((event) => [event, 'cat >> "$HOME/events"'])),
    FileChanged: 'true',
  })
  const { session, model, commands, engine, home, root } = await startSession(settingsFile(settings))
  const logged = () =>
    readFileSync(path.join(home, 'events'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  model.script(
    bash('sh -c "exit 3"'),
    one('Agent', { description: 'x', prompt: 'x' }),
    { text: 'Report' },
    done,
    { text: 'Summary' },
  )
  await session.send('Hello')
  await until(
    () => session.state().questions[0] && logged().some(({ notification_type }) => notification_type),
  )
  await session.decide('once')
  await session.idle()
  await commands['context.compact']({ ...session.at, focus: 'API' })
  expect((await commands['hooks.list']({ root })).problems).toMatchObject([
    { kind: 'unsupported', detail: 'hooks.FileChanged' },
  ])
  await engine.close()

  const first = Object.fromEntries(
    logged()
      .reverse()
      .map((input) => [input.hook_event_name, input]),
  )
  expect([...new Set(logged().map((input) => input.hook_event_name))]).toEqual(events)
  expect(first).toMatchObject({
    SessionStart: {
      source: 'startup',
      session_id: session.at.sessionId,
      cwd: root,
      permission_mode: 'default',
      transcript_path: expect.stringContaining('.jsonl'),
    },
    UserPromptSubmit: { prompt: 'Hello' },
    PreToolUse: { tool_name: 'Bash', tool_input: { command: 'sh -c "exit 3"' } },
    Notification: { notification_type: 'permission_prompt' },
    PostToolUseFailure: { error: expect.stringContaining('3') },
    SubagentStop: {
      agent_type: 'general-purpose',
      last_assistant_message: 'Report',
      stop_hook_active: false,
    },
    PreCompact: { trigger: 'manual', custom_instructions: 'API' },
    PostCompact: { compact_summary: 'Summary' },
    SessionEnd: { reason: 'other' },
  })
})

test('a hook can block, allow, ask and rewrite, and rewritten input is judged again', async () => {
  const when = (start: string, command: string) => ({ matcher: 'Bash', if: `Bash(${start} *)`, command })
  const rewriting = (command: string) => specific({ permissionDecision: 'allow', updatedInput: { command } })
  const PreToolUse = [
    { ...when('touch blocked', 'sleep 0.05; echo Not that >&2; exit 2'), timeout: 3_600_000 },
    when('touch allowed', specific({ permissionDecision: 'allow' })),
    when('touch swapped', rewriting('touch other')),
    when('touch sneaky', rewriting('rm keep')),
    when('echo', specific({ permissionDecision: 'ask' })),
    when('pwd', 'echo Broken >&2; exit 1'),
    { ...when('pwd', 'sleep 600'), timeout: 0.05 },
  ]
  const PermissionRequest = { matcher: 'Edit|Write', command: specific({ decision: { behavior: 'allow' } }) }
  const { session, model, root } = await startSession(
    { keep: '', ...settingsFile(hooks({ PreToolUse, PermissionRequest })) },
    { disallowedTools: ['Bash(rm *)'] },
  )
  model.script(
    ...['touch blocked', 'touch allowed', 'touch swapped', 'touch sneaky', 'pwd'].map((command) =>
      bash(command),
    ),
    write('written'),
    bash('echo hi'),
    done,
  )
  await session.send('Go')
  expect(await session.decide('once')).toMatchObject({ concerns: [{ reason: 'hook' }] })
  await session.idle()

  expect(session.results().map(({ status }) => status)).toEqual([
    'denied',
    'ok',
    'ok',
    'denied',
    'ok',
    'ok',
    'ok',
  ])
  expect(session.results()[0]?.text).toContain('Not that')
  expect(
    ['blocked', 'allowed', 'swapped', 'other', 'keep', 'written'].filter((name) =>
      existsSync(path.join(root, name)),
    ),
  ).toEqual(['allowed', 'other', 'keep', 'written'])
  expect(session.entries('notice').map(({ text }) => text)).toEqual([
    expect.stringContaining('exit code 1. Broken'),
    expect.stringContaining('ended after 0.05 s'),
  ])
})

test('a hook’s refusal holds beside nulls and fields that cannot be used', () => {
  const blocksOf = (json: object) =>
    parseAnswer('PreToolUse', 'hook', { code: 0, output: JSON.stringify(json), errors: '' }).blocks
  const hookSpecificOutput = {
    permissionDecision: 'deny',
    permissionDecisionReason: 'No',
    updatedInput: null,
  }
  expect(blocksOf({ reason: null, hookSpecificOutput })).toEqual(['No'])
  expect(blocksOf({ decision: 'block', reason: ['No'] })).toEqual([expect.stringContaining('No')])
})

test('a formatter hook’s edit is journalled and does not make the next Edit fail', async () => {
  const format = `node -e 'const file = JSON.parse(fs.readFileSync(0)).tool_input.file_path; fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/ +/g, " "))'`
  const settings = settingsFile(hooks({ PostToolUse: { matcher: 'Edit', command: format } }))
  const { session, model, commands, root } = await startSession(
    { 'a.txt': 'one   two\nend\n', ...settings },
    { allowedTools: ['Edit'] },
  )
  model.script(
    one('Read', { file_path: 'a.txt' }),
    edit('a.txt', 'one', 'ONE'),
    edit('a.txt', 'end', 'THE   END'),
    done,
  )
  await session.run()
  expect(readFileSync(path.join(root, 'a.txt'), 'utf8')).toBe('ONE two\nTHE END\n')
  expect(session.entries('changes').map(({ hook }) => hook)).toEqual([undefined, true, undefined, true])
  await commands['restore.apply']({
    ...session.at,
    ...defaultChoice((await commands['restore.preview']({ ...session.at, target: { kind: 'turn' } }))!),
  })
  expect(readFileSync(path.join(root, 'a.txt'), 'utf8')).toBe('one   two\nend\n')
})

test('hooks add context and variables, drop a prompt, and end a turn', async () => {
  const settings = hooks({
    SessionStart: 'echo STARTED; echo "export FROM_HOOK=yes" >> "$CLAUDE_ENV_FILE"',
    UserPromptSubmit: 'grep -q SECRET && { echo It holds a secret >&2; exit 2; }; true',
    PostToolUse: saying({ continue: false, stopReason: 'Enough' }),
  })
  const { session, model } = await startSession(settingsFile(settings), { allowedTools: ['Bash'] })
  model.script(bash('echo "$FROM_HOOK"'))
  expect((await session.run('My SECRET')).outcome).toBe('blocked')
  expect((await session.run('Go')).outcome).toBe('blocked')
  expect(textIn(model.requests[0])).toContain('STARTED')
  expect(textIn(model.requests[0])).not.toContain('SECRET')
  expect(session.results()[0]?.text).toMatch(/^yes\n/)
  expect(session.entries('notice').map(({ text }) => text)).toEqual(['It holds a secret', 'Enough'])
})

test('a message whose hook was interrupted is checked with the next one', async () => {
  const UserPromptSubmit =
    '[ -e "$HOME/began" ] || { touch "$HOME/began"; sleep 600; }; grep -q SECRET && exit 2; true'
  const { session, model, home } = await startSession(settingsFile(hooks({ UserPromptSubmit })))
  model.script(done)
  await session.send('My SECRET')
  await until(() => existsSync(path.join(home, 'began')))
  expect((await session.run('And this')).outcome).toBe('blocked')
  await session.run('Go')
  expect(textIn(model.requests[0])).not.toContain('SECRET')
})

test('HTTP and prompt hooks decide too', async () => {
  const denial = { hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'BY POST' } }
  const server = await startWebServer({ '/': { body: JSON.stringify(denial) } })
  onTestFinished(server.close)
  const http = {
    matcher: 'LS',
    type: 'http',
    url: server.url,
    headers: { 'x-token': '$SHOWN-$UNLISTED' },
    allowedEnvVars: ['SHOWN'],
  }
  const prompt = { matcher: 'Glob', type: 'prompt', prompt: 'Is this wise? $ARGUMENTS' }
  const { session, model } = await startSession(
    settingsFile({ env: { SHOWN: 'a', UNLISTED: 'b' }, ...hooks({ PreToolUse: [http, prompt] }) }),
  )
  model.script(
    one('LS'),
    one('Glob', { pattern: '*' }),
    { text: '{"ok": false, "reason": "BY MODEL"}' },
    done,
  )
  await session.run()
  expect(session.results().map(({ text }) => text)).toEqual([
    'A hook blocked this call: BY POST',
    'A hook blocked this call: BY MODEL',
  ])
  expect(server.requests).toMatchObject([
    { headers: { 'x-token': 'a-' }, body: expect.stringContaining('"tool_name":"LS"') },
  ])
  expect(textIn(model.requests[2])).toContain('Is this wise? {')
})
