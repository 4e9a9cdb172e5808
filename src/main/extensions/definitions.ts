import { readdir, realpath, stat } from 'node:fs/promises'
import path from 'node:path'
import type { ExtensionProblem, Origin } from '#contract/extensions'
import { errorMessage } from '#contract/errors'
import type { Effort } from '#contract/messages'
import { parseEffort } from '#contract/model-options'
import { parseRule } from '#contract/rule-syntax'
import { foldersUpToRepository } from '../git/repository'
import { type Markdown, parseMarkdown, splitList } from '../settings/front-matter'
import type { Checkouts } from '../settings/places'
import type { Settings } from '../settings/settings'
import { FileCache, readSettingsFile } from '../settings/settings-file'
import { unlessMissing } from '../system/errors'
import { withLineFeeds } from '../workspace/text/line-endings'
import { DESCRIPTIVE_FIELDS } from './words'
import type { Plugin } from './plugins/plugin'

const MAX_DEPTH = 5
const MAX_FILES = 1000
const KINDS = ['skills', 'commands', 'agents'] as const
const FAMILIES = ['.costrict', '.claude']

type DefinitionKind = (typeof KINDS)[number]

interface DefinitionFolder extends Omit<Origin, 'file'> {
  kind: DefinitionKind
  /** A folder, or one definition. */
  path: string
  /** The name of a skill that is the folder itself, where the folder's name would not do. */
  name?: string
}

/** A skill, command or agent as its Markdown file gives it. */
export interface Definition extends Markdown {
  kind: DefinitionKind
  origin: Origin & { file: string }
  /** A skill's folder, or a file's path without `.md`, with `:` between its parts. */
  pathName: string
}

interface FoundDefinitions {
  definitions: Definition[]
  problems: ExtensionProblem[]
  /** Where a change matters. A last part of `*` is any name. */
  watched: string[]
}

type Content = Markdown | Omit<ExtensionProblem, 'file'>
type Candidate = { file: string; pathName: string }

const cache = new FileCache<Content>()

async function readDefinition(file: string, encoding: string | undefined): Promise<Content> {
  let text: string
  try {
    // Anyone who can write the folder could otherwise link a key file into the model's context.
    if (!/\.md$/i.test(await realpath(file))) throw new Error('it links to a file that is not Markdown')
    const found = await readSettingsFile(file, encoding)
    // What could not be decoded may be a restriction, such as a rule in `disallowedTools`.
    if (found?.lossless === false) throw new Error('it is not UTF-8: save it as UTF-8, or set files.encoding')
    text = withLineFeeds(found?.text ?? '')
  } catch (error) {
    return { kind: 'unreadable', detail: errorMessage(error) }
  }
  return parseMarkdown(text).catch((error: unknown) => ({ kind: 'syntax', detail: errorMessage(error) }))
}

async function findCandidates(
  { kind, scope, path: top, name: topName }: DefinitionFolder,
  { watched, problems }: FoundDefinitions,
): Promise<Candidate[]> {
  const found: Candidate[] = []
  const isFull = (): boolean => found.length + watched.length > 3 * MAX_FILES
  const visitOrReport = (file: string, names: string[]): Promise<void> =>
    visit(file, names).catch(
      (error: unknown) => void problems.push({ file, kind: 'unreadable', detail: errorMessage(error) }),
    )
  const visit = async (target: string, names: string[]): Promise<void> => {
    const stats = await unlessMissing(stat(target))
    const pathName = names.join(':') || path.basename(target)
    if (stats?.isFile()) {
      if ((kind !== 'skills' || target === top) && /\.md$/i.test(target))
        found.push({ file: target, pathName: pathName.slice(0, -3) })
      return
    }
    watched.push(path.join(target, '*'))
    if (!stats?.isDirectory()) return
    const entries = (await readdir(target)).sort()
    const skill = kind === 'skills' && entries.find((name) => name.toUpperCase() === 'SKILL.MD')
    if (scope !== 'plugin' && entries.includes('.claude-plugin'))
      problems.push({ file: target, kind: 'unsupported', detail: `a plugin's manifest in ${kind}/` })
    const folderName = (target === top && topName) || path.basename(target)
    if (skill) return void found.push({ file: path.join(target, skill), pathName: folderName })
    for (const name of names.length < MAX_DEPTH ? entries : []) {
      if (isFull()) return
      if (!name.startsWith('.') && name !== 'node_modules')
        await visitOrReport(path.join(target, name), [...names, name])
    }
  }
  await visitOrReport(top, [])
  if (isFull()) problems.push({ file: top, kind: 'unreadable', detail: `it holds over ${MAX_FILES} entries` })
  return found
}

