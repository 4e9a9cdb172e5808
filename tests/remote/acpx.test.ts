import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { installNodeTool } from '../support/containers'
import { environmentOf, makeWorld } from '../support/engine'
import { one } from '../support/extensions'
import { settingsFile } from '../support/steps'

const COPPICE = path.resolve(import.meta.dirname, '../../out/main/coppice.js')

test('acpx trusts a folder and approves an edit, and an edit that it denies is not made', async () => {
  const { node, bin } = await installNodeTool('acpx@0.19.1')
  const world = await makeWorld({
    'price.txt': 'price 1\n',
    'check.sh': 'grep -q 2 price.txt',
    ...settingsFile({ checks: ['sh check.sh'] }),
  })
  const file = path.join(world.root, 'price.txt')
  function changePrice(from: string, to: string, ...flags: string[]) {
    world.model.script(
      one('Read', { file_path: 'price.txt' }),
      one('Edit', { file_path: 'price.txt', old_string: from, new_string: to }),
      { text: 'That is all.' },
    )
    const agent = `"${process.execPath}" "${COPPICE}" acp`
    const args = [
      path.join(bin, 'acpx'),
      '--agent',
      agent,
      '--format',
      'json',
      ...flags,
      'exec',
      'Raise the price',
    ]
    return promisify(execFile)(node, args, { cwd: world.root, env: environmentOf(world) })
  }

  const { stdout } = await changePrice('1', '2', '--approve-all')
  const messages = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  const asked = messages.filter(({ method }) => method === 'session/request_permission')
  expect(asked.map(({ params }) => params.toolCall)).toMatchObject([
    { title: `Trust the folder ${world.root}?` },
    { title: 'Edit price.txt', content: [{ path: file, oldText: 'price 1\n', newText: 'price 2\n' }, {}] },
  ])
  expect(messages.at(-1)).toMatchObject({ result: { stopReason: 'end_turn' } })
  expect(stdout).toContain('Verdict: passed')
  expect(stdout).not.toContain('unsaved')
  expect(readFileSync(file, 'utf8')).toBe('price 2\n')

  // With 5, acpx says that every request was denied.
  await expect(changePrice('2', '3', '--deny-all')).rejects.toMatchObject({ code: 5 })
  expect(readFileSync(file, 'utf8')).toBe('price 2\n')
})
