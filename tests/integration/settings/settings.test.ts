import { execFileSync } from 'node:child_process'
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import iconv from 'iconv-lite'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { policyFolders } from '../../../src/main/settings/places'
import { MAX_SETTINGS_BYTES } from '../../../src/main/settings/settings-file'
import { LOCAL, POLICY, PROJECT, ruleTexts, settingsWorld, USER } from '../../support/settings'

const TRUSTING = { flags: { trust: true } }
const denying = (...deny: string[]) => ({ permissions: { deny } })
const inMode = (defaultMode: string) => ({ permissions: { defaultMode } })
const currentOf = (...world: Parameters<typeof settingsWorld>) => settingsWorld(...world).settings.current()

describe('scopes', () => {
  test('with no files, the sandbox is on and nothing is allowed', async () => {
    expect(await currentOf()).toMatchObject({
      isTrusted: false,
      problems: [],
      rules: [],
      defaultMode: 'default',
      disabledModes: [],
      autoMode: { environment: [], allow: null, softDeny: null, hardDeny: [] },
      sandbox: { enabled: true, autoAllow: { isOn: false, isFixed: false }, allowUnsandboxedCommands: true },
    })
  })

  test('a value comes from the highest file, and lists add up', async () => {
    const order = [
      'policy/managed-settings.d/20-b.json',
      'policy/managed-settings.d/10-a.json',
      POLICY,
      'flag.json',
      LOCAL,
      'app/.claude/settings.local.json',
      PROJECT,
      'app/.claude/settings.json',
      USER,
      'home/.claude/settings.json',
    ]
    const { settings, at, write } = settingsWorld({
      'policy/managed-settings.d/.hidden.json': denying('Bash'),
    })
    settings.setFlags({ trust: true, settings: at('flag.json') })
    write(
      Object.fromEntries(order.map((file) => [file, { env: { FROM: file }, ...denying(`Read(${file})`) }])),
    )
    expect(ruleTexts(await settings.current(), 'deny')).toEqual(order.map((file) => `Read(${file})`))
    for (const file of order) {
      expect((await settings.current()).env).toEqual({ FROM: file })
      write({ [file]: {} })
    }
  })

  test('only the first policy folder that holds something counts', async () => {
    const { settings, write } = settingsWorld({ 'claude-policy/managed-settings.json': denying('WebFetch') })
    expect(ruleTexts(await settings.current(), 'deny')).toEqual(['WebFetch'])
    write({ 'policy/managed-settings.d/a.json': denying('Bash') })
    expect(ruleTexts(await settings.current(), 'deny')).toEqual(['Bash'])
    expect(policyFolders('linux', {})).toEqual(['/etc/costrict', '/etc/claude-code'])
    expect(policyFolders('win32', {})).toEqual([
      'C:\\Program Files\\CoStrict',
      'C:\\Program Files\\ClaudeCode',
    ])
  })

  test('CLAUDE_CONFIG_DIR moves only where the Claude family is read', async () => {
    const { settings, read } = settingsWorld(
      { 'home/moved/settings.json': denying('Bash'), 'home/.claude/settings.json': denying('Edit') },
      { environment: { CLAUDE_CONFIG_DIR: '~/moved' } },
    )
    await settings.addRules('user', 'deny', ['WebFetch'])
    expect(ruleTexts(await settings.current(), 'deny')).toEqual(['WebFetch', 'Bash'])
    expect(read(USER)).toContain('WebFetch')
  })

  test('flags are replaced, and --settings takes JSON text', async () => {
    const { settings, at } = settingsWorld({ [USER]: inMode('acceptEdits') })
    settings.setFlags({
      allowedTools: ['Bash(ls *)'],
      disallowedTools: ['Edit'],
      addDirs: [at('home')],
      permissionMode: 'plan',
      settings: '{"sandbox": {"enabled": false}}',
    })
    expect(await settings.current()).toMatchObject({
      rules: [
        { scope: 'flags', file: null, list: 'allow', text: 'Bash(ls *)' },
        { scope: 'flags', file: null, list: 'deny', text: 'Edit' },
      ],
      folders: [{ scope: 'flags', path: at('home') }],
      defaultMode: 'plan',
      sandbox: { enabled: false },
    })
    settings.setFlags({})
    expect(await settings.current()).toMatchObject({ rules: [], folders: [], defaultMode: 'acceptEdits' })
  })

  test('the policy can keep allow rules, domains and readable paths to itself', async () => {
    const own = (name: string, only: boolean) => ({
      allowManagedPermissionRulesOnly: only,
      permissions: { allow: [`Bash(${name})`], ask: [`Edit(${name})`], deny: [`Read(${name})`] },
      sandbox: {
        network: { allowManagedDomainsOnly: only, allowedDomains: [name] },
        filesystem: { allowManagedReadPathsOnly: only, allowRead: [`~/${name}`] },
      },
    })
    const { settings, write, at } = settingsWorld({ [USER]: own('user', true) })
    expect(await settings.current()).toMatchObject({ managedRulesOnly: false, ignoredRules: [] })
    write({ [POLICY]: own('policy', true) })
    const current = await settings.current()
    expect(ruleTexts(current, 'allow')).toEqual(['Bash(policy)'])
    expect(ruleTexts(current, 'ask')).toEqual(['Edit(policy)', 'Edit(user)'])
    expect(ruleTexts(current, 'deny')).toEqual(['Read(policy)', 'Read(user)'])
    expect(current.ignoredRules).toMatchObject([{ text: 'Bash(user)', ignored: 'managed-only' }])
    expect(current.sandbox).toMatchObject({
      hosts: [{ list: 'allow', text: 'policy' }],
      allowRead: [{ base: at('home/policy') }],
    })
  })

  test.each([
    [{ [USER]: inMode('acceptEdits'), [PROJECT]: inMode('manual') }, 'default', []],
    [{ [USER]: inMode('auto') }, 'auto', []],
    [{ [LOCAL]: inMode('auto') }, 'default', []],
    [{ [USER]: inMode('auto'), [PROJECT]: { disableAutoMode: 'disable' } }, 'default', ['auto']],
    [
      { [USER]: inMode('auto'), [POLICY]: { permissions: { disableAutoMode: 'disable' } } },
      'default',
      ['auto'],
    ],
    [
      {
        [LOCAL]: inMode('bypassPermissions'),
        [USER]: { permissions: { disableBypassPermissionsMode: 'disable' } },
      },
      'default',
      ['bypassPermissions'],
    ],
  ])('modes: %j', async (files, defaultMode, disabledModes) => {
    expect(await currentOf(files, TRUSTING)).toMatchObject({ defaultMode, disabledModes, problems: [] })
  })

  test('a project cannot instruct the judge', async () => {
    const files = {
      [LOCAL]: { autoMode: { allow: ['all'] } },
      [USER]: { autoMode: { soft_deny: [], hard_deny: ['x'] } },
    }
    expect((await currentOf(files, TRUSTING)).autoMode).toEqual({
      judgesAllCommands: false,
      environment: [],
      allow: null,
      softDeny: [],
      hardDeny: ['x'],
    })
  })

  test('in the home folder the project’s file is the user’s', async () => {
    const current = await currentOf({ [USER]: { permissions: { allow: ['Bash'] } } }, { root: 'home' })
    expect(current).toMatchObject({ rules: [{ scope: 'user' }], untrusted: [], ignoredRules: [] })
  })

  test('sandbox paths are absolute, and their links are followed', async () => {
    const { settings, at, write } = settingsWorld({ 'vault/key': '' })
    symlinkSync(at('vault'), at('home/link'), 'junction')
    const denyRead = [at('one'), `/${at('two')}`, '~/link/**/*.pem', './out/', '**/.env', '../up/**']
    write({
      [PROJECT]: { sandbox: { filesystem: { denyRead } } },
      [USER]: { sandbox: { filesystem: { denyWrite: ['x'] } } },
    })
    const { sandbox } = await settings.current()
    expect(sandbox.denyRead).toEqual([
      { base: at('one'), pattern: '' },
      { base: at('two'), pattern: '' },
      { base: at('vault'), pattern: '/**/*.pem' },
      { base: at('app/out'), pattern: '' },
      { base: at('app'), pattern: '/**/.env' },
      { base: at('up'), pattern: '' },
    ])
    expect(sandbox.denyWrite).toEqual([{ base: at('home/.costrict/x'), pattern: '' }])
  })

  test('env holds no provider’s key or address, and nothing invalid', async () => {
    const secret = {
      ANTHROPIC_AUTH_TOKEN: 'a',
      OPENAI_API_KEY: 'b',
      openai_base_url: 'c',
      GEMINI_API_KEY: 'd',
    }
    const env = { ...secret, 'A=B': 'x', NUL: 'a\0', LIST: [], PORT: 80, NAME: '名字' }
    const current = await currentOf({ [USER]: { env } })
    expect(current.env).toEqual({ PORT: '80', NAME: '名字' })
    expect(current.problems.map(({ detail }) => detail)).toEqual(['env.A=B', 'env.NUL', 'env.LIST'])
  })
})

