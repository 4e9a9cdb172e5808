import { expect, test } from 'vitest'
import { parseArguments } from '../../../src/main/cli/arguments'
import { correctArguments } from '../../../src/main/tools/pipeline/arguments'
import { bashTool } from '../../../src/main/tools/bash'

test.each([
  [['go', '--allowedTools', 'Bash(touch:*)', 'Edit'], 'go', ['Bash(touch:*)', 'Edit']],
  [['--allowedTools', 'Edit', 'Bash', 'do it'], 'do it', ['Edit', 'Bash']],
  [['--allowedTools', 'Edit', 'Bash(a, b)', 'go', '--trust'], 'go', ['Edit', 'Bash(a, b)']],
  [['--allowedTools', 'Edit', 'Read', 'the', 'file'], 'Read the file', ['Edit']],
  [
    ['--allowedTools', 'Edit Bash(npm test *),Read', '--', 'Write'],
    'Write',
    ['Edit', 'Bash(npm test *)', 'Read'],
  ],
])('rules and the task are told apart in %j', (args, task, allowedTools) => {
  expect(parseArguments(['-p', ...args], '/')).toMatchObject({ task, launch: { options: { allowedTools } } })
})

test.each([
  [['serve', '--stdio'], { kind: 'serve' }],
  [['./serve'], { kind: 'window', launch: { folder: expect.stringMatching(/serve$/) } }],
  [['-p', 'serve', 'the', 'docs'], { kind: 'print', task: 'serve the docs' }],
])('only the bare word serve starts the server: %j', (args, request) => {
  expect(parseArguments(args, '/')).toMatchObject(request)
})

test.for([
  [['bash', '-lc', 'echo hi | wc'], 'echo hi | wc'],
  [['git', 'commit', '-m', "It's $done"], "git commit -m 'It'\\''s $done'"],
] as const)('a command that the model sends as the list %j becomes a line', ([command, line]) => {
  expect(correctArguments(bashTool, { command }).input).toEqual({ command: line })
})