async function readFolder(folder: DefinitionFolder, encoding: string | undefined): Promise<FoundDefinitions> {
  const { kind, scope, plugin } = folder
  const found: FoundDefinitions = { definitions: [], problems: [], watched: [] }
  for (const { file, pathName } of await findCandidates(folder, found)) {
    const content = await cache.get(file, () => readDefinition(file, encoding), encoding)
    const origin = { scope, file, ...(plugin && { plugin }) }
    found.watched.push(file)
    if ('kind' in content) found.problems.push({ file, ...content })
    else found.definitions.push({ ...content, kind, pathName, origin })
  }
  return found
}

/** In the order of the folders. A file that two folders hold counts in the first. */
export async function readDefinitions(
  folders: readonly DefinitionFolder[],
  encoding?: string,
): Promise<FoundDefinitions> {
  const parts = await Promise.all(folders.map((folder) => readFolder(folder, encoding)))
  return {
    definitions: firstBy(
      parts.flatMap(({ definitions }) => definitions),
      ({ origin }) => origin.file,
    ),
    problems: parts.flatMap(({ problems }) => problems),
    watched: parts.flatMap(({ watched }) => watched),
  }
}

interface FolderOptions extends Checkouts {
  userHome: string
  settings: Settings
  plugins: readonly Plugin[]
  /** Subfolders with definitions of their own, in which files have been touched. */
  nested: readonly string[]
}

function foldersIn(home: string, scope: DefinitionFolder['scope']): DefinitionFolder[] {
  return KINDS.map((kind) => ({ kind, scope, path: path.join(home, kind) }))
}

/** `.agents/skills` is where other clients keep skills. */
function foldersUnder(
  folder: string,
  homes: readonly string[],
  scope: DefinitionFolder['scope'],
): DefinitionFolder[] {
  const shared = { kind: 'skills' as const, scope, path: path.join(folder, '.agents', 'skills') }
  return [...homes.flatMap((home) => foldersIn(home, scope)), shared]
}

/** The organisation's, the user's, the project's from the nearest outwards, and the plugins'. */
export async function listDefinitionFolders(options: FolderOptions): Promise<DefinitionFolder[]> {
  const { root, origin, userHome, settings, plugins, nested } = options
  const { policyFolders, homes } = settings.instructions
  const own = (await foldersUpToRepository(root)) ?? [root]
  // Git does not carry an untracked definition into a worktree.
  const projects = [...nested, ...own, origin, ...settings.folders.map(({ path }) => path)]
  const families = (folder: string): string[] => FAMILIES.map((family) => path.join(folder, family))
  return [
    ...policyFolders
      .flatMap((folder) => [folder, ...families(folder)])
      .flatMap((home) => foldersIn(home, 'managed')),
    ...foldersUnder(userHome, homes, 'user'),
    ...[...new Set(projects)]
      .filter((folder) => folder !== userHome)
      .flatMap((folder) => foldersUnder(folder, families(folder), 'project')),
    ...plugins.flatMap(listPluginFolders),
  ]
}

export function listPluginFolders(plugin: Plugin): DefinitionFolder[] {
  const { name, root } = plugin
  return KINDS.flatMap((kind) =>
    plugin[kind].map((path) => ({
      kind,
      path,
      scope: 'plugin',
      plugin: name,
      ...(path === root && { name }),
    })),
  )
}

