import type { Worktrees } from '../worktrees/worktrees'
import { tell } from './words'

/** Says where the run works, and waits for the worktree's set-up if one is running. */
export async function reportWorktree(worktrees: Worktrees, root: string): Promise<void> {
  const worktree = (await worktrees.list()).worktrees.find((one) => one.root === root)
  tell(`Working in ${root}${worktree?.branch ? `, on ${worktree.branch}` : ''}.`)
  if (worktree?.setup?.status !== 'running') return

  tell(`> Set-up: ${worktree.setup.command}`)
  const stopping = new AbortController()
  const stop = (): void => stopping.abort()
  process.once('SIGINT', stop)
  const setup = await worktrees.whenSetUp(root, stopping.signal).finally(() => process.off('SIGINT', stop))
  if (stopping.signal.aborted) throw new Error('Stopped during the set-up. The worktree is kept.')
  tell(worktrees.setupOutput(root).trimEnd())
  if (setup?.status !== 'passed') tell('The set-up failed. The task goes on without it.')
}
