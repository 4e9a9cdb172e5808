import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { pathsMatching } from '../../../src/main/sandbox/plan/pattern-paths'
import { scratchFolder } from '../../support/folder'
import { hasBubblewrap, sandboxed, skipReason } from '../../support/sandbox'

const DEEP = 'a/b/c/d/e/f/g'

describe.skipIf(!hasBubblewrap)(`a deny rule that spans the disk${skipReason}`, () => {
  test('hides matches in the project and in added folders at any depth, and those near home', async () => {
    const home = scratchFolder({ 'code/other/.env': 'secret' })
    const added = scratchFolder({ [`${DEEP}/.env`]: 'secret' })
    const { run } = sandboxed({
      home,
      files: { '.env': 'secret', [`${DEEP}/.env`]: 'secret', 'a.txt': 'open' },
    })
    const { output } = await run(`cat a.txt .env ${DEEP}/.env ${added}/${DEEP}/.env ~/code/other/.env`, {
      folders: [added],
      neverRead: [{ base: '/', pattern: '/**/.env' }],
    })
    expect(output).toMatch(/^open/)
    expect(output.match(/Permission denied/g)).toHaveLength(4)
  })

  async function matchesIn(files: string[], pattern: string): Promise<string[]> {
    const home = scratchFolder(Object.fromEntries(files.map((file) => [file, ''])))
    const search = {
      isRestriction: true,
      links: [],
      workspace: [path.join(home, 'vendor/app')],
      environment: { HOME: home },
    }
    return (await pathsMatching([{ base: home, pattern }], search)).map((match) =>
      path.relative(home, match.path),
    )
  }

  test.each([
    ['/**/.env', `vendor/app/${DEEP}/.env`],
    ['/*/**/.env', `vendor/app/${DEEP}/.env`],
    ['/**/vendor/app/.env', 'vendor/app/.env'],
    ['/**/app/keys/', 'vendor/app/keys'],
    ['/**/vendor', 'vendor/app'],
  ])('%s is followed into the project, and not deep into the rest of home', async (pattern, match) => {
    const files = [`vendor/app/${DEEP}/.env`, 'vendor/app/.env', 'vendor/app/keys/a', `${DEEP}/.env`]
    const matches = await matchesIn(files, pattern)
    expect(matches).toContain(match)
    expect(matches).not.toContain(`${DEEP}/.env`)
  })

  test('is not refused for very many matches outside the project', async () => {
    const others = Array.from({ length: 1100 }, (_, index) => `keys/${index}.pem`)
    expect(await matchesIn([...others, 'keys/notes', 'vendor/app/a.pem'], '/**/*.pem')).toContain(
      'vendor/app/a.pem',
    )
  })

  test('a rule that names a folder in home is still followed to its end', async () => {
    expect(await matchesIn([`${DEEP}/.env`], '/a/**/.env')).toEqual([`${DEEP}/.env`])
  })
})
