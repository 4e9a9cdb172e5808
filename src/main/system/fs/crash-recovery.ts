import { lstat, readdir, readFile, rm, truncate, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../errors'
import { Locks } from './locks'
import { isTemporaryName } from './atomic-write'
import { loggedUnlessMissing } from '../log'

const BACKUP_HEADER = /^coppice-spare 1 (\d+) ([0-9a-f]+)\n/
const MAX_HEADER_BYTES = 4096

const recoveries = new Locks()

/** The backup that is kept beside a file during a write in place: the file's name, old content and new content. */
export function formatBackup(file: string, before: Buffer, after: Buffer): Buffer {
  const header = `coppice-spare 1 ${before.length} ${Buffer.from(path.basename(file)).toString('hex')}\n`
  return Buffer.concat([Buffer.from(header), before, after])
}

/** Whether `now` is `before` with some of `after` written over it, which is not an edit by the user. */
function isHalfWritten(now: Buffer, before: Buffer, after: Buffer): boolean {
  if (now.equals(before) || now.equals(after) || now.length < before.length) return false
  let written = 0
  while (written < after.length && now[written] === after[written]) written++
  return now.subarray(written).equals(before.subarray(written))
}

async function restoreFromBackup(temporary: string, targets: ReadonlySet<string>): Promise<void> {
  if (!(await lstat(temporary)).isFile()) return
  const backup = await readFile(temporary)
  const [header, length, name] = BACKUP_HEADER.exec(backup.toString('latin1', 0, MAX_HEADER_BYTES)) ?? []
  if (!header || !name) return
  const file = path.join(path.dirname(temporary), Buffer.from(name, 'hex').toString())
  if (!targets.has(file) || !(await unlessMissing(lstat(file)))?.isFile()) return

  const end = header.length + Number(length)
  const before = backup.subarray(header.length, end)
  // An incomplete backup means that the write never began.
  if (end > backup.length || !isHalfWritten(await readFile(file), before, backup.subarray(end))) return
  await writeFile(file, before, { flag: 'r+' })
  await truncate(file, before.length)
}

/** Repairs these files and removes temporary files, after a process was killed during a write. Never rejects. */
export function recoverInterruptedWrites(files: readonly string[], pid?: number): Promise<void> {
  const targets = new Set(files)
  return recoveries.hold(['recovery'], async () => {
    for (const folder of new Set(files.map((file) => path.dirname(file)))) {
      const names = (await readdir(folder).catch(loggedUnlessMissing('list a folder after a crash'))) ?? []
      for (const name of names.filter((one) => isTemporaryName(one, pid))) {
        const temporary = path.join(folder, name)
        // If the file cannot be repaired, the backup stays: it may be the only whole copy.
        await restoreFromBackup(temporary, targets)
          .then(() => rm(temporary, { force: true }))
          .catch(loggedUnlessMissing('repair a file after a crash'))
      }
    }
  })
}
