// Recognises a check by the words of one command. Paths, runners such as `npx` and options for display do not matter.
export const CHECK_KINDS = ['tests', 'build', 'lint', 'types', 'check'] as const
export type CheckKind = (typeof CHECK_KINDS)[number]

export interface Recognised {
  /** Absent for a command that is not known as a check. */
  kind?: CheckKind
  /** The same for each spelling of one command. */
  key: string
  /** The command names some files or tests, so it may not be the full check. */
  isFiltered: boolean
  /** The command is asked to change files, as with `--fix`. */
  isFixing: boolean
}

type Table = [CheckKind, RegExp][]

const ASSIGNMENT = /^\w+=/
/** What runs the command that follows it, with the options that take a value. */
const LAUNCHERS: [RegExp, RegExp?][] = [
  [/^(env|cross-env|dotenv|time|nohup|exec|stdbuf|unbuffer|caffeinate|corepack|sudo)$/, /^-[ue]$/],
  [/^(nice|xvfb-run)$/, /^-[ns]$/],
  [/^g?timeout$/, /^(-[ks]|--kill-after|--signal)$/],
  [/^(npx|pnpx|bunx|uvx|c8|nyc)$/, /^(-p|--package|--from|--with|--python)$/],
  [/^((npm|pnpm|yarn|bun) (exec|x|dlx)|(bundle|mise) exec)$/, /^(-p|--package)$/],
  [
    /^(uv|poetry|pipenv|pdm|rye|pipx|coverage|conda|mamba|micromamba) run$/,
    /^(-[np]|--(with|python|extra|group|env-file|name|source|rcfile))$/,
  ],
]
const PYTHON = /^(python[\d.]*|py|pypy\d?)$/
const INTERPRETERS = /^(node|tsx|ts-node|ruby|perl|php|pwsh|(ba|da|z)?sh)$/
const INTERPRETER_VALUES = /^(-[rWXIo]|--(import|require|loader|experimental-loader|env-file|test-reporter))$/

const PROGRAMS: Table = [
  ['tests', /^(vitest|jest|mocha|ava|tap|uvu|jasmine|py\.?test|unittest|doctest|nose2|tox|nox)$/],
  ['tests', /^(rspec|phpunit|pest|ctest|prove|bats|gotestsum|busted)$/],
  ['lint', /^(eslint|oxlint|stylelint|markdownlint(-cli2)?|knip|flake8|pylint|pyflakes|rubocop)$/],
  ['lint', /^(shellcheck|staticcheck|swiftlint|ktlint|phpcs|hadolint|actionlint|yamllint)$/],
  ['types', /^(tsc|tsgo|vue-tsc|svelte-check|mypy|(based)?pyright|phpstan|psalm)$/],
]
/** These are checks only with one of the subcommands or options. */
const WITH_ARGUMENT: [CheckKind, RegExp, RegExp][] = [
  ['lint', /^(prettier|oxfmt)$/, /^(--check|-c|--list-different|-l)$/],
  ['lint', /^(black|isort|rustfmt|ruff|cargo|deno)$/, /^--check(-only)?$/],
  ['lint', /^(ruff|biome|dprint)$/, /^(check|lint|ci)$/],
  ['lint', /^(golangci-lint|pre-commit)$/, /^run$/],
  ['lint', /^dotnet$/, /^--verify-no-changes$/],
  ['types', /^(ty|pyrefly|deno)$/, /^check$/],
  ['tests', /^cypress$/, /^run$/],
  ['build', /^cmake$/, /^--build$/],
]
const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun)$/
/** These take the name of one script or subcommand. */
const RUNNERS =
  /^(deno|cargo|go|dotnet|swift|zig|mix|dart|flutter|vite|next|nuxt|astro|ng|playwright|react-scripts|composer|hatch|poe|bazel|rails|manage\.py|artisan)$/
/** These take several targets. */
const TARGET_RUNNERS = /^(g?make|ninja|just|task|rake|gradlew?|mvnw?|sbt|turbo|nx|lerna|xcodebuild)$/
const RUNNER_VALUES =
  /^(-[CFfwx]|-pl|--(prefix|filter|workspace|cwd|dir|directory|file|manifest-path|exclude-task)|workspace)$/

const TASKS: Table = [
  ['types', /(^|[:_-])(type-?check|types|tsc)($|[:_-])/],
  ['lint', /(^|[:_-])(lint|clippy|vet|analyze)($|[:_-])/],
  ['tests', /(^|[:_-])(tests?|nextest|spec|e2e|coverage)($|[:_-])/],
  ['build', /(^|[:_-])(build|compile|assemble)($|[:_-])/],
  ['check', /(^|[:_-])(check|verify|validate)($|[:_-])/],
]
const ENDLESS_TASK = /(^|[:_-])(watch|dev|ui|serve|clean|gen|generate)($|[:_-])/
const TEST_SCRIPT = /(^|[._-])(run)?(tests?|spec)([._-].*)?\.([cm]?[jt]s|py|sh|rb|ps1)$/
const CHECK_SCRIPT = /^(?:run[-_]?)?(tests?|check|lint|verify|typecheck|build)s?(\.\w+)?$/

