import { randomUUID } from 'node:crypto'
import path from 'node:path'

/** A new path for a file that is written first and then renamed into place. */
export function temporaryFileIn(folder: string): string {
  return path.join(folder, `.coppice-${randomUUID()}.tmp`)
}

/** Such a file lives for an instant, unless a kill leaves it behind. */
export function isTemporaryName(name: string): boolean {
  return /^\.coppice-[0-9a-f-]{36}\.tmp$/.test(name)
}
