import { readFile } from 'node:fs/promises'
import path from 'node:path'
import type { BundleFile } from './bundle'
import { keepBasicLibraries } from './elf'

/** The program, inside a runtime's folder. */
export const RUNTIME = 'node'

const ELECTRON_DATA = ['icudtl.dat', 'snapshot_blob.bin', 'v8_context_snapshot.bin']

/** Whether the program that runs this process can run on a Linux host that has this processor. */
export function canLendRuntime(arch: string): boolean {
  // A distribution's own Node is a small program that needs its package's libraries.
  const variables: object & { node_shared?: unknown } = process.config.variables
  const isWhole = Boolean(process.versions.electron) || !variables.node_shared
  return process.platform === 'linux' && process.arch === arch && isWhole
}

/** This process's own Node, or its Electron, which works as Node. */
export async function readRuntimeFiles(): Promise<BundleFile[]> {
  const program = { name: RUNTIME, bytes: await readFile(process.execPath), isProgram: true }
  if (!process.versions.electron) return [program]

  // As Node, Electron never calls GTK, X11 or the like, and a server has none of them. Sending this computer's
  // copies would tie the host to this computer's version of glibc.
  keepBasicLibraries(program.bytes)
  const read = async (name: string): Promise<BundleFile> => ({
    name,
    bytes: await readFile(path.join(path.dirname(process.execPath), name)),
  })
  return [program, ...(await Promise.all(ELECTRON_DATA.map(read)))]
}
