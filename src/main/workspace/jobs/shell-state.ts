import { randomUUID } from 'node:crypto'
import { constants } from 'node:fs'
import { open, readFile, realpath, stat } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { isInside } from '../../system/fs/paths'
import { parseAssignments } from '../../system/secrets/secret-variables'
import type { Secrets } from '../../system/secrets/secrets'
import type { Shell } from '../../system/shell/shell'
import { mayCall, namesIn, parseDumps, type ShellDump } from '../../system/shell/shell-dump'
import type { UserFunctions } from '../../system/shell/profile'
import { type Environment, keepVariables } from '../../system/shell/variables'
import { isBuiltin, setupScript } from './shell-script'
import { loggedUnlessMissing } from '../../system/log'
import { removeTemporaryFile } from '../../system/fs/atomic-write'

const MAX_REPORT_BYTES = 4_000_000
/** The state travels in the next command's environment, whose size the system limits. */
const MAX_CARRIED_CHARACTERS = 400_000
/** A line without any of this only starts programs, so it needs no report. */
const MAY_CHANGE_STATE =
  /[=($]|\b(cd|pushd|popd|export|unset|source|eval|declare|typeset|read|printf|for|function)\b|(^|[\s;&|{])\.\s/
const NO_FUNCTIONS: UserFunctions = { functions: new Map(), exported: new Map(), unexported: new Map() }

/** What earlier commands have changed in the shell. Commands reported it, so none of it is trusted. */
export interface Carried {
  /** `null` stands for a variable that was unset. */
  variables: ReadonlyMap<string, string | null>
  functions: ReadonlyMap<string, string>
  /** The unexported variables that those functions use. */
  locals: ReadonlyMap<string, string | null>
}

/** How one command takes part in the shell's state. */
export interface StateUse {
  /** As it was when the command was approved. */
  carried: Carried
  /** As in `ShellGrant`. */
  grant: { variables?: string[]; shown?: string[]; pinned: string[] }
  /** Carried functions are code from the sandbox, and never run outside it. */
  leavesSandbox: boolean
  /** The variables that it does not get, wherever they come from. */
  withholds?: (name: string, value: string) => boolean
  /** Whether its changes may be kept. */
  reports: boolean
}

export interface Report {
  before: ShellDump
  after: ShellDump
}

interface PreparedShell {
  environment: Environment
  script: string
  /** Call it once the shell has exited. `null` where the shell left no report, as after `exec` or a kill. */
  takeReport(): Promise<Report | null>
}

const only = <Value>(
  map: ReadonlyMap<string, Value>,
  keep: (name: string, value: Value) => boolean,
): Map<string, Value> => new Map([...map].filter(([name, value]) => keep(name, value)))

/** Each name whose value differs, with its new value. */
function changes(before: Map<string, string>, after: Map<string, string>): [string, string | null][] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .map((name) => [name, after.get(name) ?? null])
}

/** The file lies where commands can write, so it may be a link, a pipe or huge. */
export async function readShellFile(file: string): Promise<string> {
  try {
    await using handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    const found = await handle.stat()
    if (!found.isFile() || found.size > MAX_REPORT_BYTES) return ''
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(found.size))
    return buffer.toString('utf8', 0, bytesRead)
  } catch (error) {
    loggedUnlessMissing('read a shell’s report')(error)
    return ''
  }
}

function takeFile(file: string): Promise<string> {
  return readShellFile(file).finally(() => removeTemporaryFile(file))
}

/** Takes what the sandbox added for one command out of the search path, and out of copies such as a venv keeps. */
function removeAddedFolders(dump: ShellDump, started: string, launched: string): void {
  if (!started || started === launched) return
  const [given, got] = [launched.split(':'), started.split(':')]
  for (const variables of [dump.exported, dump.unexported]) {
    for (const [name, value] of variables) {
      if (value.includes(started)) variables.set(name, value.split(started).join(launched))
      else if (name === 'PATH') {
        const own = value.split(':').filter((folder) => given.includes(folder) || !got.includes(folder))
        variables.set(name, own.join(':'))
      }
    }
  }
}

/** The folder, variables and functions that one session's commands pass on to the next. */
export class ShellState {
  #folder: string
  #previousFolder: string | null = null
  #carried: Carried = { variables: new Map(), functions: new Map(), locals: new Map() }
  #original: Environment = {}
  #originalSearchPath = ''
  #environmentScript: Promise<string> | undefined

  constructor(
    private readonly root: string,
    private readonly secrets: Secrets,
  ) {
    this.#folder = root
  }

  /** A real path. */
  get folder(): string {
    return this.#folder
  }

  get carried(): Carried {
    return this.#carried
  }

  /** The search path before any carried change, with what the user's environment files add. */
  get originalSearchPath(): string {
    return this.#originalSearchPath
  }

  get isFresh(): boolean {
    return this.#folder === this.root && this.#carried.variables.size + this.#carried.functions.size === 0
  }

