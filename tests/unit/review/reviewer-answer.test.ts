import fc from 'fast-check'
import { expect, test } from 'vitest'
import type { Entry } from '#contract/entries'
import { readAnswer } from '../../../src/main/review/reviewer-answer'

const FINDING = { path: 'src/a.js', line: 3, severity: 'high', text: 'Off by one.' }
const LIST = JSON.stringify([FINDING])

const says = (text: string, finish = 'complete') => ({ type: 'assistant', text, calls: [], finish })
const reports = (input: unknown) => ({
  ...says(''),
  calls: [{ name: 'ReportFindings', arguments: typeof input === 'string' ? input : JSON.stringify(input) }],
})
const read = (...replies: object[]) =>
  readAnswer([{ type: 'turn-end', outcome: 'done' }, ...replies] as Entry[])

test.each([
  ['a list given as a string', reports({ findings: LIST })],
  ['one finding without a list', reports({ findings: FINDING })],
  [
    'other names',
    reports({ issues: [{ filePath: 'src/a.js', line_number: 'L3', priority: 'P1', body: FINDING.text }] }),
  ],
  ['bare JSON', says(LIST)],
  ['JSON in a fence', says(`\`\`\`json\r\n{"findings": ${LIST}}\r\n\`\`\``)],
  ['a call written as text', says(`{"name": "ReportFindings", "arguments": {"findings": ${LIST}}}`)],
])('reads %s', (_, reply) => {
  expect(read(reply)).toEqual({ outcome: 'done', claims: [FINDING], remarks: '' })
})

test('keeps the words around a list, and fields that it does not know', () => {
  const finding = { ...FINDING, severity: 'spicy', fix: 'Use <' }
  expect(read(says(`See [1]: ${JSON.stringify([finding])} That is all.`))).toMatchObject({
    claims: [{ severity: 'medium', text: 'Off by one.\nseverity: spicy\nfix: Use <' }],
    remarks: 'See [1]:  That is all.',
  })
})

test('finds places in prose, and keeps the whole answer', () => {
  const text =
    'Two problems:\n\n1. **High**: `src/a.js:3` is off by one.\n   Use <.\n2. In lib/b.py, line 12, the error is lost.\n\n- 问题：文档/说明.md:4 有误'
  expect(read(says(text))).toMatchObject({
    outcome: 'prose',
    remarks: text,
    claims: [
      {
        path: 'src/a.js',
        line: 3,
        severity: 'high',
        text: '**High**: `src/a.js:3` is off by one.\n   Use <.',
      },
      { path: 'lib/b.py', line: 12, severity: 'medium' },
      { path: '文档/说明.md', line: 4 },
    ],
  })
})

test('only an empty list means that nothing was found', () => {
  expect(read(reports({ findings: [] }), says('src/a.js:3 is fine.'))).toMatchObject({
    outcome: 'done',
    claims: [],
  })
  expect(read(says('[]')).outcome).toBe('done')
  expect(read(says('The loop never ends.')).outcome).toBe('prose')
  expect(read(says('Use `x = []` or {"a": 1} here.')).outcome).toBe('prose')
  expect(read(says(LIST.slice(0, -9), 'length'))).toMatchObject({
    outcome: 'unfinished',
    remarks: LIST.slice(0, -9),
  })
  expect(read(reports({ findings: 'It leaks.' }), says('Done.'))).toMatchObject({
    outcome: 'prose',
    remarks: expect.stringContaining('It leaks.'),
  })
})

test('any reported object becomes one valid finding', () => {
  const item = fc.dictionary(fc.constantFrom('path', 'line', 'severity', 'text', 'other'), fc.jsonValue())
  fc.assert(
    fc.property(fc.array(item), (findings) => {
      const { claims } = read(reports({ findings }))
      expect(claims).toHaveLength(findings.length)
      for (const { line } of claims)
        expect(line === null || (Number.isSafeInteger(line) && line > 0)).toBe(true)
    }),
    { seed: 1 },
  )
})
