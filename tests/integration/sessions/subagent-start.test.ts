import { mkdirSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { makeWorld, startEngine } from '../../support/engine'
import { markdown, one } from '../../support/extensions'
import { commitAll, git } from '../../support/repository'
import { done } from '../../support/steps'

test('an isolated subagent that cannot start leaves no worktree, branch or archive', async () => {
  const world = await makeWorld({ '.claude/agents/notes.md': markdown('description: x\nmemory: user', 'x') })
  const { root, home, model } = world
  commitAll(root)
  // The subagent's notes are read after its worktree is made, and this link leads in a circle.
  mkdirSync(path.join(home, '.costrict'), { recursive: true })
  symlinkSync('agent-memory', path.join(home, '.costrict/agent-memory'))
  const { open, commands } = await startEngine(world)
  const session = await open()
  const task = { description: 'Look', prompt: 'Look', subagent_type: 'notes', isolation: 'worktree' }
  model.script(one('Agent', task), done)

  expect((await session.run()).outcome).toBe('done')
  expect(session.results()[0]?.text).toMatch(/^The subagent could not start: .*link/)
  const { worktrees, archives } = await commands['worktree.list']({ root })
  expect(worktrees.map((worktree) => worktree.root)).toEqual([root])
  expect(archives).toEqual([])
  expect(git(root, 'branch', '--list', 'coppice/*')).toBe('')
})
