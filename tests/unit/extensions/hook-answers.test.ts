import { expect, test } from 'vitest'
import { parseAnswer } from '../../../src/main/extensions/hooks/answers'

const decision = (permissionDecision: string, indent = 0) =>
  JSON.stringify({ hookSpecificOutput: { permissionDecision } }, null, indent)
const answerTo = (output: string) => parseAnswer('PreToolUse', 'The hook', { code: 0, output, errors: '' })

test.for([
  `checking\n${decision('deny')}`,
  `${decision('deny')}\r\ndone`,
  `checking\n${decision('deny', 2)}`,
])('a denial holds among other output: %j', (output) => expect(answerTo(output).blocks).toHaveLength(1))

test('an approval among other output grants nothing', () => {
  expect(answerTo(`checking\n${decision('allow')}`)).toMatchObject({ blocks: [], permission: undefined })
})
