import { resolve } from 'node:path'
import type { Entry, EntryBody, EntryOf } from '#contract/entries'
import type { InstructionScope } from '#contract/memory'
import { INSTRUCTION_PROBLEMS } from '#contract/problem-text'
import { touchedPaths } from '#contract/results'
import { parseUserCommand } from '#contract/user-commands'
import initNote from '#resources/prompts/init.md?raw'
import memoryNote from '#resources/prompts/memory.md?raw'
import { findWindow } from '../../agent/compaction/budget'
import { contextEntry } from '../../agent/prompt'
import { chosenModel, keptStart, latest, entriesInContext } from '../../history/queries'
import { pathRules, toPlainBase } from '../../permissions/rules/path-rules'
import type { Instructions } from '../../settings/instruction-reader'
import { loadInstructions } from '../../settings/instructions'
import {
  MAX_INDEX_BYTES,
  type MemoryIndex,
  readMemoryIndex,
  truncateIndex,
} from '../../settings/memory-files'
import { sha256 } from '../../system/storage/blobs'
import { pathMatcher } from '../../system/fs/path-patterns'
import { isSecretFile } from '../../system/secrets/secret-files'
import { realPath } from '../../system/fs/real-path'
import { credentialPaths } from '../../sandbox/plan/hidden-paths'
import type { SessionProject, SessionServices } from '../dependencies'
import { findInContext } from './environment'

const HEADINGS: Record<InstructionScope, string> = {
  policy: "The organisation's instructions",
  user: "The user's instructions for all projects",
  project: 'Project instructions',
  local: "The user's own instructions for this project",
}
const MEMORY_OFF_TEXT = 'The user has turned memory off. Do not read or write the memory folder.'
const NESTED_HEADING =
  'These instructions apply to files that you have just read or changed. Where they differ from broader ones, the nearest file wins.'
/** At about three bytes a token, this gives memory a tenth of the window. */
const BYTES_PER_WINDOW_TOKEN = 0.3

type Project = Pick<SessionProject, 'root' | 'settings' | 'family'>
type Services = Pick<SessionServices, 'storage' | 'environment' | 'secrets'>

/** A denied path or a credential folder may itself be a link. A path that cannot be resolved counts as written. */
async function withRealPaths(paths: readonly string[]): Promise<string[]> {
  const reals = await Promise.all(paths.map((one) => realPath(one).catch(() => one)))
  return [...new Set([...paths, ...reals])]
}

export async function readInstructions(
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
const fingerprint = (one: Instructions): string =>
  sha256(`${one.real}\0${'text' in one ? one.text : one.problem}`).slice(0, 16)

function toSection(one: Instructions): string {
  if ('problem' in one) {
    const advice = one.problem === 'too-large' ? ', so read the parts that you need' : ''
    return `${one.file} was not loaded: ${INSTRUCTION_PROBLEMS[one.problem]}${advice}.`
  }
  const reach = one.globs.length > 0 ? `, for ${one.globs.join(', ')}` : ''
  return `${HEADINGS[one.scope]} from ${one.file}${reach}:\n\n${one.text}`
}

function toEntry(
  heading: string[],
  files: readonly Instructions[],
  { secrets }: Services,
  value?: string,
): EntryBody {
  const text = secrets.conceal([...heading, ...files.map(toSection)].join('\n\n'))
  const leftOut = files.flatMap((one) => ('problem' in one ? one.file : []))
  return {
    ...contextEntry('instructions', text, value),
    files: files.map(fingerprint),
    leftOut: leftOut.length > 0 ? leftOut : undefined,
  }
}

/** Nested files and scoped rules are logged without a `value`. */
function findLastFullSet(entries: readonly Entry[]): EntryOf<'context'> | undefined {
  return latest(entries, 'context', ({ topic, value }) => topic === 'instructions' && value !== undefined)
}

/** The files that always apply, unless the model has them as they are now. */
export async function addInstructions(
  path: readonly Entry[],
  project: Project,
  services: Services,
): Promise<EntryBody[]> {
  const files = (await readInstructions(project, services)).filter(isDue)
  const earlier = findLastFullSet(entriesInContext(path))
  const hash = sha256(files.map(fingerprint).join())
  if (earlier ? earlier.value === hash : files.length === 0) return []
  const change = files.length > 0 ? 'have changed. These replace the earlier ones.' : 'have been removed.'
  return [toEntry(earlier ? [`The project instructions ${change}`] : [], files, services, hash)]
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
export async function addNestedInstructions(
  path: readonly Entry[],
  project: Project,
  services: Services,
): Promise<EntryBody[]> {
  const touched = touchedFiles(path, project.root)
  if (touched.length === 0) return []
  const inContext = entriesInContext(path)
  const whole = findLastFullSet(inContext)
  const since = whole ? inContext.slice(inContext.indexOf(whole)) : inContext
  const known = new Set(since.flatMap((entry) => (entry.type === 'context' && entry.files) || []))
  const isNew = (one: Instructions): boolean => isDue(one) && !known.has(fingerprint(one))
  const found = (await readInstructions(project, services, touched)).filter(isNew)
  if (found.length === 0) return []

  // A change to the files that always apply is added in full, as the next turn begins.
  const always = new Set((await readInstructions(project, services)).filter(isDue).map(({ real }) => real))
  const files = found.filter(({ real }) => !always.has(real))
  return files.length > 0 ? [toEntry([NESTED_HEADING], files, services)] : []
}

/** The task that `/init` stands for. The message itself stays as it was typed. */
export function expandInit(message: string): EntryBody[] {
  return parseUserCommand(message)?.name === 'init' ? [contextEntry('init', initNote.trim())] : []
}

/** `text` is the part of the index that fits. */
function describeMemory(folder: string, index: MemoryIndex | null, text: string, isCut: boolean): string {
  const note = memoryNote.replace('{{folder}}', () => folder).trim()
  if (!index || !text) return `${note}\n\nNothing is saved yet.`
  const heading = index.isInherited
    ? `There is no MEMORY.md yet. Another agent kept these notes in ${index.file}. Never write in that folder. When you create MEMORY.md, carry over what is still true:`
    : 'MEMORY.md holds:'
  const parts = [note, heading, text]
  if (isCut) parts.push('[The rest was cut off. Read the file for it, and move details into topic files.]')
  return parts.join('\n\n')
}

/** Memory is added once, and again only when it is turned off or on or has moved. */
export async function addMemory(
  path: readonly Entry[],
  { settings: { memory } }: Project,
  { models, secrets }: Pick<SessionServices, 'models' | 'secrets'>,
): Promise<EntryBody[]> {
  const value = memory.isOn ? memory.folder : ''
  if ((findInContext(path, 'memory')?.value ?? '') === value) return []
  if (!memory.isOn) return [contextEntry('memory', MEMORY_OFF_TEXT, value)]
  const index = await readMemoryIndex(memory)
  // A model that cannot be opened is reported by the request that follows.
  const model = index && (await models.open(chosenModel(path)).catch(() => null))
  const share = Math.floor(((model && findWindow(path, model)) ?? Infinity) * BYTES_PER_WINDOW_TOKEN)
  const whole = secrets.conceal(index?.text ?? '')
  const text = truncateIndex(whole, Math.min(MAX_INDEX_BYTES, share))
  const isCut = text !== whole
  const entry = contextEntry('memory', describeMemory(memory.folder, index, text, isCut), value)
  return [{ ...entry, seen: index && !isCut ? { path: index.file, hash: index.hash } : undefined }]
}