/** Of the items that have the same key, keeps the first. */
export function firstBy<Item>(items: readonly Item[], key: (item: Item) => string): Item[] {
  const first = new Map(items.toReversed().map((item) => [key(item), item]))
  return items.filter((item) => first.get(key(item)) === item)
}

/** Of the definitions that have the same name, keeps the first, and reports those that differ from it. */
export function dropOverridden<Item extends { name: string; origin: Origin }>(
  items: readonly Item[],
  readText: (item: Item) => string,
  problems: ExtensionProblem[],
): Item[] {
  const kept = new Map(firstBy(items, ({ name }) => name).map((item) => [item.name, item]))
  for (const item of items) {
    const first = kept.get(item.name) ?? item
    if (item.origin.file && readText(first) !== readText(item))
      problems.push({ file: item.origin.file, kind: 'overridden', detail: first.origin.file ?? '' })
  }
  return [...kept.values()]
}

/** A plugin's files name its parts without `PLUGIN:`. Such a name counts where only one plugin has the name. */
export function byShortName<Item extends { name: string; origin: Origin }>(
  items: readonly Item[],
  short: string,
): Item | undefined {
  const [only, other] = items.filter(
    ({ name, origin }) => origin.plugin && name === `${origin.plugin}:${short}`,
  )
  return other ? undefined : only
}

/** Reads front matter leniently. An invalid field counts as absent, and is reported in `problems`. */
export class Fields {
  readonly #read = new Set<string>()

  constructor(
    private readonly definition: Definition,
    private readonly problems: ExtensionProblem[],
  ) {}

  raw(name: string): unknown {
    this.#read.add(name)
    return this.definition.fields[name] ?? undefined
  }

  text(name: string): string | undefined {
    const value = this.raw(name)
    if (typeof value === 'string' || typeof value === 'number') return String(value).trim() || undefined
    return value === undefined ? undefined : this.reject(name)
  }

  flag(name: string): boolean | undefined {
    const value = this.raw(name)
    if (value === undefined || typeof value === 'boolean') return value
    const word = this.text(name) ?? ''
    return /^(true|yes|on|1)$/i.test(word) || (/^(false|no|off|0)$/i.test(word) ? false : this.reject(name))
  }

  choice<const Word extends string>(name: string, words: readonly Word[]): Word | undefined {
    const text = this.text(name)?.toLowerCase()
    return text === undefined ? undefined : (words.find((word) => word === text) ?? this.reject(name))
  }

  effort(): Effort | null | undefined {
    const text = this.text('effort')
    const effort = parseEffort(text ?? '')
    return text && effort === undefined ? this.reject(`effort: ${text}`, 'ignored') : effort
  }

  /** Names each field that nothing has asked for. Call it last. */
  reportUnread(): void {
    for (const [name, value] of Object.entries(this.definition.fields))
      if (value !== null && !this.#read.has(name) && !DESCRIPTIVE_FIELDS.has(name))
        this.reject(name, 'ignored')
  }

  /** A YAML list, or words with commas or spaces between them. */
  list(name: string): string[] | undefined {
    const value = this.raw(name)
    if (Array.isArray(value))
      return value.flatMap((item) =>
        typeof item === 'string' ? splitList(item, /,/) : (this.reject(name) ?? []),
      )
    const text = this.text(name)
    return text === undefined ? undefined : splitList(text.replace(/^\[(.*)\]$/s, '$1'), /[\s,]/)
  }

  /** Rules that take tools away, in either spelling of the field. `null` where one of the rules cannot be read. */
  disallowedTools(): string[] | null {
    const earlier = this.problems.length
    const rules = ['disallowed-tools', 'disallowedTools'].flatMap((name) => {
      const listed = this.list(name) ?? []
      for (const rule of listed) if (!parseRule(rule)) this.reject(`${name}: ${rule}`)
      return listed
    })
    return this.problems.length > earlier ? null : rules
  }

  reject(name: string, kind: ExtensionProblem['kind'] = 'value'): undefined {
    this.problems.push({ file: this.definition.origin.file, kind, detail: name })
    return undefined
  }
}
