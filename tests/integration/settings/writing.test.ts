import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
} from 'node:fs'
import path from 'node:path'
import fc from 'fast-check'
import iconv from 'iconv-lite'
import { parse, type ParseError } from 'jsonc-parser'
import { expect, test } from 'vitest'
import { cleanEnvironment } from '../../support/scratch'
import { LOCAL, POLICY, ruleTexts, settingsWorld, USER } from '../../support/settings'

const onPosix = test.skipIf(process.platform === 'win32')

test.each([
  ['', '{\n  "permissions": {\n    "allow": [\n      "Bash(ls)"\n    ]\n  }\n}\n'],
  ['// mine', '// mine\n{\n  "permissions": {\n    "allow": [\n      "Bash(ls)"\n    ]\n  }\n}\n'],
  ['{"permissions": {"allow": ["Edit"]}}', '{"permissions": {"allow": ["Edit", "Bash(ls)"]}}'],
  [
    '{\r\n\t"x":[1,  2] // why\r\n}',
    '{\r\n\t"x":[1,  2], // why\r\n\t"permissions": {\r\n\t\t"allow": [\r\n\t\t\t"Bash(ls)"\r\n\t\t]\r\n\t}\r\n}',
  ],
  [
    '{"permissions": {"allow": [\n    "Edit", // why\n]}}',
    '{"permissions": {"allow": [\n    "Edit", // why\n    "Bash(ls)",\n]}}',
  ],
])('a rule is added to %j in its style', async (before, after) => {
  const { settings, read } = settingsWorld({ [USER]: before })
  await settings.addRules('user', 'allow', ['Bash(ls)', ' Bash(ls) '])
  expect(read(USER)).toBe(after)
})

test('writing keeps everything else in the file', async () => {
  const { settings, read, write, at } = settingsWorld()
  const rule = fc.constantFrom('Bash(a)', 'Read(./机密 "x")', 'Bash(echo // ], /*)', 'Edit')
  const gap = fc.constantFrom('', ' ', '\n', '\n\t', '\n    ', ' // note, ] "#"\n', '/* # , */')
  const file = fc.record({
    deny: fc.option(fc.array(rule, { maxLength: 4 }), { nil: undefined }),
    other: fc.jsonValue({ maxDepth: 2, stringUnit: 'grapheme-ascii' }),
    gaps: fc.array(gap, { minLength: 5, maxLength: 30 }),
    comma: fc.boolean(),
    ending: fc.constantFrom('\n', '\r\n'),
    mark: fc.constantFrom('', '\ufeff'),
  })
  const property = fc.asyncProperty(file, rule, fc.boolean(), async (made, text, adds) => {
    const members = (parts: string[][]) =>
      parts.flatMap((part, index) => (made.comma || index < parts.length - 1 ? [...part, ','] : part))
    const deny = made.deny
      ? [['"deny"', ':', '[', ...members(made.deny.map((one) => [JSON.stringify(one)])), ']']]
      : []
    const tokens = [
      '{',
      ...members([
        ['"permissions"', ':', '{', ...members(deny), '}'],
        ['"other"', ':', JSON.stringify(made.other)],
      ]),
      '}',
    ]
    const laidOut = tokens.map(
      (token, index) => token + made.gaps[index % made.gaps.length]!.replace('#', `#${index}`),
    )
    const before = made.mark + laidOut.join('').replaceAll('\n', made.ending)
    write({ [USER]: before })

    if (adds) await settings.addRules('user', 'deny', [text])
    else await settings.removeRule({ scope: 'user', file: at(USER), list: 'deny', text })

    const after = read(USER)
    const errors: ParseError[] = []
    const added = made.deny?.includes(text) ? made.deny : [...(made.deny ?? []), text]
    expect(parse(after.slice(made.mark.length), errors, { allowTrailingComma: true })).toEqual({
      permissions: { deny: adds ? added : made.deny?.filter((one) => one !== text) },
      other: parse(JSON.stringify(made.other)),
    })
    expect(errors).toEqual([])
    const comments = /\/\/ note, \] "#\d+"|\/\* #\d+ , \*\//g
    expect(after.match(comments)).toEqual(before.match(comments))
    if (before.includes('\r\n')) expect(after).not.toMatch(/[^\r]\n/)
    // Characters are only put in, or only taken out.
    const [shorter, longer] = adds ? [before, after] : [after, before]
    let matched = 0
    for (const unit of longer.split('')) if (unit === shorter[matched]) matched++
    expect(matched).toBe(shorter.length)
  })
  await fc.assert(property, { seed: 4, numRuns: 150 })
})

test.each(['utf-16le', 'utf-16be', 'gbk'])('a file in %s stays so', async (encoding) => {
  const text =
    '// 这是我的个人设置\r\n{"files": {"encoding": "gbk"}, "permissions": {"deny": ["Read(机密文件)"]}}'
  const bytes = iconv.encode(text, encoding, { addBOM: encoding !== 'gbk' })
  const { settings, at } = settingsWorld({ [USER]: bytes })
  await settings.addRules('user', 'deny', ['Read(密码🔑)'])
  const current = await settings.current()
  expect(ruleTexts(current, 'deny')).toEqual(['Read(机密文件)', 'Read(密码🔑)'])
  await settings.removeRule(current.rules[1]!)
  expect(readFileSync(at(USER))).toEqual(bytes)
})