const NOT_A_RUN =
  /^(--?help|--version|--init|--?list(-?tests|-files|-rules|FilesOnly)?|--co|--collect-?only|--dry(-run)?|--markers|--fixtures.*|--show-?(config|settings|files)|--print-config|--clear-?cache|--explain|--watch(All)?|--ui|--continuous|--looponfail)(=(?!false).*)?$/i
const NOT_A_RUN_OF =
  /^(\S+ -h|(?!ctest|mvn)\S+ -V|(tsc|tsgo|vue-tsc|vitest|mocha|ava|pyright) -w|(tsc|tsgo|vitest|jest|eslint) -v|vitest (watch|dev|list|init)|(g?make|ninja|just) -n|(tox|nox|just) -l|(ctest) -N|cargo list|gradlew? (-m|help|tasks)|nx (show|graph|generate|g))$/
const DISPLAY_OPTION =
  /^(--|-[qvs]+|-r[a-zA-Z]|--(quiet|silent|verbose|no-header|run|nocapture|bail|exitfirst)|--(no-)?(colou?rs?|pretty)(=.*)?|--((test-)?reporters?|tb|durations|loglevel)=.*)$/
const FILTER_OPTION = /^(-[kmtg]|-run|--(grep|filter|tests|test-?name-?pattern|lf|last-failed|changed))(=|$)/i
const FIXING = /^--(fix|write|apply|update.*)$|^-u$|(^|:)(fix|update)$/

function programName(word = ''): string {
  return word
    .replace(/^.*[\\/]/, '')
    .toLowerCase()
    .replace(/(.)@.*$/, '$1')
    .replace(/\.(exe|cmd|bat)$/, '')
}

function findKind(table: Table, word: string): CheckKind | undefined {
  return table.find(([, pattern]) => pattern.test(word))?.[0]
}

function skipOptions(words: readonly string[], takesValue?: RegExp): string[] {
  let at = 0
  for (let word = words[0]; word && (word.startsWith('-') || takesValue?.test(word)); word = words[at])
    at += takesValue?.test(word) ? 2 : 1
  return words.slice(at)
}

/** `CI=1 uv run python -m pytest -q` is `pytest -q`, and `sh ./check.sh` is `./check.sh`. */
function unwrap(words: readonly string[]): string[] {
  const [first = '', ...args] = words
  const name = programName(first)
  if (ASSIGNMENT.test(first)) return unwrap(args)
  for (const [launcher, takesValue] of LAUNCHERS) {
    const rest = launcher.test(name) ? args : launcher.test(`${name} ${args[0]}`) ? args.slice(1) : null
    if (rest) return unwrap(skipOptions(rest, takesValue).slice(name.endsWith('timeout') ? 1 : 0))
  }
  if (first.startsWith('$') && args[0] === '-m') return unwrap(args.slice(1))
  if (!PYTHON.test(name) && !INTERPRETERS.test(name)) return [...words]
  const [script, ...rest] = skipOptions(args, INTERPRETER_VALUES)
  const options = args.slice(0, script === undefined ? undefined : -rest.length - 1)
  const isCode = options.some((option) => /^(-[a-z]*[cn]|--check)$/.test(option))
  const isEval = !name.endsWith('sh') && options.some((option) => /^(-[ep]|--eval)$/.test(option))
  if (!script || isCode || isEval || options.some((option) => /^--(test|run|watch)$/.test(option)))
    return [...words]
  return unwrap([options.includes('-m') || /[\\/]/.test(script) ? script : `./${script}`, ...rest])
}

function findTaskKind(task: string): CheckKind | undefined {
  // Gradle's `testDebugUnitTest`, and Nx's `--target=test`.
  const name = task.replace(/([a-z])([A-Z])/g, '$1-$2').replace(/^--targets?=/, '')
  const words = name.toLowerCase().replaceAll(',', ':')
  return ENDLESS_TASK.test(words) || /^-|[=/.]/.test(words) ? undefined : findKind(TASKS, words)
}

