import { randomBytes } from 'node:crypto'
import { isRecord, parseJson } from '#contract/json'
import type { ToolCall } from '#contract/messages'
import { checkReplyLimit } from '../request/request-error'

interface CallFragment {
  index?: number
  id?: string
  function?: { name?: string; arguments?: unknown }
  extra_content?: Record<string, unknown>
}

interface Draft {
  wireId: string
  index: number | undefined
  name: string
  pieces: string[]
  extraContent?: Record<string, unknown>
  /** The call that this one may turn out to be a mere repeat of. */
  follows?: Draft
}

/** Puts tool calls together from streamed fragments, whose ids and indexes cannot be relied on. */
export class CallAssembler {
  readonly #drafts: Draft[] = []
  #characters = 0

  /** Returns the name of the call that the fragment belongs to. */
  add(fragment: CallFragment): string {
    const draft = this.#draftFor(fragment)
    const name = fragment.function?.name ?? ''
    if (name.startsWith(draft.name)) draft.name = name
    else if (draft.pieces.length === 0) draft.name += name

    const given = fragment.function?.arguments ?? ''
    const piece = typeof given === 'string' ? given : JSON.stringify(given)
    if (piece) draft.pieces.push(piece)
    // Some servers restate all the arguments in each piece.
    if (!piece.startsWith('{')) checkReplyLimit((this.#characters += piece.length), 'characters')
    if (fragment.extra_content) draft.extraContent = { ...draft.extraContent, ...fragment.extra_content }
    return draft.name
  }

  /** `cutOff`: the reply was ended for the model, so its last call may lack any part of its arguments. */
  finish(cutOff: boolean): ToolCall[] {
    const drafts = this.#drafts.filter((draft) => (draft.name || draft.pieces.length > 0) && !isRepeat(draft))
    return drafts.map((draft) => {
      const json = joinArguments(draft.pieces, cutOff && draft === drafts.at(-1))
      return {
        id: `call_${randomBytes(8).toString('hex')}`,
        ...(draft.wireId && { wireId: draft.wireId }),
        name: draft.name || 'unnamed',
        ...(json === null ? { arguments: '{}', broken: true } : { arguments: json }),
        ...(draft.extraContent && { opaque: { extra_content: draft.extraContent } }),
      }
    })
  }

  #draftFor(fragment: CallFragment): Draft {
    const known = this.#match(fragment)
    if (known && !startsAnother(fragment, known)) return known
    const draft = { wireId: fragment.id ?? '', index: fragment.index, name: '', pieces: [], follows: known }
    this.#drafts.push(draft)
    return draft
  }

  /** By id first, then by index, then the last open call. */
  #match({ id, index, function: called }: CallFragment): Draft | undefined {
    const candidates = id ? this.#drafts.filter((draft) => draft.wireId === id) : this.#drafts
    const atIndex = index === undefined ? undefined : candidates.findLast((draft) => draft.index === index)
    const opensIndex = !id && index !== undefined && called?.name
    return atIndex ?? (opensIndex ? undefined : candidates.at(-1))
  }
}

/** Parallel calls can share an id, or have neither id nor index. Then only a name marks the next one. */
function startsAnother({ id, index, function: called }: CallFragment, draft: Draft): boolean {
  if (!called?.name || !draft.name || (id && index !== undefined && index === draft.index)) return false
  if (called.name !== draft.name && (index === undefined || index !== draft.index)) return true
  if (!draft.pieces.at(-1)?.trimEnd().endsWith('}')) return false
  const json = joinArguments(draft.pieces, false)
  // Some servers open every call with `{}` and send the real arguments afterwards.
  return json !== null && (json !== '{}' || called.name !== draft.name)
}

function isRepeat({ follows, name, pieces }: Draft): boolean {
  if (follows?.name !== name) return false
  if (pieces.length === 0) return true
  let original = follows
  while (original.pieces.length === 0 && original.follows) original = original.follows
  return joinArguments(pieces, false) === joinArguments(original.pieces, false)
}

/** `null` when they are not a whole JSON object. They are never completed: that could write half a file. */
function joinArguments(pieces: string[], cutOff: boolean): string | null {
  const opensEmpty = pieces.length > 1 && pieces[0] === '{}'
  const joined = pieces
    .slice(opensEmpty ? 1 : 0)
    .join('')
    .trim()
  if (isObjectText(joined)) return joined
  if (cutOff) return null
  if (joined === '') return '{}'

  // The last piece alone counts only if it restates what came before. Else it is a nested value of a cut call.
  const last = pieces.at(-1) ?? ''
  const earlier = pieces.slice(0, pieces.findLastIndex((piece) => piece !== last) + 1)
  const restates = earlier.every((piece) => last.startsWith(piece)) || isObjectText(earlier.join(''))
  return restates && isObjectText(last) ? last.trim() : null
}

function isObjectText(text: string): boolean {
  return isRecord(parseJson(text))
}
