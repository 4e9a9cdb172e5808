// Lists a project and answers with a `Survey`. If it is then sent a `FillRequest`, it writes the copy.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { parentPort, workerData } from 'node:worker_threads'
import { foldersAbove } from '../../system/fs/paths'
import {
  type Extra,
  type Installation,
  type Item,
  Listing,
  type ListingRequest,
  MAX_COPIED_FILES,
  MAX_COPIED_GB,
  TOO_LARGE,
  unlessGone,
} from './listing'
import { moveInText, moveLinkTarget, NAMES_ITS_PLACE } from './relink'
import { matchUnreadable, type Unreadable } from './unreadable'

/** Each mount makes the next one slower: 300 take a third of a second, and 1,000 take three seconds. */
const MAX_MOUNTS = 300
/** From this weight on, a mount is worth it. Checks often write to other ignored folders, so those are copied for longer. */
const MOUNTED_FROM = { dependency: 20, other: 2000 }
/** Copying this much takes as long as making one more file. */
const BYTES_PER_WEIGHT = 64 * 1024
const MAX_READ_BYTES = 4 * 1024 * 1024
/** Build tools then take an ignored file for older than the source code. */
const LONG_AGO = new Date('2001-01-01')

export interface SurveyRequest extends ListingRequest {
  /** The source code comes from a git tree, and not from the folder. */
  hasTree: boolean
  /** The overlay: for each name, `describeContent` of the file that it gets, or `null` for no file. */
  replaced: ReadonlyMap<string, string | null>
  canMount: boolean
}

export interface Survey {
  /** Equal keys mean equal source code and unchanged dependencies. */
  key: string
  /** Of what has to be copied. */
  fileCount: number
  bytes: number
  mounted: string[]
  outputs: string[]
  repositories: string[]
  installations: Installation[]
  links: Listing['links']
}

export interface FillRequest {
  folder: string
  /** The copy is not shown at the project's own path. */
  relinks: boolean
  unreadable: Unreadable
}

export interface Filled {
  /** No file changed between the survey and its copying. */
  isSteady: boolean
}

const request = workerData as SurveyRequest
const { top, replaced } = request
const listing = new Listing(request)
const isKept = ({ name, kind }: Item): boolean => kind === 'folder' || !replaced.has(name)
const sources = request.hasTree ? [] : listing.sources.filter(isKept)
const mounted = request.canMount ? chooseMounted(listing.extras) : new Set<Extra>()
const copied = listing.extras.filter((extra) => !mounted.has(extra))

function sumBytes(items: readonly Item[]): number {
  return items.reduce((sum, { stats }) => sum + stats.size, 0)
}

function chooseMounted(extras: readonly Extra[]): Set<Extra> {
  const edited = new Set([...replaced.keys()].flatMap((name) => [...foldersAbove(name), name]))
  const heavy = extras
    .map((extra) => ({ extra, weight: extra.items.length + sumBytes(extra.items) / BYTES_PER_WEIGHT }))
    .filter(({ extra, weight }) => weight >= MOUNTED_FROM[extra.isDependency ? 'dependency' : 'other'])
    .filter(({ extra }) => !edited.has(extra.name))
    .sort((one, other) => other.weight - one.weight)
  return new Set(heavy.slice(0, MAX_MOUNTS).map(({ extra }) => extra))
}

/** A package manager changes a file's `ctime` whenever it links the file into some other project. */
function stamp({ stats }: Item): string {
  return `${stats.mode} ${stats.size} ${stats.mtimeMs}`
}

function describeSource(item: Item): string | null {
  if (item.kind === 'folder') return 'folder'
  if (item.stats.size > MAX_READ_BYTES) return `${stamp(item)} ${item.stats.ctimeMs}`
  const file = path.join(top, item.name)
  const content = unlessGone(() =>
    item.kind === 'link' ? fs.readlinkSync(file, 'buffer') : fs.readFileSync(file),
  )
  const kind = item.kind === 'link' ? 'link' : item.stats.mode & 0o100 ? 'program' : 'file'
  return content && `${kind} ${createHash('sha256').update(content).digest('hex')}`
}

