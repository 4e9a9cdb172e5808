import { expect, test } from 'vitest'
import { parseNames } from '../../../src/main/sessions/naming'
import { KEY, until } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { startMerging } from '../../support/merging'
import { git } from '../../support/repository'

const NAMES = { text: '{"title": "Cart totals", "branch": "cart-totals"}' }

async function startNaming() {
  const started = await startMerging()
  const { commands, events, open, model } = started
  const summary = (id: string) =>
    events
      .flatMap((event) => (event.type === 'summary' && event.summary.id === id ? event.summary : []))
      .at(-1)
  return {
    ...started,
    named: (id: string) => until(() => summary(id)?.title === 'Cart totals'),
    startTask: async (branch?: string) => {
      model.script({ text: 'Done' })
      const input = { ...(await open()).at, text: 'Please add it up', models: [null], branch }
      return (await commands['worktree.start'](input))[0]!
    },
  }
}

const branchOf = (folder: string) => git(folder, 'branch', '--show-current').trim()

test('names a session and its branch after the first reply, without keys, and counts the cost', async () => {
  const { root, model, commands, open, named, startTask } = await startNaming()
  model.nameWith(NAMES)
  git(root, 'branch', 'coppice/cart-totals')
  const task = await startTask()
  await named(task.id)
  await until(() => branchOf(task.root) === 'coppice/cart-totals-2')
  await expect
    .poll(async () => (await commands['worktree.list']({ root })).worktrees[1])
    .toMatchObject({ root: task.root, name: 'cart-totals-2' })

  const session = await open()
  model.script(() => ({ text: `${model.namings.length}` }))
  await session.run(`Use the key ${KEY}`)
  await named(session.at.sessionId)
  expect(session.entries('assistant')[0]!.text).toBe('1')
  expect(JSON.stringify(model.namings[1])).toContain('Use the key [key hidden]')
  const cost = await commands['cost.session'](session.at)
  expect(cost.usage.input).toBe(model.bills[2]!.input + model.bills[3]!.input)
})

test('a local server is left to a new turn, and asked again afterwards', async () => {
  const { model, open, named } = await startNaming()
  const session = await open()
  model.nameWith({ hang: true })
  model.script({ text: 'One' }, () => ({ text: `${model.namings.length}` }))
  await session.run('First')
  await until(() => model.namings.length === 1)
  model.nameWith(NAMES)
  await session.run('Second')
  await named(session.at.sessionId)
  expect([session.entries('assistant')[1]!.text, model.namings.length]).toEqual(['1', 2])
})

test('keeps a title or a branch that the user named, and a branch that was pushed', async () => {
  const { root, model, commands, named, startTask, events } = await startNaming()
  model.nameWith(NAMES)
  const own = await startTask('feature/合计')
  await named(own.id)

  let isAnswering = false
  model.nameWith(() => until(() => isAnswering && NAMES))
  const pushed = await startTask()
  await until(() => model.namings.length === 2)
  const remote = scratchFolder()
  git(remote, 'init', '-q', '--bare')
  git(root, 'remote', 'add', 'origin', remote)
  git(pushed.root, 'push', '-q', 'origin', 'HEAD')
  await commands['session.rename']({ root: pushed.root, sessionId: pushed.id, title: 'Mine' })
  const seen = events.length
  isAnswering = true
  await until(() => events.slice(seen).some(({ type }) => type === 'worktrees-changed'))

  expect([branchOf(own.root), branchOf(pushed.root)]).toEqual(['feature/合计', 'coppice/please-add-it-up'])
  expect(await commands['session.list']({ root: pushed.root })).toMatchObject([{ title: 'Mine' }])
})

test('the user renames a branch, and the worktrees that start from it follow', async () => {
  const { root, model, commands, open, startTask } = await startNaming()
  await expect(startTask('two words')).rejects.toThrow('bad-branch-name')
  const task = await startTask()
  await until(() => model.namings.length === 1)
  const rename = (name: string, at = root) => commands['remote.renameBranch']({ root: at, name })
  for (const name of ['-D', 'HEAD', 'a..b', '@{-1}'])
    await expect(rename(name)).rejects.toThrow('bad-branch-name')
  for (const name of ['Main', 'main/x'])
    await expect(rename(name, task.root)).rejects.toThrow('branch-exists')
  await rename('trunk')
  await rename('fix/sum', task.root)
  expect((await commands['worktree.list']({ root })).worktrees).toMatchObject([
    { branch: 'trunk' },
    { branch: 'fix/sum', name: 'fix/sum', base: 'trunk' },
  ])

  const session = await open()
  model.script({ text: 'Done' }, { hang: true })
  await session.run()
  await session.send('Go on')
  await expect(rename('other')).rejects.toThrow('branch-in-use')
})

test.each([
  [
    '<think>{a}</think> Here: {"title": "“购物车合计。”", "branch": "Cart Totals"}',
    { branch: 'cart-totals' },
  ],
  ['{"title": "Fix it.", "branch": "--force"}', { title: 'Fix it', branch: undefined }],
  ['{"title": "a\\nb", "branch": "../x"}', { title: undefined, branch: undefined }],
  [`{"title": "${'long '.repeat(30)}", "branch": 7}`, { title: undefined, branch: undefined }],
])('uses only the valid names in %s', (answer, names) => {
  expect(parseNames(answer)).toMatchObject(names)
})
