import { execFile } from 'node:child_process'
import { access, constants, stat } from 'node:fs/promises'
import path from 'node:path'
import { type Environment, parseSearchPath } from '../shell/variables'
import { logError } from '../log'

const PROBE_LIMIT_MS = 10_000

/** The output of a quick system program, whatever its exit code. Empty if the program cannot run. */
export function probeProgram(file: string, args: string[], env: NodeJS.ProcessEnv): Promise<string> {
  return new Promise((resolve) => {
    execFile(file, args, { env, timeout: PROBE_LIMIT_MS, windowsHide: true }, (error, output) => {
      if (error && typeof error.code !== 'number') logError(`run ${file}`, error)
      resolve(output)
    })
  })
}

export function canRun(file: string): Promise<boolean> {
  return access(file, constants.X_OK).then(
    () => true,
    () => false,
  )
}

/** The full path of a program. A name is looked for in `first` and then on the search path, a path from `cwd`. */
export async function findProgram(
  name: string,
  environment: Environment,
  cwd: string,
  first: readonly string[] = [],
): Promise<string | null> {
  const onPath = parseSearchPath(environment, path.delimiter).filter((folder) => path.isAbsolute(folder))
  const endings = process.platform === 'win32' && !path.extname(name) ? ['.exe', '.cmd', '.bat'] : ['']
  for (const folder of /[\\/]/.test(name) ? [cwd] : [...first, ...onPath]) {
    for (const ending of endings) {
      const file = path.resolve(folder, name + ending)
      if ((await canRun(file)) && (await stat(file)).isFile()) return file
    }
  }
  return null
}