  /** Says whether the shell can stay in `folder`. If not, it goes to the root. */
  async moveTo(folder: string, addedFolders: readonly string[]): Promise<boolean> {
    const real = await realFolder(folder)
    const canStay = real !== null && [this.root, ...addedFolders].some((area) => isInside(area, real))
    const next = canStay ? real : this.root
    if (next !== this.#folder) [this.#previousFolder, this.#folder] = [this.#folder, next]
    return canStay
  }

  /** Keeps what a command itself changed. Says whether the state is within the size limit. */
  keep({ before, after }: Report): boolean {
    const variables = new Map(this.#carried.variables)
    const functions = new Map(this.#carried.functions)
    if (!variables.has('PATH')) this.#originalSearchPath = before.exported.get('PATH') ?? ''
    const original: Environment = { ...this.#original, PATH: this.#originalSearchPath }
    for (const [name, value] of changes(before.exported, after.exported)) {
      const isAsAtFirst = variables.has(name) && value === (original[name] ?? null)
      if (isAsAtFirst || this.#holdsKey(value)) variables.delete(name)
      else variables.set(name, value)
    }
    for (const [name, text] of changes(before.functions, after.functions)) {
      if (text === null || this.#holdsKey(text)) functions.delete(name)
      else functions.set(name, text)
    }
    const used = namesIn([...functions.values()].join('\n'))
    const locals = only(
      new Map([...this.#carried.locals, ...changes(before.unexported, after.unexported)]),
      (name, value) => value !== null && used.has(name) && !this.#holdsKey(value),
    )
    const size = [...variables, ...functions, ...locals].flat().join('').length
    if (size <= MAX_CARRIED_CHARACTERS) this.#carried = { variables, functions, locals }
    return size <= MAX_CARRIED_CHARACTERS
  }

  /** How to start bash so that it has the state that the command may have. */
  async prepare(shell: Shell, command: string, original: Environment, use: StateUse): Promise<PreparedShell> {
    this.#original = original
    const { carried, grant, leavesSandbox } = use
    const { variables: allowed, shown = [], pinned } = grant
    const exported = only(carried.variables, (name) => !allowed || allowed.includes(name))
    // Git Bash spells the search path in its own way, so there the shell sets it.
    const launched = shell.kind === 'bash' ? exported.get('PATH') : undefined
    if (launched) exported.delete('PATH')

    const users = await this.#userFunctions(shell, command)
    const callsCarried = !allowed && !leavesSandbox && mayCall(command, carried.functions)
    const locals = only(
      carried.locals,
      // Activating a venv starts by leaving the last one.
      (name) => callsCarried || (!leavesSandbox && Boolean(launched) && name === '_OLD_VIRTUAL_PATH'),
    )
    const reports = use.reports && (MAY_CHANGE_STATE.test(command) || callsCarried || users !== NO_FUNCTIONS)
    const mark = randomUUID()
    const file = path.join(original.TMPDIR ?? os.tmpdir(), `.coppice-shell-${mark}`)
    const environmentScript = await this.#readEnvironmentFile(original.CLAUDE_ENV_FILE)
    const startup =
      original.BASH_ENV &&
      (await readFile(original.BASH_ENV, 'utf8').catch(loggedUnlessMissing('read BASH_ENV')))
    const userVariables = [
      ...parseAssignments(`${startup ?? ''}\n${environmentScript}`),
      ...users.exported,
      ...users.unexported,
    ]
    this.secrets.addVariables(userVariables)
    for (const [name, value] of userVariables)
      if (/^[a-z_]\w*$/i.test(name) && use.withholds?.(name, value)) exported.set(name, null)
    const folderOption = shell.kind === 'git-bash' && process.platform === 'win32' ? '-W' : '-P'
    const script = setupScript({
      environmentScript,
      startupFile: original.BASH_ENV,
      searchPath: launched ? { original: this.#originalSearchPath, launched } : null,
      defaults: {
        exported: only(users.exported, (_, value) => !this.#holdsKey(value)),
        unexported: only(users.unexported, (_, value) => !this.#holdsKey(value)),
      },
      functions: new Map([
        ...only(
          users.functions,
          (name, text) => !pinned.includes(name) && !isBuiltin(name) && !this.#holdsKey(text),
        ),
        ...(callsCarried ? carried.functions : []),
      ]),
      exported,
      unexported: new Map([
        ...locals,
        ...only(carried.variables, (name) => shown.includes(name)),
        ...(this.#previousFolder ? [['OLDPWD', this.#previousFolder] as const] : []),
      ]),
      pinned,
      hidden: [...shown, ...(allowed?.includes('PATH') ? ['PATH'] : [])],
      report: reports ? { file, mark, folderOption } : null,
    })
    return {
      script,
      environment: {
        ...keepVariables(original, (name) => name !== 'BASH_ENV'),
        ...(launched && { PATH: launched }),
      },
      async takeReport() {
        const [started = '', dumps = ''] = reports ? (await takeFile(file)).split(`${mark}P`) : []
        const [before, after] = parseDumps(dumps, mark)
        if (!before || !after) return null
        if (shell.kind === 'bash')
          for (const dump of [before, after])
            removeAddedFolders(dump, started, launched ?? original.PATH ?? '')
        return { before, after }
      },
    }
  }

  async #userFunctions(shell: Shell, command: string): Promise<UserFunctions> {
    const users = (await shell.userFunctions?.()) ?? NO_FUNCTIONS
    return mayCall(command, users.functions) ? users : NO_FUNCTIONS
  }

  /** The sandbox may hide the file, so it is read here. One that the agent could edit is read only once. */
  async #readEnvironmentFile(name: string | undefined): Promise<string> {
    if (!name) return ''
    const file = path.resolve(this.root, name)
    const read = (): Promise<string> =>
      readFile(file, 'utf8')
        .catch(loggedUnlessMissing('read CLAUDE_ENV_FILE'))
        .then((text = '') => text.replace(/^\uFEFF|\r(?=\n)|\0/g, ''))
    const real = await realpath(file).catch(() => file)
    return isInside(this.root, file) || isInside(this.root, real)
      ? (this.#environmentScript ??= read())
      : read()
  }

  #holdsKey(text: string | null): boolean {
    return text !== null && [...this.secrets.keys].some((key) => text.includes(key))
  }
}

/** The real path of a folder, or `null` for anything else. */
export async function realFolder(folder: string): Promise<string | null> {
  if (!path.isAbsolute(folder)) return null
  const real = await realpath(folder).catch(() => null)
  return real !== null && (await stat(real).catch(() => null))?.isDirectory() ? real : null
}
