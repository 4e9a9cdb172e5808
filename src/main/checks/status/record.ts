// The shell code around a check, and the file that it writes. A check's output never reaches that file.
//
// The check stays where it was typed, so errors keep their line numbers. All that is added runs in subshells whose
// errors are dropped, so it sets no variable and shows in no trace. It is plain POSIX, for `sh -c` and bash 3.2.
import path from 'node:path'
import { quoteForShell } from '../../system/shell/quote'

/** One run of a probed command. A loop gives several. */
export interface ProbeRun {
  /** `null` where the command has not ended. */
  status: number | null
  /** From the folder in which the line started, with `/`. */
  folder: string
  /** The probes that had ended when this one did. */
  endedBefore: ReadonlySet<number>
}

function append(file: string, text: string): string {
  return `echo "${text}" >>${quoteForShell(file)} || :`
}

/** The time of this file is the time at which the check started. */
export function stampFile(file: string, probe: number): string {
  return `${file}-${probe}`
}

export function startRecord(file: string): string {
  return `(umask 077; ${append(file, 'line 0 ${PWD-}')}) 2>/dev/null; `
}

export function openProbe(file: string, probe: number, hasStamp: boolean): string {
  const stamp = hasStamp ? `; ${append(stampFile(file, probe), '')}` : ''
  return `{ (${append(file, `start ${probe} \${PWD-}`)}${stamp}) 2>/dev/null; `
}

/**
 * The group ends with the command's status. A failure has to trigger `set -e` and an ERR trap once, and only after
 * it is recorded, which a bare substitution does as a simple command. `isExempt`: in a pipe or after `!`, the
 * command's own failure triggers neither.
 */
export function closeProbe(file: string, probe: number, isExempt: boolean): string {
  const end = `(set -- "$?"; ${append(file, `end ${probe} $1`)}; exit "$1") 2>/dev/null`
  const quiet = '(:) 2>/dev/null'
  return isExempt ? ` && ${quiet}; ${end} && ${quiet}; }` : ` && ${end} || $(${end} && ${quiet}); }`
}

/** The runs of each probe. `null` where the shell could not write the file. */
export function parseRecord(text: string): Map<number, ProbeRun[]> | null {
  const [first, ...rest] = text.matchAll(/^(line|start|end) (\d+) (.*)$/gm)
  if (first?.[1] !== 'line') return null
  const runs = new Map<number, ProbeRun[]>()
  const ended = new Set<number>()
  for (const [, event, id, value = ''] of rest) {
    const probe = Number(id)
    const own = runs.get(probe) ?? []
    runs.set(probe, own)
    if (event === 'start') {
      own.push({ status: null, folder: path.posix.relative(first[3] ?? '', value), endedBefore: new Set() })
      ended.delete(probe)
      continue
    }
    const open = own.find(({ status }) => status === null)
    if (open) Object.assign(open, { status: Number(value), endedBefore: new Set(ended) })
    ended.add(probe)
  }
  return runs
}
