import type { TFunction } from 'i18next'
import { BROWSER_ACTIONS, PAGE_MOVES } from '#contract/browser'
import type { CallRow } from '#contract/transcript'

const MAX_NAME_CHARACTERS = 80

/** A page chooses its labels, so they may be long or hold characters that reorder the row. */
function tidy(label: string): string {
  const characters = Array.from(label.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim())
  const isLong = characters.length > MAX_NAME_CHARACTERS
  return characters.slice(0, MAX_NAME_CHARACTERS).join('') + (isLong ? '…' : '')
}

/**
 * A `Browser` call in the page's own words, never with a selector or a ref. Gives nothing for the actions whose row
 * is a verb and an address.
 */
export function describeBrowserCall(
  { action, subject, details }: CallRow,
  tense: 'planned' | 'running' | 'done',
  t: TFunction,
): string | undefined {
  const known = BROWSER_ACTIONS.find((name) => name === action)
  const move = known === 'navigate' && PAGE_MOVES.find((name) => name === subject.trim())
  if (move) return t(`browser.action.${move}.${tense}`)
  if (!known || known === 'navigate' || known === 'allow' || known === 'compare') return undefined
  const step = details?.kind === 'page' ? details : null
  const name = tidy(step?.name ?? '')
  if (!step || !name) return t(`browser.action.${known}.${tense}`)
  const place = tidy(step.place ?? '')
  if (place && (step.did === 'choose' || step.did === 'drag'))
    return t(`browser.didAt.${step.did}`, { name, place })
  return t(`browser.did.${step.did}`, { name })
}

export function describeDownloads({ details }: CallRow, t: TFunction): string | undefined {
  const names = details?.kind === 'page' ? details.downloads : undefined
  return names && t('browser.downloaded', { names: tidy(names.join(', ')) })
}
