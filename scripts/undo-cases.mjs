import { parseArgs } from 'node:util'
import { startVitest } from 'vitest/node'

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, cases: { type: 'string', default: '2000' } },
})
if (!/^[1-9]\d*$/.test(values.cases)) throw new Error('--cases takes a number of at least 1.')
if (!/^\d+$/.test(values.seed)) throw new Error('--seed takes a whole number.')

await startVitest('test', ['tests/integration/undo/properties.test.ts'], {
  watch: false,
  testNamePattern: 'no byte is lost',
  env: { VITEST_UNDO_CASES: values.cases, VITEST_UNDO_SEED: values.seed },
})
