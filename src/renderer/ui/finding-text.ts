import i18next, { type TFunction } from 'i18next'
import type { Finding, NamedWorktree } from '#contract/together'
import { formatList } from './format'

export function listNames(named: readonly Pick<NamedWorktree, 'name'>[]): string {
  return formatList(
    named.map(({ name }) => name),
    i18next.language,
  )
}

/** One sentence that names all the worktrees concerned. */
export function describeFinding(t: TFunction, { kind, base, worktrees }: Finding): string {
  const key = kind === 'conflict' && worktrees.length === 1 ? 'conflicts-with-base' : kind
  return t(`together.finding.${key}`, { base, names: listNames(worktrees), count: worktrees.length })
}

/** What the work of `root` fails with: the other worktrees, or else the base. */
export function nameOtherSide({ base, worktrees }: Finding, root: string): string {
  return listNames(worktrees.filter((worktree) => worktree.root !== root)) || base
}
