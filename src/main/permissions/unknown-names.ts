import path from 'node:path'
import { isSecretFile } from '../system/secrets/secret-files'
import type { LineContext } from './command-effects'
import { contentsOf } from './folder-contents'
import type { Part } from './line-review'
import { pathRules } from './rules/path-rules'

/** Not an option, and nothing that the shell or `xargs` would split or expand. */
const PLAIN_NAME = /^(?!-)[\p{L}\p{M}\p{N}_.@+,=-]+$/u

/** Whether every name under a real folder is plain, may be read, and is no link that leads out of the workspace. */
async function isPlainFolder(folder: string | null, { disk, files }: LineContext): Promise<boolean> {
  if (folder === null || !files.paths.isInWorkspace(folder)) return false
  const { paths, isComplete } = await contentsOf(folder, disk, (inner) => path.basename(inner) === '.git')
  if (!isComplete || !paths.every((entry) => PLAIN_NAME.test(path.basename(entry)))) return false
  const targets = await Promise.all(paths.map((entry) => files.target(entry, null)))
  const outcomes = targets.map(async (target) => {
    if (!target || !files.paths.isInWorkspace(target.path) || files.paths.restriction('read', target))
      return false
    if (isSecretFile(target.path) && (await files.paths.secretFile(target)).length > 0) return false
    // What lies behind a link to a folder was not looked at.
    return target.path === target.link || (await disk.list(target.path)) === null
  })
  return (await Promise.all(outcomes)).every(Boolean)
}

/**
 * Settles the readers whose file names cannot be known in advance. A line of nothing but readers runs sealed in
 * the sandbox, where no name can do harm. Otherwise the names have to be seen on the disk, or the line asks.
 */
export async function settleUnknownNames(parts: Part[], context: LineContext): Promise<Part[]> {
  if (!parts.some(({ origins }) => origins?.length)) return parts
  const { policy, files } = context
  const canSeal =
    files.isSandboxed &&
    !files.readsElsewhere &&
    pathRules(policy, 'ask', 'read').length === 0 &&
    parts.every(({ kind, isExcluded }) => kind === 'read-only' && !isExcluded)
  if (canSeal) return parts.map((part) => ({ ...part, isSealed: true }))

  const unknown = files.unknown('read')
  const asksAnyway = parts.some(({ kind, findings }) => kind !== 'read-only' && findings.length > 0)
  if (asksAnyway && unknown.weight === 'ordinary') return parts
  // An edit earlier in the line may add names.
  const isStable = !parts.some(({ kind }) => kind === 'edit')
  const plain = new Set<string | null>()
  for (const folder of new Set(parts.flatMap(({ origins }) => origins ?? []))) {
    if (isStable && (await isPlainFolder(folder, context))) plain.add(folder)
  }
  return parts.map((part) =>
    (part.origins ?? []).every((folder) => plain.has(folder))
      ? part
      : { ...part, kind: 'other', findings: [...part.findings, { ...unknown, span: part.span }] },
  )
}
