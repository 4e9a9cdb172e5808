import fc from 'fast-check'
import { expect, test } from 'vitest'
import { modeSchema } from '../../../src/preload/contract/permissions'
import { decided, type Setup } from '../../support/permissions'

const STRICTNESS = { allow: 0, judge: 1, ask: 2, deny: 3 }

// A `cd` changes what the paths after it mean, so here it keeps to a subshell.
const command = fc.constantFrom(
  ...`ls -la ## git status ## cat README.md ## cat .env ## cat ../notes/todo.txt ## grep -r a . ## npm test ## npm run build
  ## curl a ## sudo curl a ## git push ## git commit -m "a b" ## docker ps ## make a ## rm src/a.ts ## rm *.log ## rm -rf . ## pkill node
  ## mv src lib ## cp -r linked copy ## echo a > a.txt ## echo a > .npmrc ## ls 2>&1 ## echo $A ## $CMD ## A=1 make ## python3 -c 'print(1)'
  ## (cd src && ls) ## (cd .. && touch a) ## sh -c "git push" ## xargs cat ## npm publish`.split(/\s+## /),
)
const separator = fc.constantFrom(' && ', ' || ', '; ', ' | ', ' |& ', ' & ', '\n')
const line = fc.oneof(
  command,
  fc.tuple(command, separator, command).map((parts) => parts.join('')),
)

const setup: fc.Arbitrary<Setup> = fc.record({
  mode: fc.constantFrom(...modeSchema.options),
  allow: fc.subarray([
    'Bash',
    'Bash(npm test *)',
    'Bash(git *)',
    'Bash(git push *)',
    'Bash(echo *)',
    'Bash(make a)',
    'Edit(/**)',
  ]),
  ask: fc.subarray(['Bash(npm publish *)']),
  deny: fc.subarray(['Bash(curl *)', 'Read(.env)']),
  isUnattended: fc.boolean(),
  isTrusted: fc.boolean(),
  sandbox: fc.record({ state: fc.constantFrom('on' as const, 'off' as const), autoAllow: fc.boolean() }),
})

test('adding a command to a line never makes the decision more permissive', async () => {
  const property = fc.asyncProperty(
    line,
    command,
    separator,
    fc.nat(7),
    setup,
    async (first, added, between, form, given) => {
      const longer = [
        first + between + added,
        added + between + first,
        `( ${first} )${between}${added}`,
        `${added}${between}{ ${first}; }`,
        `if ${added}; then ${first}; fi`,
        `while ${first}; do ${added}; done`,
        `${first}${between}echo "$( ${added} )"`,
        `${added}${between}cat <( ${first} )`,
      ][form]!
      const [before, after] = await Promise.all([decided(first, given), decided(longer, given)])
      expect(STRICTNESS[after.verdict], longer).toBeGreaterThanOrEqual(STRICTNESS[before.verdict])
    },
  )
  await fc.assert(property, { seed: 4, numRuns: 400 })
})

test('the offered rules let the call through, and nothing that is chained to it', async () => {
  let offers = 0
  const property = fc.asyncProperty(line, setup, async (text, given) => {
    const decision = await decided(text, given)
    if (!('rules' in decision) || decision.rules.length === 0) return
    offers++
    expect(decision.rules.length).toBeLessThanOrEqual(5)
    const saved = { ...given, allow: [...(given.allow ?? []), ...decision.rules] }
    expect((await decided(text, saved)).verdict).toBe('allow')
    expect((await decided(`${text}; python3 other.py`, { allow: decision.rules })).verdict).toBe('ask')
  })
  await fc.assert(property, { seed: 4, numRuns: 400 })
  expect(offers).toBeGreaterThan(30)
})
