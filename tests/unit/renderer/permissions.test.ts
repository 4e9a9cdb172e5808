import fc from 'fast-check'
import { expect, test } from 'vitest'
import type { Concern } from '#contract/permissions'
import type { Proposal } from '#contract/questions'
import { isBlanket } from '../../../src/renderer/features/permissions/RuleAdvice'
import { groupReasons } from '../../../src/renderer/features/permissions/ReasonList'
import { splitAtMarks } from '../../../src/renderer/ui/ExactText'

test.each([
  'Bash',
  'Bash(*)',
  'Bash(* --help)',
  'Bash(python3 *)',
  'Bash(node:*)',
  'Bash(/bin/sh -c *)',
  'Bash(npx *)',
  'Edit',
  'Read(//**)',
  'Edit(~/**)',
  'WebFetch(domain:*)',
])('%s is a blanket rule', (rule) => expect(isBlanket(rule)).toBe(true))

test.each(['Bash(npm test *)', 'Bash(node build.js)', 'Bash(python -m pytest *)', 'Edit(/src/**)', 'Bash('])(
  '%s is not',
  (rule) => expect(isBlanket(rule)).toBe(false),
)

test('marks cover just the spans, and lose no text', () => {
  const position = fc.integer({ min: 0, max: 30 })
  const spans = fc.array(fc.record({ start: position, end: position }), { maxLength: 5 })
  fc.assert(
    fc.property(fc.string({ maxLength: 25 }), spans, (text, marks) => {
      const parts = splitAtMarks(text, marks)
      expect(parts.map((part) => part.text).join('')).toBe(text)
      expect(parts.flatMap((part) => part.text.split('').map(() => part.marked))).toEqual(
        text.split('').map((_, at) => marks.some(({ start, end }) => start <= at && at < end)),
      )
    }),
    { seed: 4 },
  )
})

function said(proposal: Proposal, concerns: Concern[]) {
  const question = { kind: 'permission' as const, id: '', callId: '', tool: '', rules: [] }
  return groupReasons({ ...question, proposal, concerns }, '/p').map(({ reason, subjects }) => [
    reason,
    ...subjects,
  ])
}

test('each reason is given once, with the parts that it is about', () => {
  const proposal: Proposal = { kind: 'command', command: 'make; tsc > .git/x', cwd: '.', background: false }
  const commands: Concern[] = [
    { reason: 'command', span: { start: 0, end: 4 } },
    { reason: 'command', span: { start: 6, end: 9 } },
  ]
  const write: Concern = { reason: 'protected', span: { start: 10, end: 18 }, path: '/p/.git/x' }
  expect(said(proposal, commands)).toEqual([['command']])
  const unclear: Concern = { reason: 'not-understood', span: { start: 0, end: 4 } }
  expect(said(proposal, [...commands, write, write, unclear])).toEqual([
    ['protected', '.git/x'],
    ['not-understood', 'make'],
    ['command'],
  ])
  expect(said(proposal, [commands[0]!, unclear])).toEqual([['not-understood']])
})

test('a path is repeated only where it leads somewhere else', () => {
  const proposal: Proposal = { kind: 'read', path: 'link' }
  expect(said(proposal, [{ reason: 'protected', path: '/p/link' }])).toEqual([['protected']])
  expect(said(proposal, [{ reason: 'outside', path: '/elsewhere' }])).toEqual([['outside', '/elsewhere']])
})
