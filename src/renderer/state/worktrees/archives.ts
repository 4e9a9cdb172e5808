import { useEffect, useState } from 'react'
import type { Archive } from '#contract/worktrees'
import { useApp } from '../core/app-state'
import { type Refused, type Reply, request } from '../core/bridge'
import { reloadConversation } from '../session/conversation'
import { rereadDisk } from '../review/disk'
import { openProject } from '../core/projects'
import { perform } from '../core/refusals'
import { listSessions, showCheckout } from '../session/sessions'
import { loadWorktrees, tabFor } from './worktrees'

/** What archiving each would do, in order. `null` until all are known. */
export function useArchivePreviews(roots: string[]): Reply<'worktree.previewArchive'>[] | null {
  const [previews, setPreviews] = useState<Reply<'worktree.previewArchive'>[] | null>(null)
  useEffect(() => {
    let isCurrent = true
    void Promise.all(roots.map((root) => request('worktree.previewArchive', { root }))).then(
      (replies) => isCurrent && setPreviews(replies),
    )
    return () => {
      isCurrent = false
    }
  }, [roots])
  return previews
}

/** Returns the error, if there is one. */
export async function archiveWorktree(root: string): Promise<Refused | undefined> {
  const origin = tabFor(root)?.origin ?? root
  const reply = await request('worktree.archive', { root })
  await loadWorktrees(origin)
  if (reply.ok) return undefined
  // The failed attempt may have closed the worktree's sessions.
  void listSessions(root)
  reloadConversation()
  return reply
}

export async function restoreArchive(origin: string, { id }: Archive): Promise<void> {
  const reply = await perform('worktree.restore', { root: origin, id })
  await loadWorktrees(origin)
  if (reply.ok) await showCheckout(reply.value.root)
}

export async function deleteArchive(origin: string, id: string): Promise<void> {
  await perform('worktree.deleteArchive', { root: origin, id })
  await loadWorktrees(origin)
}

export async function recreateWorktree(root: string): Promise<void> {
  const { ok } = await perform('worktree.recreate', { root })
  await loadWorktrees(root)
  if (ok && useApp.getState().activeRoot === root) openProject(root)
  reloadConversation()
  rereadDisk()
}

export async function forgetWorktree(root: string): Promise<void> {
  const origin = tabFor(root)?.origin ?? root
  await perform('worktree.forget', { root })
  await loadWorktrees(origin)
}