function survey(): Survey {
  const items = [...sources, ...copied.flatMap((extra) => extra.items)]
  const bytes = sumBytes(items)
  if (items.length > MAX_COPIED_FILES || bytes > MAX_COPIED_GB * 2 ** 30) throw new Error(TOO_LARGE)
  const files = sources.filter(({ name }) => !replaced.has(name))
  const described = [...files.map((item) => [item.name, describeSource(item)]), ...replaced]
  // In a tree, the overlay may take away a file that this list does not have.
  const lines = described.filter(([, content]) => content || request.hasTree).map((pair) => pair.join('\0'))
  const key = createHash('sha256').update(lines.sort().join('\0'))
  for (const item of listing.extras.flatMap((extra) => extra.items))
    if (item.kind !== 'folder' && isKept(item)) key.update(`\0${item.name}\0${stamp(item)}`)
  const { outputs, repositories, installations, links } = listing
  const names = [...mounted].map(({ name }) => name)
  return {
    key: key.digest('hex'),
    fileCount: items.length,
    bytes,
    mounted: names,
    outputs,
    repositories,
    installations,
    links,
  }
}

function fill({ folder, relinks, unreadable }: FillRequest): Filled {
  const move = { from: top, to: folder }
  const isUnreadable = matchUnreadable(top, unreadable, listing.links)
  const folders = new Map([['.', true]])
  let isSteady = true

  /** False where the tree has a file or a link in the way. Writing through a link could reach the user's files. */
  function makeFolder(name: string): boolean {
    let isMade = folders.get(name)
    if (isMade !== undefined) return isMade
    const target = path.join(folder, name)
    isMade = makeFolder(path.posix.dirname(name))
    const present = isMade ? fs.lstatSync(target, { throwIfNoEntry: false }) : null
    if (present === undefined) fs.mkdirSync(target)
    else isMade = present?.isDirectory() ?? false
    folders.set(name, isMade)
    return isMade
  }

  function isFree(name: string): boolean {
    if (!makeFolder(path.posix.dirname(name))) return false
    return !request.hasTree || !fs.lstatSync(path.join(folder, name), { throwIfNoEntry: false })
  }

  function writeLink(name: string, target: string): void {
    const isFolder = unlessGone(() => path.sep !== '/' && fs.statSync(path.join(top, name)).isDirectory())
    const moved = relinks ? moveLinkTarget(name, target, move) : target
    fs.symlinkSync(moved, path.join(folder, name), isFolder ? 'junction' : 'file')
  }

  function copyFile({ name, stats }: Item, extra?: Extra): void {
    const [source, target] = [path.join(top, name), path.join(folder, name)]
    // `copyFile` truncates its target, and ext4 then writes each file to the disk at once.
    const content = stats.size > MAX_READ_BYTES ? null : fs.readFileSync(source)
    const mayMove = relinks && extra?.isDependency && NAMES_ITS_PLACE.test(name)
    const moved = mayMove && content?.includes(0) === false ? moveInText(content.toString(), move) : content
    if (moved !== null) fs.writeFileSync(target, moved, { mode: stats.mode, flag: 'wx' })
    else fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL)
    if (extra && !extra.isDependency) fs.utimesSync(target, LONG_AGO, LONG_AGO)
    else if (!extra && fs.lstatSync(source).ctimeMs !== stats.ctimeMs) isSteady = false
  }

  function copy(item: Item, extra?: Extra): void {
    const { name, kind } = item
    if (!isKept(item) || isUnreadable(name, kind === 'folder')) return
    if (kind === 'folder') return void makeFolder(name)
    if (!isFree(name)) return
    const write = (): void =>
      kind === 'link' ? writeLink(name, fs.readlinkSync(path.join(top, name))) : copyFile(item, extra)
    if (unlessGone(write) === null && !fs.existsSync(path.join(top, name))) isSteady = false
  }

  /** Git has written the tree as it is, with files that commands may not read and links into the project. */
  function adjustTree(parent: string): void {
    for (const entry of fs.readdirSync(path.join(folder, parent), { withFileTypes: true })) {
      const name = path.posix.join(parent, entry.name)
      const target = path.join(folder, name)
      if (entry.isDirectory()) adjustTree(name)
      else if (isUnreadable(name)) fs.rmSync(target)
      else if (relinks && entry.isSymbolicLink()) {
        const linked = fs.readlinkSync(target)
        fs.rmSync(target)
        writeLink(name, linked)
      }
    }
  }

  if (request.hasTree) adjustTree('.')
  for (const item of sources) copy(item)
  for (const extra of copied) for (const item of extra.items) copy(item, extra)
  for (const { name, items } of mounted) {
    if (!isFree(name)) throw new Error(`${name} is ignored in the project's folder, but part of these files`)
    if (items[0]?.kind === 'folder') makeFolder(name)
    else fs.writeFileSync(path.join(folder, name), '')
  }
  return { isSteady }
}

parentPort?.once('message', (message: FillRequest) => parentPort?.postMessage(fill(message)))
parentPort?.postMessage(survey())
