import { expect, test } from 'vitest'
import { describeError } from '../../../src/main/cli/messages'
import { toCommandError } from '../../../src/main/system/command-error'
import { TurnError } from '../../../src/preload/contract/errors'

test('a turn failure that an engine command throws keeps its cause and next step', () => {
  const failure = new TurnError({ kind: 'storage', detail: 'The log is gone.' })
  expect(describeError(toCommandError(failure))).toBe(describeError(failure))
  expect(describeError(failure)).toContain('\nFree some disk space')
})
