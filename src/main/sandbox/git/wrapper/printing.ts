import { realpath } from 'node:fs/promises'
import path from 'node:path'
import { onlySummarises, printsContent } from '../../../git/printing'
import { isInside } from '../../../system/fs/paths'
import { tryLstat } from '../../../system/fs/probe'
import { HIDDEN_VARIABLE, type HiddenFromGit } from '../protocol'
import { findHiddenFiles } from './hidden-files'
import type { RealGit } from './programs'

const MAX_NAMED = 5
const WALKS_HISTORY = /^(log|whatchanged|reflog|show|format-patch)$/
const TAKES_PATHS = /^(diff(-tree|-index|-files)?|grep|archive)$/
const WHY = 'A rule denies reading that, or it is a .env file or a key, which has to be read by its name'

interface GitObject {
  name: string
  id: string
  type: string
  isEmpty: boolean
}

/** Taken out of the environment, since git's hooks and its calls of itself need whole answers. */
const hiddenFromGit = process.env[HIDDEN_VARIABLE]
delete process.env[HIDDEN_VARIABLE]

async function resolveObjects(git: RealGit, operands: readonly string[]): Promise<GitObject[]> {
  const parts = operands.flatMap((operand) => [operand, ...operand.split(/\.\.\.?(?!\/)/)])
  const revisions = parts.flatMap((part) => [part, part.replace(/^\^|\^[!@]$/, '').replace(/(?<=.):.*/s, '')])
  const names = [...new Set([...revisions, 'HEAD'])].filter((name) => /^[^\n]+$/.test(name))
  const describeAll = async (batch: string[]): Promise<GitObject[]> => {
    const input = batch.map((name) => `${name}${name.includes(':') ? '' : '^{}'}\n`).join('')
    return (await git.query(['cat-file', '--batch-check'], input)).split('\n').flatMap((line, index) => {
      const [, id, type = '', size] = /^([\da-f]+) (blob|tree|commit) (\d+)$/.exec(line) ?? []
      return id ? { name: batch[index] ?? '', id, type, isEmpty: size === '0' } : []
    })
  }
  // One bad name, such as a path outside the repository, ends the whole batch.
  return describeAll(names).catch(async () =>
    (await Promise.all(names.map((name) => describeAll([name]).catch(() => [])))).flat(),
  )
}

function describe(names: readonly string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : ''
  return `${names.slice(0, MAX_NAMED).join(', ')}${more}`
}

/** One call of git that may print what files hold. */
class PrintingCall {
  readonly subcommand: string
  /** The arguments before and after `--`. */
  readonly head: string[]
  readonly tail: string[]
  readonly operands: string[]

  constructor(
    private readonly git: RealGit,
    private readonly args: readonly string[],
    private readonly folder: { top: string; prefix: string },
  ) {
    const end = args.includes('--') ? args.indexOf('--') : args.length
    this.subcommand = args[0] ?? ''
    this.head = args.slice(1, end)
    this.tail = args.slice(end + 1)
    this.operands = this.head.filter((arg) => !arg.startsWith('-'))
  }

  has(option: RegExp): boolean {
    return this.head.some((arg) => option.test(arg))
  }

  async withoutHidden(hidden: HiddenFromGit): Promise<readonly string[]> {
    const { git, subcommand, args } = this
    const objects = await resolveObjects(git, this.operands)
    const blobs = objects.filter(({ type, isEmpty }) => type === 'blob' && !isEmpty)
    const revisions = objects.filter(({ type }) => type !== 'blob')
    const isPresentOnly =
      /^(diff|grep|status)$/.test(subcommand) && objects.every(({ name }) => name === 'HEAD')
    const found = await findHiddenFiles(git, this.folder.top, hidden, {
      revisions: [...new Set(revisions.map(({ id }) => id))],
      history: blobs.some(({ name }) => !name.includes(':')) ? 'all' : isPresentOnly ? 'none' : 'recent',
      untracked: this.has(/^--(untracked|no-index)$/),
    })
    if (found.exclusions.length === 0) return args

    const refuse = (advice: string): never => {
      throw new Error(
        `git ${subcommand} was not run: it could print ${describe([...found.names])}. ${WHY}. ${advice}`.trim(),
      )
    }
    if (blobs.some(({ id }) => found.blobs.has(id))) refuse('')
    if (subcommand === 'show' && blobs.length === this.operands.length && blobs.length > 0) return args
    if (subcommand === 'cat-file' && !this.has(/^--batch(?!-check)/)) return args
    if (subcommand === 'show' && onlySummarises(this.head)) return args
    if (subcommand === 'diff' && (blobs.length > 0 || (await this.comparesOutside()))) return args
    if (
      /^(blame|annotate)$/.test(subcommand) ||
      (WALKS_HISTORY.test(subcommand) && this.has(/^(--follow$|-L)/))
    )
      return (await this.followed()).some((name) => found.names.has(name)) ? refuse('') : args

    // The paths of a subfolder's tree do not start at the top, so the pathspecs would miss them.
    const isSubtree = ({ name, type, isEmpty }: GitObject): boolean =>
      type === 'tree' && !isEmpty && !/(\^\{tree\}|:)$/.test(name)
    const walks = WALKS_HISTORY.test(subcommand)
    if (!walks && (!TAKES_PATHS.test(subcommand) || objects.some(isSubtree)))
      return found.names.size === 0
        ? args
        : refuse('Use git diff, git show or git log -p with commits, which leave that out.')

    const left = await this.leftOut(found.names)
    if (left.length > 0)
      process.stderr.write(`note: ${describe(left)} ${left.length > 1 ? 'are' : 'is'} left out. ${WHY}.\n`)
    const [action = '', ...rest] = args
    const isShown = subcommand === 'reflog' && rest[0] === 'show' ? rest.splice(0, 1) : []
    // Without paths of its own, the command still has to list every commit.
    const everyCommit = walks && !(await this.namesPaths(objects)) ? ['--full-history', '--sparse'] : []
    // The first exclusion is given twice, in case the last option lacks its value and takes that exclusion.
    return [action, ...isShown, ...everyCommit, ...rest, ...found.exclusions.slice(0, 1), ...found.exclusions]
  }

