import { readdirSync, readFileSync } from 'node:fs'

/** The processes that were started with this scratch home, which only the harness's engines have. */
export function processesAt(home: string): { pid: number; program: string }[] {
  return readdirSync('/proc').flatMap((name) => {
    try {
      if (!readFileSync(`/proc/${name}/environ`, 'utf8').split('\0').includes(`HOME=${home}`)) return []
      return { pid: Number(name), program: readFileSync(`/proc/${name}/comm`, 'utf8').trim() }
    } catch {
      return []
    }
  })
}
