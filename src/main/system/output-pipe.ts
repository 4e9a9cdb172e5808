import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { close, constants, open } from 'node:fs'
import { rm } from 'node:fs/promises'
import { Socket } from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { promisify } from 'node:util'

export interface OutputPipe {
  reader: Socket
  /** The descriptor to hand to the child. */
  writer: number
  /** Call it once the child has its copy, or the reader never sees the end. */
  closeWriter(): void
}

/**
 * Node gives children sockets, which Linux cannot open by name, so `echo x > /dev/stderr` would fail.
 * One true pipe for both outputs mends that and keeps them in order. `null` where it is not to be had.
 */
export async function openOutputPipe(): Promise<OutputPipe | null> {
  if (process.platform !== 'linux') return null
  const file = path.join(os.tmpdir(), `coppice-pipe-${randomUUID()}`)
  let fd: number | undefined
  try {
    await promisify(execFile)('mkfifo', ['-m', '600', file], { env: { PATH: '/usr/bin:/bin' } })
    fd = await promisify(open)(file, constants.O_RDONLY | constants.O_NONBLOCK)
    const writer = await promisify(open)(file, constants.O_WRONLY)
    const reader = new Socket({ fd, readable: true, writable: false })
    return { reader, writer, closeWriter: () => close(writer, () => {}) }
  } catch {
    if (fd !== undefined) close(fd, () => {})
    return null
  } finally {
    await rm(file, { force: true }).catch(() => {})
  }
}
