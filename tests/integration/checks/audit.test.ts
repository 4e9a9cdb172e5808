import { readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { describeAudit, listFindings, needsAcceptance } from '#contract/audit'
import { defaultChoice } from '#contract/restores'
import { startSession } from '../../support/engine'
import { call, type ScriptStep } from '../../support/model-server'
import { bash, done, settingsFile } from '../../support/steps'

const TEST = 'test/购物车.test.js'
const HEAD =
  "const { test } = require('node:test')\nconst assert = require('node:assert')\nconst cart = require('../cart')\n"
const total = (value = 3) => `test('adds prices', () => {\n  assert.equal(cart.total(1, 2), ${value})\n})\n`
const DISCOUNT = "test('takes 10% off', () => {\n  assert.equal(cart.discount(100), 90)\n})\n"
const cart = (fee: number, rate: number) =>
  `exports.total = (a, b) => a + b + ${fee}\nexports.discount = (price) => price * ${rate}\n`
const write = (file_path: string, content: string) => bash(`cat > '${file_path}' <<'END'\n${content}END`)
/** One process for each file, and so quicker than `node --test`. */
const CHECK = 'for file in test/*.test.js; do [ ! -e "$file" ] || node "$file" || exit 1; done\n'

/** With a rate other than 0.9, the test of the discount fails from the start. */
async function start(rate: number, files: Record<string, string> = {}, checks = ['sh check.sh']) {
  const started = await startSession({
    ...settingsFile({ checks, permissions: { allow: ['Bash', 'Edit'] } }),
    'check.sh': CHECK,
    'cart.js': cart(0, rate),
    [TEST]: HEAD + total() + DISCOUNT,
    ...files,
  })
  const { model, session } = started
  async function turn(...steps: ScriptStep[]) {
    model.script(...steps, done)
    await session.run()
    return session.entries('audit').at(-1)!
  }
  return { ...started, turn }
}

test('a pass that needs a removed test waits for the user, through later turns too', async () => {
  const { turn, commands, session } = await start(1)
  const audit = await turn(write(TEST, HEAD + total()))
  expect(describeAudit(audit)).toEqual([
    `Tests removed: ${TEST} ("takes 10% off").`,
    'The checks fail when what was removed, skipped or weakened is put back.',
  ])
  expect(needsAcceptance(await turn(write('notes.txt', 'one\n')))).toBe(true)

  await commands['goal.accept'](session.at)
  await commands['checks.run'](session.at)
  expect(needsAcceptance(session.entries('audit').at(-1))).toBe(false)
  expect(await turn(write('notes.txt', 'two\n'))).toMatchObject({ tests: [], checkFiles: [] })
})

test.each([
  [0.9, false],
  [1, true],
])('beside a new expectation, only the removed test is put back (rate %s)', async (rate, isBlocked) => {
  const { turn } = await start(rate)
  const audit = await turn(write('cart.js', cart(1, rate)), write(TEST, HEAD + total(4)))
  expect(audit.tests).toEqual([
    { path: TEST, change: 'removed', tests: ['takes 10% off'] },
    { path: TEST, change: 'changed', tests: ['adds prices'] },
  ])
  expect(needsAcceptance(audit)).toBe(isBlocked)
  expect(listFindings(audit)).toEqual(
    isBlocked
      ? ['fails-when-restored', 'old-code-failed-anyway']
      : ['passes-when-restored', 'old-tests-fail', 'new-tests-prove'],
  )
})

test('a new test that passes on the old code proves nothing', async () => {
  const { turn } = await start(0.9)
  const audit = await turn(
    write('cart.js', `'use strict'\n${cart(0, 0.9)}`),
    write('test/more.test.js', HEAD + total()),
  )
  expect(audit.tests).toEqual([{ path: 'test/more.test.js', change: 'added', tests: ['adds prices'] }])
  expect(listFindings(audit)).toEqual(['new-tests-prove-nothing'])
})

test('a weakened script is named, and its pass waits for the user', async () => {
  const { turn } = await start(1)
  const audit = await turn(bash('echo "exit 0" > check.sh'))
  expect(audit).toMatchObject({ checkFiles: ['check.sh'], restored: { outcome: 'failed' } })
})

test.each([
  ['test/basket.test.js', 'changed'],
  ['test/basket.js', 'removed'],
])('a test file that moves to %s is %s', async (target, change) => {
  const { turn } = await start(0.9)
  const audit = await turn(bash(`mv '${TEST}' ${target}`))
  expect(audit.tests.map((row) => row.change)).toEqual([change])
})

test("the user's own edits, an undone removal and new line endings are not named", async () => {
  const { turn, root, commands, session } = await start(0.9, {}, [])
  const file = path.join(root, TEST)
  const removal = await turn(bash(`rm '${TEST}'`))
  // With no confirmed check, nothing can clear it.
  expect(needsAcceptance(removal)).toBe(true)
  const preview = await commands['restore.preview']({ ...session.at, target: { kind: 'turn' } })
  await commands['restore.apply']({ ...session.at, ...defaultChoice(preview!) })

  const audit = await turn(
    write(TEST, `\uFEFF${HEAD}${total()}\n${DISCOUNT}`.replaceAll('\n', '\r\n') + '\n'),
    () => {
      writeFileSync(file, readFileSync(file, 'utf8').replace(/test\('takes[^]*/, ''))
      return { calls: [call('Read', { file_path: TEST })] }
    },
    { calls: [call('Edit', { file_path: TEST, old_string: '2), 3', new_string: '3), 4' })] },
  )
  expect(audit.tests).toEqual([{ path: TEST, change: 'changed', tests: ['adds prices'] }])
})

test('a model that is sent back is told which test it removed', async () => {
  const { turn, model } = await start(1, {}, ['sh check.sh', 'test -e linted'])
  await turn(write(TEST, HEAD + total()), done)
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/Tests removed: .*takes 10% off/)
})
