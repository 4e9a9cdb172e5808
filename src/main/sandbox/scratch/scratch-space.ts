import { realpath } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { isInside } from '../../system/fs/paths'

export const SLASH_TMP = '/tmp'

/** The real path of what commands call `/tmp`. Git Bash gives that name to the user's temporary folder. */
export function findMachineTmp(): Promise<string> {
  const folder = process.platform === 'win32' ? os.tmpdir() : SLASH_TMP
  return realpath(folder).catch(() => folder)
}

/** A session's folder for temporary files, with what the session has done to the top-level names of `/tmp`. */
export class ScratchSpace {
  /** Names that the session has written in its own `/tmp`. They hide the machine's entries of the same name. */
  readonly taken = new Set<string>()
  /** Entries that the session has made in the machine's `/tmp`, where it had no `/tmp` of its own. */
  readonly adopted = new Set<string>()
  /** Entries of the machine's `/tmp` that a call has named. */
  readonly mentioned = new Set<string>()
  /** Empty entries in the folder, on which running commands have the machine's entries mounted. */
  readonly mountPoints = new Set<string>()
  /** Links in the machine's `/tmp` that a job outside the sandbox still needs. */
  readonly links = new Set<string>()

  constructor(
    readonly folder: string,
    readonly machineTmp: string,
  ) {}

  /** The first name of a path under `/tmp`. */
  topName(target: string): string | undefined {
    if (!isInside(this.machineTmp, target)) return undefined
    return path.relative(this.machineTmp, target).split(path.sep)[0] || undefined
  }
}
