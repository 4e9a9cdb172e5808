import { expect, test } from 'vitest'
import { describeSettingsProblem } from '#contract/problem-text'
import { startSession } from '../../support/engine'
import { LOCAL, POLICY, PROJECT, settingsWorld, trustAll, USER } from '../../support/settings'

test('a project’s checks need trust, and the most specific list wins whole', async () => {
  const { settings, write } = settingsWorld({
    [USER]: { checks: ['make check'] },
    [PROJECT]: { checks: [' npm test ', 'npm run lint', 'npm test'] },
  })
  expect(await settings.current()).toMatchObject({
    checks: [],
    untrusted: [
      { kind: 'check', text: 'checks: npm test; npm run lint', lines: ['npm test', 'npm run lint'] },
    ],
  })
  await settings.trust([])
  expect((await settings.current()).checks).toEqual(['make check'])
  expect((await trustAll(settings)).checks).toEqual(['npm test', 'npm run lint'])

  write({ [PROJECT]: { checks: ['npm test'] } })
  expect(await settings.current()).toMatchObject({ checks: ['make check'], untrusted: [{ kind: 'check' }] })
})

test.each(['npm test', [''], [['npm', 'test']], { test: 'npm test' }])(
  'checks of %j get an example',
  async (checks) => {
    const { problems } = await settingsWorld({ [PROJECT]: { checks } }).settings.current()
    expect(problems.map(describeSettingsProblem)).toEqual([
      expect.stringContaining('settings.json:2: checks has to be a list of commands, such as ["npm test"]'),
    ])
  },
)

test('an edit in a worktree neither changes nor removes the project’s checks', async () => {
  const copy = 'tree/.costrict/settings.json'
  const shared = { checks: ['npm test'] }
  const { settings, open, write } = settingsWorld({ [PROJECT]: shared, [copy]: shared })
  const worktree = open({ root: 'tree', origin: 'app' })
  expect((await worktree.current()).untrusted).toHaveLength(1)
  await trustAll(settings)

  for (const edited of [{}, { checks: [] }, { checks: ['true'] }, '{ broken']) {
    write({ [copy]: edited, 'tree/.costrict/settings.local.json': edited })
    expect((await worktree.current()).checks).toEqual(['npm test'])
  }
  await settings.setChecks(['make test'])
  expect((await worktree.current()).checks).toEqual(['make test'])
})

test('saving keeps the rest of the file, and is refused where the policy sets the checks', async () => {
  const { settings, read, write } = settingsWorld({ [LOCAL]: '{\r\n  // mine\r\n  "checks": "old"\r\n}\r\n' })
  await expect(settings.setChecks(['a'])).rejects.toMatchObject({ code: 'untrusted' })
  await settings.trust([])
  await settings.setChecks(['npm test ', '', 'sh 检查.sh'])
  expect(read(LOCAL)).toBe('{\r\n  // mine\r\n  "checks": ["npm test","sh 检查.sh"]\r\n}\r\n')
  expect(await settings.current()).toMatchObject({ checks: ['npm test', 'sh 检查.sh'], untrusted: [] })

  write({ [POLICY]: { checks: ['make audit'] } })
  await expect(settings.setChecks([])).rejects.toMatchObject({ code: 'set-by-policy' })
})

test('a suggestion is not a check until it is saved, and an empty list is an answer', async () => {
  const { commands, root } = await startSession({ 'go.mod': 'module a\n' })
  expect(await commands['checks.suggest']({ root })).toMatchObject({
    commands: null,
    suggestions: [{ command: 'go test ./...', file: 'go.mod' }, { command: 'go vet ./...' }],
  })
  await commands['checks.save']({ root, commands: [] })
  expect((await commands['checks.suggest']({ root })).commands).toEqual([])
})
