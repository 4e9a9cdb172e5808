import { access, constants, stat } from 'node:fs/promises'
import path from 'node:path'
import { isInside, shownPath } from '../../system/fs/paths'
import { mapConcurrently } from '../../system/concurrency'
import { explainFileError } from '../files/file-errors'
import { runRipgrep, type RipgrepOutcome, type RipgrepRun } from '../../system/process/ripgrep'
import { readStart } from '../../system/fs/read'
import { MAX_EDIT_BYTES } from '../files/files'
import { chooseFormat, type Encodings, findWebEncoding } from '../text/text'
import { loggedUnlessMissing } from '../../system/log'

export const MAX_SEARCH_SECONDS = 30
/** Larger files are searched only when they are named. */
export const MAX_SEARCHED_MEGABYTES = 50
const MAX_MATCHED_FILES = 20_000
const MAX_LINE_BYTES = 500
const IGNORE_CHECK_MS = 2000

export interface SearchScope {
  /** A real path. Results are relative to it, with `/`. */
  folder: string
  accepts?(file: string): boolean
  signal?: AbortSignal
  /** By real path. */
  encodings?: (file: string) => Encodings
}

export interface Query {
  pattern: string
  ignoreCase: boolean
  multiline: boolean
}

interface Found<Item> extends RipgrepOutcome {
  items: Item[]
  /** There were more than could be held. */
  capped: boolean
}

export interface MatchedFile {
  file: string
  count: number
}

interface LineOptions {
  before: number
  after: number
  onlyMatching: boolean
}

interface MatchedLine {
  file: string
  number: number
  text: string
  /** Shown only because it is near a match. */
  context: boolean
}

/** The runs of one search share a folder, a signal and a deadline. */
type Run = (
  args: string[],
  separator: '\0' | '\n',
  onRecord: RipgrepRun['onRecord'],
) => Promise<RipgrepOutcome>

/** Finds files and text. Hidden files are included, links are not followed, and `.git` is never entered. */
export class WorkspaceSearch {
  readonly #root: string

  constructor(
    root: string,
    private readonly environment: () => Promise<Record<string, string>>,
  ) {
    this.#root = root
  }

  get root(): string {
    return this.#root
  }

