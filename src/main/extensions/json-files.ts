import { readFile, stat } from 'node:fs/promises'
import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord } from '#contract/json'
import { errorMessage } from '#contract/errors'
import { readStamp } from '../settings/settings-file'
import { decodeText } from '../workspace/text/text'

/** Claude Code's state file grows with use. */
const MAX_BYTES = 64 * 1024 * 1024

type Content = { value: Record<string, unknown> | null } | Omit<ExtensionProblem, 'file'>

function parseObject(text: string): Content {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch {
    const errors: ParseError[] = []
    value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {}
    const [first] = errors
    if (first)
      return {
        kind: 'syntax',
        detail: `${printParseErrorCode(first.error)}, line ${text.slice(0, first.offset).split('\n').length}`,
      }
  }
  return isRecord(value) ? { value } : { kind: 'syntax', detail: 'it is not a JSON object' }
}

async function readJsonFile(file: string): Promise<Content> {
  try {
    const stats = await stat(file)
    const decoded = stats.isFile() && stats.size <= MAX_BYTES ? decodeText(await readFile(file)) : null
    if (!decoded) return { kind: 'unreadable', detail: 'it is not a text file of at most 64 MB' }
    return decoded.lossless
      ? parseObject(decoded.text)
      : { kind: 'unreadable', detail: 'it is not UTF-8: save it as UTF-8' }
  } catch (error) {
    return { kind: 'unreadable', detail: errorMessage(error) }
  }
}

/** Other programs' JSON files, parsed only when they have changed. */
export class JsonFiles {
  readonly #known = new Map<string, { stamp: string | null; content: Content }>()

  /** Every file that has been asked for. */
  get paths(): string[] {
    return [...this.#known.keys()].sort()
  }

  /** `null` where the file is missing or broken. */
  async read(file: string, problems: ExtensionProblem[]): Promise<Record<string, unknown> | null> {
    const stamp = await readStamp(file)
    const earlier = this.#known.get(file)
    const isSame = stamp !== null && earlier?.stamp === stamp
    const content = isSame
      ? earlier.content
      : stamp === 'missing'
        ? { value: null }
        : await readJsonFile(file)
    this.#known.set(file, { stamp, content })
    if ('value' in content) return content.value
    problems.push({ file, ...content })
    return null
  }
}
