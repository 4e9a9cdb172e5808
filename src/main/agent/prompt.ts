import type { EntryBody, EntryOf } from '#contract/entries'
import { type Part, textPart } from '#contract/messages'

export type Topic = EntryOf<'context'>['topic']

/** Marks text as coming from Coppice and not from the user. */
export function contextPart(text: string): Part {
  return textPart(`<context>\n${text}\n</context>`)
}

/** `value` identifies the state that the text describes, so that a change can be noticed. */
export function contextEntry(
  topic: Topic,
  text: string,
  value?: string,
): Extract<EntryBody, { type: 'context' }> {
  return { type: 'context', topic, parts: [contextPart(text)], value }
}
