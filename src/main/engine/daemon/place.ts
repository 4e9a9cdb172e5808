import { constants } from 'node:fs'
import { access, lstat, mkdir, realpath, stat, statfs } from 'node:fs/promises'
import path from 'node:path'
import { errorCode } from '../../system/errors'
import { THIS_HOST } from '../../system/process/host-identity'
import { sha256 } from '../../system/storage/blobs'
import { StoragePaths } from '../../system/storage/paths'

/** `XDG_RUNTIME_DIR` is not among them, because it is removed when the user's last login ends. */
const TEMPORARY_FOLDERS = ['/tmp', '/var/tmp', '/dev/shm']
/** The path of a socket has at most 103 bytes, and the names below take up to 42. */
const MAX_PARENT_BYTES = 60
/** Linux's numbers for NFS, SMB, CIFS, SMB2, AFS (two), Ceph, Lustre, GPFS, BeeGFS, 9P and FUSE. */
const SHARED_FILE_SYSTEMS = [
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x5346414f, 0x6b414653, 0xc36400, 0xbd00bd0, 0x47504653, 0x19830326,
  0x1021997, 0x65735546,
]
const STICKY = 0o1000

/** Where the engine of one user, host and installation is found. All of it is in a private folder on local disk. */
export interface Place {
  /** The script that starts Coppice. */
  entry: string
  socket: string
  lock: string
  pidFile: string
  /** Shared by all installations. It has the pid of the engine that a client joined last. */
  latestFile: string
}

async function isUsable(parent: string): Promise<boolean> {
  if (!path.isAbsolute(parent) || Buffer.byteLength(parent) > MAX_PARENT_BYTES) return false
  const found = await Promise.all([stat(parent), statfs(parent), access(parent, constants.W_OK)]).catch(
    () => null,
  )
  if (!found) return false
  const [stats, { type }] = found
  // Without the sticky bit, whoever may write there can swap the private folder.
  const isGuarded = (stats.mode & 0o022) === 0 || (stats.mode & STICKY) !== 0
  return stats.isDirectory() && isGuarded && !SHARED_FILE_SYSTEMS.includes(type)
}

async function preparePrivateFolder(parent: string, uid: number): Promise<string> {
  const folder = path.join(parent, `coppice-${uid}`)
  await mkdir(folder, 0o700).catch((error: unknown) => {
    if (errorCode(error) !== 'EEXIST') throw error
  })
  const stats = await lstat(folder)
  const problem =
    (!stats.isDirectory() && 'is a link or a file') ||
    (stats.uid !== uid && 'belongs to another user') ||
    ((stats.mode & 0o077) !== 0 && 'is open to other users')
  if (problem)
    throw new Error(
      `The engine needs a private folder on the host, and ${folder} ${problem}. Remove it, or set TMPDIR there to a local folder of your own.`,
    )
  return folder
}

export async function findPlace(
  environment: NodeJS.ProcessEnv,
  script = process.argv[1] ?? '',
): Promise<Place> {
  const uid = process.getuid?.()
  if (uid === undefined) throw new Error('Windows cannot be a host. Use a Linux distribution in WSL.')
  const entry = await realpath(script)
  const user = sha256(`${THIS_HOST} ${new StoragePaths(environment).home}`).slice(0, 8)
  const installation = sha256(`${entry} ${(await stat(entry)).mtimeMs}`).slice(0, 8)
  for (const parent of [environment.TMPDIR ?? '', ...TEMPORARY_FOLDERS]) {
    if (!(await isUsable(parent))) continue
    const folder = await preparePrivateFolder(parent, uid)
    const name = path.join(folder, `${user}-${installation}`)
    const latestFile = path.join(folder, `${user}.latest`)
    return { entry, socket: `${name}.sock`, lock: `${name}.lock`, pidFile: `${name}.pid`, latestFile }
  }
  throw new Error(
    'The host has no temporary folder on a local disk that you can write to. Set TMPDIR there to one with a short path.',
  )
}