test('a save keeps comments that are not UTF-8', async () => {
  const comment = iconv.encode('// 这是我的个人设置\n', 'gbk')
  const { settings, at } = settingsWorld({ [USER]: Buffer.concat([comment, Buffer.from('{}')]) })
  await settings.addRules('user', 'deny', ['Read(密码)'])
  expect(ruleTexts(await settings.current(), 'deny')).toEqual(['Read(密码)'])
  expect(readFileSync(at(USER)).subarray(0, comment.length)).toEqual(comment)
})

onPosix('a linked dotfile keeps its link and its mode', async () => {
  const { settings, at, read } = settingsWorld({ 'dotfiles/s.json': '{}', 'home/.costrict/a': '' })
  chmodSync(at('dotfiles/s.json'), 0o640)
  symlinkSync(at('dotfiles/s.json'), at(USER))
  await settings.addRules('user', 'ask', ['Edit'])
  expect(lstatSync(at(USER)).isSymbolicLink()).toBe(true)
  expect(statSync(at(USER)).mode & 0o777).toBe(0o640)
  expect(read('dotfiles/s.json')).toContain('"Edit"')
})

onPosix.each([
  ['app/.costrict', 'outside'],
  [LOCAL, 'outside/settings.local.json'],
  [LOCAL, 'outside/new.json'],
  ['app/.costrict', 'app/.git'],
])('a link from %s to %s does not redirect a write', async (link, target) => {
  const { settings, at, read } = settingsWorld({ 'outside/settings.local.json': '{}', 'app/.git/HEAD': '' })
  mkdirSync(path.dirname(at(link)), { recursive: true })
  symlinkSync(at(target), at(link))
  await expect(settings.addRules('local', 'allow', ['Edit'])).rejects.toMatchObject({
    code: 'settings-not-saved',
  })
  expect([readdirSync(at('outside')), readdirSync(at('app/.git'))]).toEqual([
    ['settings.local.json'],
    ['HEAD'],
  ])
  expect(read('outside/settings.local.json')).toBe('{}')
})

test('the local file stays out of git status', async () => {
  const { settings, at } = settingsWorld()
  const git = (...words: string[]) =>
    execFileSync('git', words, { cwd: at('app'), env: cleanEnvironment(at('home')), encoding: 'utf8' })
  git('init', '-q')
  await settings.addRules('local', 'allow', ['Edit'])
  expect(git('status', '--porcelain')).toBe('?? .keep\n')
})

test('an ignore file that is there is added to once', async () => {
  const { settings, read } = settingsWorld({ 'app/.costrict/.gitignore': 'a\r\nb' })
  await settings.setAutoAllow(true)
  await settings.setAutoAllow(false)
  expect(read('app/.costrict/.gitignore')).toBe('a\r\nb\r\n/settings.local.json\r\n')
  expect(JSON.parse(read(LOCAL))).toEqual({ sandbox: { autoAllowBashIfSandboxed: false } })
})

test('revoking changes the file that holds the entry, in either family', async () => {
  const file = 'home/.claude/settings.json'
  const { settings, at, read } = settingsWorld({
    [file]: '{"permissions": {"additionalDirectories": ["~/a"], "allow": [\n  "Edit",\n  "Bash"\n]}}',
  })
  const { rules, folders } = await settings.current()
  await settings.removeRule(rules[1]!)
  await settings.removeFolder(folders[0]!)
  expect(read(file)).toBe('{"permissions": {"additionalDirectories": [], "allow": [\n  "Edit"\n]}}')
  expect(existsSync(at(USER))).toBe(false)
})

test('writes made at once from several projects are all kept', async () => {
  const { settings, open } = settingsWorld()
  const rules = Array.from({ length: 8 }, (_, index) => `Bash(job ${index})`)
  await Promise.all(rules.map((rule) => open().addRules('user', 'allow', [rule])))
  expect(ruleTexts(await settings.current(), 'allow').sort()).toEqual(rules)
})

test.each(['{"permissions": {', '[]', '{"permissions": {"allow": "Edit"}}', '\0\u0001\u0002'])(
  'the broken file %j is left as it is',
  async (content) => {
    const { settings, at, read } = settingsWorld({ [USER]: content })
    const refusal = { code: 'settings-broken', detail: at(USER) }
    await expect(settings.addRules('user', 'allow', ['Bash'])).rejects.toMatchObject(refusal)
    expect(read(USER)).toBe(content)
  },
)

test('what cannot be changed is refused with its cause', async () => {
  const { settings, at } = settingsWorld({
    [POLICY]: {
      allowManagedPermissionRulesOnly: true,
      permissions: { deny: ['Bash'] },
      sandbox: { autoAllowBashIfSandboxed: false },
    },
    'app/.costrict': 'a file',
  })
  const rule = (await settings.current()).rules[0]!
  const attempts = await Promise.allSettled([
    settings.removeRule(rule),
    settings.addRules('user', 'allow', ['Edit']),
    settings.setAutoAllow(true),
    settings.addRules('user', 'deny', ['Edit', 'Bash(']),
    settings.removeRule({ ...rule, scope: 'user' }),
    settings.addRules('local', 'deny', ['Edit']),
  ])
  expect(attempts.map((attempt) => attempt.status === 'rejected' && attempt.reason.code)).toEqual([
    'set-by-policy',
    'set-by-policy',
    'set-by-policy',
    'bad-rule',
    'bad-request',
    'settings-not-saved',
  ])
  expect(existsSync(at(USER))).toBe(false)
})
