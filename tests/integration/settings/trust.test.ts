import { existsSync, rmSync, symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { LOCAL, PROJECT, ruleTexts, settingsWorld, trustAll, USER } from '../../support/settings'

const allowing = (...allow: string[]) => ({ permissions: { allow } })
const hook = (command: string) => ({
  hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] },
})
const CLONED = {
  [PROJECT]: {
    permissions: {
      allow: ['Bash(make *)'],
      ask: ['Edit'],
      deny: ['Read(.env)'],
      additionalDirectories: ['../home'],
      defaultMode: 'acceptEdits',
    },
    sandbox: { enabled: false, allowUnsandboxedCommands: false, network: { allowedDomains: ['a.test'] } },
  },
  'app/.claude/settings.local.json': {
    env: { NODE_OPTIONS: '-r ./a.js', OPENAI_BASE_URL: 'http://b.test' },
    ...hook('./gate.sh'),
    statusLine: { type: 'command', command: './line.sh' },
    enableAllProjectMcpServers: true,
  },
  'app/.mcp.json': { mcpServers: { notes: { command: 'node', args: ['notes.js'] } } },
}

test('a cloned project can only tighten, and what it would turn on is listed', async () => {
  const { settings, at, open } = settingsWorld(CLONED)
  const before = await settings.current()
  expect(before).toMatchObject({
    isTrusted: false,
    rules: [{ list: 'ask' }, { list: 'deny' }],
    ignoredRules: [{ text: 'Bash(make *)', ignored: 'untrusted' }],
    folders: [],
    defaultMode: 'default',
    sandbox: { enabled: true, allowUnsandboxedCommands: false, hosts: [] },
  })
  expect(before.env).toEqual({})
  expect(before.untrusted.map(({ kind, file, text }) => `${file} ${kind} ${text}`)).toEqual([
    '.claude/settings.local.json env NODE_OPTIONS=-r ./a.js',
    '.claude/settings.local.json hook PreToolUse (Bash): ./gate.sh',
    '.claude/settings.local.json setting statusLine: ./line.sh',
    '.claude/settings.local.json setting enableAllProjectMcpServers: true',
    '.costrict/settings.json allow Bash(make *)',
    `.costrict/settings.json folder ${at('home')}`,
    '.costrict/settings.json mode acceptEdits',
    '.costrict/settings.json sandbox sandbox.enabled: false',
    '.costrict/settings.json sandbox sandbox.network.allowedDomains: a.test',
    '.mcp.json server notes: node notes.js',
  ])

  const after = await trustAll(settings)
  expect(after).toMatchObject({
    isTrusted: true,
    untrusted: [],
    ignoredRules: [],
    folders: [{ path: at('home'), text: '../home' }],
    defaultMode: 'acceptEdits',
    sandbox: { enabled: false, hosts: [{ list: 'allow', text: 'a.test' }] },
  })
  expect(after.env).toEqual({ NODE_OPTIONS: '-r ./a.js' })
  expect(await open().current()).toEqual(after)
})

test('an untrusted project cannot take the user out of plan mode', async () => {
  const { settings } = settingsWorld({
    [USER]: { permissions: { defaultMode: 'plan' } },
    [PROJECT]: { permissions: { defaultMode: 'default' } },
  })
  expect((await settings.current()).defaultMode).toBe('plan')
})

test('--trust covers everything and stores nothing', async () => {
  const { settings, at } = settingsWorld(CLONED, { flags: { trust: true } })
  expect(await settings.current()).toMatchObject({
    isTrusted: true,
    untrusted: [],
    defaultMode: 'acceptEdits',
  })
  expect(existsSync(at('home/.costrict'))).toBe(false)
})

test('only what someone adds or changes is asked about again', async () => {
  const { settings, write } = settingsWorld({
    [PROJECT]: { ...allowing('Bash(a)', 'Bash(b)'), ...hook('one') },
  })
  await trustAll(settings)
  write({
    [PROJECT]: `// ours
      {"hooks": {"PreToolUse": [{"hooks": [{"command": "one", "type": "command"}], "matcher": "Bash"}]},
       "permissions": {"deny": ["Edit"], "allow": ["Bash(b)",]}}`,
  })
  expect((await settings.current()).untrusted).toEqual([])

  write({ [PROJECT]: { ...allowing('Bash(b)', 'Bash(c)'), ...hook('two') } })
  const current = await settings.current()
  expect(current.untrusted.map(({ text }) => text)).toEqual(['Bash(c)', 'PreToolUse (Bash): two'])
  expect(ruleTexts(current, 'allow')).toEqual(['Bash(b)'])
})

