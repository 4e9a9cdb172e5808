import { execFile } from 'node:child_process'
import { close, constants, open } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { Socket } from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { promisify } from 'node:util'
import { logError } from '../log'

interface OutputPipe {
  reader: Socket
  /** The descriptor to hand to the child. */
  writer: number
  /** Call this once the child has its copy, or the reader never sees the end. */
  closeWriter(): void
}

interface Ends {
  reader: number
  writer: number
}

/** Making pipes takes a process of its own, so they are made several at a time. */
const BATCH = 8
const unused: Ends[] = []

/**
 * Node gives children sockets, which Linux cannot open by name, so `echo x > /dev/stderr` would fail.
 * One real pipe for both outputs fixes this and keeps them in order. `null` if no pipe can be made.
 */
export async function openOutputPipe(): Promise<OutputPipe | null> {
  if (process.platform !== 'linux') return null
  try {
    // Commands that start together may use up a batch between them.
    while (unused.length === 0) await makePipes()
  } catch (error) {
    logError('make pipes for a command', error)
    return null
  }
  const ends = unused.pop()
  if (!ends) return null
  const reader = new Socket({ fd: ends.reader, readable: true, writable: false })
  return { reader, writer: ends.writer, closeWriter: () => close(ends.writer, () => {}) }
}

async function makePipes(): Promise<void> {
  const folder = await mkdtemp(path.join(os.tmpdir(), 'coppice-pipes-'))
  try {
    const files = Array.from({ length: BATCH }, (_, index) => path.join(folder, String(index)))
    await promisify(execFile)('mkfifo', files, { env: { PATH: '/usr/bin:/bin' } })
    for (const file of files) unused.push(await openEnds(file))
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

async function openEnds(file: string): Promise<Ends> {
  const reader = await promisify(open)(file, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    return { reader, writer: await promisify(open)(file, constants.O_WRONLY) }
  } catch (error) {
    close(reader, () => {})
    throw error
  }
}
