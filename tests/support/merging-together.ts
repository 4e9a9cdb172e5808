import { rmSync } from 'node:fs'
import path from 'node:path'
import { onTestFinished, vi } from 'vitest'
import type { CommandInput } from '#contract/commands'
import type { Finding, MergeAllRow } from '#contract/together'
import { ScratchRuns } from '../../src/main/checks/scratch/scratch-runs'
import { type Files, startMerging } from './merging'
import { writeFiles } from './scratch'

/** Each file in `uses/` names a file that `lib/` must have. */
export const SHOP = {
  'check.sh':
    'for f in uses/*; do test -f "lib/$(cat "$f")" || { echo "$f lacks $(cat "$f")"; exit 1; }; done\n',
  'lib/total': 'total\n',
  'lib/tax': 'tax\n',
  'uses/cart': 'total\n',
}

export const brief = ({ kind, worktrees }: Finding) =>
  `${kind}: ${worktrees.map(({ name }) => name).join(' ')}`

export function briefRow(row: MergeAllRow) {
  if (row.status !== 'left-out') return `${row.name} ${row.status}`
  return `${row.name} ${row.reason.kind === 'finding' ? brief(row.reason.finding) : row.reason.kind}`
}

export async function startTogether(files: Files = {}, checks = ['sh check.sh']) {
  const started = await startMerging({ ...SHOP, ...files })
  const { root, commands } = started
  if (checks.length > 0) await commands['checks.save']({ root, commands: checks })
  const runs = vi.spyOn(ScratchRuns.prototype, 'run')
  onTestFinished(() => runs.mockRestore())

  /** `null` removes a file. */
  async function work(name: string, changes: Record<string, string | null>) {
    const folder = await started.worktree(name)
    for (const [file, text] of Object.entries(changes)) {
      if (text === null) rmSync(path.join(folder, file))
      else writeFiles(folder, { [file]: text })
    }
    return folder
  }
  const checkNow = async () => (await commands['merge.checkTogether']({ root })).findings
  const findings = async () => (await commands['merge.together']({ root })).findings.map(brief)
  function mergeAll(roots: string[], options: Partial<CommandInput<'merge.all'>> = {}) {
    const worktrees = roots.map((one) => ({ root: one, message: `Add ${path.basename(one)}` }))
    return commands['merge.all']({ root, worktrees, method: 'squash', ...options })
  }
  /** Acts once, as soon as Merge all has started a check for the worktree. */
  function duringCheck(name: string, act: () => void) {
    const stop = started.client.onEvent((event) => {
      const row = event.type === 'together' && event.state.mergeAll?.rows.find((one) => one.name === name)
      if (!row || row.status !== 'running' || !row.output) return
      stop()
      act()
    })
  }
  return { ...started, runs, work, checkNow, findings, mergeAll, duringCheck }
}
