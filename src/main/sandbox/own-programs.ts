import path from 'node:path'
import { makePrivateFolder } from '../system/fs/private-files'
import { findProgram } from '../system/process/programs'
import type { StoragePaths } from '../system/storage/paths'
import { swapIn } from '../system/fs/atomic-write'
import type { Environment } from '../system/shell/variables'
import { findRipgrepFolder } from '../system/process/ripgrep'
import { isUnder, placesAt, textAt } from '../system/fs/probe'
import { accessAt, type Rule } from './plan/access-rules'

const PNPM_WRAPPER = `#!/bin/sh
# Tells pnpm 10 and older where its store is. npm warns about that variable, so only pnpm gets it.
set -f
IFS=:
rest=
for folder in $PATH; do [ "$folder" = "\${0%/*}" ] || rest=\${rest:+$rest:}$folder; done
[ -z "$pnpm_config_store_dir" ] || export npm_config_store_dir="\${npm_config_store_dir:-$pnpm_config_store_dir}"
PATH=$rest
exec pnpm "$@"
`

/** The folders to put first on a command's search path. */
export async function prepareWrappers(storage: StoragePaths, environment: Environment): Promise<string[]> {
  if (!(await findProgram('pnpm', environment, '/'))) return []
  const folder = storage.own('wrappers')
  const file = path.join(folder, 'pnpm')
  try {
    if ((await textAt(file)) !== PNPM_WRAPPER) {
      await makePrivateFolder(folder)
      await swapIn(file, PNPM_WRAPPER, { mode: 0o700 })
    }
    return [folder]
  } catch {
    // A full disk must not stop the command that would free it.
    return []
  }
}

/** Shows the wrappers and ripgrep where they lie in a hidden folder, or in the `/tmp` that a command does not see. */
export async function showOwnPrograms(rules: readonly Rule[], wrappers: readonly string[]): Promise<Rule[]> {
  return (await placesAt([...wrappers, ...(await findRipgrepFolder())])).flatMap((place) => {
    const access = accessAt(rules, place.path)
    const isUnseen = access === 'hidden' || (access === 'read' && isUnder(['/tmp'], place.path))
    return isUnseen ? [{ ...place, access: 'read' as const }] : []
  })
}
