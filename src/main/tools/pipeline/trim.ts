import { type Part, textPart } from '#contract/messages'
import { charactersWithin, withoutMiddle } from '../../agent/tokens'
import type { Secrets } from '../../system/secrets/secrets'
import { MAX_RESULT_CHARACTERS } from './tool'

const ADVICE = 'Ask for a smaller part, or send the output to a file and Read that.'

function trimText(text: string, tokens: number): string {
  return withoutMiddle(text, Math.min(MAX_RESULT_CHARACTERS, charactersWithin(text, tokens)), ADVICE)
}

/** Makes a tool's content fit to log and to send: no keys, bounded, well formed and never empty. */
export function trimContent(content: string | Part[], secrets: Secrets, tokens: number): Part[] {
  const parts = (typeof content === 'string' ? [textPart(content)] : content)
    .filter((part) => part.type !== 'text' || part.text.trim() !== '')
    .map((part) =>
      part.type === 'text' ? textPart(trimText(secrets.conceal(part.text), tokens).toWellFormed()) : part,
    )
  return parts.length > 0 ? parts : [textPart('(no output)')]
}
