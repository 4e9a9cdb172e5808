import { expect, test } from 'vitest'
import { parseArguments } from '../../src/main/cli/arguments'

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