describe('reading', () => {
  const text =
    '// 我的设置\r\n{ "other": 1, "permissions": { "deny": ["Read(./机密文件/**)",], }, /* 结束 */ }'
  test.each([
    ['comments and trailing commas', text],
    ['a BOM', `\ufeff${text}`],
    ['UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['GBK that it names', iconv.encode(text.replace('"other": 1', '"files": {"encoding": "gbk"}'), 'gbk')],
  ])('a file with %s is read', async (_, content) => {
    expect(await currentOf({ [USER]: content })).toMatchObject({
      problems: [],
      rules: [{ text: 'Read(./机密文件/**)' }],
    })
  })

  test.each([
    '"permissions": {"deny": ["Bash(rm:*)", "Read(./机密/**)"], "allow": ["Bash"]}',
    '"permissions": {"deny": ["Bash(rm:*)"], "allow": ["Bash"]}, "autoMode": {"hard_deny": ["不要部署"]}',
  ])(
    'a file that is not UTF-8 blocks, grants nothing and keeps the rules that can be read: %s',
    async (members) => {
      expect(await currentOf({ [USER]: iconv.encode(`{${members}}`, 'gbk') })).toMatchObject({
        problems: [{ isBlocking: true, detail: expect.stringMatching(/not UTF-8.*files\.encoding/) }],
        rules: [{ list: 'deny', text: 'Bash(rm:*)' }],
      })
    },
  )

  test('comments that are not UTF-8 do no harm, and an unknown encoding is reported', async () => {
    const content = iconv.encode('// 我的设置\n{"files": {"encoding": "chinese?"}}', 'gbk')
    expect(await currentOf({ [USER]: content })).toMatchObject({
      encoding: undefined,
      problems: [{ kind: 'value', detail: 'files.encoding', isBlocking: false }],
    })
  })

  test.each(['', '\ufeff', ' // nothing yet\n', '{"permissions": null, "a": 1, "a": 2}'])(
    '%j is fine',
    async (content) => {
      expect((await currentOf({ [USER]: content })).problems).toEqual([])
    },
  )

  test.each([
    ['{\n"a": 1\n"b": 2}', 3, 'syntax', 'CommaExpected', true],
    ['\n[]', 2, 'syntax', 'OpenBraceExpected', true],
    ['{"permissions": {"deny": ["Bash"]},\r\n"permissions": {}}', 2, 'syntax', 'DuplicateKey', true],
    ['{"permissions": {"deny": ["Bash"],\n"deny": []}}', 2, 'syntax', 'DuplicateKey', true],
    ['{"permissions":\n[]}', 2, 'value', 'permissions', true],
    ['{"permissions": {"deny": "Bash"}}', 1, 'value', 'permissions.deny', true],
    ['{"permissions": {"ask": [\n7]}}', 2, 'value', 'permissions.ask', true],
    ['{"permissions": {"deny": ["Bash(rm *"]}}', 1, 'rule', 'Bash(rm *', true],
    ['{"permissions": {"deny": ["Read(a), Read(b)"]}}', 1, 'rule', 'Read(a), Read(b)', true],
    ['{"permissions": {"deny": ["Read(C:\\temp)"]}}', 1, 'rule', 'Read(C:\temp)', true],
    ['{"sandbox": {"enabled": "true"}}', 1, 'value', 'sandbox.enabled', true],
    ['{"disableAutoMode": true}', 1, 'value', 'disableAutoMode', true],
    ['{"permissions": {"allow": ["*"]}}', 1, 'rule', '*', false],
    ['{"permissions": {"defaultMode": "yolo"}}', 1, 'value', 'permissions.defaultMode', false],
    ['{"hooks": {"Stop": 1}}', 1, 'value', 'hooks.Stop', false],
  ])('%j is reported', async (content, line, kind, detail, isBlocking) => {
    const { settings, at } = settingsWorld({ [USER]: content })
    expect((await settings.current()).problems).toEqual([{ file: at(USER), line, kind, detail, isBlocking }])
  })

  test('the rest of a file with a harmless mistake counts', async () => {
    const current = await currentOf({ [USER]: { env: 3, permissions: { allow: ['Bash(', 'Bash(ls)'] } } })
    expect(ruleTexts(current, 'allow')).toEqual(['Bash(ls)'])
    expect(current.problems.map(({ isBlocking }) => isBlocking)).toEqual([false, false])
  })

  test.skipIf(process.platform === 'win32')('what cannot be read blocks, and does not hang', async () => {
    const { settings, at } = settingsWorld({
      [POLICY]: ' '.repeat(MAX_SETTINGS_BYTES + 1),
      [`${LOCAL}/inside`]: '',
      'app/.claude/settings.json': '['.repeat(500_000),
      [USER]: Buffer.from([0, 1, 2, 3, 0]),
    })
    execFileSync('mkfifo', [at(PROJECT)])
    symlinkSync('settings.local.json', at('app/.claude/settings.local.json'))
    settings.setFlags({ settings: at('absent.json') })
    const { problems } = await settings.current()
    expect(problems.map(({ detail }) => detail)).toEqual([
      'it is over 2 MB',
      'there is no such file',
      'it is not a regular file',
      expect.stringContaining('ELOOP'),
      'it is not a regular file',
      'it is nested too deeply',
      'it is not text',
    ])
    for (const problem of problems)
      expect(problem).toMatchObject({ kind: 'unreadable', line: null, isBlocking: true })
  })

  test.each([
    ['it is nested too deeply', `{"statusLine": ${'['.repeat(200)}${']'.repeat(200)}}`],
    [
      'it names over 1000 paths',
      { sandbox: { filesystem: { denyRead: Array.from({ length: 1001 }, (_, n) => `${n}`) } } },
    ],
  ])('a file is refused where %s', async (detail, content) => {
    expect((await currentOf({ [PROJECT]: content })).problems).toMatchObject([{ detail, isBlocking: true }])
  })

  test('a broken .mcp.json hides no restriction', async () => {
    expect((await currentOf({ 'app/.mcp.json': '{' })).problems).toMatchObject([{ isBlocking: false }])
  })
})

describe('a broken file', () => {
  const loose = {
    ...inMode('bypassPermissions'),
    sandbox: { enabled: false, autoAllowBashIfSandboxed: true, allowUnsandboxedCommands: true },
  }
  const strict = JSON.stringify({
    permissions: { allow: ['Edit'], deny: ['Bash(rm *)'], defaultMode: 'acceptEdits' },
    disableAutoMode: 'disable',
    sandbox: { enabled: true, allowUnsandboxedCommands: false, filesystem: { denyRead: ['~/.aws'] } },
  })

  test.each([
    ['nonsense', 'oops'],
    ['a torn file', strict.slice(0, 40)],
    ['a mistyped rule', strict.replace('rm *)', 'rm *')],
    ['bytes', Buffer.from([0, 1, 2])],
  ])('keeps its restrictions and grants nothing: %s', async (_, broken) => {
    const { settings, write, at } = settingsWorld({ [USER]: loose, [LOCAL]: strict }, TRUSTING)
    const before = await settings.current()
    write({ [LOCAL]: broken })
    expect(await settings.current()).toMatchObject({
      rules: [{ list: 'deny', text: 'Bash(rm *)' }],
      defaultMode: 'default',
      disabledModes: ['auto'],
      sandbox: { enabled: true, allowUnsandboxedCommands: false, denyRead: [{ base: at('home/.aws') }] },
    })
    write({ [LOCAL]: strict })
    expect(await settings.current()).toEqual(before)
  })

  test('that was never read is taken to be strict, and its deny rules are saved', async () => {
    const files = {
      [USER]: loose,
      [POLICY]: '{"a": 1 "permissions": {"deny": ["Read(.env)"], "allow": ["Bash"]}}',
    }
    expect(await currentOf(files)).toMatchObject({
      rules: [{ text: 'Read(.env)' }],
      managedRulesOnly: true,
      defaultMode: 'default',
      disabledModes: ['auto', 'bypassPermissions'],
      sandbox: { enabled: true, autoAllow: { isOn: false }, allowUnsandboxedCommands: false },
    })
  })

  test.each(['{', inMode('Plan')])('does not take the user out of plan mode: %j', async (broken) => {
    expect((await currentOf({ [USER]: inMode('plan'), [LOCAL]: broken }, TRUSTING)).defaultMode).toBe('plan')
  })
})

describe('changes', () => {
  test('the same object comes back until something changes, however quickly', async () => {
    const { settings, write, onChange } = settingsWorld({ [USER]: denying('Read(0)') })
    const first = await settings.current()
    write({ [USER]: `// laid out anew\n${JSON.stringify(denying('Read(0)'))}` })
    expect(await settings.current()).toBe(first)
    expect(onChange).not.toHaveBeenCalled()
    for (let round = 1; round <= 9; round++) {
      write({ [USER]: denying(`Read(${round})`) })
      expect(ruleTexts(await settings.current(), 'deny')).toEqual([`Read(${round})`])
    }
    expect(onChange).toHaveBeenCalledTimes(9)
  })

  test('a change to a file that has long been the same is seen', async () => {
    const { settings, write } = settingsWorld({ [USER]: denying('Bash') })
    vi.setSystemTime(Date.now() + 60_000)
    onTestFinished(() => void vi.useRealTimers())
    expect(await settings.current()).toBe(await settings.current())
    write({ [USER]: denying('Bash', 'Edit') })
    await settings.trust([])
    expect(await settings.current()).toMatchObject({
      isTrusted: true,
      rules: [{ text: 'Bash' }, { text: 'Edit' }],
    })
  })

  test.skipIf(process.platform === 'win32')('files and folders that come and go are noticed', async () => {
    const { settings, write, at, open, onChange } = settingsWorld({ 'dotfiles/a.json': {} }, { watch: true })
    await settings.current()
    const steps: (() => unknown)[] = [
      () => write({ [PROJECT]: denying('Bash') }),
      () => write({ [PROJECT]: denying('Edit') }),
      () => rmSync(at('app/.costrict'), { recursive: true }),
      () => write({ [LOCAL]: denying('Read') }),
      () => renameSync(at('app/.costrict'), at('app/away')),
      () => write({ 'policy/managed-settings.d/a.json': denying('Bash') }),
      () => write({ 'policy/managed-settings.d/b.json': denying('Edit') }),
      () => {
        write({ 'dotfiles/a.json': denying('Glob') })
        mkdirSync(at('home/.claude'))
        symlinkSync(at('dotfiles/a.json'), at('home/.claude/settings.json'))
      },
      () => write({ 'dotfiles/a.json': denying('Grep') }),
      () => open().trust([]),
    ]
    for (const step of steps) {
      onChange.mockClear()
      await step()
      await vi.waitFor(() => expect(onChange).toHaveBeenCalled(), { timeout: 10_000, interval: 10 })
    }
    expect(ruleTexts(await settings.current(), 'deny')).toEqual(['Edit', 'Bash', 'Grep'])
  })
})
