import { useState } from 'react'
import type { SkillView } from '#contract/extensions'
import {
  findUserCommand,
  USER_COMMAND_NAMES,
  USER_COMMANDS,
  type UserCommandName,
} from '#contract/user-commands'
import { useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { formatMention } from '../../ui/paths'

/** The `@` word that ends at the caret. */
interface OpenMention {
  start: number
  end: number
  query: string
}

const MAX_QUERY_CHARACTERS = 300

export function mentionAt(text: string, caret: number): OpenMention | null {
  const before = text.slice(Math.max(0, caret - MAX_QUERY_CHARACTERS), caret)
  // Chinese puts no space before a mention; an e-mail address has a Latin word there.
  const match = /(?<![\w@./+-])@(?:"([^"\n]*)|([^\s"@]*))$/.exec(before)
  if (!match) return null
  const rest = /^[\w./-]*/.exec(text.slice(caret))?.[0] ?? ''
  return { start: caret - match[0].length, end: caret + rest.length, query: match[1] ?? match[2] ?? '' }
}

export function completeMention(
  text: string,
  mention: OpenMention,
  path: string,
): { text: string; caret: number } {
  const before = text.slice(0, mention.start)
  const head = `${before}${/\S$/.test(before) ? ' ' : ''}${formatMention(path)} `
  return { text: head + text.slice(mention.end).replace(/^ /, ''), caret: head.length }
}

export type Suggestion =
  | { kind: 'command'; name: UserCommandName }
  | { kind: 'skill'; skill: SkillView }
  | { kind: 'file'; path: string; mention: OpenMention }

export interface Completion {
  open: boolean
  /** The listed files belong to an earlier query, so a key cannot pick one yet. */
  loading: boolean
  suggestions: Suggestion[]
  /** The suggestion that the user has chosen, or -1. Enter takes no other. */
  active: number
  setActive: (index: number) => void
  dismiss: () => void
}

const MAX_FILES = 30

/** The start of a name, while the box holds only a slash and that start. */
function parseTypedName(text: string): string | undefined {
  return /^\/([^\s/]*)$/.exec(text)?.[1]?.toLowerCase()
}

/** Matches by name come before matches by alias. */
export function matchCommands(start: string): UserCommandName[] {
  const matches = (name: string): boolean => name.startsWith(start)
  const byAlias = USER_COMMAND_NAMES.filter((name) => USER_COMMANDS[name].aliases?.some(matches))
  return [...new Set([...USER_COMMAND_NAMES.filter(matches), ...byAlias])]
}

/** A plugin's or a server's prefix need not be typed. Most built-in commands hide a skill of the same name. */
function matchSkills(start: string, skills: readonly SkillView[]): SkillView[] {
  return skills
    .filter(
      ({ name, isForUser, replaces }) => isForUser && (replaces !== undefined || !findUserCommand(name)),
    )
    .filter(({ name }) => [name, ...name.split(/:|__/)].some((part) => part.toLowerCase().startsWith(start)))
    .sort((one, other) => Number(other.name === start) - Number(one.name === start))
}

function suggestSlash(start: string, listed: readonly SkillView[]): Suggestion[] {
  const commands = matchCommands(start)
    .filter((name) => !listed.some(({ replaces }) => replaces === name))
    .map((name): Suggestion => ({ kind: 'command', name }))
  const matching = matchSkills(start, listed)
  const skills = matching.map((skill): Suggestion => ({ kind: 'skill', skill }))
  // A skill that is typed out in full goes before the commands that only start like it.
  return matching[0]?.name.toLowerCase() === start ? [...skills, ...commands] : [...commands, ...skills]
}

export function nameSuggestion(suggestion: Exclude<Suggestion, { kind: 'file' }>): string {
  return suggestion.kind === 'skill' ? suggestion.skill.name : suggestion.name
}

/** Typing chooses a command by its whole name, or by a start that no other command has. */
function findNamed(start: string | undefined, suggestions: readonly Suggestion[]): number {
  if (!start) return -1
  const names = suggestions.map((one) => (one.kind === 'file' ? '' : nameSuggestion(one).toLowerCase()))
  const whole = names.indexOf(findUserCommand(start) ?? start)
  return whole === -1 && names.length === 1 && names[0]?.startsWith(start) ? 0 : whole
}

/** What the `/` and `@` menus offer for the text at the caret. */
export function useCompletion(root: string, text: string, caret: number): Completion {
  const [dismissedText, setDismissedText] = useState<string | null>(null)
  const [highlight, setHighlight] = useState({ text, index: -1 })
  if (highlight.text !== text && highlight.index !== -1) setHighlight({ text, index: -1 })
  if (dismissedText !== null && dismissedText !== text) setDismissedText(null)
  const dismissed = dismissedText === text

  const mention = dismissed ? null : mentionAt(text, caret)
  const reply = useQuery('project.files', mention && { root, query: mention.query })
  // The last answer stays up while the next loads, so the menu does not blink at each key.
  const [lastReply, setLastReply] = useState(reply)
  if (mention ? reply && reply !== lastReply : lastReply) setLastReply(reply)
  const paths = lastReply?.ok ? lastReply.value.slice(0, MAX_FILES) : []

  const start = dismissed ? undefined : parseTypedName(text)
  const skills = useQuery('skills.list', start === undefined ? null : { root }, useExtensionsVersion(root))
  const slash = start === undefined ? [] : suggestSlash(start, skills?.ok ? skills.value.items : [])
  const suggestions: Suggestion[] = mention ? paths.map((path) => ({ kind: 'file', path, mention })) : slash

  return {
    open: mention !== null || suggestions.length > 0,
    loading: mention !== null && reply === null,
    suggestions,
    active:
      highlight.text === text && highlight.index >= 0 && highlight.index < suggestions.length
        ? highlight.index
        : findNamed(start, slash),
    setActive: (index) => setHighlight({ text, index }),
    dismiss: () => setDismissedText(text),
  }
}
