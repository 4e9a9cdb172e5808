import path from 'node:path'
import { gitCall } from './git'
import { hasOption, orHere, readArguments, optionValues } from './options'
import { findFolders, searchArguments } from './read-only'

export type Output =
  /** Lines of digits, commit ids or names of refs. `numbered` lines begin with a line number and a colon. */
  | { kind: 'numbers' | 'commits' | 'refs' | 'numbered' }
  /** Paths under `folders`. `isOnDisk`: they come from the disk, and not from git's records. */
  | { kind: 'paths'; folders: string[]; isOnDisk: boolean; isBare?: boolean }
  | { kind: 'exactly'; text: string }
  /** Some of the lines of the command's input. */
  | { kind: 'filter' | 'first-field' }
  | { kind: 'text' }

const TEXT: Output = { kind: 'text' }
/** `xargs` and `read` would take these characters out of a name. */
const UNQUOTED = /['"\\\n]|^\s/

/** Options that choose what is listed, and leave the form of each line alone. */
const SELECTING =
  /^(-\d+|-[nrzM]|-n\d+|-[SG].+|--|--(cached|staged|merge-base|no-merges|merges|first-parent|reverse|all|follow|no-renames|no-commit-id)|--(diff-filter|max-count|since|until|author|grep|sort)=.*)$/s

function gitOutput(args: readonly string[]): Output {
  const { folders, rest } = gitCall(args)
  const [subcommand, ...given] = rest
  const options = given.filter((arg) => arg.startsWith('-') && !SELECTING.test(arg))
  if (subcommand === 'tag' && given.some((arg) => arg.startsWith('-n'))) return TEXT
  const form = [subcommand, ...options].join(' ')
  if (/^rev-list --count$/.test(form)) return { kind: 'numbers' }
  if (/^(merge-base( --fork-point)?|rev-list|log --(format=|pretty=(t?format:)?)%[hH])$/.test(form))
    return { kind: 'commits' }
  // Without `--verify`, `rev-parse` also prints an argument that is not a revision.
  const isRevisions =
    !given.includes('--') && given.every((arg) => /^[\w@-][\w@{}~^/.-]*$/.test(arg) && !arg.includes('..'))
  if (/^rev-parse( (--short(=\d+)?|--verify|-q|--quiet))*$/.test(form) && isRevisions) {
    return given.every((arg) => /^(-|(HEAD|main|master|origin\/\w+)[~^\d]*$)/.test(arg)) ||
      form.includes('--verify')
      ? { kind: 'commits' }
      : { kind: 'refs' }
  }
  if (
    /^(branch --show-current|symbolic-ref( --short)?|describe( --(tags|abbrev=0|always))*|tag( -l| --list)?|(for-each-ref|branch) --format=%\(refname(:short)?\))$/.test(
      form,
    ) ||
    (/^rev-parse --abbrev-ref( --symbolic-full-name)?$/.test(form) && isRevisions)
  )
    return { kind: 'refs' }
  const isListing =
    /^((diff|diff-tree|ls-tree) --name-only|ls-files( (-[mocd]+|--(others|modified|exclude-standard)))*|grep( -[iwEF]+)* -[iwEF]*l[iwEF]*( -[iwEF]+)*)$/.test(
      form,
    ) ||
    /^show (--name-only --(format=|pretty=(format:)?)|--(format=|pretty=(format:)?) --name-only)$/.test(form)
  if (!isListing || given.some((arg) => arg.includes('../') || arg.startsWith(':/'))) return TEXT
  return { kind: 'paths', folders: orHere(folders.slice(-1)), isOnDisk: false, isBare: true }
}

/** Options that choose what a search finds, and leave the form of each line alone. */
const MATCHING =
  /^([EFPSiwxvesmgtT]|regexp|ignore-case|invert-match|include|exclude(-dir)?|glob|type|hidden)$/

function searchOutput(program: string, args: readonly string[], isFed: boolean): Output {
  const search = searchArguments(program, args)
  if (!search) return TEXT
  const { read, files, isRecursive } = search
  const shaping = [...read.options.keys()].filter((name) => !MATCHING.test(name))
  const form = shaping.filter((name) => program === 'rg' || !/^([rRI]|recursive)$/.test(name)).join(' ')
  const isSingle = isRecursive ? program === 'rg' && isFed && files.length === 0 : files.length <= 1
  const listsFiles = /^(l|L|files|files-with(out)?-match(es)?)( (Z|0|null))?$/.test(form)
  if (listsFiles && (files.length > 0 || isRecursive))
    return { kind: 'paths', folders: orHere(files), isOnDisk: true }
  if (form === 'c' && isSingle) return { kind: 'numbers' }
  if (form === 'n' && isSingle) return { kind: 'numbered' }
  return form === '' && isSingle && files.length === 0 ? { kind: 'filter' } : TEXT
}

function filterOutput(args: readonly string[], safe: string): Output {
  return readArguments(args, safe)?.operands.length === 0 ? { kind: 'filter' } : TEXT
}

function programOutput([program = '', ...args]: readonly string[], isFed: boolean): Output {
  switch (program) {
    case 'git':
      return gitOutput(args)
    case 'grep':
    case 'egrep':
    case 'rg':
      return searchOutput(program, args, isFed)
    case 'find':
      return args.some((arg) => /^-(printf|ls|exec.*|ok.*)$/.test(arg))
        ? TEXT
        : { kind: 'paths', folders: findFolders(args), isOnDisk: true }
    case 'ls': {
      const read = readArguments(args, '1AdtrS')
      return read ? { kind: 'paths', folders: orHere(read.operands), isOnDisk: true, isBare: true } : TEXT
    }
    case 'wc':
      return /^-[lcw]$/.test(args.join(' ')) ? { kind: 'numbers' } : TEXT
    case 'seq':
      return args.every((arg) => /^\d+$/.test(arg)) ? { kind: 'numbers' } : TEXT
    case 'head':
    case 'tail':
      return filterOutput(args, '#n:')
    case 'sort':
      return filterOutput(args, 'urnVfz')
    case 'uniq':
      return filterOutput(args, 'du')
    case 'cut': {
      const read = readArguments(args, 'd:f:')
      const isFirst = read && hasOption(read, 'd') && optionValues(read, 'd', 'f').join('') === ':1'
      return isFirst && read.operands.length === 0 ? { kind: 'first-field' } : TEXT
    }
    case 'basename':
    case 'dirname': {
      const [file, suffix, ...more] = args
      if (!file || file.startsWith('-') || more.length > 0 || (suffix && program === 'dirname')) return TEXT
      const text = program === 'dirname' ? path.posix.dirname(file) : path.posix.basename(file, suffix)
      return text ? { kind: 'exactly', text } : TEXT
    }
    default:
      return TEXT
  }
}

/** `isFed`: the command reads from a pipe. An unknown command may print any text. */
export function predictOutput(words: readonly string[], isFed: boolean): Output {
  const output = programOutput(words, isFed)
  const echoed = output.kind === 'paths' ? output.folders : output.kind === 'exactly' ? [output.text] : []
  return echoed.some((text) => UNQUOTED.test(text)) ? TEXT : output
}
