import fc from 'fast-check'
import { expect, test } from 'vitest'
import { expand, findCommands } from '../../../src/main/extensions/skills/skill'

const pieces = ['!`ls`', '```!', '```', '~~~', '`', '\n', ' ', '$0', '$ARGUMENTS', '$who', '$5.00', '价格']
const text = fc.array(fc.constantFrom(...pieces), { maxLength: 25 }).map((some) => some.join(''))
const settings = { seed: 3, numRuns: 300 }

test('nothing inside a longer fence is a command', () => {
  const fence = '`'.repeat(80)
  const holds = (inside: string) => {
    const found = findCommands(`${fence}md\n${inside}\n${fence}\n!`.concat('`after`'))
    expect(found.map(({ command }) => command)).toEqual(['after'])
  }
  fc.assert(fc.property(text, holds), settings)
})

test('a text whose placeholders are escaped comes back as it was', async () => {
  const holds = async (written: string) => {
    const plain = written.replaceAll('!', '').replace(/(\$[A-Za-z]+)/g, '$1 ')
    const skill = { body: plain.replaceAll('$', '\\$'), argumentNames: ['who'] }
    const expanded = await expand(skill, { args: 'Ada', variables: {}, run: () => expect.fail() })
    expect(expanded).toBe(`${plain}\n\nARGUMENTS: Ada`)
  }
  await fc.assert(fc.asyncProperty(text, holds), settings)
})
