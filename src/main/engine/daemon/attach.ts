import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readlink, rm, symlink } from 'node:fs/promises'
import { connect, type Socket } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { errorMessage } from '#contract/errors'
import { parseJson } from '#contract/json'
import { errorCode, unlessMissing } from '../../system/errors'
import { identify, isAlive, processIdentitySchema } from '../../system/process/process-identity'
import { sha256 } from '../../system/storage/blobs'
import { encodeGreeting } from '../link/wire'
import { findPlace, type Place } from './place'

const POLL_MS = 50
const START_LIMIT_MS = 50_000

/** `null` if no engine listens. */
async function tryConnect({ socket: file }: Place): Promise<Socket | null> {
  const socket = connect(file)
  try {
    await once(socket, 'connect')
    return socket
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED'].includes(errorCode(error) ?? '')) return null
    throw error
  }
}

/**
 * Returns the links that make up the lock, or `null` while another process has it. A dead holder's link is not removed,
 * since two processes could do that in turn. The lock passes to whoever makes the link that is named after that holder.
 */
async function tryLock({ lock }: Place): Promise<string[] | null> {
  const own = JSON.stringify(await identify(process.pid))
  const links: string[] = []
  for (let link = lock; ;) {
    links.push(link)
    try {
      await symlink(own, link)
      return links
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error
    }
    const text = await unlessMissing(readlink(link))
    const holder = processIdentitySchema.safeParse(parseJson(text ?? '')).data
    if (text === null || (holder && (await isAlive(holder)))) return null
    link = `${lock}.${sha256(link + text).slice(0, 16)}`
  }
}

async function startEngine(place: Place, deadline: number): Promise<Socket | null> {
  await rm(place.socket, { force: true })
  // In a session of its own and with none of this process's streams, so that the end of the login does not reach it.
  const child = spawn(process.execPath, [place.entry, 'serve', '--daemon'], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  let errors = ''
  let hasEnded = false
  child.stderr.setEncoding('utf8').on('data', (text: string) => (errors = (errors + text).slice(-2000)))
  child.on('error', (error) => (errors = error.message)).on('close', () => (hasEnded = true))
  try {
    while (Date.now() < deadline) {
      await delay(POLL_MS)
      const hadEnded = hasEnded
      const socket = await tryConnect(place)
      if (socket) return socket
      if (hadEnded) throw new Error(`The engine did not start on the host.\n${errors}`.trim())
    }
    // Otherwise each attempt would leave one more process behind.
    child.kill('SIGKILL')
    return null
  } finally {
    child.stderr.destroy()
    child.unref()
  }
}

async function reachEngine(place: Place): Promise<Socket> {
  for (const deadline = Date.now() + START_LIMIT_MS; Date.now() < deadline; await delay(POLL_MS)) {
    let socket = await tryConnect(place)
    const links = socket ? null : await tryLock(place)
    if (links) {
      try {
        socket = (await tryConnect(place)) ?? (await startEngine(place, deadline))
      } finally {
        for (const link of links) await rm(link, { force: true })
      }
    }
    if (socket) return socket
  }
  throw new Error('The engine on the host took too long to start. Check the load there, then connect again.')
}

/** Joins standard input and output to this user's engine, which is started if there is none. Gives the exit code. */
export async function attach(): Promise<number> {
  let socket: Socket
  try {
    socket = await reachEngine(await findPlace(process.env))
  } catch (error) {
    process.stdout.write(encodeGreeting({ refusal: errorMessage(error) }))
    throw error
  }
  process.stdin.on('error', () => socket.destroy()).pipe(socket)
  socket.pipe(process.stdout, { end: false }).on('error', () => socket.destroy())
  // An error closes the socket too, and the client dials again.
  await new Promise((resolve) => socket.on('error', () => undefined).once('close', resolve))
  return 0
}
