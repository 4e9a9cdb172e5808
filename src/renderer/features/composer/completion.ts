import { useState } from 'react'
import type { SkillView } from '#contract/extensions'
import { useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import {
  matchingCommands,
  matchingSkills,
  type SlashCommand,
  typedStart,
} from '../../state/session/slash-commands'
import { mentionAt, type OpenMention } from './mentions'

export type Suggestion =
  | { kind: 'command'; command: SlashCommand }
  | { kind: 'skill'; skill: SkillView }
  | { kind: 'file'; path: string; mention: OpenMention }

export interface Completion {
  open: boolean
  /** The files on show belong to an earlier query, so none may be taken by a key yet. */
  loading: boolean
  suggestions: Suggestion[]
  active: number
  setActive: (index: number) => void
  dismiss: () => void
}

const MAX_FILES = 30

/** What the `/` and `@` menus offer for the text at the caret. */
export function useCompletion(root: string, text: string, caret: number): Completion {
  const [dismissedText, setDismissedText] = useState<string | null>(null)
  const [highlight, setHighlight] = useState({ text, index: 0 })
  if (dismissedText !== null && dismissedText !== text) setDismissedText(null)
  const dismissed = dismissedText === text

  const mention = dismissed ? null : mentionAt(text, caret)
  const reply = useQuery('project.files', mention && { root, query: mention.query })
  // The last answer stays up while the next loads, so the menu does not blink at each key.
  const [lastReply, setLastReply] = useState(reply)
  if (mention ? reply && reply !== lastReply : lastReply) setLastReply(reply)
  const paths = lastReply?.ok ? lastReply.value.slice(0, MAX_FILES) : []

  const typed = dismissed ? '' : text
  const listed = useQuery(
    'skills.list',
    typedStart(typed) === undefined ? null : { root },
    useExtensionsVersion(root),
  )
  const commands = matchingCommands(typed).map((command): Suggestion => ({ kind: 'command', command }))
  const skills = matchingSkills(typed, listed?.ok ? listed.value.items : []).map((skill): Suggestion => ({
    kind: 'skill',
    skill,
  }))
  // A skill that is typed out in full goes before the commands that only start like it.
  const isExact = skills[0]?.kind === 'skill' && `/${skills[0].skill.name}` === typed

  const suggestions: Suggestion[] = mention
    ? paths.map((path) => ({ kind: 'file', path, mention }))
    : isExact
      ? [...skills, ...commands]
      : [...commands, ...skills]

  return {
    open: mention !== null || suggestions.length > 0,
    loading: mention !== null && reply === null,
    suggestions,
    active: highlight.text === text && highlight.index < suggestions.length ? highlight.index : 0,
    setActive: (index) => setHighlight({ text, index }),
    dismiss: () => setDismissedText(text),
  }
}
