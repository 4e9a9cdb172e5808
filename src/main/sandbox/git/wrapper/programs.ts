import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { connect } from 'node:net'
import type { Readable, Writable } from 'node:stream'
import { promisify } from 'node:util'
import type { Environment } from '../../../system/shell/variables'
import type { BrokerRequest } from '../broker/request'
import { FRAME, readFrames, SOCKET_VARIABLE, TOKEN_VARIABLE } from '../protocol'

export interface RunOptions {
  variables?: Environment
  /** Rewrites the program's errors, which then pass through this process. */
  errors?: (text: string) => string
}

/** Runs a program on this process's own streams, and gives its exit code. */
export async function run(file: string, args: readonly string[], options: RunOptions = {}): Promise<number> {
  const { variables, errors } = options
  const child = spawn(file, args, {
    env: { ...process.env, ...variables },
    stdio: ['inherit', 'inherit', errors ? 'pipe' : 'inherit'],
  })
  if (errors)
    child.stderr?.setEncoding('utf8').on('data', (text: string) => process.stderr.write(errors(text)))
  await once(child, 'close')
  return child.exitCode ?? 1
}

/** The real git, with the options that came before the subcommand. */
export class RealGit {
  readonly #directories = new Map<string, Promise<string>>()

  constructor(
    private readonly file: string,
    private readonly options: readonly string[],
  ) {}

  run(args: readonly string[], options?: RunOptions): Promise<number> {
    return run(this.file, [...this.options, ...args], options)
  }

  /** Git's output, or an empty string where git fails. */
  read(...args: string[]): Promise<string> {
    return this.query(args).catch(() => '')
  }

  /** Git's output for this input. Rejects where git fails. */
  async query(args: readonly string[], input = ''): Promise<string> {
    const running = promisify(execFile)(this.file, [...this.options, ...args], { maxBuffer: Infinity })
    // Git may exit without reading its input.
    running.child.stdin?.on('error', () => {}).end(input)
    return (await running).stdout.replace(/\n$/, '')
  }

  /** An empty string outside a repository. */
  directory(which: 'git-dir' | 'git-common-dir'): Promise<string> {
    const directory =
      this.#directories.get(which) ?? this.read('rev-parse', '--path-format=absolute', `--${which}`)
    this.#directories.set(which, directory)
    return directory
  }
}

interface Streams {
  /** Called once the broker has accepted, so that a declined request leaves the input unread. */
  input?: () => Readable
  output?: Writable
}

/** Asks Coppice to do something outside the sandbox. Gives the exit code, or the reason for declining. */
export async function askBroker(
  request: BrokerRequest,
  { input, output = process.stdout }: Streams = {},
): Promise<number | string> {
  const { [SOCKET_VARIABLE]: socket, [TOKEN_VARIABLE]: token } = process.env
  if (!socket) return ''
  const connection = connect({ path: socket, allowHalfOpen: true })
  connection.write(`${JSON.stringify({ token, cwd: process.cwd(), request })}\n`)
  let source: Readable | undefined
  try {
    for await (const { kind, data } of readFrames(connection)) {
      if (kind === FRAME.declined) return data.toString()
      if (kind === FRAME.exit) return Number(data.toString())
      if (kind === FRAME.accepted) (source = input?.())?.pipe(connection)
      else
        await new Promise((resolve) => (kind === FRAME.output ? output : process.stderr).write(data, resolve))
    }
    return 1
  } finally {
    source?.destroy()
    connection.destroy()
  }
}
