import { stripVTControlCharacters } from 'node:util'

/** What runners print when they found no test, or skipped every one. */
const NONE_RAN = [
  // node --test
  /^[#ℹ] pass 0\r?\n[#ℹ] fail 0$/m,
  // Vitest and Jest
  /^\s*No test(s| files) found\b/m,
  /^\s*Tests:?\s+(no tests|(\d+ (skipped|todo)[ ,|]*)+(\(\d+\)|\d+ total))\s*$/m,
  // pytest and unittest
  /^=*\s*(no tests ran|(\d+ (skipped|deselected|warnings?),? ?)+) in [\d.]+s/m,
  /^Ran 0 tests\b/m,
  /^Ran (\d+) tests? in .*\s+OK \(skipped=\1\)/m,
  // Go and Cargo
  /\[no test(s to run| files)\]/,
  /^test result: ok\. 0 passed; 0 failed/m,
  // Mocha, RSpec, PHPUnit, CTest, Maven and .NET
  /^\s*0 passing\b/m,
  /^0 examples, 0 failures/m,
  /\bNo tests (executed|were found|to run)\b|\bTests are skipped\.|\bNo test (is available|matches)\b/,
]

/** One run may cover several packages, of which only some have tests. */
const SOME_RAN = [
  /^[#ℹ] (pass|fail) [1-9]/m,
  /(?<![\w.])[1-9]\d* (passed|failed|passing|failing|examples?|errors?)\b/,
  /^Ran ([1-9]\d*) tests? in .*\s+(?!\s|OK \(skipped=\1\))/m,
  /^FAIL\b|^ok\s+\S+\s+(\(cached\)|[\d.]+s)(?!.*no tests to run)/m,
  /\b(Tests run|Passed|Failed): +[1-9]/,
]

/** Whether the output of a test run says that no test ran. Output can only take a pass away, and never gives one. */
export function ranNoTests(output: string): boolean {
  const text = stripVTControlCharacters(output)
  return NONE_RAN.some((pattern) => pattern.test(text)) && !SOME_RAN.some((pattern) => pattern.test(text))
}
