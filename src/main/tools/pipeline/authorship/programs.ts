import { recognise } from '#contract/checks'
import { gitCall, onlyLists } from '../../../permissions/commands/git'
import { isReader, readOnlyUses } from '../../../permissions/commands/read-only'
import { programName } from '../../../permissions/shell/wrappers'

/** What a program is for, judging by its name and options. `check` also covers servers. */
export type Purpose =
  'nothing' | 'wait' | 'stash' | 'check' | 'test-update' | 'formatter' | 'generator' | 'installer' | 'unknown'

const RUNS_ANOTHER =
  /^((npm|pnpm|yarn|bun) (exec|x|dlx)|(uv|poetry|pipenv|pdm|hatch) run|bundle exec|(python[\d.]*|py) -m)$/
const INTERPRETERS = /^(python[\d.]*|py|node|deno|bun|tsx|ts-node|ruby|perl|php|(ba|da|z)?sh)$/
const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun)$/
const BUILT_INS =
  /^(cd|pushd|popd|export|unset|set|local|declare|readonly|source|\.|shift|return|trap|umask|env|printenv|ps|kill|lsof|clear)$/
/** Readers that write with some options. */
const SOMETIMES_WRITERS = /^(sort|uniq|xxd|[gm]?awk|tree)$/
const WAITING = /^(sleep|wait|read|ping|nc|uvicorn|gunicorn|nodemon)$/
const UNPACKING =
  /^(tar|unzip|zip|7z|(g|b|x)(un)?zip2?|(un)?xz|zstd|patch|rsync|scp|wget|split|protoc|sqlc|tsup)$/
const FORMATTERS = /^(black|isort|rustfmt|dprint|oxfmt|pre-commit|lint-staged|jscodeshift|dos2unix|unix2dos)$/
const PRINTING_FORMATTERS = /^(prettier|gofmt|gofumpt|goimports|clang-format|shfmt|yapf|autopep8)$/
const INSTALLERS =
  /^(npm|pnpm|yarn|bun|pip3?|uv|poetry|pipenv|pdm|bundle|gem|composer|cargo|go|dotnet|pod|mix|flutter)$/
const INSTALLING =
  /^(|i|ci|install|add|remove|rm|uninstall|update|up|upgrade|dedupe|audit|sync|lock|get|mod|tidy|require|restore|pub|pip|version|pkg)$/

const GENERATING =
  /\b((code|type|mock|bind|re)?gen|(re)?generat\w+|scaffold\w*|create|init|new|makemigrations|startapp|codemod)\b/
const FORMATTING = /\b(fmt|format\w*|prettier|prettify|(auto)?fix|spotless apply)\b/
const TESTING = /\b(tests?|specs?|e2e|bench\w*)\b/
const CHECKING = /\b(check|lint|verify|validate|dev|serve|(run)?server|start|watch|preview|wait|sleep)\b/
const FIXING_OPTION = /^--(fix|write|apply|in-place|auto-?correct)(?!-dry)/
const ONLY_CHECKING_OPTION = /^--(check|dry-run|list-different|verify-no-changes|help|version)\b/
const UPDATING_OPTION = /^(-u$|--?(\w+-)?(update|bless|accept)|\w*UPDATE\w*=)/

/** `uv run black .` is `black .`. */
export function withoutRunner(words: readonly string[]): string[] {
  const [name = '', subcommand, ...rest] = words
  if (!RUNS_ANOTHER.test(`${programName(name)} ${subcommand}`)) return [...words]
  const start = rest.findIndex((word) => !word.startsWith('-'))
  return start < 0 ? [...words] : withoutRunner(rest.slice(start))
}

/** The file that an interpreter runs, or the program itself where it is given by a path. */
export function findScriptFile([name = '', ...args]: readonly string[]): string | undefined {
  if (!INTERPRETERS.test(programName(name))) return name.includes('/') ? name : undefined
  if (args.some((arg) => /^(-\w*[ce]|-p|--eval|-)$/.test(arg))) return undefined
  return args.find((arg) => /^[^-].*[./]/.test(arg))
}

/** The script of `package.json` that a package manager may run. */
export function findPackageScript([name = '', ...args]: readonly string[]): string | undefined {
  if (!PACKAGE_MANAGERS.test(programName(name))) return undefined
  return args.find((arg) => !/^(-|run(-script)?$)/.test(arg))
}

/** The words that say what is run: `scripts/genTypes.js` gives "gen types js", and `npm run lint:fix` "npm run lint fix". */
function describe(words: readonly string[]): string {
  const [name = '', ...args] = words
  const subcommands = args.filter((arg) => /^\w[\w:@-]*$/.test(arg)).slice(0, 3)
  return [programName(name), findScriptFile(words)?.split('/').at(-1) ?? '', ...subcommands]
    .join(' ')
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^a-zA-Z\d]+/g, ' ')
    .toLowerCase()
}

export function keepsWords([name = '']: readonly string[]): boolean {
  return /^(prettier|black|gofmt|rustfmt|clang-format|shfmt|oxfmt)$/.test(programName(name))
}

function findGitPurpose(args: readonly string[]): Purpose {
  const { rest } = gitCall(args)
  const [subcommand = ''] = rest
  if (onlyLists(rest) || /^(add|stage|status|diff|log|show|branch|tag|config|remote|init)$/.test(subcommand))
    return 'nothing'
  if (/^(checkout -b|switch -c) \S+$|^reset(?!.* --(hard|merge|keep))/.test(rest.join(' '))) return 'nothing'
  if (subcommand === 'fetch' || subcommand === 'push') return 'wait'
  if (subcommand === 'stash') return 'stash'
  // A commit's hooks may be formatters or tests.
  return subcommand === 'commit' ? 'unknown' : 'generator'
}

