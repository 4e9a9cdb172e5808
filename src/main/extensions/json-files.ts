import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser'
import type { ExtensionProblem } from '#contract/extensions'
import { isRecord, parseJson } from '#contract/json'
import { errorMessage } from '#contract/errors'
import { FileCache, readSettingsFile } from '../settings/settings-file'

/** Claude Code's state file grows with use. */
const MAX_BYTES = 64 * 1024 * 1024

type Content = { value: Record<string, unknown> | null } | Omit<ExtensionProblem, 'file'>

function parseObject(text: string): Content {
  const errors: ParseError[] = []
  // `JSON.parse` is much faster on a large file.
  let value = parseJson(text)
  if (value === undefined)
    value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {}
  const [first] = errors
  const line = text.slice(0, first?.offset ?? 0).split('\n').length
  if (first) return { kind: 'syntax', detail: `${printParseErrorCode(first.error)}, line ${line}` }
  return isRecord(value) ? { value } : { kind: 'syntax', detail: 'it is not a JSON object' }
}

async function readJsonFile(file: string): Promise<Content> {
  try {
    const found = await readSettingsFile(file, undefined, MAX_BYTES)
    if (found?.lossless === false) throw new Error('it is not UTF-8: save it as UTF-8')
    return found ? parseObject(found.text) : { value: null }
  } catch (error) {
    return { kind: 'unreadable', detail: errorMessage(error) }
  }
}

/** Other programs' JSON files, parsed only when they have changed. */
export class JsonFiles {
  /** Every file that has been asked for. */
  readonly paths = new Set<string>()
  readonly #cache = new FileCache<Content>()

  /** `null` where the file is missing or broken. */
  async read(file: string, problems: ExtensionProblem[]): Promise<Record<string, unknown> | null> {
    this.paths.add(file)
    const content = await this.#cache.get(file, () => readJsonFile(file))
    if ('value' in content) return content.value
    problems.push({ file, ...content })
    return null
  }
}
