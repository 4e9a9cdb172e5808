import { expect, test } from 'vitest'
import { ranNoTests } from '../../../src/main/checks/status/no-tests'

test.each([
  'ℹ tests 2\nℹ suites 0\nℹ pass 0\nℹ fail 0\nℹ skipped 2',
  '\u001b[31mNo test files found, exiting with code 0\u001b[39m',
  ' Test Files  1 skipped (1)\n      Tests  2 skipped | 1 todo (3)',
  'Tests:       2 skipped, 2 total',
  '===== no tests ran in 0.01s =====',
  '3 skipped, 1 warning in 0.02s',
  'Ran 0 tests in 0.000s\n\nOK',
  'Ran 2 tests in 0.000s\n\nOK (skipped=2)',
  '?   \tapp\t[no test files]\nok  \tapp/a\t0.002s [no tests to run]',
  'test result: ok. 0 passed; 0 failed; 2 ignored',
  '  0 passing (1ms)\n  2 pending',
])('%j is a run of no tests', (output) => {
  expect(ranNoTests(output)).toBe(true)
})

test.each([
  '',
  '# tests 10\n# pass 10\n# fail 0',
  ' Test Files  1 failed (1)\n      Tests  no tests',
  'Tests:       2 skipped, 1 passed, 3 total',
  '1 passed, 3 skipped in 0.02s',
  'Ran 20 tests in 0.000s\n\nOK (skipped=2)',
  '?   \tapp\t[no test files]\nok  \tapp/a\t(cached)',
  '?   \tapp\t[no test files]\nFAIL\tapp/a [build failed]',
  'test result: ok. 4 passed; 0 failed\ntest result: ok. 0 passed; 0 failed',
  '  10 passing (1ms)',
])('%j is not', (output) => {
  expect(ranNoTests(output)).toBe(false)
})
