import { writeFile } from 'node:fs/promises'
import path from 'node:path'
import { SECRET_FILE_GLOBS } from '../system/secrets/secret-files'
import type { Environment } from '../system/shell/variables'
import { runRipgrep } from '../system/process/ripgrep'
import { DEPENDENCY_FOLDERS } from './plan/pattern-paths'

/** Each file costs a mount. */
const MAX_FILES = 300
const SEARCH_MS = 5000

/** The files in the workspace that `isSecret` accepts, nearest to the top first. */
export async function findSecretFiles(
  workspace: readonly string[],
  isSecret: (file: string) => boolean,
  environment: Environment,
): Promise<string[]> {
  const found = new Set<string>()
  const globs = [...SECRET_FILE_GLOBS, ...['.git', ...DEPENDENCY_FOLDERS].map((name) => `!${name}/`)]
  const args = [
    '--files',
    '--null',
    '--hidden',
    '--no-ignore',
    '--no-messages',
    ...globs.map((glob) => `--iglob=${glob}`),
  ]
  const deadline = performance.now() + SEARCH_MS
  const searches = workspace.map((cwd) =>
    runRipgrep({
      args,
      cwd,
      environment,
      separator: '\0',
      deadline,
      onRecord: (name) => Boolean(found.add(path.join(cwd, name))),
    }),
  )
  // A folder that is gone holds nothing.
  await Promise.allSettled(searches)
  return [...found]
    .filter((file) => isSecret(file))
    .sort((one, other) => one.length - other.length)
    .slice(0, MAX_FILES)
}

/** Shown in a secret file's place. A search passes over it, where one that cannot be opened would fail the search. */
export async function makeEmptyFile(folder: string): Promise<string> {
  const file = path.join(folder, 'empty')
  await writeFile(file, '')
  return file
}
