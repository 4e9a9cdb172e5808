/** One line of a hunk: kept (` `), removed (`-`) or added (`+`). */
export interface HunkLine {
  mark: ' ' | '-' | '+'
  text: string
}

export interface Hunk {
  /** The lines after `@@`, such as a class and then its method. The hunk is below them. */
  anchors: string[]
  lines: HunkLine[]
  isAtEnd: boolean
}

export type FilePatch =
  | { kind: 'add'; path: string; content: string }
  | { kind: 'delete'; path: string }
  | { kind: 'update'; path: string; moveTo?: string; hunks: Hunk[] }

const HEADER = /^\*\*\* (Add|Update|Delete) File:(.*)$/
const MOVE = '*** Move to:'
/** The line numbers of a unified diff, which models add out of habit. */
const LINE_NUMBERS = /^-\d+(?:,\d+)? \+\d+(?:,\d+)?(?: @@.*)?$/

function invalid(problem: string): Error {
  return new Error(`The patch is not valid, so nothing was changed. ${problem}`)
}

/** An empty line without a mark is taken as content, except before the next header. */
function withoutEmptyEnd(lines: readonly string[]): string[] {
  return lines.slice(0, lines.findLastIndex((line) => line !== '') + 1)
}

function parseContent(path: string, body: readonly string[]): string {
  const lines = body.filter((line) => line.trimEnd() !== '*** End of File')
  const unmarked = lines.find((line) => line !== '' && !line.startsWith('+'))
  if (unmarked !== undefined)
    throw invalid(`Every line of the new file ${path} has to start with +. This one does not: ${unmarked}`)
  return lines.map((line) => `${line.slice(1)}\n`).join('')
}

function parseHunks(path: string, body: readonly string[]): Hunk[] {
  let hunk: Hunk = { anchors: [], lines: [], isAtEnd: false }
  const hunks = [hunk]
  for (const line of body) {
    const [mark = ' '] = line
    if (line.startsWith('@@')) {
      if (hunk.lines.length > 0) hunks.push((hunk = { anchors: [], lines: [], isAtEnd: false }))
      const anchor = line.slice(2).trim()
      if (anchor && anchor !== '@@' && !LINE_NUMBERS.test(anchor))
        hunk.anchors.push(anchor.replace(/ @@$/, ''))
    } else if (line.trimEnd() === '*** End of File') hunk.isAtEnd = true
    else if (mark === ' ' || mark === '-' || mark === '+') hunk.lines.push({ mark, text: line.slice(1) })
    else if (!line.startsWith('\\ No newline'))
      throw invalid(
        `In ${path}, every line has to start with a space, -, + or @@. This one does not: ${line}`,
      )
  }
  return hunks.filter(({ lines }) => lines.some(({ mark, text }) => mark !== ' ' || text !== ''))
}

function parseSection(header: string, body: string[]): FilePatch {
  const [, action, written = ''] = HEADER.exec(header) ?? []
  const path = written.trim()
  if (!path) throw invalid(`This line names no file: ${header}`)
  if (action === 'Add') return { kind: 'add', path, content: parseContent(path, body) }
  if (action === 'Delete') {
    if (body.every((line) => line.startsWith('-'))) return { kind: 'delete', path }
    throw invalid(`No lines may follow "${header}". To change the file, use "*** Update File:".`)
  }
  const moveTo = body[0]?.startsWith(MOVE) ? body.shift()?.slice(MOVE.length).trim() : undefined
  const hunks = parseHunks(path, body)
  if (hunks.length === 0 && !moveTo) throw invalid(`It has no change for ${path}. Add lines with - or +.`)
  return { kind: 'update', path, moveTo, hunks }
}

/** Parses OpenAI's patch format, V4A. A code fence or here-document around the patch is ignored. */
export function parsePatch(patch: string): FilePatch[] {
  const all = patch.trim().split(/\r?\n/)
  const begin = all.findIndex((line) => line.trim() === '*** Begin Patch')
  const end = all.findLastIndex((line) => line.trimEnd() === '*** End Patch')
  if (begin < 0) {
    throw invalid(
      'Start it with "*** Begin Patch", then "*** Update File: path", "*** Add File: path" or ' +
        '"*** Delete File: path". The headers of a unified diff are not accepted.',
    )
  }
  if (end < begin)
    throw invalid('It has no "*** End Patch" line, so it may be cut off. Send it again, whole.')

  const sections: { header: string; body: string[] }[] = []
  for (const line of all.slice(begin + 1, end)) {
    const section = sections.at(-1)
    if (HEADER.test(line)) sections.push({ header: line, body: [] })
    else if (/^\*\*\* (?:Begin|End) Patch\s*$/.test(line)) continue
    else if (section) section.body.push(line)
    else if (line.trim()) throw invalid(`A line such as "*** Update File: path" has to come before: ${line}`)
  }
  if (sections.length === 0) throw invalid('It names no file.')
  return sections.map(({ header, body }) => parseSection(header, withoutEmptyEnd(body)))
}
