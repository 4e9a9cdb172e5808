import path from 'node:path'
import { readScript } from './scripts'

/** Targets, prerequisites, and the recipe after a semicolon or on the lines below. */
const RULE = /^([^\s:=#][^:=#\n]*)::?(?!:?=)([^;#\n]*)(?:;(.*)|#.*)?((?:\n+\t.*)*)/gm

export interface MakeRun {
  folder: string
  /** The recipes, as a shell script. */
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

  const rules = [...text.matchAll(RULE)].flatMap(([, targets, needs, inline = '', below = '']) =>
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
