import { randomUUID } from 'node:crypto'
import path from 'node:path'
import type { LeftOutFile, ReviewFinding } from '#contract/code-review'
import { CommandError } from '#contract/errors'
import { splitForQuoting, takeExcerpt } from '#contract/excerpts'
import type { ChangedFile, ChangeList, Content, Scope } from '#contract/review'
import { shownPath } from '../system/fs/paths'
import type { Changes } from './changes'
import type { Claim } from './reviewer-answer'

const MAX_COMPARED_FILES = 150
const MAX_NAMED_FILES = 200
const MAX_EDIT_LENGTH = 1000
const CONTEXT_LINES = 5

export interface ReviewSource {
  root: string
  changes: Pick<Changes, 'list' | 'compare'>
  /** The real path as shown, if a file that the panels may open is there. */
  locate(written: string): Promise<string | null>
  read(shown: string): Promise<Content>
  /** Whether a real path is kept from the model. */
  isHidden(file: string): boolean
  conceal(text: string): string
}

const SCOPE_NAMES: Record<Scope['kind'], string> = {
  turn: 'the changes of one turn of a coding agent',
  session: 'the changes of a coding agent',
  uncommitted: 'the uncommitted changes',
  base: 'the changes of this branch',
}

function toPlainText(content: Content): string | null {
  if (content.kind === 'link') return `(a link to ${content.target})\n`
  return content.kind === 'text' ? content.text : content.kind === 'absent' ? '' : null
}

/** Models miscount lines from a hunk's header, so each line has its number. `null` where too much differs. */
async function formatDiff(before: string, after: string): Promise<string | null> {
  const { structuredPatch } = await import('diff')
  const markAll = (mark: string, text: string): string[] =>
    text
      ? text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => mark + line)
      : []
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDIT_LENGTH }
  const hunks =
    before && after
      ? structuredPatch('', '', before, after, '', '', options)?.hunks
      : [{ newStart: 1, lines: [...markAll('-', before), ...markAll('+', after)] }]
  const formatted = hunks?.map(({ newStart, lines }) => {
    let number = newStart
    return lines.map((line) => `${/^[ +]/.test(line) ? number++ : ''}\t${line}`).join('\n')
  })
  return formatted?.join('\n...\n') ?? null
}

/** The largest share with which all the sizes fit, where a larger size is cut to that share. */
function findShare(sizes: readonly number[], limit: number): number {
  let room = limit
  for (const [index, size] of sizes.toSorted((one, other) => one - other).entries()) {
    const share = Math.floor(room / (sizes.length - index))
    if (size > share) return share
    room -= size
  }
  return limit
}

/** The changes of one review: what the reviewer is given, and where its findings belong. */
export class ReviewedChanges {
  readonly leftOut: LeftOutFile[]
  readonly files: ChangedFile[]
  /** Each file as the reviewer was shown it. A running turn may change it meanwhile. */
  readonly #texts = new Map<string, string>()

  private constructor(
    private readonly source: ReviewSource,
    readonly scope: Scope,
    readonly list: ChangeList,
  ) {
    const isHidden = (file: ChangedFile): boolean =>
      this.#isHidden(file.path) || this.#isHidden(file.from ?? file.path)
    this.files = list.files.filter((file) => !isHidden(file))
    this.leftOut = list.files.filter(isHidden).map((file) => ({ path: file.path, reason: 'hidden' }))
  }

  /** Takes the first scope that has a change which the model may read. */
  static async open(source: ReviewSource, scopes: readonly Scope[]): Promise<ReviewedChanges> {
    for (const wanted of scopes) {
      const list = await source.changes.list(wanted)
      const scope = wanted.kind === 'turn' ? { ...wanted, turn: list.turn } : wanted
      const reviewed = new ReviewedChanges(source, scope, list)
      if (reviewed.files.length > 0) return reviewed
    }
    throw new CommandError('nothing-to-review', '')
  }

