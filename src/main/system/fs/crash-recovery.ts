import { lstat, readdir, readFile, rm, truncate, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../errors'
import { Locks } from './locks'
import { isTemporaryName } from './atomic-write'

const SPARE_HEADER = /^coppice-spare 1 (\d+) ([0-9a-f]+)\n/
const MAX_HEADER_BYTES = 4096

const clearing = new Locks()

/** What lies beside a file while it is written in place: its name and both its contents. */
export function formatBackup(file: string, before: Buffer, after: Buffer): Buffer {
  const header = `coppice-spare 1 ${before.length} ${Buffer.from(path.basename(file)).toString('hex')}\n`
  return Buffer.concat([Buffer.from(header), before, after])
}

/** Whether `now` is `before` with some of `after` written over it, and so nobody's own edit. */
function isTorn(now: Buffer, before: Buffer, after: Buffer): boolean {
  if (now.equals(before) || now.equals(after) || now.length < before.length) return false
  let written = 0
  while (written < after.length && now[written] === after[written]) written++
  return now.subarray(written).equals(before.subarray(written))
}

async function mendFrom(temporary: string, targets: ReadonlySet<string>): Promise<void> {
  if (!(await lstat(temporary)).isFile()) return
  const spare = await readFile(temporary)
  const [header, length, name] = SPARE_HEADER.exec(spare.toString('latin1', 0, MAX_HEADER_BYTES)) ?? []
  if (!header || !name) return
  const file = path.join(path.dirname(temporary), Buffer.from(name, 'hex').toString())
  if (!targets.has(file) || !(await unlessMissing(lstat(file)))?.isFile()) return

  const end = header.length + Number(length)
  const before = spare.subarray(header.length, end)
  // A spare that is itself cut short was never followed by a write.
  if (end > spare.length || !isTorn(await readFile(file), before, spare.subarray(end))) return
  await writeFile(file, before, { flag: 'r+' })
  await truncate(file, before.length)
}

/** Clears up after a process that was killed while it wrote these files. Never rejects. */
export function recoverInterruptedWrites(files: readonly string[], pid?: number): Promise<void> {
  const targets = new Set(files)
  return clearing.hold(['leftovers'], async () => {
    for (const folder of new Set(files.map((file) => path.dirname(file)))) {
      const names = await readdir(folder).catch((): string[] => [])
      for (const name of names.filter((one) => isTemporaryName(one, pid))) {
        const temporary = path.join(folder, name)
        // Where the file cannot be mended, the spare may be the only whole copy.
        await mendFrom(temporary, targets)
          .then(() => rm(temporary, { force: true }))
          .catch(() => undefined)
      }
    }
  })
}
