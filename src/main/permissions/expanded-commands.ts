import { type CommandEffects, commandEffects, type LineContext } from './command-effects'
import { findFolders, readOnlyUses } from './commands/read-only'
import { findRuns, xargsRun } from './commands/runners'
import { isSafeAssignment } from './rules/command-rules'
import { assignedName, isOwnVariable, readVariables } from './shell/scope'
import type { CommandStep } from './shell/steps'
import { isLiteral, plainWord, type Word } from './shell/words'
import { ANY_TEXT, foldersOfNames, runCommands, type Value, Values } from './values'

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

/** The plain commands behind one that may be `xargs` or `find -exec`, with the names that these are given. */
async function unwrapped(
  [program = '', ...args]: readonly string[],
  step: CommandStep,
  cwd: string | null,
  values: Values,
): Promise<{ lists: string[][]; names?: Value } | null> {
  if (program === 'xargs') {
    const [run, names] = [xargsRun(args), await values.input(step)]
    if (!run || !names || (names.isText && !/^(echo|basename|dirname)$/.test(run.command[0] ?? '')))
      return null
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
        const found = await commandEffects(
          { ...step, words: form, addsArguments: false, places: [place] },
          context,
        )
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
