import { resolve } from 'node:path'
import type { Entry, EntryBody, EntryOf } from '#contract/entries'
import { touchedPaths } from '#contract/results'
import { parseUserCommand } from '#contract/user-commands'
import { initText, instructionsText, nestedInstructionsText } from '../../agent/instruction-notes'
import { contextPart } from '../../agent/prompt'
import { keptStart, latest, entriesInContext } from '../../history/queries'
import { pathRules, toPlainBase } from '../../permissions/rules/path-rules'
import type { Instructions } from '../../settings/instruction-reader'
import { loadInstructions } from '../../settings/instructions'
import { sha256 } from '../../system/storage/blobs'
import { pathMatcher } from '../../system/fs/path-patterns'
import { isSecretFile } from '../../system/secrets/secret-files'
import { realPath } from '../../system/fs/real-path'
import { credentialPaths } from '../../sandbox/plan/hidden-paths'
import type { Project } from '../../projects/project'
import type { Services } from '../../projects/services'

/** A denied path or a credential folder may itself be a link. */
async function withRealPaths(paths: readonly string[]): Promise<string[]> {
  const reals = await Promise.all(paths.map((one) => realPath(one).catch(() => one)))
  return [...new Set([...paths, ...reals])]
}

export async function instructionsOf(
  project: Project,
  { storage, environment }: Services,
  touched: readonly string[] = [],
): Promise<Instructions[]> {
  const { root, settings } = project
  const { userHome } = storage
  const anchors = { root, userHome, rules: settings.rules }
  const restrictions = [...pathRules(anchors, 'deny', 'read'), ...pathRules(anchors, 'ask', 'read')].map(
    toPlainBase,
  )
  const isDenied = async (target: string): Promise<boolean> => {
    // Nobody is asked about an import.
    if (isSecretFile(target)) return true
    for (const { base, pattern } of restrictions) {
      const bases = await withRealPaths([base])
      if (bases.some((one) => pathMatcher({ base: one, pattern }, true)(target))) return true
    }
    return false
  }
  let credentials: Promise<string[]> | undefined
  return loadInstructions(
    {
      root,
      origin: project.family.origin,
      userHome,
      settings: settings.instructions,
      addedFolders: settings.folders.map(({ path }) => path),
      isDenied,
      credentials: () =>
        (credentials ??= environment().then((variables) =>
          withRealPaths([...credentialPaths(storage, variables), '/proc']),
        )),
    },
    touched,
  )
}

const isDue = (one: Instructions): boolean => !('isWaiting' in one && one.isWaiting)
const markOf = (one: Instructions): string =>
  sha256(`${one.real}\0${'text' in one ? one.text : one.problem}`).slice(0, 16)

function entryOf(files: readonly Instructions[], text: string, value?: string): EntryBody {
  const leftOut = files.flatMap((one) => ('problem' in one ? one.file : []))
  return {
    type: 'context',
    topic: 'instructions',
    parts: [contextPart(text)],
    value,
    files: files.map(markOf),
    leftOut: leftOut.length > 0 ? leftOut : undefined,
  }
}

/** Nested files and scoped rules are logged without a `value`. */
function lastWhole(told: readonly Entry[]): EntryOf<'context'> | undefined {
  return latest(told, 'context', ({ topic, value }) => topic === 'instructions' && value !== undefined)
}

/** The files that always apply, unless `told` has them as they are now. */
export async function instructionsEntry(
  told: readonly Entry[],
  project: Project,
  services: Services,
): Promise<EntryBody | null> {
  const files = (await instructionsOf(project, services)).filter(isDue)
  const earlier = lastWhole(told)
  const hash = sha256(files.map(markOf).join())
  if (earlier ? earlier.value === hash : files.length === 0) return null
  return entryOf(files, services.secrets.conceal(instructionsText(files, earlier !== undefined)), hash)
}

/** The files that the model has read, changed or been shown since its last reply, or that a summary has just kept. */
export function touchedFiles(path: readonly Entry[], root: string): string[] {
  const last = path.findLastIndex(({ type }) => type === 'assistant' || type === 'summary')
  const recent = path[last]?.type === 'summary' ? path.slice(keptStart(path)) : path.slice(last + 1)
  const files = recent.flatMap((entry) => {
    if (entry.type === 'context' && entry.topic === 'mention') return entry.seen?.path ?? []
    return entry.type === 'result' ? touchedPaths(entry.details).map((file) => resolve(root, file)) : []
  })
  return [...new Set(files)]
}

/** The nested files and scoped rules that have just come to apply. */
export async function nestedInstructions(
  path: readonly Entry[],
  project: Project,
  services: Services,
): Promise<EntryBody[]> {
  const touched = touchedFiles(path, project.root)
  if (touched.length === 0) return []
  const told = entriesInContext(path)
  const whole = lastWhole(told)
  const since = whole ? told.slice(told.indexOf(whole)) : told
  const known = new Set(since.flatMap((entry) => (entry.type === 'context' && entry.files) || []))
  const isNew = (one: Instructions): boolean => isDue(one) && !known.has(markOf(one))
  const found = (await instructionsOf(project, services, touched)).filter(isNew)
  if (found.length === 0) return []

  // A change to the files that always apply is told whole, as the next turn begins.
  const always = new Set((await instructionsOf(project, services)).filter(isDue).map(({ real }) => real))
  const files = found.filter(({ real }) => !always.has(real))
  return files.length > 0 ? [entryOf(files, services.secrets.conceal(nestedInstructionsText(files)))] : []
}

/** The task that `/init` stands for. The message itself stays as it was typed. */
export function initBriefing(message: string): EntryBody[] {
  return parseUserCommand(message)?.name === 'init'
    ? [{ type: 'context', topic: 'init', parts: [contextPart(initText())] }]
    : []
}
