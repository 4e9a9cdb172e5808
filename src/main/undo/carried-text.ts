import { type FileState, hashIn, type Transition } from '#contract/journal'
import type { BlobStore } from '../system/storage/blobs'
import type { Inverse } from './inverse'
import { isMergeable, splitLines } from './merge'
import type { Step } from './steps'

/** Fewer lines than this, short of a whole file, turn up in other files by chance. */
const MIN_LINES = 3

export interface Planned {
  steps: readonly Step[]
  inverse: Inverse
}

/** The lines that say something. A binary file is one piece, named by its hash. */
async function readPieces(state: FileState, blobs: BlobStore): Promise<Set<string>> {
  const hash = hashIn(state)
  const content = hash && (await blobs.get(hash))
  if (!hash || !content) return new Set()
  return new Set(
    isMergeable(content) ? splitLines(content).filter((line) => /[\w\x80-\xff]/.test(line)) : [hash],
  )
}

async function findLostPieces(
  { before, after }: Omit<Transition, 'path'>,
  blobs: BlobStore,
): Promise<string[]> {
  const left = await readPieces(after, blobs)
  const had = await readPieces(before, blobs)
  const lost = [...had].filter((piece) => !left.has(piece))
  return lost.length >= Math.min(had.size, MIN_LINES) ? lost : []
}

async function receivesAny(
  steps: readonly Step[],
  losses: readonly string[][],
  blobs: BlobStore,
): Promise<boolean> {
  for (const step of steps) {
    const [had, has] = [await readPieces(step.before, blobs), await readPieces(step.after, blobs)]
    const isReceived = (lost: string[]): boolean => {
      const found = lost.filter((piece) => has.has(piece))
      return 2 * found.length >= lost.length && found.some((piece) => !had.has(piece))
    }
    if (losses.some(isReceived)) return true
  }
  return false
}

/**
 * Text that was moved or copied out of a file which cannot be restored may now exist only where it went,
 * as after `mv a b` over an existing `b`. Restoring that file alone would lose it, so it is held back too.
 */
export async function holdBackDestinations(planned: readonly Planned[], blobs: BlobStore): Promise<void> {
  let stuck = planned.filter(({ inverse }) => inverse.obstacle)
  // A file that is held back can hold back another in turn.
  while (stuck.length > 0) {
    const losses: string[][] = []
    for (const step of stuck.flatMap(({ steps }) => steps)) losses.push(await findLostPieces(step, blobs))
    stuck = []
    for (const other of planned.filter(({ inverse }) => !inverse.obstacle)) {
      if (!(await receivesAny(other.steps, losses, blobs))) continue
      other.inverse.obstacle = 'holds-text'
      stuck.push(other)
    }
  }
}
