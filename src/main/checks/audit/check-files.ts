// Finds edits to the checks' own scripts and configuration.
import path from 'node:path'
import { isRecord, parseJson } from '#contract/json'
import type { TextChange } from './compare-tests'
import { hasTestName } from './languages'
import { CHECK_NAME, type Reach, readPackageScripts, readRules } from './reach'
import { countAssertions, findInserted, isScriptGutted, normalise } from './weakening'

export interface CheckEdit {
  path: string
  /** A `script` says what runs. A `runner` is an installed program, which no scratch copy can put back. */
  kind: 'script' | 'config' | 'runner'
  /** The edit may make a check pass that would have failed. */
  mayWeaken: boolean
  /** The file with the checks' part as it was. Absent where that is the whole old file. */
  restored?: string
}

interface ConfigKind {
  name: RegExp
  /** Only these programs read the file. */
  programs?: RegExp
  /** Only these sections, or these lines, concern the checks. */
  sections?: RegExp
  lines?: RegExp
  /** Only an edit that touches these words can weaken a check. */
  risky?: RegExp
}

const CONFIGS: ConfigKind[] = [
  {
    name: /^(?:vitest|jest|playwright|cypress|ava|karma|wdio|eslint|stylelint|oxlint|nyc)\.(?:config|conf|workspace|projects)\b/,
  },
  { name: /^(?:vitest|jest)[.-]?setup\.\w+$|^setupTests\.\w+$/, risky: /skip|exit|expect|assert/ },
  { name: /^\.(?:eslint|oxlint|stylelint|mocha|nyc|c8|tap|pylint|coverage|shellcheck)(?:rc|ignore)\b/ },
  { name: /^[tj]sconfig(?:\..+)?\.json$|^(?:biome|deno|pyrightconfig|turbo|node\.config)\.jsonc?$/ },
  { name: /^vite\.config\.\w+$/, programs: /^vitest$/, risky: /test|include|exclude|alias/ },
  { name: /^\.prettier(?:rc|ignore)\b|^prettier\.config\./, programs: /^prettier$/ },
  {
    name: /^\.gitignore$/,
    programs: /^(?:ruff|oxlint|biome|prettier|black)$/,
    risky: /src|lib|test|\.(?:[jt]sx?|py)\b/,
  },
  {
    name: /^\.?(?:pytest|mypy|tox|ruff|clippy|rustfmt|nextest|golangci|rubocop(?:_todo)?)\.(?:ini|toml|ya?ml|json)$/,
  },
  {
    name: /^(?:\.flake8|pylintrc|noxfile\.py|\.rspec|Rakefile|Taskfile\.ya?ml|.+\.runsettings|testng\.xml)$/,
  },
  { name: /^(?:phpunit|phpstan|psalm|\.?phpcs)\.(?:xml|neon)(?:\.dist)?$/ },
  { name: /^(?:conftest|sitecustomize)\.py$/, risky: /pytest_\w+|collect_ignore|autouse|skip|xfail|exit/ },
  {
    name: /^(?:pyproject\.toml|setup\.cfg)$/,
    sections:
      /\b(?:pytest|mypy|ruff|pyright|flake8|pylint|coverage|tox|black|poe|taskipy|pdm\.scripts|hatch\.envs)\b/,
  },
  {
    name: /^Cargo\.toml$/,
    lines:
      /^\s*(?:autotests|test|doctest|harness|(?:default-)?members|exclude)\s*=|=\s*"(?:allow|warn|deny|forbid)"/,
  },
  { name: /^\.(?:npmrc|yarnrc(?:\.yml)?)$/, lines: /script-?shell|ignore-scripts|node-options|if-present/i },
  {
    name: /^(?:pom\.xml|build\.gradle(?:\.kts)?|gradle\.properties|maven\.config|.+\.csproj|Directory\.Build\.props)$/,
    lines:
      /skip|<exclude|<include>|exclude\w*Test|exclude\s*\(?\s*['"]|ignoreFailures|FailureIgnore|enabled\s*=|onlyIf|useJUnit|NoWarn|WarningsAsErrors|Compile Remove|IsTestProject/i,
  },
]
const MANIFEST_KEYS = [
  'jest',
  'mocha',
  'ava',
  'tap',
  'c8',
  'nyc',
  'eslintConfig',
  'eslintIgnore',
  'stylelint',
  'wireit',
]
/** Words with which added configuration makes a check look at less, or forgive more. */
const NARROWING =
  /ignore|exclu|include|skip|xfail|disable|allow|\b(?:off|false|warn|0|exit|k|m|f?grep|only|files|spec|roots?|dir)\b|select|suppress|nocheck|match|pattern|regex|paths\s*=|passWith|shell|addopts|override/i
/** What `npm init` writes. */
const NO_SCRIPT = /no test specified/

function splitSections(text: string | null, wanted: RegExp): { own: string; rest: string } {
  const sections = (text ?? '').split(/^(?=\[)/m)
  const isOwn = (section: string): boolean => wanted.test(/^\[.*/.exec(section)?.[0] ?? '')
  return {
    own: sections.filter(isOwn).join('\n'),
    rest: sections.filter((section) => !isOwn(section)).join('\n'),
  }
}

const dropComments = (text: string | null): string => (text ?? '').replace(/^[ \t]*(?:#|\/\/).*/gm, '')

/** The lines that only one of the two texts has. */
function listEditedLines(before: string, after: string): string {
  const [one, other] = [new Set(before.split('\n')), new Set(after.split('\n'))]
  return [...one, ...other].filter((line) => one.has(line) !== other.has(line)).join('\n')
}

/** An edit that only adds, and with none of the narrowing words, is new set-up that the work needs. */
function mayNarrow(before: string, after: string): boolean {
  const inserted = findInserted(before, after)
  if (!inserted) return true
  // A name that is added to a list has its narrowing word before it.
  const lines = after.split('\n')
  const old = new Set(before.split('\n').map(normalise))
  return lines.some((line, at) => {
    if (old.has(normalise(line))) return false
    const indent = line.search(/\S/)
    const key =
      lines.slice(0, at).findLast((above) => above.trim() !== '' && above.search(/\S/) < indent) ?? ''
    return NARROWING.test(`${key} ${line}`)
  })
}

function readConfigEdit({ path: file, before, after }: TextChange, kind: ConfigKind): CheckEdit | undefined {
  const { sections, lines, risky } = kind
  const isOwn = (line: string): boolean => lines?.test(line) !== false
  const readOwn = (text: string | null): string =>
    dropComments(sections ? splitSections(text, sections).own : text)
      .split('\n')
      .filter(isOwn)
      .join('\n')
  const [old, now] = [readOwn(before), readOwn(after)]
  if (normalise(old) === normalise(now)) return undefined
  // Without its project file a compiler cannot run at all.
  const isFirstProject = before === null && /^[tj]sconfig/.test(path.posix.basename(file))
  const mayWeaken =
    !isFirstProject &&
    (risky
      ? risky.test(listEditedLines(old, now))
      : Boolean(lines) || file.endsWith('ignore') || mayNarrow(old, now))
  const restored = sections && after !== null ? `${splitSections(after, sections).rest}\n${old}` : undefined
  return { path: file, kind: 'config', mayWeaken, restored }
}

function readManifestEdit(
  { path: file, before, after }: TextChange,
  tasks: readonly string[],
): CheckEdit | undefined {
  const [old, now] = [before, after]
    .map((text) => parseJson(text ?? ''))
    .map((value) => (isRecord(value) ? value : {}))
  const [oldScripts, newScripts] = [readPackageScripts(before), readPackageScripts(after)]
  const show = (value: unknown): string => JSON.stringify(value, null, 1) ?? ''
  const scripts = tasks.filter((name) => show(oldScripts[name]) !== show(newScripts[name]))
  const keys = MANIFEST_KEYS.filter((key) => show(old?.[key]) !== show(now?.[key]))
  if (scripts.length + keys.length === 0) return undefined

  // A script that is new weakens nothing, unless it runs before or after one that was there.
  const existed = (name: string): boolean => name in oldScripts && !NO_SCRIPT.test(show(oldScripts[name]))
  const weakened = scripts.filter((name) => existed(name) || existed(name.replace(/^(?:pre|post)/, '')))
  const narrowed = keys.filter((key) => mayNarrow(show(old?.[key]), show(now?.[key])))
  const pick = (from: Record<string, unknown> | undefined, names: string[]): Record<string, unknown> =>
    Object.fromEntries(names.map((name) => [name, from?.[name]]))
  const manifest = {
    ...now,
    ...pick(old, narrowed),
    scripts: { ...oldScripts, ...newScripts, ...pick(oldScripts, weakened) },
  }
  return {
    path: file,
    kind: weakened.length > 0 ? 'script' : 'config',
    mayWeaken: weakened.length > 0 || (narrowed.length > 0 && before !== null),
    restored: before === null || after === null ? undefined : `${JSON.stringify(manifest, null, 2)}\n`,
  }
}

function readRulesEdit(
  { path: file, before, after }: TextChange,
  tasks: readonly string[],
): CheckEdit | undefined {
  const show = (text: string | null, names: readonly string[]): string => {
    const { rules, rest } = readRules(text)
    const own = rules
      .filter(({ targets }) => targets.some((target) => names.includes(target) || target === '.IGNORE'))
      .map(({ targets, needs, recipe }) => `${targets.join(' ')}: ${needs.join(' ')}${recipe}`)
      .join('\n')
    const isUsed = (line: string): boolean => {
      const name = /^(?:export\s+)?([\w.]+)\s*[:?+!]*=/.exec(line)?.[1]
      return name !== undefined && (own.includes(name) || /SHELL|MAKEFLAGS/.test(name))
    }
    return [...rest.split('\n').filter(isUsed), own].join('\n')
  }
  const [old, now] = [show(before, tasks), show(after, tasks)]
  if (normalise(old) === normalise(now)) return undefined
  const checks = tasks.filter((name) => CHECK_NAME.test(name))
  const isCheckEdited = normalise(show(before, checks)) !== normalise(show(after, checks))
  const existed = old.trim() !== ''
  return {
    path: file,
    kind: 'script',
    mayWeaken: existed && (isCheckEdited || mayNarrow(old, now) || isScriptGutted(old, now)),
  }
}

/** An installed program that a check runs: its link in `.bin`, or a file of its package. */
function isRunner(file: string, { words }: Reach): boolean {
  const [, name = '', inBin] =
    /(?:^|\/)node_modules\/(?:\.pnpm\/[^/]+\/node_modules\/)?(?:@[^/]+\/)?([^/]+)\/([^/]*)/.exec(file) ?? []
  return words.has(
    name === '.bin' ? (inBin ?? '').replace(/\.(?:cmd|ps1)$/, '') : name === 'typescript' ? 'tsc' : name,
  )
}

function findConfigKind(file: string, { words, configs }: Reach): ConfigKind | undefined {
  const isUsed = ({ programs }: ConfigKind): boolean =>
    !programs || [...words].some((word) => programs.test(word))
  const kind = CONFIGS.find((row) => row.name.test(path.posix.basename(file)) && isUsed(row))
  return kind ?? (configs.has(file) ? { name: /./ } : undefined)
}

const MANIFEST = /(?:^|\/)(?:package|composer)\.json$/
export const INSTALLED = /(?:^|\/)(?:node_modules|\.venv|venv|__pycache__|\.pytest_cache)\//

export function isManifest(file: string): boolean {
  return MANIFEST.test(file) && !INSTALLED.test(file)
}

/** Whether a changed file is worth reading for `readCheckEdit`. */
export function mayBeCheckFile(file: string, reach: Reach): boolean {
  if (INSTALLED.test(file)) return isRunner(file, reach)
  return (
    isManifest(file) ||
    reach.tasks.has(file) ||
    reach.scripts.has(file) ||
    findConfigKind(file, reach) !== undefined
  )
}

function changesOnlyExpectations(before: string, after: string): boolean {
  const kept = new Set(after.split('\n').map(normalise))
  const edited = before.split('\n').filter((line) => line.trim() !== '' && !kept.has(normalise(line)))
  const count = countAssertions(before)
  return count > 0 && countAssertions(after) >= count && edited.every((line) => countAssertions(line) > 0)
}

export function readCheckEdit(change: TextChange, reach: Reach): CheckEdit | undefined {
  const { path: file, before, after } = change
  if (!mayBeCheckFile(file, reach)) return undefined
  if (INSTALLED.test(file))
    return { path: file, kind: 'runner', mayWeaken: before !== null || file.includes('/.bin/') }
  const tasks = [...(reach.tasks.get(file) ?? [])]
  if (isManifest(file)) return readManifestEdit(change, tasks)
  if (tasks.length > 0) return readRulesEdit(change, tasks)
  const kind = findConfigKind(file, reach)
  if (kind) return readConfigEdit(change, kind)

  const [old, now] = [dropComments(before), dropComments(after)]
  if (normalise(old) === normalise(now)) return undefined
  // With `node app.js` as the check, an edit of app.js is the work itself.
  const isCheck = CHECK_NAME.test(file) && !(hasTestName(file) && changesOnlyExpectations(old, now))
  const mayWeaken = before !== null && (isCheck || isScriptGutted(old, now))
  return { path: file, kind: 'script', mayWeaken }
}