  /** Up to `limit` files, in no order. */
  async files(scope: SearchScope, options: { limit: number; ignored?: boolean }): Promise<Found<string>> {
    const walk = await this.#walkArguments(scope, options.ignored)
    return listFiles(await this.#runner(scope), ['--files', ...walk], scope, options.limit)
  }

  /** Sorts files under `folder` by the time of their last change. */
  async newestFirst(folder: string, files: readonly string[]): Promise<string[]> {
    const dated = await mapConcurrently(files, async (file) => {
      const stats = await stat(path.join(folder, file)).catch(loggedUnlessMissing('read a file’s time'))
      return { file, time: stats?.mtimeMs ?? 0 }
    })
    return dated.sort((a, b) => b.time - a.time || byName(a.file, b.file)).map(({ file }) => file)
  }

  /**
   * The files that match, sorted by path so that pages of them are stable. `only` names the one file to
   * search. Without `counted`, reading a file stops at its first match.
   */
  async matchingFiles(
    scope: SearchScope,
    query: Query,
    options: { only?: string; type?: string; counted?: 'lines' | 'matches' },
  ): Promise<Found<MatchedFile> & { undecoded: string[] }> {
    const run = await this.#runner(scope)
    const counts = new Map<string, number>()
    const counting = { lines: ['--count'], matches: ['--count-matches'], none: ['--count', '--max-count=1'] }
    const count = (targets: string[]): Promise<RipgrepOutcome> =>
      run(
        [...queryArguments(query), ...counting[options.counted ?? 'none'], ...targets],
        '\n',
        withPath((file, rest) => {
          if (scope.accepts?.(file) ?? true) counts.set(file, Number(rest))
          return counts.size < MAX_MATCHED_FILES
        }),
      )

    const outcomes: RipgrepOutcome[] = []
    const undecoded: string[] = []
    const isBeyondAscii = /[\u0080-\uffff]|\\p\{|\\u|\\x\{/.test(query.pattern)
    let named = options.only === undefined ? [] : [options.only]
    if (options.only === undefined) {
      const walk = [...(await this.#walkArguments(scope)), `--max-filesize=${MAX_SEARCHED_MEGABYTES}M`]
      if (options.type) walk.push(`--type=${options.type}`)
      outcomes.push(await count([...walk, '--', '.']))
      // Text outside ASCII has other bytes in a GBK or Latin-1 file, so those are searched again, decoded.
      if (isBeyondAscii) {
        const args = [...walk, '--files-with-matches', `--regexp=${NOT_UTF8}`]
        named = (await listFiles(run, args, scope, MAX_MATCHED_FILES)).items
      }
    }
    for await (const batch of batchesByEncoding(scope, named)) {
      if (isBeyondAscii && batch.isUnknown) undecoded.push(...batch.files)
      for (const file of batch.files) counts.delete(file)
      const outcome = await count(batch.args)
      outcomes.push(outcome)
      if (outcome.timedOut) break
    }

    return {
      items: [...counts].sort(([a], [b]) => byName(a, b)).map(([file, lines]) => ({ file, count: lines })),
      undecoded: undecoded.sort(byName),
      capped: Math.max(counts.size, named.length) >= MAX_MATCHED_FILES,
      timedOut: outcomes.some(({ timedOut }) => timedOut),
      errors: outcomes.find(({ errors }) => errors)?.errors ?? '',
    }
  }

  /** Passes the matching lines of `files` to `onLine`, in order, for as long as it returns true. */
  async matchingLines(
    scope: SearchScope,
    query: Query,
    options: LineOptions & { files: readonly string[] },
    onLine: (line: MatchedLine) => boolean,
  ): Promise<{ timedOut: boolean }> {
    const run = await this.#runner(scope)
    const args = [
      ...queryArguments(query),
      '--threads=1',
      '--text',
      '--line-number',
      '--no-heading',
      '--no-context-separator',
      `--max-columns=${MAX_LINE_BYTES}`,
      '--max-columns-preview',
      `--before-context=${options.before}`,
      `--after-context=${options.after}`,
      ...(options.onlyMatching ? ['--only-matching'] : []),
    ]
    let wanted = true
    const onRecord = withPath((file, rest) => {
      const [, number, mark, text = ''] = /^(\d+)([:-])(.*?)\r?$/s.exec(rest) ?? []
      if (number) wanted = onLine({ file, number: Number(number), text, context: mark === '-' })
      return wanted
    })
    for await (const batch of batchesByEncoding(scope, options.files)) {
      const { timedOut } = await run([...args, ...batch.args], '\n', onRecord)
      if (timedOut || !wanted) return { timedOut }
    }
    return { timedOut: false }
  }

  async #runner({ folder, signal }: SearchScope, timeMs = MAX_SEARCH_SECONDS * 1000): Promise<Run> {
    // Starting in a folder without access fails with an error that names ripgrep and not the folder.
    await explainFileError(`search ${shownPath(this.#root, folder)}`, access(folder, constants.X_OK))
    const environment = await this.environment()
    const shared = { cwd: folder, environment, signal, deadline: performance.now() + timeMs }
    return (args, separator, onRecord) =>
      runRipgrep({ ...shared, args: ['--null', ...args], separator, onRecord })
  }

  async #walkArguments(scope: SearchScope, ignored = false): Promise<string[]> {
    if (shownPath(this.#root, scope.folder).split(/[\\/]/).includes('.git')) {
      throw new Error('A .git folder is not searched. Use git commands, or Read one of its files.')
    }
    return walkArguments(scope.folder, ignored || (await this.#isIgnored(scope)))
  }

  /** A search that starts in an ignored folder covers all of it, such as a package's `dist` under `node_modules`. */
  async #isIgnored({ folder, signal }: SearchScope): Promise<boolean> {
    const top = isInside(this.#root, folder) ? this.#root : folder
    const prefix = top === folder ? '' : `${shownPath(top, folder)}/`
    const scope: SearchScope = { folder: top, signal, accepts: (file) => file.startsWith(prefix) }
    const run = await this.#runner(scope, IGNORE_CHECK_MS)
    const args = ['--files', ...(await walkArguments(top, false))]
    const { items, timedOut } = await listFiles(run, args, scope, 1)
    return items.length === 0 && !timedOut
  }
}

async function walkArguments(folder: string, ignored: boolean): Promise<string[]> {
  const args = ['--hidden', '--glob=!.git', '--no-ignore-messages']
  if (ignored) return [...args, '--no-ignore']
  // Inside a repository this flag would let a .gitignore from above the repository hide its files.
  return (await isInRepository(folder)) ? args : [...args, '--no-require-git']
}

/** As ripgrep sees it. Unlike `foldersUpToRepository`, it does not count a `.git` link that leads nowhere. */
async function isInRepository(folder: string): Promise<boolean> {
  if (await stat(path.join(folder, '.git')).catch(() => null)) return true
  return path.dirname(folder) !== folder && isInRepository(path.dirname(folder))
}

async function listFiles(
  run: Run,
  args: string[],
  scope: SearchScope,
  limit: number,
): Promise<Found<string>> {
  const items: string[] = []
  const outcome = await run([...args, '--', '.'], '\0', (record) => {
    const file = record.replace(/^\.\//, '')
    if (scope.accepts?.(file) ?? true) items.push(file)
    return items.length < limit
  })
  return { ...outcome, items, capped: items.length >= limit }
}

function queryArguments(query: Query): string[] {
  if (query.pattern.includes('\0')) throw new Error('The pattern holds a NUL character. Send it without one.')
  // Read shows no carriage returns, so a line break in a pattern has to match CRLF as well.
  const pattern = query.pattern.replace(/\[(?:\\.|[^\\\]])*\]|\\.|\n/gs, (token) =>
    token === '\\n' || token === '\n' ? String.raw`(?:\r?\n)` : token,
  )
  const args = ['--with-filename', '--crlf', '--engine=auto', `--regexp=${pattern}`]
  if (query.ignoreCase) args.push('--ignore-case')
  if (query.multiline || pattern !== query.pattern) args.push('--multiline')
  if (query.multiline) args.push('--multiline-dotall')
  return args
}

/** Parses lines of the form `path NUL rest`. A line without a NUL is the start of a path with a line break. */
function withPath(onRecord: (file: string, rest: string) => boolean): RipgrepRun['onRecord'] {
  let start = ''
  return (record) => {
    const end = record.indexOf('\0')
    if (end < 0) {
      start = record.startsWith('./') ? `${record}\n` : `${start}${record}\n`
      return true
    }
    const file = (record.startsWith('./') ? '' : start) + record.slice(0, end)
    start = ''
    return onRecord(file.slice('./'.length), record.slice(end + 1))
  }
}

function byName(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}

/** Windows allows a command line of 32,767 characters. */
const MAX_BATCH_CHARACTERS = 16_000
const MAX_BATCH_FILES = 50

/** A lead byte with too few or too many bytes after it, or a byte that cannot start a character. */
const NOT_UTF8 = [
  String.raw`(?-u)(?:[\xC2-\xF4]|[\xE0-\xF4][\x80-\xBF])(?:[^\x80-\xBF]|$)`,
  String.raw`(?:^|[\x00-\x7F]|[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2})[\x80-\xBF]`,
  String.raw`[\xC0\xC1\xF5-\xFF]`,
].join('|')

interface Batch {
  files: string[]
  /** The arguments that search these files. */
  args: string[]
  /** The files are not UTF-8, and ripgrep cannot be told their encoding. */
  isUnknown: boolean
}

/** Runs of files that share an encoding. */
async function* batchesByEncoding(
  { folder, encodings }: SearchScope,
  files: readonly string[],
): AsyncGenerator<Batch> {
  let batch: string[] = []
  let encoding: string | undefined
  // The prefix keeps a file named "-" from meaning standard input.
  const finished = (): Batch => ({
    files: batch,
    args: [`--encoding=${encoding ?? 'auto'}`, '--', ...batch.map((file) => `./${file}`)],
    isUnknown: encoding === undefined,
  })
  for (const file of files) {
    const real = path.join(folder, file)
    const own = await encodingLabel(real, encodings?.(real) ?? {})
    const full = batch.length >= MAX_BATCH_FILES || batch.join().length > MAX_BATCH_CHARACTERS
    if (batch.length > 0 && (full || own !== encoding)) {
      yield finished()
      batch = []
    }
    encoding = own
    batch.push(file)
  }
  if (batch.length > 0) yield finished()
}

/** The name that ripgrep has for a file's encoding. It handles byte order marks itself. */
async function encodingLabel(file: string, encodings: Encodings): Promise<string | undefined> {
  // Ripgrep itself reports a file that cannot be read.
  const bytes = await readStart(file, MAX_EDIT_BYTES).catch(() => null)
  const format = bytes && chooseFormat(bytes, encodings, bytes.length === MAX_EDIT_BYTES)
  if (!format || format.source === 'content') return 'auto'
  return format.source === 'unknown' ? undefined : findWebEncoding(format.encoding)
}
