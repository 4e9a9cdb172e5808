// Named tasks: the scripts of package.json, deno.json and composer.json, Make's targets and just's recipes.
import { z } from 'zod'
import { foldersUpToRepository } from '../../git/repository'
import { type Candidate, Folder } from './folder'

interface Task {
  body: string
  /** The tasks that run with this one, besides those that its body calls. */
  needs: string[]
}
type Tasks = ReadonlyMap<string, Task>

/** The first usable name of each kind is suggested. In a task's name, `-` and `_` count as `:`. */
const NAMES: [Candidate['kind'], string][] = [
  ['tests', 'test tests test:ci test:run test:unit unit:test unit unittest'],
  ['types', 'typecheck type:check check:types types:check test:types lint:types types tsc mypy'],
  ['lint', 'lint lint:check lint:ci check:lint test:lint eslint clippy vet phpstan analyse'],
  ['format', 'format:check fmt:check check:format check:fmt prettier:check'],
  ['all', 'check verify validate'],
  ['build', 'build'],
]

const NEVER_ENDS = [
  /--watch(All)?(?![\w-]|[= ]false)/,
  /\b(tsc|mocha|vitest|ava|rollup|webpack)\b[^&|;\n]* -w\b/,
  /\b(nodemon|watchexec|ptw|cargo[ -]watch|cypress open|vitest (watch|dev))\b|--ui\b/,
  /\bng test\b(?!.*--(no-watch|watch[= ]false))/,
]
const CHANGES_FILES = [
  /--(fix|write|apply|autocorrect|updateSnapshot|update-snapshots?)(?![\w=]|-dry-run)/,
  /\b(prettier|gofmt|goimports)\b[^&|;\n]* -w\b|\b(jest|vitest)\b[^&|;\n]* -u\b/,
  /(?<![\w-])(black|isort|ruff format|(cargo|go|deno) fmt)(?=\s|$)(?![^&|;\n]*--(check|diff))/,
]
/** Such as the `test` script that `npm init` writes. */
const ONLY_PRINTS = /^\s*((echo\b("[^"]*"|'[^']*'|[^&|;\n])*|exit \d+|true)\s*(&&|;|$)\s*)*$/
/** The words after a program that runs tasks. */
const CALL =
  /(?:\b(?:npm|pnpm|yarn|bun|deno|composer|make|just|run-[sp]|npm-run-all2?|concurrently)\b|\$[({]MAKE[)}]|^@)([^&|;\n]*)/gm

/** The task and all that it runs. */
function listReached(name: string, tasks: Tasks): Set<string> {
  const reached = new Set([name])
  for (const current of reached) {
    const { body = '', needs = [] } = tasks.get(current) ?? {}
    const words = [...body.matchAll(CALL)].flatMap(([, rest = '']) => rest.split(/[\s"']+/))
    for (const word of [...needs, ...words.map((one) => one.replace(/^p?npm:/, ''))]) {
      // `run-s lint:*`, or `pnpm run /^lint:.*/`.
      const prefix = (/^\/\^([\w:-]+)(\.[*+])?\/$/.exec(word) ?? /^(.+?)\*+$/.exec(word))?.[1]
      const called = prefix ? [...tasks.keys()].filter((other) => other.startsWith(prefix)) : [word]
      for (const other of called) if (tasks.has(other)) reached.add(other)
    }
  }
  return reached
}

function isUsable(name: string, tasks: Tasks): boolean {
  const bodies = [...listReached(name, tasks)].map((one) => tasks.get(one)?.body ?? '')
  const isUnfit = (body: string): boolean => [...NEVER_ENDS, ...CHANGES_FILES].some((sign) => sign.test(body))
  return !bodies.some(isUnfit) && !bodies.every((body) => ONLY_PRINTS.test(body))
}

function chooseTasks(tasks: Tasks, file: string, toCommand: (name: string) => string): Candidate[] {
  const chosen = NAMES.flatMap(([kind, names]) =>
    names
      .split(' ')
      .flatMap((wanted) => [...tasks.keys()].filter((name) => name.replace(/[-_]/g, ':') === wanted))
      .filter((name) => isUsable(name, tasks))
      .slice(0, 1)
      .map((name) => ({ kind, name, reached: listReached(name, tasks) })),
  )
  return chosen.map(({ kind, name, reached }) => ({
    kind,
    file,
    command: toCommand(name),
    isCovered: chosen.some(
      (other) => other.kind !== 'build' && other.reached.has(name) && !reached.has(other.name),
    ),
  }))
}

const taskSchema = z.union([
  z.string().transform((body): Task => ({ body, needs: [] })),
  z.array(z.string()).transform((lines): Task => ({ body: lines.join('\n'), needs: [] })),
  z
    .object({ command: z.string().default(''), dependencies: z.array(z.string()).default([]) })
    .transform(({ command, dependencies }): Task => ({ body: command, needs: dependencies })),
])
const tasksSchema = z.record(z.string(), taskSchema.catch({ body: '', needs: [] })).catch({})
const manifestSchema = z
  .object({ scripts: tasksSchema, tasks: tasksSchema, packageManager: z.string().catch('') })
  .catch({ scripts: {}, tasks: {}, packageManager: '' })

const MANAGER_FILES = {
  pnpm: /^pnpm-(lock|workspace)\.yaml$/,
  yarn: /^yarn\.lock$/,
  bun: /^bun\.lockb?$/,
  npm: /^package-lock\.json$/,
}

/** A package in a monorepo has its lock file further up. */
async function findPackageManager(start: Folder): Promise<string> {
  for (const place of (await foldersUpToRepository(start.path)) ?? [start.path]) {
    const folder = await Folder.open(place)
    const { packageManager } = manifestSchema.parse(await folder.readJson(folder.find('package.json')))
    const managers = Object.entries(MANAGER_FILES)
    const found =
      managers.find(([name]) => packageManager.startsWith(`${name}@`)) ??
      managers.find(([, file]) => folder.find(file))
    if (found) return found[0]
  }
  return 'npm'
}

export async function suggestPackageScripts(folder: Folder): Promise<Candidate[]> {
  const file = folder.find('package.json')
  if (!file) return []
  const tasks = new Map(Object.entries(manifestSchema.parse(await folder.readJson(file)).scripts))
  for (const [name, task] of tasks) tasks.set(name, { ...task, needs: [`pre${name}`, `post${name}`] })
  const manager = await findPackageManager(folder)
  // `bun test` is Bun's own test runner, and not the script.
  return chooseTasks(tasks, file, (name) =>
    name === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${name}`,
  )
}

export async function suggestDenoTasks(folder: Folder): Promise<Candidate[]> {
  const file = folder.find('deno.json', 'deno.jsonc')
  if (!file) return []
  const tasks = new Map(Object.entries(manifestSchema.parse(await folder.readJson(file)).tasks))
  const own = chooseTasks(tasks, file, (name) => `deno task ${name}`)
  const builtIn: Candidate[] = [
    { kind: 'tests', command: 'deno test', file },
    { kind: 'lint', command: 'deno lint', file },
  ]
  return [...own, ...builtIn.filter(({ kind }) => !own.some((task) => task.kind === kind))]
}

export async function suggestComposerScripts(folder: Folder): Promise<Candidate[]> {
  const file = folder.find('composer.json')
  if (!file) return []
  const tasks = new Map(Object.entries(manifestSchema.parse(await folder.readJson(file)).scripts))
  const own = chooseTasks(tasks, file, (name) => `composer run ${name}`)
  const config = folder.find(/^phpunit(\.dist)?\.xml(\.dist)?$/)
  if (!config || own.some(({ kind }) => kind === 'tests')) return own
  return [{ kind: 'tests', command: 'vendor/bin/phpunit', file: config }, ...own]
}

/** Make and just both write `name: needs`, and then an indented body. */
function parseRules(text: string): { head: string[]; task: Task }[] {
  const rules = text
    .replaceAll('\\\n', ' ')
    .matchAll(/^@?([\w.][^:\n]*)::?(?![:=])(.*)((?:\n[ \t].*|\n$)*)/gm)
  return [...rules].map(([, head = '', rest = '', body = '']) => {
    const [needs = '', ...inline] = rest.split(';')
    const lines = [...inline, body].join('\n').replace(/^\s*[@-]+/gm, '')
    return { head: head.trim().split(/\s+/), task: { body: lines, needs: needs.split(/[\s()]+/) } }
  })
}

export async function suggestMakeTargets(folder: Folder): Promise<Candidate[]> {
  const file = folder.find('GNUmakefile', 'makefile', 'Makefile')
  if (!file) return []
  const tasks = new Map<string, Task>()
  for (const { head, task } of parseRules(await folder.readWithoutComments(file))) {
    // A line with `=` sets a variable. A target may have several rules.
    for (const name of head.join('').includes('=') ? [] : head) {
      const { body = '', needs = [] } = tasks.get(name) ?? {}
      tasks.set(name, { body: `${body}\n${task.body}`, needs: [...needs, ...task.needs] })
    }
  }
  return chooseTasks(tasks, file, (name) => `make ${name}`)
}

export async function suggestJustRecipes(folder: Folder): Promise<Candidate[]> {
  const file = folder.find(/^\.?justfile$/i)
  if (!file) return []
  const recipes = parseRules(await folder.readWithoutComments(file)).flatMap(
    ({ head: [name = '', ...parameters], task }): [string, Task][] =>
      parameters.every((parameter) => /^\*|[="']/.test(parameter)) ? [[name, task]] : [],
  )
  return chooseTasks(new Map(recipes), file, (name) => `just ${name}`)
}
