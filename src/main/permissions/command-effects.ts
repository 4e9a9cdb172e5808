import path from 'node:path'
import { printsContent } from '../git/printing'
import { isInside } from '../system/fs/paths'
import type { CommandPaths } from './command-paths'
import { changesFiles, fileChange, isPlainWrite } from './commands/file-commands'
import { gitCall, gitPaths, gitUses } from './commands/git'
import { type FileUse, uses } from './commands/options'
import { withoutSubcommand } from './commands/programs'
import { isProjectQuery, readOnlyUses, readsFiles } from './commands/read-only'
import type { Finding } from './findings'
import type { Disk, Policy } from './policy'
import { isSafeAssignment } from './rules/command-rules'
import { expandArguments, spelledPath } from './shell/arguments'
import { bashParser } from './shell/grammar'
import { parseSteps } from './shell/steps'
import type { CommandStep, Step } from './shell/types'
import { programName } from './shell/wrappers'

export interface LineContext {
  policy: Policy
  disk: Disk
  files: CommandPaths
}

/** The expansions whose value is the same wherever they stand in a line. */
async function findConstants(
  line: string,
  { scratch, root }: Policy,
  disk: Disk,
): Promise<Map<string, string>> {
  const constants = new Map<string, string>()
  if (scratch && !/(?<![$\w{])TMPDIR/.test(line)) {
    for (const text of ['$TMPDIR', '${TMPDIR}', '${TMPDIR:-/tmp}', '${TMPDIR%/}'])
      constants.set(text, scratch.folder)
  }
  const top = '$(git rev-parse --show-toplevel)'
  if (line.includes(top) && (await disk.list(root))?.includes('.git')) constants.set(top, root)
  return constants
}

export async function parseLine(line: string, cwd: string, policy: Policy, disk: Disk): Promise<Step[]> {
  const parser = policy.isPosixShell ? await bashParser() : null
  return parseSteps(parser, line, cwd, policy.userHome, await findConstants(line, policy, disk))
}

export interface CommandEffects {
  /** A `read-only` command changes only scratch files. An `edit` changes only files that are known. */
  kind: 'read-only' | 'edit' | 'other'
  findings: Finding[]
  /** The real folders from which the command reads files with unknown names. `null`: the names are not on the disk. */
  origins?: (string | null)[]
}

/** Git runs programs that a repository's configuration names, and only the project's own is trusted. */
async function isOwnRepository(folder: string | null, { policy, disk }: LineContext): Promise<boolean> {
  if (!policy.isTrusted || folder === null || !isInside(policy.root, folder)) return false
  for (let current = folder; ; current = path.dirname(current)) {
    const names = ((await disk.list(current)) ?? []).map((name) => name.toLowerCase())
    const isBare = names.includes('head') && (names.includes('objects') || names.includes('commondir'))
    if (path.relative(policy.root, current) === '') return names.includes('.git') || !isBare
    if (names.includes('.git') || isBare) return false
  }
}

async function readAll(
  files: readonly FileUse[],
  cwd: string | null,
  context: LineContext,
): Promise<Finding[]> {
  const acceptsEdits = context.policy.mode === 'acceptEdits'
  return (await Promise.all(files.map((use) => context.files.used(use, cwd, acceptsEdits)))).flat()
}

async function gitEffects(args: string[], cwd: string | null, context: LineContext): Promise<CommandEffects> {
  const { folders, isPlain, rest } = gitCall(args)
  let folder = cwd
  for (const next of folders) folder = (await context.files.target(next, folder))?.path ?? null
  const { root } = context.policy
  const files = gitUses(rest, root)
  const mentions = withoutSubcommand('git', args).flatMap((arg) => gitPaths(arg, root))
  const findings = await (files ? readAll(files, folder, context) : context.files.mentioned(mentions, folder))
  // Windows has no wrapper that would leave the denied files out.
  if (process.platform === 'win32' && printsContent(rest) && context.files.paths.isRestricted('read', root))
    findings.push({ reason: 'may-read-denied', weight: 'doubt' })
  return {
    kind: files && isPlain && (await isOwnRepository(folder, context)) ? 'read-only' : 'other',
    findings,
  }
}

/** `rm -r folder/*` destroys as much as removing the folder. */
async function reviewEmptiedFolders(
  { words }: CommandStep,
  cwd: string | null,
  context: LineContext,
): Promise<Finding[]> {
  if (!words.some(({ text }) => /^(-[a-zA-Z]*[rR]|--recursive)/.test(text))) return []
  const found: Finding[] = []
  for (const word of words.filter(({ pattern }) => /(^|\/)\*+\/?$/.test(pattern))) {
    const target = await context.files.target(path.dirname(spelledPath(word, context.policy.userHome)), cwd)
    if (target && context.files.isWide(target))
      found.push({ reason: 'wide-removal', weight: 'firm', path: target.path })
  }
  return found
}

async function programEffects(
  program: string,
  args: string[],
  step: CommandStep,
  place: string | null,
  cwd: string | null,
  context: LineContext,
): Promise<CommandEffects> {
  const { files, policy } = context
  if (program === 'cd') {
    const [target = policy.userHome, ...others] = args.filter((arg) => arg !== '--')
    if (others.length > 0 || target.startsWith('-')) return { kind: 'other', findings: [] }
    // `cd` takes `..` from the path as it was spelled.
    const spellings = place === null ? [target] : [target, path.resolve(place, target)]
    return { kind: 'read-only', findings: await readAll(uses('list', spellings), cwd, context) }
  }
  const read = readOnlyUses(program, args)
  if (read) {
    await files.noteSearches(read, cwd)
    const followed = read.filter((use) => use.followsLinks).map((use) => files.target(use.path, cwd))
    const origins = (await Promise.all(followed)).map((target) => target?.path ?? null)
    return { kind: 'read-only', findings: await readAll(read, cwd, context), origins }
  }
  if (isProjectQuery([program, ...args]) && policy.isTrusted && cwd !== null && isInside(policy.root, cwd))
    return { kind: 'read-only', findings: [] }
  if (program === 'git') return gitEffects(args, cwd, context)

  const change = fileChange(program, args)
  const findings = change?.isEdit ? [] : await files.mentioned(withoutSubcommand(program, args), cwd)
  if (/^([ef]?grep|rg|ag|ack|diff|tar|zip|rsync)$/.test(program)) {
    // With unknown options, any argument may be a folder that the program reads completely.
    const operands = args.filter((arg) => !arg.startsWith('-'))
    const folders = operands.length < 2 && !/^(tar|zip)$/.test(program) ? [...operands, '.'] : operands
    findings.push(
      ...(await readAll(uses('search', folders), cwd, context)).filter(({ weight }) => weight === 'doubt'),
    )
  }
  if (!change) return { kind: 'other', findings }
  if (program === 'rm') findings.push(...(await reviewEmptiedFolders(step, cwd, context)))
  findings.push(...(await readAll(change.files, cwd, context)))
  const { sources = [], target = '' } = change.copies ?? {}
  files.needsSecretFiles ||= sources.length > 0
  for (const source of sources) findings.push(...(await files.placed(source, target, cwd)))
  if ((change.isEdit || isPlainWrite(program, args)) && (await files.changesOnlyScratch(change.files, cwd))) {
    // Files that are copied to the scratch space can be read freely.
    await files.noteSearches(uses('search', sources), cwd)
    return { kind: 'read-only', findings }
  }
  return { kind: change.isEdit ? 'edit' : 'other', findings }
}

async function effectsAt(
  step: CommandStep,
  place: string | null,
  context: LineContext,
): Promise<CommandEffects> {
  const { policy, disk, files } = context
  const [name, ...words] = step.words
  const isSafelySet = step.assignments.every(isSafeAssignment)
  if (!name) return { kind: isSafelySet ? 'read-only' : 'other', findings: [] }
  if (name.text === 'export' && words.length > 0 && isSafelySet && words.every(isSafeAssignment)) {
    return { kind: 'read-only', findings: [] }
  }

  const program = programName(name.text)
  const cwd = await files.folder(place)
  const { args, isComplete } = await expandArguments(words, cwd, policy.userHome, disk)
  const { kind, findings, origins } = await programEffects(program, args, step, place, cwd, context)
  // A program given by its path may be any program.
  if (name.text !== program)
    findings.push(...(await files.mentioned([spelledPath(name, policy.userHome)], cwd)))
  if (isComplete && !step.addsArguments)
    return { kind: name.text === program && isSafelySet ? kind : 'other', findings, origins }

  const access = readsFiles(program) ? 'read' : changesFiles(program) ? 'write' : null
  const unknown = access && files.unknown(access)
  // A finding about a guessed word can restrict the command, but cannot be offered for approval.
  const sure = findings.filter(({ weight, isRead }) => weight !== 'ordinary' || isRead)
  return { kind: 'other', findings: unknown?.weight === 'doubt' ? [...sure, unknown] : sure }
}

export async function commandEffects(step: CommandStep, context: LineContext): Promise<CommandEffects> {
  const all = await Promise.all(step.places.map((place) => effectsAt(step, place, context)))
  const kind = (['other', 'edit'] as const).find((worst) => all.some((effects) => effects.kind === worst))
  return {
    kind: kind ?? 'read-only',
    findings: all.flatMap(({ findings }) => findings),
    origins: all.flatMap(({ origins }) => origins ?? []),
  }
}
