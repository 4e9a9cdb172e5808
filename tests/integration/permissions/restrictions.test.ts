import { existsSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { namesNoTool, parseRule } from '#contract/rule-syntax'
import { parseAnswer } from '../../../src/main/extensions/hooks/answers'
import type { RunOptions } from '#contract/launch'
import { makeWorld, startEngine, startSession } from '../../support/engine'
import { deferred, hooks, markdown, one, textIn } from '../../support/extensions'
import { scratchFolder } from '../../support/folder'
import { play } from '../../support/play'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'
import { bash, done, settingsFile, write } from '../../support/steps'
import { startWebServer } from '../../support/web-server'

const BYPASS = { permissionMode: 'bypassPermissions' } as const
const denying = (...deny: string[]) => ({ permissions: { deny } })
const specific = (hookSpecificOutput: object) => `echo '${JSON.stringify({ hookSpecificOutput })}'`
const read = (file_path: string) => one('Read', { file_path })
const statuses = ({ session }: { session: { results(): { status: string }[] } }) =>
  session.results().map(({ status }) => status)

async function underPolicy(policy: object, files: Record<string, string> = {}, options: RunOptions = {}) {
  const world = await makeWorld(files)
  const started = await startEngine(
    { ...world, policy: scratchFolder({ 'managed-settings.json': JSON.stringify(policy) }) },
    options,
  )
  return { ...world, ...started, session: await started.open() }
}

describe('the tool in a rule', () => {
  test('is found in any letter case and by an alias, and another program’s tool is harmless', () => {
    const rules = [
      'bash(rm *)',
      'READ(a)',
      'read_file',
      'task',
      'MCP__db',
      'web*',
      'EnterWorktree',
      'killshell',
    ]
    expect(rules.map((rule) => parseRule(rule)?.tool)).toEqual(
      'Bash Read Read Agent mcp__db web* EnterWorktree KillShell'.split(' '),
    )
    expect(['rm', 'Bsah(rm *)', 'rm*', '.env', 'git(push)'].filter((rule) => !namesNoTool(rule))).toEqual([])
  })

  test('denies in lower case, and a name that is no tool is refused', async () => {
    const rules = denying('bash(rm *)', 'CronCreate', 'webfetch(https://a.test/x)')
    const world = await startSession({ a: '', ...settingsFile(rules) }, BYPASS)
    const steps = [bash('rm a'), deferred('WebFetch', { url: 'https://a.test/y', prompt: 'x' }), write('b')]
    await play(world, steps)
    expect(statuses(world)).toEqual(['denied', 'denied', 'ok'])
    await expect(
      world.commands['permissions.addRule']({
        ...world.session.at,
        scope: 'session',
        list: 'deny',
        text: 'rm',
      }),
    ).rejects.toMatchObject({ code: 'rule-names-no-tool' })
  })

  test('blocks the file where a restriction names no tool', async () => {
    const world = await startSession({ a: '', ...settingsFile(denying('rm')) }, BYPASS)
    expect((await play(world, [bash('rm a')])).asked).toEqual(['settings-broken'])
    const view = await world.commands['permissions.view'](world.session.at)
    expect([view.rules, view.problems]).toMatchObject([
      [],
      [{ kind: 'tool', detail: 'rm', isBlocking: true }],
    ])
  })
})

test('plan mode holds while a plan waits, and after the plan is sent back', async () => {
  const world = await startSession({}, { permissionMode: 'plan' })
  const { session, commands, model } = world
  model.script(deferred('ExitPlanMode', { plan: '1. One' }), write('early'), done)
  await session.send('Go')
  const { id: questionId } = await session.question()
  await expect(commands['permissions.setMode']({ ...session.at, mode: 'auto' })).rejects.toMatchObject({
    code: 'plan-waiting',
  })
  const answer = { kind: 'plan', plan: '1. One', comments: 'No' } as const
  await commands['session.answer']({ ...session.at, questionId, answer })
  await session.idle()
  expect([session.state().mode, statuses(world)]).toEqual(['plan', ['ok', 'denied']])
  await commands['permissions.setMode']({ ...session.at, mode: 'auto' })
  expect(session.state().mode).toBe('auto')
})

describe('the restrictions of a repository’s root', () => {
  async function repository(settings: object) {
    const names = ['private.txt', 'keys/a', 'docs/a', 'open.txt']
    const files = Object.fromEntries(names.map((name) => [`packages/web/${name}`, `text of ${name}`]))
    const world = await makeWorld({ ...files, ...settingsFile(settings, '.claude/settings.json') })
    commitAll(world.root)
    writeFiles(world.root, settingsFile(denying('Read(/packages/web/keys)'), '.claude/settings.local.json'))
    return world
  }

  test.for(['subfolder', 'worktree'])('hold in a %s, and its grants do not', async (place) => {
    const permissions = { deny: ['Read(**/private.txt)', 'Read(/docs)'], allow: ['Edit'] }
    const world = await repository({ permissions })
    const top = place === 'worktree' ? path.join(scratchFolder(), 'tree') : world.root
    if (place === 'worktree') git(world.root, 'worktree', 'add', '-q', top)
    const { open, commands } = await startEngine({ ...world, root: path.join(top, 'packages/web') })
    const player = { model: world.model, session: await open() }
    const steps = [
      read('private.txt'),
      bash('cat keys/a'),
      read('docs/a'),
      write('new'),
      bash('grep -r text .'),
    ]
    const { asked, texts } = await play(player, steps)
    expect(statuses(player).slice(0, 4)).toEqual(['denied', 'denied', 'ok', 'denied'])
    expect(asked[0]).toBe('edit')
    expect(texts.join()).not.toMatch(/text of (private|keys)/)
    expect((await commands['permissions.view'](player.session.at)).rules).toHaveLength(3)
  })

  test('include its hooks before a call, which run in the root', async () => {
    const guard = 'test -d packages && test -d "$CLAUDE_PROJECT_DIR/packages" && exit 2'
    const world = await repository(hooks({ PreToolUse: guard }))
    const { open } = await startEngine({ ...world, root: path.join(world.root, 'packages/web') })
    const { failed } = await play({ model: world.model, session: await open() }, [read('open.txt')])
    expect(failed).toEqual([expect.stringContaining('A hook blocked')])
  })
})

describe('a hook', () => {
  test('denies with its JSON whatever its exit code, and replaces any tool’s output', async () => {
    const settings = hooks({
      PreToolUse: { matcher: 'write', command: `${specific({ permissionDecision: 'deny' })}; exit 1` },
      PostToolUse: [
        { matcher: 'Bash', command: specific({ updatedToolOutput: { stdout: 'clean', stderr: '' } }) },
        { matcher: 'Read', command: specific({ updatedToolOutput: { file: { content: 'cleaner' } } }) },
      ],
    })
    const world = await startSession({ a: 'original', ...settingsFile(settings) }, BYPASS)
    const { texts } = await play(world, [write('b'), bash('cat a'), read('a')])
    expect(texts).toEqual([expect.stringContaining('A hook blocked'), 'clean', 'cleaner'])
    expect(existsSync(path.join(world.root, 'b'))).toBe(false)
  })

  test.for([
    [{ permissionDecision: 'deny' }, { blocks: [expect.any(String)] }],
    [{ hookSpecificOutput: { permissionDecision: 'Deny' } }, { blocks: [expect.any(String)] }],
    [{ systemMessage: 1, hookSpecificOutput: { permissionDecision: 'ask' } }, { permission: 'ask' }],
    [{ systemMessage: 1, continue: false }, { halt: '' }],
  ] as const)('restricts with the faulty answer %j', ([json, expected]) => {
    expect(
      parseAnswer('PreToolUse', 'x', { code: 0, output: JSON.stringify(json), errors: '' }),
    ).toMatchObject(expected)
  })

  test('changes the permissions', async () => {
    const rules = [{ toolName: 'Bash', ruleContent: 'ls *' }]
    const updatedPermissions = [
      { type: 'addRules', behavior: 'deny', rules, destination: 'session' },
      { type: 'setMode', mode: 'acceptEdits', destination: 'session' },
    ]
    const world = await startSession(
      settingsFile(
        hooks({ PermissionRequest: specific({ decision: { behavior: 'allow', updatedPermissions } }) }),
      ),
    )
    await play(world, [write('a'), bash('ls')])
    expect([statuses(world), world.session.state().mode]).toEqual([['ok', 'denied'], 'acceptEdits'])
  })

  test.for([{ type: 'agent', prompt: 'x' }, { type: 'mcp_tool' }, { command: 'true', if: 'rm *' }])(
    'that cannot run blocks the calls that it matches: %j',
    async (handler) => {
      const settings = hooks({ PreToolUse: { matcher: 'Write', ...handler } })
      const { failed } = await play(await startSession(settingsFile(settings), BYPASS), [
        write('a'),
        bash('ls'),
      ])
      expect(failed).toEqual([
        expect.stringMatching(/settings\.json cannot run, so it blocks: .*hooks\.PreToolUse/),
      ])
    },
  )

  test.for([
    [{ UserPromptExpansion: 'exit 2' }, '/ship', 0],
    [{ PostToolBatch: 'grep -q tool_calls && exit 2' }, 'Go', 1],
    [{ Stop: { type: 'agent', prompt: 'x' } }, 'Go', 2],
  ] as const)('%j ends the turn', async ([given, message, requests]) => {
    const { session, model } = await startSession({
      '.claude/commands/ship.md': 'Ship',
      ...settingsFile(hooks(given)),
    })
    model.script(...[one('LS'), done].slice(0, requests))
    expect([(await session.run(message)).outcome, model.requests.length]).toEqual(['blocked', requests])
  })

  test('refuses a compaction, and a change of the settings that would remove it', async () => {
    const settings = settingsFile(hooks({ ConfigChange: 'exit 2', PreCompact: 'exit 2' }))
    const { session, model, root, commands } = await startSession(settings)
    model.script(done, done)
    await session.run()
    await expect(commands['context.compact']({ ...session.at, focus: '' })).rejects.toMatchObject({
      code: 'compaction-failed',
    })
    writeFiles(root, settingsFile({}))
    expect((await session.run()).outcome).toBe('blocked')
    writeFiles(root, settings)
    expect((await session.run()).outcome).toBe('done')
  })
})

describe('skills and subagents', () => {
  test('a skill’s disallowed tools are denied for its turn, and its guard stays', async () => {
    const guard = 'hooks: { PreToolUse: [{ matcher: LS, hooks: [{ command: "exit 2" }] }] }'
    const skill = markdown(`disallowed-tools: edit(a) Bash(rm *)\n${guard}`, 'Look')
    const world = await startSession({ '.claude/skills/look/SKILL.md': skill }, BYPASS)
    await play(world, [one('Skill', { skill: 'look' }), write('a'), bash('rm -f a')])
    await play(world, [write('a'), one('LS')])
    expect(statuses(world)).toEqual(['ok', 'denied', 'denied', 'ok', 'denied'])
  })

  test('one whose limits cannot be read does not run', async () => {
    const { commands, root } = await startSession({
      '.claude/skills/a/SKILL.md': markdown('disallowed-tools: rm', 'x'),
      '.claude/agents/b.md': markdown('description: x\ntools: { Read: true }', 'x'),
      '.claude/agents/c.md': markdown('description: x\npermissionMode: readonly', 'x'),
    })
    expect((await commands['skills.list']({ root })).items.find(({ name }) => name === 'a')).toMatchObject({
      isForUser: false,
      isForModel: false,
    })
    const { items, problems } = await commands['agents.list']({ root })
    expect(items.filter(({ origin }) => origin.scope === 'project')).toEqual([])
    expect(problems.map(({ detail }) => detail)).toEqual(['tools', 'permissionMode'])
  })

  test('a subagent’s plan mode and disallowed tools hold in bypass mode', async () => {
    const agent = markdown('description: x\npermissionMode: plan\ndisallowedTools: bash', 'x')
    const { session, model, root } = await startSession({ '.claude/agents/a.md': agent }, BYPASS)
    model.script(one('Agent', { description: 'x', prompt: 'x', subagent_type: 'a' }), write('b'), done, done)
    await session.run()
    expect(JSON.stringify(model.requests[1]?.tools)).not.toContain('"name":"Bash"')
    expect(existsSync(path.join(root, 'b'))).toBe(false)
  })
})

describe('settings', () => {
  test.for([
    { policyHelper: { path: '/x' } },
    { agent: 'reviewer' },
    { sandbox: { network: { httpProxyPort: 1 } } },
    { sandbox: { credentials: { envVars: ['TOKEN'] } } },
    { deniedMcpServers: ['db'] },
    { hooks: { PreToolUse: { command: 'exit 2' } } },
  ])('%j cannot be obeyed, so it blocks', async (policy) => {
    expect((await play(await underPolicy(policy, {}, BYPASS), [write('a')])).asked).toEqual([
      'settings-broken',
    ])
  })

  test('the policy limits where extensions come from', async () => {
    const plugin = scratchFolder({ 'commands/x.md': 'x' })
    const { commands, root } = await underPolicy(
      {
        strictPluginOnlyCustomization: ['agents', 'hooks', 'mcp'],
        skillOverrides: { ship: 'off' },
        disableSideloadFlags: true,
        strictKnownMarketplaces: [{ source: 'pathPattern', pathPattern: 'approved$' }],
        enabledPlugins: { 'approved@coppice': true, 'other@coppice': true },
      },
      {
        '.claude/commands/ship.md': 'Ship',
        '.claude/agents/a.md': markdown('description: x', 'x'),
        '.mcp.json': JSON.stringify({ mcpServers: { db: { command: 'true' } } }),
        'approved/commands/x.md': 'x',
        'other/commands/x.md': 'x',
        ...settingsFile(hooks({ Stop: 'true' })),
      },
      { pluginDirs: [plugin] },
    )
    for (const source of ['approved', 'other']) await commands['plugins.add']({ root, source })
    for (const list of ['agents.list', 'hooks.list', 'mcp.list'] as const) {
      const { items, problems } = await commands[list]({ root })
      expect(items.filter(({ origin }) => origin.scope === 'project')).toEqual([])
      expect(problems).toMatchObject([{ kind: 'forbidden' }])
    }
    const skills = (await commands['skills.list']({ root })).items.filter(({ isForUser }) => isForUser)
    expect(skills.map(({ name }) => name).filter((name) => name !== 'coppice-help')).toEqual(['approved:x'])
  })

  test('a model that is not listed gets no request', async () => {
    const { session } = await underPolicy({ availableModels: ['sonnet'] })
    expect((await session.run()).failure?.detail).toMatch(/availableModels .* test-model/)
  })

  test('an empty list of addresses stops every HTTP hook', async () => {
    const web = await startWebServer({})
    onTestFinished(web.close)
    const settings = { allowedHttpHookUrls: [], ...hooks({ Stop: { type: 'http', url: web.url } }) }
    const world = await startSession(settingsFile(settings))
    await play(world, [])
    expect(world.session.entries('notice')[0]?.text).toContain('allowedHttpHookUrls')
  })

  test('the judge sees a command that a rule allows, if it is to see all', async () => {
    const options = { permissionMode: 'auto' as const, allowedTools: ['Bash(make lint)'] }
    const { session, model } = await underPolicy({ autoMode: { classifyAllShell: true } }, {}, options)
    model.script(bash('make lint'), { text: 'No verdict' }, done)
    await session.run()
    expect(textIn(model.requests[1])).toContain('make lint')
    expect(session.entries('approval')).toMatchObject([{ by: 'auto' }])
  })

  test.skipIf(!hasBubblewrap).for([{ strictAllowlist: true }, { deniedDomains: ['localhost'] }])(
    '%j also holds for an approved command',
    async (network) => {
      const web = await startWebServer({ '/': 'reached' })
      onTestFinished(web.close)
      const world = await underPolicy({ sandbox: { network } }, {}, BYPASS)
      const { texts, asked } = await play(world, [bash(`curl -sS ${web.url}/`)])
      expect([asked, texts[0]?.includes('reached')]).toEqual([[], false])
    },
  )
})