  /** The hidden files that the output lacks. For more than one diff, that would take too long to find out. */
  private async leftOut(names: ReadonlySet<string>): Promise<string[]> {
    if (!/^(diff|show)$/.test(this.subcommand)) return this.subcommand === 'grep' ? [] : [...names]
    const format = this.subcommand === 'show' ? ['--format='] : []
    const options = ['--name-only', '-z', ...format, ...this.args.slice(1)]
    const listing = await this.git.read(this.subcommand, ...options)
    return listing.split(/[\0\n]/).filter((name) => names.has(name))
  }

  private fromTop(name: string): string {
    return path.relative(this.folder.top, path.resolve(this.folder.top, this.folder.prefix, name))
  }

  private async namesPaths(objects: readonly GitObject[]): Promise<boolean> {
    if (this.args.includes('--')) return this.tail.length > 0
    const others = this.operands.filter((operand) => !objects.some(({ name }) => name === operand))
    const onDisk = others.map((name) => tryLstat(path.join(this.folder.top, this.fromTop(name))))
    return (await Promise.all(onDisk)).some(Boolean) || others.some((name) => /^:|\*/.test(name))
  }

  /** Such a diff is between two files on the disk, which were judged by their names. */
  private async comparesOutside(): Promise<boolean> {
    const { top } = this.folder
    const files = [...this.operands, ...this.tail].map((name) => path.resolve(top, this.fromTop(name)))
    return this.has(/^--no-index$/) || (files.length === 2 && files.some((file) => !isInside(top, file)))
  }

  /** The files that the call names. For a log, also the names that they had before. */
  private async followed(): Promise<string[]> {
    const ranged = this.head.flatMap((arg) => /.:([^:]+)$/s.exec(arg)?.[1] ?? [])
    const names = [...this.operands, ...this.tail, ...ranged].map((name) => this.fromTop(name))
    const earlier = (WALKS_HISTORY.test(this.subcommand) ? names : []).map((name) =>
      this.git.read('log', '--all', '--follow', '--name-only', '--format=', '-z', '--', `:(top)${name}`),
    )
    return [...names, ...(await Promise.all(earlier)).flatMap((listing) => listing.split('\0'))]
  }
}

/** Changes a git call so that it prints no hidden file. Throws, in words for the model, where that cannot be done. */
export async function withoutHiddenFiles(git: RealGit, args: readonly string[]): Promise<readonly string[]> {
  if (!hiddenFromGit || !printsContent(args)) return args
  // Git calls itself for a submodule's diff.
  if (args.includes('--submodule=diff')) process.env[HIDDEN_VARIABLE] = hiddenFromGit
  const [top, prefix = ''] = (await git.read('rev-parse', '--show-toplevel', '--show-prefix')).split('\n')
  if (!top) return args
  const call = new PrintingCall(git, args, { top: await realpath(top), prefix })
  return call.withoutHidden(JSON.parse(hiddenFromGit) as HiddenFromGit)
}

/** `stash show` takes no paths, so where something has to be left out, the same diff is asked for another way. */
export async function showStash(git: RealGit, options: readonly string[], id: string): Promise<number> {
  const plain = ['stash', 'show', ...options, id]
  if (!hiddenFromGit || !printsContent(plain)) return git.run(plain)
  const isAboutUntracked = (option: string): boolean => /^-(u|-(include|only)-untracked)$/.test(option)
  const diffOptions = options.filter((option) => !isAboutUntracked(option))
  const asked = ['diff', ...diffOptions, `${id}^`, id]
  const [diff, untracked] = await Promise.all([
    withoutHiddenFiles(git, asked),
    options.some(isAboutUntracked) ? git.read('rev-parse', '--quiet', '--verify', `${id}^3`) : '',
  ])
  const code = options.includes('--only-untracked') ? 0 : await git.run(diff)
  return code || !untracked
    ? code
    : git.run(await withoutHiddenFiles(git, ['show', '--format=', ...diffOptions, untracked]))
}