/** `operands` are the words after those that name the check. */
function findCheck(words: readonly string[]): { kind?: CheckKind; operands: readonly string[] } {
  const [path = '', ...args] = words
  const name = programName(path)
  if (args.some((arg) => NOT_A_RUN.test(arg) || NOT_A_RUN_OF.test(`${name} ${arg}`))) return { operands: [] }
  const program = findKind(PROGRAMS, name.replace(/\.[cm]?js$/, ''))
  if (program) return { kind: program, operands: args }
  for (const [kind, programs, argument] of WITH_ARGUMENT)
    if (programs.test(name) && args.some((arg) => argument.test(arg)))
      return { kind, operands: args.filter((arg) => !argument.test(arg)) }
  if (/^(node|tsx)$/.test(name)) {
    const task = args[0] === '--run' ? findTaskKind(args[1] ?? '') : undefined
    return { kind: args.includes('--test') ? 'tests' : task, operands: task ? args.slice(2) : args }
  }
  if (TARGET_RUNNERS.test(name)) {
    const targets = args.filter((_, at) => !RUNNER_VALUES.test(args[at - 1] ?? ''))
    const kinds = targets.map(findTaskKind)
    const named = targets.filter((target) => /^[^-\d][^=]*$/.test(target))
    const isBuild = name.startsWith('mvn')
      ? named.includes('package') || named.includes('install')
      : /^(g?make|ninja)$/.test(name) && named.every((target) => target === 'all')
    const kind = CHECK_KINDS.find((one) => kinds.includes(one)) ?? (isBuild ? 'build' : undefined)
    return { kind: kind ?? (named.includes('ci') ? 'check' : undefined), operands: [] }
  }
  if (PACKAGE_MANAGERS.test(name) || RUNNERS.test(name)) {
    const isLaunch = (word = ''): boolean =>
      /^(\+.*|run-script|task|exec|workspaces|foreach)$/.test(word) ||
      (word === 'run' && !/^(cargo|go|dotnet|swift)$/.test(name))
    let rest = skipOptions(args, name === 'pnpm' ? /^(-[CF]|--filter|--dir)$/ : RUNNER_VALUES)
    while (isLaunch(rest[0])) rest = skipOptions(rest.slice(1), RUNNER_VALUES)
    const [task = '', ...operands] = rest
    const inner = PACKAGE_MANAGERS.test(name) ? findCheck(rest) : undefined
    if (inner?.kind) return inner
    return { kind: args.includes('--no-run') ? 'build' : findTaskKind(task), operands }
  }
  if (TEST_SCRIPT.test(name) && !CHECK_SCRIPT.test(name)) return { kind: 'tests', operands: words }
  const script = /^\/|^\w+$/.test(path) && !name.includes('.') ? undefined : CHECK_SCRIPT.exec(name)?.[1]
  return { kind: script ? findKind(TASKS, script) : undefined, operands: args }
}

/** `words` are without their quotes, and without redirects. */
export function recognise(words: readonly string[]): Recognised {
  const [path = '', ...args] = unwrap(words)
  const name = programName(path)
  if (PACKAGE_MANAGERS.test(name)) {
    if (/^run(-script)?$/.test(args[0] ?? '')) args.shift()
    if (args[0] === 't') args[0] = 'test'
  }
  const { kind, operands } = findCheck([path, ...args])
  const isScript = /\.\w+$/.test(name) || CHECK_SCRIPT.test(name)
  const isForDisplay = (arg: string): boolean =>
    DISPLAY_OPTION.test(arg) || (name === 'pytest' && /^-[xqvs]+$/.test(arg))
  const spelled = [isScript ? path : name, ...args.filter((arg) => !isForDisplay(arg))]
  return {
    kind,
    key: spelled.map((word) => word.replace(/^\.[\\/](?=.)/, '')).join(' '),
    isFiltered: operands.some(
      (word) => FILTER_OPTION.test(word) || !/^(-.*|\.|\.\/(\.\.\.)?|run|discover|fmt|format)$/.test(word),
    ),
    isFixing: args.some((arg) => FIXING.test(arg)),
  }
}

/** A quick test, so that other lines are not parsed. True for every line in which `recognise` finds a check. */
export function mayHoldCheck(line: string): boolean {
  return [...new Set(line.split(/[\s;&|()`'"<>]+/))].some((word) => {
    const name = programName(word)
    return (
      word === '--test' ||
      word === '--run' ||
      findKind(PROGRAMS, name.replace(/\.[cm]?js$/, '')) !== undefined ||
      WITH_ARGUMENT.some(([, programs]) => programs.test(name)) ||
      [PACKAGE_MANAGERS, RUNNERS, TARGET_RUNNERS, TEST_SCRIPT, CHECK_SCRIPT].some((one) => one.test(name))
    )
  })
}

const HARMLESS =
  /^(cd|pushd|popd|pwd|echo|printf|true|false|:|exit|set|test|\[\[?|sleep|wait|date|which|cat|head|tail|tee|[ef]?grep|rg|ls|wc|cut|tr|sort|uniq|awk|jq|diff|nl|sed(?!.* (-\w*i|--in-place))|git (status|diff|log|show|add|commit|push))( |$)/

/** Whether a command that is not a check is known to leave the files and the environment as they are. */
export function isHarmless(words: readonly string[]): boolean {
  return words.every((word) => ASSIGNMENT.test(word)) || HARMLESS.test(words.join(' '))
}
