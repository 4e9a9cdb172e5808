import { readFile, stat } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import { parseJson } from '#contract/json'
import { logged, loggedUnlessMissing } from '../../../system/log'
import type { ChangeMatcher } from './file-commands'
import { findPackageScript } from './programs'

const MAX_SCRIPT_BYTES = 256 * 1024
const WRITES =
  /write|append|unlink|remove|rename|replace|copy|move|mkdir|rm(Sync|tree|dir)|\brm\(|save|dump|to_csv|touch|open\(.*['"][wax]/i
/** Where a program names a file only to load or read it. */
const READS = /\b(require|import|read\w*)\([^)]*\)|^\s*(import|from) .*/gm

const manifestSchema = z.object({ scripts: z.record(z.string(), z.string()) })

export async function readScript(file: string): Promise<string | undefined> {
  const stats = await stat(file).catch(loggedUnlessMissing('read the status of a file'))
  if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return undefined
  return readFile(file, 'utf8').then(
    (text) => text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'),
    logged('read a script'),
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
  if (text === undefined) return parent === folder ? null : readNamedScript(name, args, parent)
  const scripts = manifestSchema.safeParse(parseJson(text)).data?.scripts
  if (!scripts || !Object.hasOwn(scripts, name)) return null
  const parts = [scripts[`pre${name}`], `${scripts[name]} ${args}`, scripts[`post${name}`]]
  return { line: parts.filter(Boolean).join('\n'), folder }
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

export function matchWrites(source: string): ChangeMatcher {
  return matchMentions(source.split('\n').filter(mayWrite).join('\n'))
}

/** Matches the files that a program's text names, and new files in the folders that it names. */
export function matchMentions(source: string): ChangeMatcher {
  const tokens = source.replace(READS, '').match(/[^\s'"`(),;=<>|&{}[\]\\]+/g) ?? []
  const names = new Set(tokens.map((token) => token.replace(/^(\.{1,2}\/)+|\/\$?$/g, '')))
  const isNamed = (parts: string[]): boolean =>
    parts.some((_, start) => parts[start] !== '' && names.has(parts.slice(start).join('/')))
  return ({ path: file, before }) => {
    const parts = file.split(path.sep)
    return isNamed(parts) || (!before && isNamed(parts.slice(0, -1)))
  }
}

/** Targets, prerequisites, and the recipe after a semicolon or on the lines below. */
const MAKE_RULE = /^([^\s:=#][^:=#\n]*)::?(?!:?=)([^;#\n]*)(?:;(.*)|#.*)?((?:\n+\t.*)*)/gm

interface MakeRun {
  folder: string
  script: string
  targets: string[]
  /** Prerequisites that no rule makes. */
  sources: string[]
}

const split = (text = ''): string[] => text.split(/[\s|]+/).filter(Boolean)

/** The explicit rules that `make` may run with these arguments. Variables and pattern rules are not followed. */
export async function readMakeRun(args: readonly string[], cwd: string): Promise<MakeRun | null> {
  const findValue = (option: string): string | undefined => args.find((_, at) => args[at - 1] === option)
  const folder = path.resolve(cwd, findValue('-C') ?? '')
  const names = [findValue('-f') ?? ['GNUmakefile', 'makefile', 'Makefile']].flat()
  const texts = await Promise.all(names.map((name) => readScript(path.resolve(folder, name))))
  const text = texts.find(Boolean)?.replaceAll('\\\n', ' ')
  if (!text) return null

  const rules = [...text.matchAll(MAKE_RULE)].flatMap(([, targets, needs, inline = '', below = '']) =>
    split(targets).map((target) => ({ target, needs: split(needs), recipe: inline + below })),
  )
  const hasRule = (name: string): boolean => rules.some(({ target }) => target === name)
  const goals = args.filter(hasRule)
  const first = rules.filter(({ target }) => !/^\.\w|%/.test(target)).slice(0, 1)
  const reached = new Set(goals.length > 0 ? goals : first.map(({ target }) => target))
  const recipes: string[] = []
  for (const name of reached) {
    for (const { needs, recipe } of rules.filter(({ target }) => target === name)) {
      for (const need of needs) reached.add(need)
      const automatic: Record<string, string | undefined> = {
        '@': name,
        '<': needs[0],
        '^': needs.join(' '),
        $: '$',
      }
      recipes.push(
        recipe
          .replace(/^\s*[@+-]+/gm, '')
          .replace(/\$(?:([@<^$])|\([^)]*\))/g, (_, sign: string) => automatic[sign] ?? '$VARIABLE'),
      )
    }
  }
  const all = [...reached]
  return {
    folder,
    script: recipes.join('\n'),
    targets: all.filter(hasRule),
    sources: all.filter((name) => !hasRule(name)),
  }
}
