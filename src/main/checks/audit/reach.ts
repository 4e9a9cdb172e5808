// Follows a check's command through the package scripts, make targets and script files that it runs. It reads words
// and not shell syntax, and so finds too much rather than too little.
import path from 'node:path'
import picomatch from 'picomatch'
import { isRecord, parseJson } from '#contract/json'

const MAX_LINES = 500
const PACKAGE_RUNNER =
  /^(?:npm|pnpm|yarn|bun|composer|turbo|lerna|nx|run-[sp]|npm-run-all2?|concurrently|--run)$/
const ALL_PACKAGES = /^(?:turbo|lerna|nx|-r|--recursive|-ws?|--workspaces?|workspaces?|--filter|-F)(?:=|$)/
const TASK_FILES: Record<string, string[] | undefined> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  gmake: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile', '.justfile'],
}
const INTERPRETER =
  /^(?:(?:ba|z|da)?sh|source|\.|node|tsx|ts-node|bun|deno|python[\d.]*|py|ruby|perl|php|pwsh|powershell)$/
const WRAPPER =
  /^(?:\w+=.*|-.*|\d+\w?|env|exec|time|timeout|nice|npx|cross-env|uv|poetry|bundle|run|if|then|else|do|!)$/
const FOLDER_OPTION = /^(?:cd|pushd|-C|--prefix|--cwd|--dir|--directory)$/
/** The name of a script or target that checks, as opposed to one that is checked. */
export const CHECK_NAME =
  /(?:^|[^a-z])(?:checks?|tests?|spec|verify|lint|ci|validate|gate|e2e|smoke|typecheck|runtests|gradlew|mvnw)(?:[^a-z]|$)/i
