import { type FileState, hashIn, isSameState, type Transition } from '#contract/journal'
import type { Obstacle } from '#contract/restores'
import type { BlobStore } from '../system/blobs'
import { captureState } from '../workspace/file-state'
import { mergeLines } from './merge'
import { falseParentOf } from './real-parents'
import type { Step } from './steps'

/** HEAD, refs, the index and the stash. */
const GIT_DATA = /[\\/]\.git[\\/](?!hooks[\\/]|info[\\/]|config$)/i

/** How to take one file's steps back from where it is now. */
export interface Inverse {
  /** Each of its paths, also those that stay as they are. With a conflict, this is the overwrite. */
  files: Transition[]
  merged: boolean
  obstacle?: Obstacle
}

class Obstructed extends Error {
  readonly obstacle: Obstacle

  constructor(obstacle: Obstacle) {
    super(obstacle)
    this.obstacle = obstacle
  }
}

async function contentOf(hash: string, blobs: BlobStore): Promise<Buffer> {
  const content = await blobs.get(hash)
  if (!content) throw new Obstructed('expired')
  return content
}

async function mergedHash(before: string, after: string, now: string, blobs: BlobStore): Promise<string> {
  if (now === after) return before
  if (now === before || before === after) return now
  const [base, ours, theirs] = [
    await contentOf(after, blobs),
    await contentOf(now, blobs),
    await contentOf(before, blobs),
  ]
  const merged = await mergeLines(base, ours, theirs)
  if (!merged) throw new Obstructed('conflict')
  return blobs.put(merged)
}

/** `now` without what the step did to it. */
async function without({ before, after }: Step, now: FileState, blobs: BlobStore): Promise<FileState> {
  if (isSameState(now, after)) return before
  if (isSameState(now, before) || isSameState(before, after)) return now
  if (before?.kind === 'file' && after?.kind === 'file' && now?.kind === 'file') {
    const hash = await mergedHash(before.hash, after.hash, now.hash, blobs)
    return { kind: 'file', hash, mode: now.mode === after.mode ? before.mode : now.mode }
  }
  // A folder holds nothing of its own, so there is nothing to disagree about.
  if (!hashIn(before) && !hashIn(after)) return now
  throw new Obstructed('conflict')
}

/** Where nobody came between two steps they count as one, so what was changed and changed back is no conflict. */
function joined(steps: readonly Step[]): Step[] {
  const result: Step[] = []
  for (const step of steps) {
    const last = result.at(-1)
    const staysPut = last?.from === step.to && step.from === step.to
    const follows = last?.to === step.from && isSameState(last.after, step.before)
    if (last && follows && (staysPut || (last.before && last.after && step.after))) {
      result[result.length - 1] = { ...last, to: step.to, after: step.after }
    } else result.push(step)
  }
  return result
}

async function replay(
  steps: readonly Step[],
  states: Map<string, FileState>,
  blobs: BlobStore,
): Promise<void> {
  for (const step of joined(steps).toReversed()) {
    const [source, now] = [states.get(step.from) ?? null, states.get(step.to) ?? null]
    if (step.from === step.to) {
      states.set(step.to, await without(step, now, blobs))
    } else if (now && (!source || isSameState(source, step.before))) {
      states.set(step.from, await without(step, now, blobs)).set(step.to, null)
    } else if (now || !source) throw new Obstructed('conflict')
  }
}

async function currentState(
  file: string,
  restoring: ReadonlySet<string>,
  blobs: BlobStore,
): Promise<FileState> {
  if (GIT_DATA.test(file)) throw new Obstructed('git-data')
  const unreadable = (): never => {
    throw new Obstructed('unreadable')
  }
  const falseParent = await falseParentOf(file).catch(unreadable)
  if (!falseParent) return captureState(file, blobs).catch(unreadable)
  if (restoring.has(falseParent)) return null
  throw new Obstructed('behind-link')
}

/** Changes no file of the user's. `restoring` holds every path of the restore that this is part of. */
export async function inverseOf(
  steps: readonly Step[],
  restoring: ReadonlySet<string>,
  blobs: BlobStore,
): Promise<Inverse> {
  const changes = steps.flatMap((step) => step.changes)
  const original = new Map(changes.toReversed().map(({ path, before }) => [path, before]))
  const current = new Map(changes.map(({ path, after }) => [path, after]))
  const leadingTo = (states: Map<string, FileState>): Transition[] =>
    [...current].map(([path, before]) => ({ path, before, after: states.get(path) ?? null }))

  try {
    for (const path of current.keys()) current.set(path, await currentState(path, restoring, blobs))
    for (const hash of [...original.values()].flatMap((state) => hashIn(state) ?? []))
      await contentOf(hash, blobs)
    const states = new Map(current)
    await replay(steps, states, blobs)
    const merged = [...states].some(([path, state]) => hashIn(state) !== hashIn(original.get(path) ?? null))
    return { files: leadingTo(states), merged }
  } catch (error) {
    if (!(error instanceof Obstructed)) throw error
    return { files: leadingTo(original), merged: false, obstacle: error.obstacle }
  }
}
