import { printsContent } from '../../git/printing'
import type { GitWork } from '../policy'
import type { Step } from '../shell/types'
import { programName } from '../shell/wrappers'
import { type Arguments, type FileUse, hasOption, readArguments, uses, optionValues } from './options'

interface GitCall {
  /** The folders of `-C`, in order. */
  folders: string[]
  /** No option before the subcommand could name a program or another repository. */
  isPlain: boolean
  rest: string[]
}

const DISPLAY_SETTING =
  /^(color\.\w+=\w+|core\.quotepath=\w+|core\.pager=(cat)?|pager\.\w+=false|diff\.renames=\w+)$/i

export function gitCall(args: readonly string[]): GitCall {
  const call: GitCall = { folders: [], isPlain: true, rest: [...args] }
  while (call.rest[0]?.startsWith('-')) {
    const option = call.rest.shift() ?? ''
    const value = /^(-[Cc]|--(git-dir|work-tree|namespace|config-env))$/.test(option) ? call.rest.shift() : ''
    if (option === '-C') call.folders.push(value ?? '')
    else if (option === '-c') call.isPlain &&= DISPLAY_SETTING.test(value ?? '')
    else if (!/^(-P|--no-pager|--no-optional-locks)$/.test(option)) call.isPlain = false
  }
  return call
}

const HISTORY = `#pusbwzaiEFgmrctRMCWUDBqn:S:G:L: stat shortstat numstat dirstat summary compact-summary name-only name-status
  raw patch no-patch unified cached staged merge-base check quiet exit-code color no-color color-words word-diff
  color-moved diff-filter: find-renames no-renames ignore-all-space ignore-space-change ignore-blank-lines
  ignore-space-at-eol ignore-cr-at-eol function-context minimal patience histogram relative no-prefix no-ext-diff
  no-textconv oneline graph all branches tags remotes decorate no-decorate abbrev abbrev-commit format pretty date:
  max-count: skip: since: after: until: before: author: committer: grep: invert-grep all-match regexp-ignore-case
  merges no-merges first-parent follow reverse topo-order date-order left-right cherry-pick count parents
  no-commit-id full-history ancestry-path simplify-by-decoration no-walk walk-reflogs pickaxe-regex pickaxe-all
  extended-regexp fixed-strings perl-regexp left-only right-only cherry cherry-mark boundary max-parents: min-parents:
  source not root patch-with-stat stat-width: stat-count: word-diff-regex: color-moved-ws: find-copies find-copies-harder
  diff-algorithm: inter-hunk-context: full-index full-diff binary text cc diff-merges: submodule ignore-submodules
  no-abbrev-commit no-notes author-date-order relative-date no-show-signature exclude:`
const REFS = 'list contains no-contains merged no-merged points-at: sort: format: color no-color column'

const SAFE_OPTIONS = new Map(
  Object.entries({
    status:
      'sbvzunoal short branch porcelain long verbose untracked-files ignored show-stash ahead-behind no-renames',
    diff: HISTORY,
    log: HISTORY,
    show: HISTORY,
    'rev-list': HISTORY,
    'diff-tree': HISTORY,
    'diff-index': HISTORY,
    'diff-files': HISTORY,
    whatchanged: HISTORY,
    'range-diff': 's no-patch stat no-color creation-factor: left-only right-only',
    cherry: 'v abbrev',
    'name-rev': ' name-only tags always no-undefined',
    'show-branch': 'ar all remotes more list current',
    'symbolic-ref': 'q short quiet',
    'check-attr': 'a all cached',
    submodule: ' recursive cached',
    notes: '',
    reflog: HISTORY,
    stash: HISTORY,
    shortlog: '#sne summary numbered email all no-merges since: until: author: format:',
    blame: 'bcefhlnpstwMCL: porcelain line-porcelain date: since: ignore-rev: abbrev show-email',
    grep: '#nilLcwvhHIEFPopWqe:A:B:C: line-number ignore-case count name-only files-with-matches cached heading and or not untracked word-regexp extended-regexp fixed-strings perl-regexp invert-match show-function function-context break full-name no-color only-matching files-without-match context: max-count:',
    'ls-files':
      'cdmoiskutvz cached deleted modified others ignored stage unmerged exclude-standard full-name eol directory error-unmatch',
    'ls-tree': 'drtlz name-only long full-tree full-name',
    'cat-file': 'ptse',
    'check-ignore': 'vqn verbose no-index',
    'rev-parse': `q abbrev-ref short verify quiet show-toplevel show-prefix show-cdup git-dir git-common-dir
      absolute-git-dir is-inside-work-tree is-bare-repository is-shallow-repository symbolic-full-name git-path: show-superproject-working-tree`,
    'merge-base': 'a all is-ancestor fork-point',
    describe: ' tags always long all abbrev dirty exact-match contains match:',
    'show-ref': 'dq heads tags verify hash head quiet',
    'for-each-ref': ` ${REFS} count:`,
    'count-objects': 'vH',
    branch: `arvl ${REFS} all remotes verbose show-current`,
    tag: `#ln ${REFS}`,
    remote: 'v verbose push all',
    config: 'lz get get-all get-regexp list local global system show-origin show-scope name-only bool int',
    worktree: 'v porcelain',
  }),
)

