import { z } from 'zod'
import type { ChangedFile } from '#contract/review'
import { defineDrafts, useDraftValue } from '../core/drafts'

/** By session: each reviewed file's path, with the version that was reviewed. */
const marks = defineDrafts('reviewed', z.array(z.tuple([z.string(), z.string()])))

/** A file counts only while it is as it was when it was marked. */
export function useIsReviewed(sessionId: string): (file: ChangedFile) => boolean {
  const versions = new Map(useDraftValue(marks, sessionId))
  return ({ path, version }) => versions.get(path) === version
}

export function toggleReviewed(sessionId: string, { path, version }: ChangedFile): void {
  const versions = new Map(marks.get(sessionId))
  if (versions.get(path) === version) versions.delete(path)
  else versions.set(path, version)
  marks.set(sessionId, versions.size > 0 ? [...versions] : undefined)
}