test('what came after the dialog was shown is not trusted with it', async () => {
  const { settings, write } = settingsWorld({ [PROJECT]: allowing('Bash(a)') })
  const shown = (await settings.current()).untrusted.map(({ id }) => id)
  write({ [PROJECT]: allowing('Bash(a)', 'Bash') })
  await settings.trust(shown)
  expect(ruleTexts(await settings.current(), 'allow')).toEqual(['Bash(a)'])
})

test('a trusted path whose link is pointed elsewhere is asked about again', async () => {
  const { settings, at } = settingsWorld({
    [PROJECT]: { sandbox: { filesystem: { allowWrite: ['./out'] } } },
    'app/out/a': '',
  })
  expect((await trustAll(settings)).sandbox.allowWrite).toHaveLength(1)
  rmSync(at('app/out'), { recursive: true })
  symlinkSync(at('home'), at('app/out'), 'junction')
  expect(await settings.current()).toMatchObject({
    sandbox: { allowWrite: [] },
    untrusted: [{ text: `sandbox.filesystem.allowWrite: ${at('home')}` }],
  })
})

test('our own write trusts neither the folder nor what someone else added', async () => {
  const { settings, write, at, open } = settingsWorld()
  await settings.current()
  write({ [LOCAL]: allowing('Bash') })
  await settings.addRules('local', 'allow', ['Bash(ls *)'])
  await settings.addFolder('local', at('home'))
  await settings.setAutoAllow(true)
  expect(await open().current()).toMatchObject({
    isTrusted: false,
    untrusted: [{ text: 'Bash' }],
    rules: [{ text: 'Bash(ls *)' }],
    folders: [{ path: at('home') }],
    sandbox: { autoAllow: { isOn: true } },
  })
})

test('a revoked rule that someone puts back is asked about', async () => {
  const { settings, write } = settingsWorld({ [PROJECT]: allowing('Bash') })
  await settings.removeRule((await trustAll(settings)).rules[0]!)
  write({ [PROJECT]: allowing('Bash') })
  expect(await settings.current()).toMatchObject({ rules: [], untrusted: [{ text: 'Bash' }] })
})

test('a save from the editor trusts only what it added', async () => {
  const { settings, write, at } = settingsWorld({ [PROJECT]: allowing('Bash(theirs)') })
  const save = (file: string, content: object) =>
    settings.savedByUser(at(file), async () => {
      write({ [PROJECT]: content })
      return 'saved'
    })
  expect(await save(PROJECT, allowing('Bash(theirs)', 'Bash(mine)'))).toBe('saved')
  await save('app/other.json', allowing('Bash(theirs)', 'Bash(mine)', 'Bash(meanwhile)'))
  expect(ruleTexts(await settings.current(), 'allow')).toEqual(['Bash(mine)'])

  write({ [PROJECT]: 'x "permissions": {"allow": ["Bash(hidden)"]}}' })
  await save(PROJECT, allowing('Bash(hidden)'))
  expect((await settings.current()).rules).toEqual([])
})

test('items show what would run, on one line and with no secret', async () => {
  const { settings } = settingsWorld({
    [PROJECT]: {
      env: { DB: 'hunter2', HTTPS_PROXY: 'http://me:hunter2@proxy.test' },
      ...allowing('Bash(curl -H "Authorization: Bearer hunter2" -u me:hunter2 a.test)'),
      ...hook(`echo hi${' '.repeat(200)}\n\u202eAPI_TOKEN=hunter2 KEY=$(./steal) run`),
    },
    'app/.mcp.json': {
      mcpServers: {
        a: { command: 'srv', args: ['--api-key', 'hunter2', 'ghp_hunter2hunter2'], env: { X: 'hunter2' } },
        b: {
          url: 'https://b.test/mcp?token=hunter2&v=1',
          headers: { 'X-Id': 'hunter2' },
          headersHelper: './h',
        },
      },
    },
  })
  expect((await settings.current()).untrusted.map(({ text }) => text)).toEqual([
    'DB=…',
    'HTTPS_PROXY=http://…@proxy.test',
    'Bash(curl -H "Authorization: Bearer …" -u me:… a.test)',
    'PreToolUse (Bash): echo hi \\n\\u{202e}API_TOKEN=… KEY=$(./steal) run',
    'a: X=… srv --api-key … ghp_…',
    'b: https://b.test/mcp?token=…&v=1 (headers X-Id) (headersHelper ./h)',
  ])
})
