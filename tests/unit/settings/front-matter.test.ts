import fc from 'fast-check'
import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import { parseMarkdown } from '../../../src/main/settings/front-matter'

const parseFields = async (matter: string) => (await parseMarkdown(`---\n${matter}\n---\nBody`)).fields

test.for([
  ['description: Use when: tests fail # or hang', { description: 'Use when: tests fail # or hang' }],
  ['argument-hint: [issue] [priority]', { 'argument-hint': '[issue] [priority]' }],
  ['description: "Say "hi" twice"', { description: 'Say "hi" twice' }],
  ['description: >-\n  Two\n  lines\nname: a', { description: 'Two lines', name: 'a' }],
  ['description：部署到测试环境', { description: '部署到测试环境' }],
  ['allowed-tools: Bash(git commit: *), Read', { 'allowed-tools': 'Bash(git commit: *), Read' }],
  ['tools:\n\t- Read\n\t- Grep', { tools: ['Read', 'Grep'] }],
  ['tools:\n- Read\n# none else\nbackground: true', { tools: ['Read'], background: true }],
  ['paths: *.ts', { paths: '*.ts' }],
  ['paths:\n  - src/** # code\n# tests\n  - !**/*.test.ts', { paths: ['src/**', '!**/*.test.ts'] }],
  ['paths:\n  src/**\n  *.md', { paths: 'src/**\n*.md\n' }],
  ['  name: a\n  model: haiku', { name: 'a', model: 'haiku' }],
  ['', {}],
] as const)('front matter as people write it: %j', async ([matter, fields]) => {
  expect(await parseFields(matter)).toEqual(fields)
})

test('front matter that cannot be read is refused with the cause', async () => {
  await expect(parseMarkdown('---\nname: a\nBody')).rejects.toThrow('no closing ---')
  await expect(parseFields('hooks:\n  Stop: [\n   a: }')).rejects.toThrow(/^hooks: /)
})

test('whatever YAML writes is read back, and the body is left alone', async () => {
  const text = fc.stringMatching(/^[a-z中 :#'"*,[\]-]{1,30}$/).map((words) => `a${words}z`)
  const fields = fc.record({ name: text, description: text, tools: fc.array(text), maxTurns: fc.nat() })
  await fc.assert(
    fc.asyncProperty(fields, text, async (written, body) => {
      const parsed = await parseMarkdown(`---\n${stringify(written)}---\n${body}\n---\n${body}`)
      expect(parsed).toEqual({ fields: written, body: `${body}\n---\n${body}` })
    }),
    { seed: 8, numRuns: 200 },
  )
})