/** Targets, prerequisites, and the recipe on the indented lines below. */
const RULE = /^([^\s:=#][^:=#\n]*)::?(?!:?=)(.*)((?:\n+[ \t].*)*)/gm

export interface Line {
  command: string
  /** Relative to the project. */
  folder: string
}

export interface Reach {
  /** By the path of a package.json or a Makefile: its scripts or targets that run. */
  tasks: Map<string, Set<string>>
  /** The files that are run as programs. */
  scripts: Set<string>
  /** The files that are given as configuration. */
  configs: Set<string>
  /** Every word of all those lines. */
  words: Set<string>
}

export function readPackageScripts(text: string | null): Record<string, unknown> {
  const manifest = parseJson(text ?? '')
  return isRecord(manifest) && isRecord(manifest.scripts) ? manifest.scripts : {}
}

export interface Rule {
  targets: string[]
  needs: string[]
  recipe: string
}

const splitWords = (text: string): string[] =>
  [...text.matchAll(/"([^"\s]*|[^"]*\.\w+)"|'([^'\s]*|[^']*\.\w+)'|[^\s"']+/g)].map(
    (match) => match[1] ?? match[2] ?? match[0],
  )

export function readRules(text: string | null): { rules: Rule[]; rest: string } {
  const joined = (text ?? '').replaceAll('\\\n', ' ').replace(/^[ \t]*#.*\n?/gm, '')
  const rules = [...joined.matchAll(RULE)].map(([, targets = '', line = '', below = '']) => {
    const [needs = '', ...inline] = line.replace(/#.*/, '').split(';')
    return { targets: splitWords(targets), needs: splitWords(needs), recipe: inline.join(';') + below }
  })
  return { rules, rest: joined.replace(RULE, '') }
}

/** `read` gives a file's text, or `null`. `manifests` are the other packages that a workspace command may run. */
export async function followCommands(
  start: readonly Line[],
  read: (file: string) => Promise<string | null>,
  manifests: readonly string[],
  reach: Reach,
): Promise<void> {
  const lines = [...start]
  const seen = new Set<string>()
  const addTask = (file: string, name: string, command: string): void => {
    reach.tasks.set(file, (reach.tasks.get(file) ?? new Set<string>()).add(name))
    if (seen.has(`${file}\0${name}`)) return
    seen.add(`${file}\0${name}`)
    lines.push({ command, folder: path.posix.dirname(file) })
  }

  async function followPackage(file: string, words: string[]): Promise<void> {
    const text = await read(file)
    const parent = path.posix.join(file, '../..', path.posix.basename(file))
    if (text === null) return parent.startsWith('..') ? undefined : followPackage(parent, words)
    const wanted = words.map((word) => (/^(?:t|tst)$/.test(word) ? 'test' : word.replace(/^(?:npm:|@)/, '')))
    const isWanted = (name: string): boolean =>
      wanted.some((word) => word === name || (word.includes('*') && picomatch.isMatch(name, word)))
    for (const [name, command] of Object.entries(readPackageScripts(text)))
      if (isWanted(name) || isWanted(name.replace(/^(?:pre|post)/, '')))
        addTask(file, name, [command].flat().join('\n'))
  }

  async function followRules(file: string, words: string[]): Promise<void> {
    const { rules } = readRules(await read(file))
    const named = words.filter((word) => rules.some(({ targets }) => targets.includes(word)))
    const first = rules.flatMap(({ targets }) => targets).filter((target) => !/^\.|%/.test(target))
    const targets = new Set(named.length > 0 ? named : first.slice(0, 1))
    for (const target of targets) {
      const own = rules.filter((rule) => rule.targets.includes(target))
      for (const need of own.flatMap(({ needs }) => needs)) targets.add(need)
      const recipe = own.map((rule) => rule.recipe.replace(/^\s*[@+-]+/gm, '')).join('\n')
      if (own.length > 0) addTask(file, target, recipe.replace(/\$[({]MAKE[)}]/g, 'make'))
    }
  }

  async function followScript(file: string, folder: string): Promise<void> {
    if (seen.has(file) || file.startsWith('..')) return
    seen.add(file)
    reach.scripts.add(file)
    const text = CHECK_NAME.test(file) ? await read(file) : null
    if (text && (/\.(?:ba|z)?sh$/.test(file) || /^#!.*sh\b/.test(text))) lines.push({ command: text, folder })
  }

  for (const [position, line] of lines.entries()) {
    if (position >= MAX_LINES) break
    let { folder } = line
    const command = line.command.replaceAll('\\\n', ' ').replace(/(?<!\S)#.*/g, '')
    for (const part of command.split(/[\n;&|(){}`]+/)) {
      const words = splitWords(part.replaceAll('\\', '/')).flatMap(
        (word) => /^(--[\w-]+)=(.+)/.exec(word)?.slice(1) ?? word,
      )
      for (const word of words) reach.words.add(path.posix.basename(word))
      const findValues = (option: RegExp): string[] =>
        words.filter((_, at) => option.test(words[at - 1] ?? ''))
      const here = path.posix.join(folder, ...findValues(FOLDER_OPTION))
      if (words[0] === 'cd' || words[0] === 'pushd') folder = here
      const resolve = (name: string): string => path.posix.join(here, name)

      for (const name of findValues(/^(?:-[cp]|--(?:config(?:-file)?|project|rcfile|require|import))$/))
        reach.configs.add(resolve(name))
      const runner = words.find((word) => PACKAGE_RUNNER.test(word) || word.startsWith('npm:'))
      if (runner) {
        const others = words.some((word) => ALL_PACKAGES.test(word)) ? manifests : []
        for (const file of [resolve(runner === 'composer' ? 'composer.json' : 'package.json'), ...others])
          await followPackage(file, words)
      }
      const taskFiles = words.flatMap((word) => (Object.hasOwn(TASK_FILES, word) && TASK_FILES[word]) || [])
      const given = findValues(/^(?:-f|--file|--justfile)$/)
      if (taskFiles.length > 0)
        for (const name of given.length > 0 ? given : taskFiles) await followRules(resolve(name), words)

      const [program = '', ...rest] = words.filter((word) => !WRAPPER.test(word))
      const script = INTERPRETER.test(path.posix.basename(program))
        ? rest[0]
        : program.includes('/')
          ? program
          : undefined
      // `node --test FILE` and `node --check FILE` check the file.
      if (
        script &&
        !words.some(
          (word) => /^(?:--test|--check|-[mnl])$/.test(word) && words.indexOf(word) < words.indexOf(script),
        )
      )
        await followScript(resolve(script), here)
    }
  }
}
