import { readFile, stat } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import type { Claim } from './file-claims'
import { findPackageScript } from './programs'

const MAX_SCRIPT_BYTES = 256 * 1024
const WRITES =
  /write|append|unlink|remove|rename|replace|copy|move|mkdir|rm(Sync|tree|dir)|\brm\(|save|dump|to_csv|touch|open\(.*['"][wax]/i
/** Where a program names a file only to load or read it. */
const READS = /\b(require|import|read\w*)\([^)]*\)|^\s*(import|from) .*/gm

const manifestSchema = z.object({ scripts: z.record(z.string(), z.string()) })

export async function readScript(file: string): Promise<string | null> {
  const stats = await stat(file).catch(() => null)
  if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return null
  return readFile(file, 'utf8').then(
    (text) => text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'),
    () => null,
  )
}

/** The line that a script of the nearest `package.json` stands for, with those that run before and after it. */
async function readNamedScript(
  name: string,
  args: string,
  folder: string,
): Promise<{ line: string; folder: string } | null> {
  const text = await readScript(path.join(folder, 'package.json'))
  const parent = path.dirname(folder)
  if (text === null) return parent === folder ? null : readNamedScript(name, args, parent)
  try {
    const { scripts } = manifestSchema.parse(JSON.parse(text))
    if (!Object.hasOwn(scripts, name)) return null
    const parts = [scripts[`pre${name}`], `${scripts[name]} ${args}`, scripts[`post${name}`]]
    return { line: parts.filter(Boolean).join('\n'), folder }
  } catch {
    return null
  }
}

/** The line that a command such as `npm run build` stands for, and where it runs. `null` for any other command. */
export async function readPackageScript(
  words: readonly string[],
  cwd: string,
): ReturnType<typeof readNamedScript> {
  const name = findPackageScript(words)
  if (!name) return null
  const args = words.slice(words.indexOf(name) + 1).filter((word) => word !== '--')
  return readNamedScript(name, args.map((arg) => `'${arg}'`).join(' '), cwd)
}

export function mayWrite(source: string): boolean {
  return WRITES.test(source)
}

export function keepWritingLines(source: string): string {
  return source.split('\n').filter(mayWrite).join('\n')
}

/** Claims the files that a program's text names, and new files in the folders that it names. */
export function claimMentions(source: string): Claim {
  const tokens = source.replace(READS, '').match(/[^\s'"`(),;=<>|&{}[\]\\]+/g) ?? []
  const names = new Set(tokens.map((token) => token.replace(/^(\.{1,2}\/)+|\/\$?$/g, '')))
  const isNamed = (parts: string[]): boolean =>
    parts.some((_, start) => parts[start] !== '' && names.has(parts.slice(start).join('/')))
  return ({ path: file, before }) => {
    const parts = file.split(path.sep)
    return isNamed(parts) || (!before && isNamed(parts.slice(0, -1)))
  }
}