function isFixing(program: string, args: readonly string[]): boolean {
  const short = PRINTING_FORMATTERS.test(program)
    ? /^-[wi]$/
    : /^(perl|ruby)$/.test(program)
      ? /^-[\dlnpa]*i/
      : program === 'rubocop' && /^-[aA]$/
  return args.some((arg) => FIXING_OPTION.test(arg) || (short && short.test(arg)))
}

/** `variables` are those that the line sets for this program alone. */
export function findPurpose(words: readonly string[], variables: readonly string[]): Purpose {
  const [name = '', ...args] = words
  const program = programName(name)
  if (program === 'git') return findGitPurpose(args)
  if (WAITING.test(program)) return 'wait'
  if (program === 'curl')
    return args.some((arg) => /^(-[a-zA-Z]*[oO]|--(output|remote-name))/.test(arg)) ? 'unknown' : 'wait'
  if (!name || BUILT_INS.test(program) || readOnlyUses(program, args)) return 'nothing'
  if (isReader(name) && !SOMETIMES_WRITERS.test(program)) return 'nothing'
  if (args.some((arg) => ONLY_CHECKING_OPTION.test(arg))) return 'check'
  if (UNPACKING.test(program)) return 'generator'

  const title = describe(words)
  const check = recognise(words).kind
  const isInTestFolder = /(^|\/)(tests?|spec)\//.test(findScriptFile(words) ?? '')
  if (isFixing(program, args)) return GENERATING.test(title) ? 'generator' : 'formatter'
  if (INSTALLERS.test(program) && INSTALLING.test(args.find((arg) => !arg.startsWith('-')) ?? ''))
    return 'installer'
  if (check === 'tests' || isInTestFolder || (TESTING.test(title) && !GENERATING.test(title))) {
    const isUpdating = [...variables, ...args].some((word) => UPDATING_OPTION.test(word))
    return isUpdating || /\bupdate\b/.test(title) ? 'test-update' : 'check'
  }
  if (GENERATING.test(title)) return 'generator'
  if (PRINTING_FORMATTERS.test(program) || /\bcheck\b/.test(title)) return 'check'
  if (FORMATTERS.test(program) || FORMATTING.test(title)) return 'formatter'
  // A build may write sources, like any other program.
  return (check && check !== 'build') || CHECKING.test(title) ? 'check' : 'unknown'
}

// What each kind of program is known to write, by the path from the project's top.

const LOCK_FILES = /(^|\/)([^/]*[.-]lock(b|\.json|\.yaml)?|go\.sum|npm-shrinkwrap\.json)$/
/** Any build or test may update these lock files. */
const AUTOMATIC_LOCK_FILES = /(^|\/)(Cargo\.lock|go\.sum|uv\.lock)$/
const OUTPUT_FOLDER =
  /^(dist|coverage|htmlcov|test-results|playwright-report|.+\.egg-info|\.(next|nuxt|svelte-kit|turbo|cache|nyc_output|gradle|\w+_cache))$/
/** Some projects keep sources in these folders. */
const POSSIBLE_OUTPUT_FOLDER = /^(build|out|target|obj|bin|lib|tmp)$/
const BY_PRODUCTS = /\.(o|a|so|pyc|class|(js|css|ts)\.map|log|tsbuildinfo|eslintcache|coverage)$/
const INSTALLED_FILES =
  /(^|\/)(package\.json|pnpm-workspace\.yaml|pyproject\.toml|requirements[^/]*\.txt|Pipfile|Gemfile|Cargo\.toml|go\.mod|composer\.json|pubspec\.yaml|[^/]+\.csproj|\.pnp\.\w+)$|(^|\/)(node_modules|vendor|Pods|\.yarn|\.?venv|\.husky)(\/|$)/
const SNAPSHOTS = /[_/-]snapshots_*(\/|$)|\.(snap|golden|ambr)$|(^|\/)(snapshots|golden|baselines|testdata)\//
/** Test files may hold inline snapshots. */
const TEST_FILES = /(^|[/._-])(tests?|specs?|fixtures)([/._-]|$)/i

/** `ignoreRules` is the text of the project's `.gitignore`. */
export function isCheckOutput(file: string, isNew: boolean, ignoreRules: string): boolean {
  const isOutputFolder = (name: string): boolean =>
    OUTPUT_FOLDER.test(name) ||
    (POSSIBLE_OUTPUT_FOLDER.test(name) && new RegExp(`^(\\*\\*)?/?${name}/?\\**$`, 'm').test(ignoreRules))
  if (file.split('/').some(isOutputFolder)) return true
  if (isNew && (LOCK_FILES.test(file) || SNAPSHOTS.test(file))) return true
  return AUTOMATIC_LOCK_FILES.test(file) || BY_PRODUCTS.test(file)
}

export function isInstalled(file: string): boolean {
  return INSTALLED_FILES.test(file) || LOCK_FILES.test(file)
}

export function isUpdatedByTests(file: string, isNew: boolean): boolean {
  return SNAPSHOTS.test(file) || (!isNew && TEST_FILES.test(file))
}

export function isGenerated(file: string): boolean {
  return /(^|[/._-])(gen|generated|pb|pb2)([/._-]|$)/i.test(file)
}
