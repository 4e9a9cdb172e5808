// A copy gets the dependencies that are installed in the project. Its files may ask for others.
import path from 'node:path'
import { z } from 'zod'
import { tryLstat, tryReadText } from '../../system/fs/probe'
import type { Installation } from './listing'

const MANIFEST = 'package.json'
const LOCKFILES: Record<Installation['kind'], string[]> = {
  node: ['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb'],
  python: ['uv.lock', 'poetry.lock', 'pdm.lock', 'Pipfile.lock', 'requirements.txt', 'requirements-dev.txt'],
  vendor: ['composer.lock', 'Gemfile.lock', 'Podfile.lock', 'go.sum'],
}
/** These commands bring the dependencies in line with the files themselves. */
export const INSTALLS =
  /\b((npm|pnpm|yarn|bun|pip3?|poetry|pdm|composer|bundle) (install|ci|i)|uv (sync|run))(\s|$)/
/** Comments, and hashes of the whole list of dependencies. */
const SAYS_NOTHING = /^(#|$)|content[-_]hash/

export function isDependencyFile(file: string): boolean {
  return [MANIFEST, ...Object.values(LOCKFILES).flat()].includes(path.posix.basename(file))
}

const versions = z.record(z.string(), z.string()).optional()
const manifestSchema = z.object({ dependencies: versions, devDependencies: versions })

function listLines(text: string): string[] {
  const lines = text.split('\n').map((line) => line.trim().replace(/,$|: \{\}$|:$/, ''))
  return lines.filter((line) => !SAYS_NOTHING.test(line))
}

/** `null` for a broken manifest, which is for the check to report. */
function listPackages(text: string): string[] | null {
  try {
    const { dependencies, devDependencies } = manifestSchema.parse(JSON.parse(text.trim()))
    return Object.entries({ ...dependencies, ...devDependencies }).map((pair) => pair.join('@'))
  } catch {
    return null
  }
}

/** The file of the copy that asks for a package or a version that the project's file lacks. Fewer packages are fine. */
export async function findUnmetFile(
  top: string,
  copy: string,
  installations: readonly Installation[],
): Promise<string | undefined> {
  const names = installations.flatMap(({ folder, kind }) =>
    [...LOCKFILES[kind], ...(kind === 'node' ? [MANIFEST] : [])].map((file) => path.posix.join(folder, file)),
  )
  // A project's first dependency is not installed either.
  for (const name of new Set([...names, MANIFEST])) {
    const read = (folder: string): Promise<string> => tryReadText(path.join(folder, name))
    const [wanted, present] = await Promise.all([read(copy), read(top)])
    if (wanted === present) continue
    const list = name.endsWith(MANIFEST) ? listPackages : listLines
    const installed = list(present)
    const known = new Set(installed)
    if (installed && list(wanted)?.some((line) => !known.has(line))) return name
  }
  return undefined
}

/** Node also looks for packages in the folders above a project. */
export async function hasPackagesAbove(folder: string): Promise<boolean> {
  const parent = path.dirname(folder)
  if (parent === folder) return false
  return (await tryLstat(path.join(parent, 'node_modules'))) !== null || hasPackagesAbove(parent)
}
