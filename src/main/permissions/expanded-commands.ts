import path from 'node:path'
import { isSecretFile } from '../system/secrets/secret-files'
import { type CommandEffects, commandEffects, type LineContext } from './command-effects'
import { findFolders, readOnlyUses } from './commands/read-only'
import { findRuns, xargsRun } from './commands/runners'
import { isSafeAssignment } from './rules/command-rules'
import { assignedName, isOwnVariable, readVariables } from './shell/scope'
import type { CommandStep, Word } from './shell/types'
import { isLiteral, plainWord } from './shell/words'
import { ANY_TEXT, foldersOfNames, runCommands, type Value, Values } from './values'
import { listContents } from './command-paths'
import type { Part } from './findings'
import { pathRules } from './rules/path-rules'

const HARMLESS: CommandEffects = { kind: 'read-only', findings: [] }
const COMPARISON = /^(=|==|!=|-eq|-ne|-[lg][te])$/

const isQuoted = ({ expansions = [] }: Word): boolean => expansions.every((expansion) => expansion.isQuoted)

/** Whether no text in these words, such as an option or a path, could make the command do more than print. */
function takesAnyText(words: readonly Word[], lists: readonly string[][]): boolean {
  const [program = '', first, second] = words.map(({ text }) => text)
  if (/^(echo|basename|dirname)$/.test(program)) return true
  if (program === 'printf') return words[1]?.isKnown === true
  if (!words.every(isQuoted)) return false
  if (/^(test|\[\[?)$/.test(program)) {
    const count = words.length - (program === 'test' ? 1 : 2)
    if (count === 3 && first !== '!') return COMPARISON.test(second ?? '')
    return count === 2 && /^-[nz]$/.test(first ?? '')
  }
  if (!/^(e?grep|rg)$/.test(program)) return false
  return lists.every(
    ([, ...args]) =>
      args.every((arg, at) => !arg.startsWith(ANY_TEXT) || /^(-e|--)$/.test(args[at - 1] ?? '')) &&
      readOnlyUses(program, args)?.every(({ path }) => !path.includes(ANY_TEXT)),
  )
}

/** The plain commands that `xargs` or `find -exec` would run, with the file names that they get. */
async function unwrapped(
  [program = '', ...args]: readonly string[],
  step: CommandStep,
  cwd: string | null,
  values: Values,
): Promise<{ lists: string[][]; names?: Value } | null> {
  if (program === 'xargs') {
    const [run, names] = [xargsRun(args), await values.input(step)]
    if (!run || (names.isText && !/^(echo|basename|dirname)$/.test(run.command[0] ?? ''))) return null
    return { lists: runCommands(run, names), names }
  }
  if (program !== 'find' || !args.includes('-exec')) return { lists: [[program, ...args]] }
  const found = findRuns(args)
  const names = await values.paths({ kind: 'paths', folders: findFolders(args), isOnDisk: true }, cwd)
  if (!found || names.isText) return null
  return { lists: [[program, ...found.rest], ...found.runs.flatMap((run) => runCommands(run, names))], names }
}

/**
 * Judges a command whose arguments come from variables, substitutions, `xargs` or `find -exec`, by every form
 * that it may take. Gives `null` unless all of them are read-only.
 */
export async function expandedEffects(
  step: CommandStep,
  context: LineContext,
): Promise<CommandEffects | null> {
  const values = new Values(context)
  const { assignments, typed } = step
  if (readVariables(step)) return HARMLESS
  if (step.words.length === 0) {
    const isOwn = assignments.every((word) => isOwnVariable(assignedName(word) ?? ''))
    return isOwn && (await values.variants(assignments, step, false)) ? HARMLESS : null
  }
  // A bare `xargs` is not among the step's words.
  const words = step.addsArguments ? typed.slice(assignments.length) : step.words
  const [name] = words
  if (!name || !isLiteral(name) || !assignments.every(isSafeAssignment)) return null
  if (step.addsArguments && name.text !== 'xargs') return null
  if (words.every(({ isKnown }) => isKnown) && !/^(xargs|find)$/.test(name.text)) return null
  const variants = await values.variants(words, step, name.text !== '[[')
  if (!variants) return null

  const origins = [...variants.origins]
  const effects: CommandEffects[] = []
  for (const place of step.places) {
    const cwd = await context.files.folder(place)
    const lists = await values.argumentLists(variants.forms, cwd)
    if (!lists || (variants.isText && !takesAnyText(words, lists))) return null
    for (const list of lists) {
      const plain = await unwrapped(list, step, cwd, values)
      if (!plain) return null
      origins.push(...(plain.names?.origins ?? []))
      for (const args of plain.lists) {
        const form = args.map((arg) => plainWord(arg, step.span))
        const plainStep = { ...step, words: form, addsArguments: false, places: [place] }
        const found = await commandEffects(plainStep, context)
        if (found.kind !== 'read-only' || (plain.names && args[0] === 'cd')) return null
        effects.push(found)
        if (origins.length === 0) continue
        for (const folder of /^(echo|printf)$/.test(args[0] ?? '') ? [] : foldersOfNames(args))
          origins.push((await context.files.target(folder, cwd))?.path ?? null)
      }
    }
  }
  return {
    kind: 'read-only',
    findings: effects.flatMap(({ findings }) => findings),
    // Printing a name is harmless, whatever the name.
    origins: name.text === 'echo' ? [] : [...origins, ...effects.flatMap((found) => found.origins ?? [])],
  }
}

/** Not an option, and nothing that the shell or `xargs` would split or expand. */
const PLAIN_NAME = /^(?!-)[\p{L}\p{M}\p{N}_.@+,=-]+$/u

/** Whether every entry under a real folder has a plain name, may be read, and does not link out of the workspace. */
async function isPlainFolder(folder: string | null, { disk, files }: LineContext): Promise<boolean> {
  if (folder === null || !files.paths.isInWorkspace(folder)) return false
  const { paths, isComplete } = await listContents(folder, disk, (inner) => path.basename(inner) === '.git')
  if (!isComplete || !paths.every((entry) => PLAIN_NAME.test(path.basename(entry)))) return false
  const targets = await Promise.all(paths.map((entry) => files.target(entry, null)))
  const outcomes = targets.map(async (target) => {
    if (!target || !files.paths.isInWorkspace(target.path) || files.paths.restriction('read', target))
      return false
    if (isSecretFile(target.path) && (await files.paths.secretFile(target)).length > 0) return false
    // The contents of a linked folder were not listed.
    return target.path === target.link || (await disk.list(target.path)) === null
  })
  return (await Promise.all(outcomes)).every(Boolean)
}

/**
 * Decides on readers whose file names are not known in advance. A line of only readers runs sealed in the sandbox,
 * where no name can do harm. Otherwise the names must be checked on the disk, or the line needs approval.
 */
export async function reviewUnknownNames(parts: Part[], context: LineContext): Promise<Part[]> {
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
