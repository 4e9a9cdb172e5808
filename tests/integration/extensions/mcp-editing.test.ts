import { copyFileSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { HIDDEN_VALUE } from '#contract/mcp'
import { makeWorld, startEngine } from '../../support/engine'
import { settled } from '../../support/mcp'
import { mcpFile, odd } from '../../support/mcp-servers'
import { writeFiles } from '../../support/scratch'

test('a command is typed as in a shell, and a typo in it can be corrected', async () => {
  const world = await makeWorld()
  const { root, home } = world
  copyFileSync(odd.args[0]!, path.join(home, '服务 器.mjs'))
  const started = await startEngine(world)
  const { commands } = started
  const typed = {
    name: 'mine',
    scope: 'project',
    type: 'stdio',
    values: 'API_TOKEN=token-0123456789',
  } as const
  await commands['mcp.add']({ root, ...typed, target: `LEVEL=1 nodde ~/服务\\ 器.mjs "$HOME/a b"` })
  expect((await settled(started, root, 'failed'))[0]?.failure).toContain('no program nodde')

  const form = await commands['mcp.read']({ root, name: 'mine' })
  expect(form.values).toBe(`API_TOKEN=${HIDDEN_VALUE}\nLEVEL=1`)
  const edit = (name: string, changed: object) =>
    commands['mcp.edit']({ root, name, form: { ...form, ...changed } })
  await expect(edit('mine', { target: 'node "a' })).rejects.toThrow('unclosed-quote')
  const target = form.target.replace('nodde', 'node')
  await edit('mine', { target })
  expect((await settled(started, root))[0]?.log).toContain(`Level 1, arguments ["${home}/a b"]`)

  await edit('mine', {
    target: 'cd ~ && node 服务*.mjs',
    name: 'moved',
    scope: 'user',
    values: `MY_TOKEN=${HIDDEN_VALUE}`,
  })
  expect(await settled(started, root)).toMatchObject([{ name: 'moved', origin: { scope: 'user' } }])
  await expect(edit('moved', { values: `MY_TOKEN=${HIDDEN_VALUE}` })).rejects.toThrow('hidden-value')
  expect(readFileSync(path.join(root, '.mcp.json'), 'utf8')).not.toContain('mine')
  expect(readFileSync(path.join(home, '.costrict.json'), 'utf8')).toContain('"MY_TOKEN":"token-0123456789"')
})

test('an edit keeps what the form lacks, and leaves the file of another program alone', async () => {
  const written =
    '{ "mcpServers": { "a": {\n  // Slow\n  "timeout": 5, "command": "nodde", "args": ["${NO_PATH}"], "tools": ["*"] } } }'
  const world = await makeWorld({ '.mcp.json': written })
  const { root, home } = world
  const foreign = mcpFile({ b: { command: 'nodde', cwd: '.' } }, '.claude.json')
  writeFiles(home, foreign)
  const started = await startEngine(world)
  const { commands } = started
  expect(await settled(started, root, 'failed')).toMatchObject([
    {
      editing: 'in-place',
      warnings: [
        { kind: 'unsupported', detail: 'tools' },
        { kind: 'timeout', detail: '5' },
        { kind: 'variable', detail: 'NO_PATH' },
      ],
    },
    { editing: 'copy' },
  ])
  const [a, b] = [
    await commands['mcp.read']({ root, name: 'a' }),
    await commands['mcp.read']({ root, name: 'b' }),
  ]
  await expect(commands['mcp.edit']({ root, name: 'a', form: { ...a, name: 'b' } })).rejects.toThrow(
    'name-taken',
  )
  await commands['mcp.edit']({ root, name: 'a', form: { ...a, target: a.target.replace('nodde', 'noode') } })
  await commands['mcp.edit']({ root, name: 'b', form: { ...b, target: 'noode' } })
  expect(readFileSync(path.join(root, '.mcp.json'), 'utf8')).toBe(written.replace('nodde', 'noode'))
  expect(readFileSync(path.join(home, '.claude.json'), 'utf8')).toBe(foreign['.claude.json'])
  expect(readFileSync(path.join(home, '.costrict.json'), 'utf8')).toContain('"cwd":"."')
  expect((await commands['mcp.list']({ root })).items.map(({ target }) => target)).toEqual([
    'noode ${NO_PATH}',
    'noode',
  ])
})