  /** The reviewer's task, with up to `limit` characters of diff. */
  async describe(focus: string, limit: number, signal: AbortSignal): Promise<string> {
    const hiddenCount = this.leftOut.length
    const diffs = new Map<ChangedFile, string>()
    for (const [index, file] of this.files.entries()) {
      const diff = index < MAX_COMPARED_FILES && !signal.aborted ? await this.#compare(file) : 'size'
      if (typeof diff === 'string') this.leftOut.push({ path: file.path, reason: diff })
      else diffs.set(file, diff.text)
    }
    const sizes = [...diffs.values()].map(({ length }) => length)
    const share = findShare(sizes, limit)
    const sections = [...diffs].map(([{ path: shown, status, from }, diff]) => {
      const heading = `=== ${shown} (${status}${from ? ` from ${from}` : ''})`
      if (diff.length <= share) return `${heading}\n${diff}`
      this.leftOut.push({ path: shown, reason: 'size' })
      return `${heading}\n${diff.slice(0, diff.lastIndexOf('\n', share) + 1)}[The rest is left out.]`
    })
    const missing = this.leftOut.slice(hiddenCount)
    const unnamed = Math.max(0, missing.length - MAX_NAMED_FILES) + this.list.omitted
    const names = missing
      .slice(0, MAX_NAMED_FILES)
      .map((file) => `- ${file.path}: ${file.reason === 'size' ? 'no room' : 'not text'}`)
    const parts = [
      `Review ${SCOPE_NAMES[this.scope.kind]}${this.list.base ? ` against ${this.list.base}` : ''}.`,
      focus && `The user's focus: ${focus}`,
      names.length > 0 &&
        `The diffs of these changed files are left out, wholly or in part. Read those that matter.\n${names.join('\n')}`,
      unnamed > 0 && `${unnamed} more changed files are not named here.`,
      hiddenCount > 0 && `Changed files that you may not read, and that are left out: ${hiddenCount}.`,
      'Each line of the diff starts with its number in the file as it is now. Removed lines have none.',
      ...sections,
    ]
    return this.source.conceal(parts.filter(Boolean).join('\n\n')).toWellFormed()
  }

  /** Looks up each claim's file and line. A claim that fits none is kept as it is, and a repeated one only once. */
  async place(claims: readonly Claim[]): Promise<ReviewFinding[]> {
    const findings = new Map<string, ReviewFinding>()
    for (const claim of claims) {
      const found = claim.path === null ? null : await this.#findFile(claim.path)
      const shown = found ?? (claim.path && this.source.conceal(claim.path))
      const key = JSON.stringify([shown, claim.line, claim.text.toLowerCase().split(/\s+/)])
      if (findings.has(key)) continue
      const text = found && claim.line ? await this.#readText(found) : ''
      const lines = text ? splitForQuoting(text.replace(/\n$/, '')) : []
      const excerpt = claim.line && claim.line <= lines.length ? takeExcerpt(lines, claim.line) : undefined
      const words = this.source.conceal(claim.text)
      findings.set(key, { ...claim, id: randomUUID(), path: shown, text: words, excerpt })
    }
    return [...findings.values()]
  }

  #isHidden(shown: string): boolean {
    return this.source.isHidden(path.resolve(this.source.root, shown))
  }

  async #compare({ path: shown, from }: ChangedFile): Promise<{ text: string } | LeftOutFile['reason']> {
    const { before, after } = await this.source.changes.compare({ scope: this.scope, path: shown, from })
    const [old, current] = [toPlainText(before), toPlainText(after)]
    if (old === null || current === null)
      return [before.kind, after.kind].includes('large') ? 'size' : 'not-text'
    this.#texts.set(shown, after.kind === 'text' ? current : '')
    const text = await formatDiff(old, current)
    // Before the diff is cut, which could split a secret.
    return text === null ? 'size' : { text: this.source.conceal(text) }
  }

  async #readText(shown: string): Promise<string> {
    if (this.#isHidden(shown)) return ''
    const text = this.#texts.get(shown) ?? toPlainText(await this.source.read(shown)) ?? ''
    return this.source.conceal(text)
  }

  async #findFile(written: string): Promise<string | null> {
    const { root } = this.source
    const plain = written.replace(/^[`"']+|[`"']+$/g, '').replace(/^file:\/\//, '')
    const slashed = plain.replaceAll('\\', '/')
    const spellings = new Set([plain, slashed, slashed.replace(/^[ab]?\//, '')])
    for (const spelling of spellings) {
      const shown = shownPath(root, path.resolve(root, spelling))
      const changed =
        this.files.find((file) => file.path === shown) ?? this.files.find(({ from }) => from === shown)
      const found = changed?.path ?? (await this.source.locate(spelling))
      if (found) return found
    }
    // Only a file's name, other letter case, or a path from the top of the repository.
    const wanted = `/${slashed.toLowerCase()}`
    const [only, other] = this.files.filter((file) => {
      const known = `/${file.path.toLowerCase()}`
      return known.endsWith(wanted) || wanted.endsWith(known)
    })
    return only && !other ? only.path : null
  }
}
