import { randomUUID } from 'node:crypto'
import path from 'node:path'

function prefixOf(pid: number): string {
  return `.coppice-${pid.toString(16).padStart(8, '0')}`
}

/** A new path for a file that is written first and then renamed into place. It names its process. */
export function temporaryFileIn(folder: string): string {
  return path.join(folder, `${prefixOf(process.pid)}${randomUUID().slice(8)}.tmp`)
}

/** Such a file lives for an instant, unless a kill leaves it behind. With `pid`, only that process's count. */
export function isTemporaryName(name: string, pid?: number): boolean {
  return /^\.coppice-[0-9a-f-]{36}\.tmp$/.test(name) && (pid === undefined || name.startsWith(prefixOf(pid)))
}
