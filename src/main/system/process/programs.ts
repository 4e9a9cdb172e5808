import { access, constants, stat } from 'node:fs/promises'
import path from 'node:path'
import { type Environment, parseSearchPath } from '../shell/variables'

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
