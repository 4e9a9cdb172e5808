import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { build } from 'vite'
import manifest from '../../package.json' with { type: 'json' }
import { assets } from '../support/assets'
import { nodeWorkers } from '../support/node-workers'
import { cleanEnvironment, makeFolder, removeFolder } from '../support/scratch'
import { processesAt } from './leftovers'

export interface Point {
  scenario: string
  point: string
}

/** Bundles the engine with the scenarios, since Node 20 cannot run TypeScript. */
export async function buildHosts(
  built: string,
  input: Record<string, string> = { host: 'tests/faults/host.ts', disks: 'tests/faults/disks.ts' },
): Promise<void> {
  await build({
    configFile: false,
    logLevel: 'error',
    plugins: [assets(), nodeWorkers()],
    ssr: { noExternal: true, external: Object.keys(manifest.dependencies) },
    build: {
      ssr: true,
      outDir: built,
      rollupOptions: {
        input,
        // No scenario opens a terminal.
        external: (id) => id.endsWith('/host-process'),
        output: { entryFileNames: '[name].mjs', chunkFileNames: '[name]-[hash].mjs' },
      },
    },
  })
  symlinkSync(path.resolve('node_modules'), path.join(built, 'node_modules'))
}

export async function runIn(folder: string, [file = '', ...args]: string[]) {
  const env = { ...cleanEnvironment(folder), TMPDIR: path.join(folder, 'tmp') }
  mkdirSync(env.TMPDIR, { recursive: true })
  const child = spawn(file, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
  const [[code, signal], complaint] = await Promise.all([once(child, 'exit'), text(child.stderr)])
  return {
    isKilled: signal === 'SIGKILL',
    complaint: code === 0 ? '' : complaint.trim() || `${code ?? signal}`,
  }
}

async function inScratch<Value>(
  built: string,
  work: (host: (...args: string[]) => ReturnType<typeof runIn>, folder: string) => Promise<Value>,
) {
  const folder = makeFolder('faults-')
  const program = [process.execPath, path.join(built, 'host.mjs')]
  try {
    return await work((task = '', ...rest) => runIn(folder, [...program, task, folder, ...rest]), folder)
  } finally {
    for (const { pid } of processesAt(path.join(folder, 'home'))) process.kill(pid, 'SIGKILL')
    removeFolder(folder)
  }
}

function listed(built: string, file: string, ...args: string[]): Promise<string[]> {
  return inScratch(built, async (host, folder) => {
    const { complaint } = await host(...args)
    if (complaint) throw new Error(`${args.join(' ')} fails without a kill: ${complaint}`)
    return JSON.parse(readFileSync(path.join(folder, file), 'utf8'))
  })
}

/** Every point, in the seed's order, with the scenarios taking turns. */
export async function drawPoints(built: string, seed: string): Promise<Point[]> {
  const drawn: (Point & { round: number })[] = []
  for (const scenario of await listed(built, 'scenarios', 'list')) {
    const lot = (point: string) => createHash('sha256').update(`${seed} ${scenario} ${point}`).digest('hex')
    const points = await listed(built, 'points', 'play', scenario)
    points.sort((one, other) => lot(one).localeCompare(lot(other)))
    drawn.push(...points.map((point, round) => ({ scenario, point, round })))
  }
  return drawn.sort((one, other) => one.round - other.round)
}

/** Kills an engine at the point and starts another. `fault` is empty when all is well. */
export function killAt(
  built: string,
  { scenario, point }: Point,
): Promise<{ isReached: boolean; fault: string }> {
  return inScratch(built, async (host) => {
    const { isKilled, complaint } = await host('play', scenario, point)
    return { isReached: isKilled, fault: isKilled ? (await host('recover', scenario)).complaint : complaint }
  })
}
