import { t } from 'i18next'
import { create } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import type { CommandInput } from '#contract/commands'
import { fenced } from '#contract/fenced'
import type { Finding, MergeAllReport, TogetherState } from '#contract/together'
import { nameOtherSide } from '../../ui/finding-text'
import { perform } from '../core/refusals'
import { openOverlay } from '../core/view'
import { rereadDisk } from '../review/disk'
import { useSessions } from '../session/sessions'
import { findTaskTitle, sendToWorktreeAgent } from './merging'
import { findList, findWorktree, useWorktrees } from './worktrees'

/** By project folder. The engine announces every change, also of projects that are not on screen. */
export const useTogether = create<Record<string, TogetherState | undefined>>(() => ({}))

export function putTogether(state: TogetherState): void {
  useTogether.setState({ [state.origin]: state })
}

/** The current findings that name a worktree. */
export function useFindings(root: string): Finding[] {
  return useTogether(
    useShallow((all) =>
      Object.values(all)
        .flatMap((state) => state?.findings ?? [])
        .filter(({ worktrees }) => worktrees.some((worktree) => worktree.root === root)),
    ),
  )
}

export function checkTogether(root: string): void {
  void perform('merge.checkTogether', { root })
}

export function stopCheckingTogether(root: string): void {
  void perform('merge.stopTogether', { root })
}

/** `root` is any checkout of the project. */
export function openMergeAll(root: string): void {
  const origin = findList(useWorktrees.getState(), root)?.origin ?? root
  openOverlay({ kind: 'merge-all', origin })
}

/** By project folder: how **Merge all** ended, until the user has seen that. */
export const useMergeAllReports = create<Record<string, MergeAllReport | undefined>>(() => ({}))

export function dismissMergeAllReport(origin: string): void {
  useMergeAllReports.setState({ [origin]: undefined })
}

/** For the commit of a worktree's uncommitted work. */
export function suggestCommitMessage(root: string): string {
  return (
    findTaskTitle(useSessions.getState(), root) ?? findWorktree(useWorktrees.getState(), root)?.name ?? root
  )
}

export async function mergeAll(request: CommandInput<'merge.all'>): Promise<void> {
  const reply = await perform('merge.all', request)
  if (reply.ok) useMergeAllReports.setState({ [request.root]: reply.value })
  rereadDisk()
}

/** Asks the agent of `root` to fix a failure, and gives it the output and the work that its own fails with. */
export async function handOver(finding: Finding, root: string): Promise<void> {
  const { base, result, worktrees } = finding
  const others = worktrees.map((worktree) => worktree.root).filter((other) => other !== root)
  const reply = await perform('merge.handOver', { root, others, message: suggestCommitMessage(root) })
  if (!reply.ok || !result) return
  const { isUpdated, patch, isPatchCut } = reply.value
  if (isUpdated) rereadDisk()
  const parts = [
    finding.kind === 'fails-alone'
      ? t('together.task.alone', { base })
      : t('together.task.together', { names: nameOtherSide(finding, root) }),
    t('together.task.output'),
    fenced('terminal', `$ ${result.command}\n${result.output}`.trimEnd()),
    patch && t(isUpdated ? 'together.task.updated' : 'together.task.apart', { base }),
    patch && fenced('terminal', patch.trimEnd()),
    isPatchCut && !isUpdated && t('together.task.cut', { places: [base, ...others].join(', ') }),
    t('together.task.fix'),
  ]
  await sendToWorktreeAgent(root, parts.filter(Boolean).join('\n\n'))
}
