import { readdir, readlink } from 'node:fs/promises'
import { mapConcurrently } from '../../system/concurrency'
import { isUnder } from '../../system/fs/probe'
import { listeningPorts } from '../../system/process/listening-ports'

/** The ports of programs that were started in a folder, such as the user's development server. Only Linux tells. */
export async function findServersIn(folder: string): Promise<number[]> {
  if (process.platform !== 'linux') return []
  const pids = (await readdir('/proc')).map(Number).filter((pid) => pid > 0 && pid !== process.pid)
  // A process may go at any moment, and another user's cannot be read.
  const folders = await mapConcurrently(pids, (pid) => readlink(`/proc/${pid}/cwd`).catch(() => ''))
  return listeningPorts(pids.filter((_, index) => isUnder([folder], folders[index] ?? '')))
}
