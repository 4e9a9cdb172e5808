import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Environment } from '../../../system/shell/variables'

export interface RunOptions {
  variables?: Environment
  /** Rewrites the program's output or errors, which then pass through this process. */
  output?: (text: string) => string
  errors?: (text: string) => string
}

/** Runs a program on this process's own streams, and gives its exit code. */
export async function run(file: string, args: readonly string[], options: RunOptions = {}): Promise<number> {
  const { variables, output, errors } = options
  const child = spawn(file, args, {
    env: { ...process.env, ...variables },
    stdio: ['inherit', output ? 'pipe' : 'inherit', errors ? 'pipe' : 'inherit'],
  })
  if (output)
    child.stdout?.setEncoding('utf8').on('data', (text: string) => process.stdout.write(output(text)))
  if (errors)
    child.stderr?.setEncoding('utf8').on('data', (text: string) => process.stderr.write(errors(text)))
  await once(child, 'close')
  return child.exitCode ?? 1
}

/** The real git, with the options that came before the subcommand. */
export class RealGit {
  constructor(
    private readonly file: string,
    private readonly options: readonly string[],
  ) {}

  run(args: readonly string[], options?: RunOptions): Promise<number> {
    return run(this.file, [...this.options, ...args], options)
  }

  /** What git prints, or an empty string where it fails. */
  read(...args: string[]): Promise<string> {
    return this.query(args).catch(() => '')
  }

  /** What git prints for this input. It rejects where git fails. */
  query(args: readonly string[], input = ''): Promise<string> {
    return new Promise((resolve, reject) => {
      const child = execFile(
        this.file,
        [...this.options, ...args],
        { maxBuffer: Infinity },
        (error, output) => (error ? reject(error) : resolve(output.replace(/\n$/, ''))),
      )
      child.stdin?.on('error', () => {}).end(input)
    })
  }

  /** An empty string outside a repository. */
  directory(which: 'git-dir' | 'git-common-dir'): Promise<string> {
    return this.read('rev-parse', '--path-format=absolute', `--${which}`)
  }
}
