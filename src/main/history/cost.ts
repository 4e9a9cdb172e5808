// Every request is noted in its session's usage file. The log cannot serve for this: a fork copies it, a deleted
// session takes it along, and it holds neither commit messages nor hooks' questions.
import { appendFile, mkdir, readdir, readFile, stat } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import type { CostTable, CostView, ModelSpending, Spending } from '#contract/cost'
import { CommandError } from '#contract/errors'
import { parseJson } from '#contract/json'
import { addUsage, type Reply, usageSchema } from '#contract/messages'
import { unlessMissing } from '../system/errors'
import { logged, loggedUnlessMissing } from '../system/log'
import type { StoragePaths } from '../system/storage/paths'
import { LOG_SUFFIX, readLog } from './log-format'
import type { SessionLog } from './session-log'
import { listData } from './stored-data'

const SUFFIX = '.jsonl'
const PARALLEL_READS = 8

const lineSchema = z.object({
  version: z.literal(1),
  at: z.number(),
  project: z.string(),
  model: z.string(),
  host: z.string(),
  usage: usageSchema,
})
type Line = Omit<z.infer<typeof lineSchema>, 'version'>

/** The session that pays for a request. A subagent's is its parent. `project` is never a worktree. */
export interface Payer {
  id: string
  logFile: string
  project: string
}

/** Each record starts a line of its own, so one that was torn spoils no other. */
function formatLine(line: Line): string {
  return `\n${JSON.stringify({ version: 1, ...line })}`
}

function usageFile(storage: StoragePaths, id: string): string {
  return storage.own('usage', id + SUFFIX)
}

type Log = Pick<SessionLog, 'header' | 'entries'>

/** Entries that are older than the log itself were copied from the session that paid for them. */
function listLoggedRequests({ header, entries }: Log): Line[] {
  return entries.flatMap((entry) => {
    if (!('usage' in entry) || !entry.usage || entry.at < header.createdAt) return []
    const { model, host } = entry.type === 'assistant' ? entry : { model: '', host: '' }
    return { at: entry.at, project: header.cwd, model, host, usage: entry.usage }
  })
}

/** A session from before the usage files starts its file with what its log holds. */
async function startUsageFile(storage: StoragePaths, id: string, logFile: string): Promise<void> {
  const file = usageFile(storage, id)
  if (await unlessMissing(stat(file))) return
  // A log that is not saved yet, or cannot be read, adds nothing.
  const log = await readLog(logFile).catch((error: unknown) => {
    if (!(error instanceof CommandError)) throw error
  })
  const text = log ? listLoggedRequests(log).map(formatLine).join('') : ''
  await mkdir(path.dirname(file), { recursive: true, mode: 0o700 })
  await appendFile(file, text, { flag: 'ax', mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error
  })
}

/** Has to finish before the reply is logged, or a new usage file would take it from the log as well. */
export async function recordRequest(storage: StoragePaths, payer: Payer, reply: Reply): Promise<void> {
  const { model, host, usage } = reply
  if (!usage) return
  await startUsageFile(storage, payer.id, payer.logFile)
  const line = formatLine({ at: Date.now(), project: payer.project, model, host, usage })
  await appendFile(usageFile(storage, payer.id), line)
}

function parseLines(text: string): Line[] {
  return text.split('\n').flatMap((line) => (line && lineSchema.safeParse(parseJson(line)).data) || [])
}

const NOTHING: Spending = { usage: { input: 0, output: 0, cached: 0 }, requests: 0, unpriced: 0 }

function addSpending(one: Spending, other: Spending): Spending {
  return {
    usage: addUsage(one.usage, other.usage),
    requests: one.requests + other.requests,
    unpriced: one.unpriced + other.unpriced,
  }
}

class Tally {
  readonly #models = new Map<string, ModelSpending>()

  add({ model, host, usage }: Line): void {
    const key = `${host} ${model}`
    const request = { usage, requests: 1, unpriced: usage.cost === undefined ? 1 : 0 }
    this.#models.set(key, { model, host, ...addSpending(this.#models.get(key) ?? NOTHING, request) })
  }

  get table(): CostTable {
    const models = [...this.#models.values()].sort(
      ({ usage: one }, { usage: other }) => (other.cost ?? 0) - (one.cost ?? 0) || other.input - one.input,
    )
    return { models, total: models.reduce(addSpending, NOTHING) }
  }
}

/** Writes nothing, so a session that is only looked at leaves no file. */
export async function readSessionCost(storage: StoragePaths, log: Log): Promise<CostTable> {
  const text = await unlessMissing(readFile(usageFile(storage, log.header.id), 'utf8'))
  const tally = new Tally()
  for (const line of text === null ? listLoggedRequests(log) : parseLines(text)) tally.add(line)
  return tally.table
}

/** `roots` are the project folder, `origin`, and its worktrees. Each file is small, so other work runs between two. */
export async function readCosts(
  storage: StoragePaths,
  origin: string,
  roots: string[],
): Promise<Omit<CostView, 'session'>> {
  const midnight = new Date().setHours(0, 0, 0, 0)
  const isOfToday = async (file: string): Promise<boolean> =>
    ((await stat(file).catch(loggedUnlessMissing('look at a session’s file')))?.mtimeMs ?? 0) >= midnight
  const names = (await unlessMissing(readdir(storage.own('usage')))) ?? []
  const ids = new Set(
    names.filter((name) => name.endsWith(SUFFIX)).map((name) => path.basename(name, SUFFIX)),
  )

  // The logs also tell whose a session is after its project was moved.
  const folders = new Set(roots.map((root) => storage.project(root)))
  const own = new Set<string>()
  for (const logFile of await listData('sessions', storage)) {
    const id = path.basename(logFile, LOG_SUFFIX)
    if (folders.has(path.dirname(logFile))) own.add(id)
    if (ids.has(id) || !(own.has(id) || (await isOfToday(logFile)))) continue
    await startUsageFile(storage, id, logFile).catch(logged('read the usage of an earlier session'))
    ids.add(id)
  }

  const [project, today] = [new Tally(), new Tally()]
  const mark = JSON.stringify(origin)
  async function count(id: string): Promise<void> {
    const file = usageFile(storage, id)
    const text = (await readFile(file, 'utf8').catch(loggedUnlessMissing('read a usage file'))) ?? ''
    if (!own.has(id) && !text.includes(mark) && !(await isOfToday(file))) return
    const lines = parseLines(text)
    // Two projects can share a folder of logs, as `a-b` and `a/b` do.
    const began = lines[0]?.project ?? origin
    const isOwn = own.has(id) && (roots.includes(began) || !folders.has(storage.project(began)))
    for (const line of lines) {
      if (line.project === origin || isOwn) project.add(line)
      if (line.at >= midnight) today.add(line)
    }
  }
  const waiting = [...ids]
  while (waiting.length > 0) await Promise.all(waiting.splice(-PARALLEL_READS).map(count))
  return { project: project.table, today: today.table }
}
