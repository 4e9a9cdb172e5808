import { type Part, textPart } from '#contract/messages'
import type { Secrets } from '../system/secrets'
import { MAX_RESULT_CHARACTERS } from './tool'

function trimText(text: string): string {
  if (text.length <= MAX_RESULT_CHARACTERS) return text
  const half = MAX_RESULT_CHARACTERS / 2
  const cut = text.length - MAX_RESULT_CHARACTERS
  return `${text.slice(0, half)}\n[${cut} characters were cut here. Ask for a smaller part.]\n${text.slice(-half)}`
}

/** Makes a tool's content fit to log and to send: no keys, bounded, well formed and never empty. */
export function trimContent(content: string | Part[], secrets: Secrets): Part[] {
  const parts = (typeof content === 'string' ? [textPart(content)] : content)
    .filter((part) => part.type !== 'text' || part.text.trim() !== '')
    .map((part) =>
      part.type === 'text' ? textPart(trimText(secrets.conceal(part.text)).toWellFormed()) : part,
    )
  return parts.length > 0 ? parts : [textPart('(no output)')]
}
