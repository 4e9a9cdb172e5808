import type { Usage } from '#contract/messages'
import type { ModelRequest } from '../../agent/model'
import type { ServerError } from './error-body'
import type { Answer } from '../protocols/protocol'

/** The number is GLM's. */
const CODES = ['context_length_exceeded', 'exceed_context_size_error', '1261']
const WORDS = new RegExp(
  [
    'exceeds the context window',
    'maximum context length is',
    'range of input length',
    'prompt (is )?too long',
    'exceeds max length',
    'more than max tokens',
    'exceeded model token limit',
    'input token count.{0,80}exceeds the maximum',
    'exceed context limit',
    'available context size',
    'greater than the context length',
    'context length of only',
  ].join('|'),
  'i',
)
/** What stands just before the size of the window. The size of the request is often named too. */
const BEFORE_SIZE = [
  'maximum context length is',
  'context (?:window|length) of(?: only)?',
  'range of input length should be \\[\\d+,',
  'model token limit:?',
  'maximum number of tokens allowed',
  'too long: [\\d,]+ tokens >',
  'context limit: [\\d, +]+>',
  'available context size',
  'configured limit of',
  'n_ctx:',
]
const SIZE = new RegExp(`(?:${BEFORE_SIZE.join('|')}) *\\(?(\\d{1,3}(?:,\\d{3})+|\\d+)(?![\\dk])`, 'i')

const LITTLE_OUTPUT = 32
const SMALLEST_USUAL_WINDOW = 8192

export function isOverflow({ message, codes }: ServerError): boolean {
  return codes.some((code) => CODES.includes(code)) || WORDS.test(message)
}

export function namedWindow({ message, contextWindow }: ServerError): number | undefined {
  return contextWindow || Number(SIZE.exec(message)?.[1]?.replaceAll(',', '')) || undefined
}

/** Some servers report a full window as a reply that reached its length limit almost at once. */
export function ranOutOfRoom(
  answer: Answer,
  usage: Usage,
  request: ModelRequest,
  window: number | null,
): boolean {
  const isTiny = usage.output < Math.min(LITTLE_OUTPUT, (request.maxOutputTokens ?? Infinity) / 2)
  if (answer.finish !== 'length' || !isTiny) return false
  // Without a count, an empty reply may have spent its whole allowance on hidden reasoning.
  const isEmpty = !usage.estimated && !answer.text && !answer.reasoning && answer.calls.length === 0
  return isEmpty || usage.input >= 0.9 * Math.min(window ?? Infinity, SMALLEST_USUAL_WINDOW)
}