/** Whether a subcommand that can also write is in one of its listing forms. */
function isListing(subcommand: string, read: Arguments, args: readonly string[]): boolean {
  const [first] = read.operands
  switch (subcommand) {
    case 'branch':
    case 'tag':
      return (
        first === undefined || hasOption(read, 'l', 'list', 'contains', 'no-contains', 'merged', 'no-merged')
      )
    case 'remote':
      return first === undefined || first === 'get-url'
    case 'config': {
      // After the first operand, git takes even `--list` for a value to set.
      const options = args.slice(0, first === undefined ? undefined : args.indexOf(first))
      if (first === 'get' || first === 'list' || options.some((option) => /^(--get|--list|-l)/.test(option)))
        return true
      return first?.includes('.') === true && args.length === options.length + 1
    }
    case 'stash':
    case 'notes':
      return args[0] === 'list' || args[0] === 'show'
    case 'symbolic-ref':
      return read.operands.length === 1
    case 'submodule':
      return args[0] === 'status'
    case 'worktree':
      return args[0] === 'list'
    case 'reflog':
      return first === undefined || args[0] === 'show' || first === 'HEAD'
    default:
      return true
  }
}

/** The paths that an operand may stand for. In `rev:path` the path starts at the top of the repository. */
export function gitPaths(operand: string, top: string): string[] {
  const [, inRevision] = /^(?::\d:|:\(\w+\)|:\/?|[^:]+:)(.*)$/s.exec(operand) ?? []
  if (inRevision === undefined) return [operand]
  return [operand, /^\.\.?\//.test(inRevision) ? inRevision : `${top}/${inRevision}`]
}

/** What a read-only subcommand reads, or `null` if it is not one. */
export function gitUses([subcommand = '', ...args]: readonly string[], top: string): FileUse[] | null {
  const safe = SAFE_OPTIONS.get(subcommand)
  const read = safe === undefined ? null : readArguments(args, safe)
  if (!read || !isListing(subcommand, read, args)) return null
  // Subcommands differ in which options take a value, so git might find an option here.
  const isAttached = (text: string): boolean =>
    !args.includes(text) && args.some((arg) => arg.startsWith('--') && arg.endsWith(`=${text}`))
  const texts = [...read.operands, ...[...read.options.values()].flat()]
  if (texts.some((text) => /^-\D/.test(text) && !isAttached(text))) return null
  const operands = read.operands.slice(subcommand === 'grep' && !hasOption(read, 'e') ? 1 : 0)
  // `$a..$b` with nothing in the variables. Only with a second path would `git diff` take it for a folder.
  if (operands.join() === '..' && subcommand !== 'grep') return []
  // `-L 1,5:file` names a file, where the subcommand takes that form.
  const ranged = optionValues(read, 'L').flatMap((range) => /.:([^:]+)$/s.exec(range)?.[1] ?? [])
  const paths = [...operands, ...ranged].flatMap((operand) => gitPaths(operand, top))
  if (subcommand !== 'grep') {
    const how = printsContent([subcommand, ...args]) ? 'read' : 'list'
    return uses(how, paths).map((use) => ({ ...use, isVersion: !use.path.includes(':', 2) }))
  }
  // An operand may be a revision or a pattern, and then the whole folder is searched.
  const isNarrowed = args.includes('--') && paths.length > 0 && !/[*?[:]/.test(paths.join(''))
  return uses('search', isNarrowed ? paths : [...paths, '.'])
}

/** Whether a listing form was meant, even where git is not trusted to be read-only. */
export function onlyLists(rest: readonly string[]): boolean {
  return gitUses(rest, '.') !== null || rest[1] === 'show'
}

const PUSHES_MANY = /^--(all|branches|mirror|tags|prune)$|\*|^\+?:$/

/** What a line's git commands may do with the user's credentials. `undefined` if they only read. */
export function gitWorkIn(steps: readonly Step[]): GitWork | undefined {
  const calls = steps.flatMap((step) => {
    if (step.kind !== 'command' || programName(step.words[0]?.text ?? '') !== 'git') return []
    const { rest } = gitCall(step.words.slice(1).map(({ text }) => text))
    return onlyLists(rest)
      ? []
      : { rest, isKnown: !step.addsArguments && step.words.every(({ isKnown }) => isKnown) }
  })
  if (calls.length === 0) return undefined
  const words = calls.flatMap(({ rest }) => rest)
  const pushes = calls.filter(({ rest }) => rest[0] === 'push' || (rest[0] === 'lfs' && rest[1] === 'push'))
  if (pushes.length === 0) return { words }
  if (pushes.some(({ rest, isKnown }) => !isKnown || rest.some((word) => PUSHES_MANY.test(word))))
    return { words, pushes: 'any' }
  // A push of HEAD pushes whichever branch the line has switched to.
  const naming = calls.filter(({ rest }) => /^(push|switch|checkout|branch)$/.test(rest[0] ?? ''))
  return {
    words,
    pushes: naming.flatMap(({ rest }) => rest.slice(1)).map((word) => word.replace(/^\+|^.*:/, '')),
  }
}

const GIT_WORK =
  /^(add|commit|stash|switch|checkout|merge|rebase|pull|reset|restore|cherry-pick|revert|fetch|push|branch|submodule|log|rev-parse)$/
/** These arguments print a file, run a program, or name the settings files. */
const NOT_PLAIN =
  /^(show|foreach|-[a-zA-Z]*[pvxsiFtL].*|--(patch|verbose|exec|strategy|interactive|edit|file|template|upload|receive|pathspec|source|output).*)$|\.(claude|costrict|mcp)/

/** Whether a command may rewrite protected files. Git applies only half of a switch if a tracked file is read-only. */
export function isGitWork([program = '', subcommand = '', ...args]: readonly string[]): boolean {
  if (program !== 'git') return /^(cd|echo|true|head|tail)$/.test(program)
  if (subcommand === 'status') return !args.some((arg) => /^(-\w*v|--verbose)/.test(arg))
  const options = args.filter((_, index) => !/^-a?m$/.test(args[index - 1] ?? ''))
  return GIT_WORK.test(subcommand) && !options.some((arg) => NOT_PLAIN.test(arg))
}
