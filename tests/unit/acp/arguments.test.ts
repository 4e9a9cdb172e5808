import { expect, test, vi } from 'vitest'
import { BAD_USAGE, parseArguments } from '../../../src/main/cli/arguments'

test.each([
  [['acp'], { kind: 'acp' }],
  [
    ['acp', '--trust', '--permission-mode', 'plan', '--allowed-tools', 'Edit', '--model', 'small'],
    {
      kind: 'acp',
      launch: { model: 'small', options: { trust: true, permissionMode: 'plan', allowedTools: ['Edit'] } },
    },
  ],
  [['./acp'], { kind: 'window', launch: { folder: expect.stringMatching(/acp$/) } }],
  [['-p', 'acp', 'is', 'slow'], { kind: 'print', task: 'acp is slow' }],
])('only the bare word acp serves an editor: %j', (args, request) => {
  expect(parseArguments(args, '/')).toMatchObject(request)
})

test.each([[['folder']], [['--continue']], [['--worktree', 'one']], [['--verbose']]])(
  'acp refuses what the editor decides: %j',
  (args) => {
    const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true)
    expect(parseArguments(['acp', ...args], '/')).toBe(BAD_USAGE)
    expect(write.mock.calls.join()).toContain('give ./acp')
  },
)
