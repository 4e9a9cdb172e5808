import type { AskReason, Concern, Rule } from '#contract/permissions'
import type { PermissionQuestion, Proposal } from '#contract/questions'
import { relativeTo } from '../../ui/paths'

/** One sentence of the dialog, with all that it is about. */
export interface Reason {
  reason: AskReason
  /** Paths, or parts of the command. */
  subjects: string[]
  rules: Rule[]
}

function shownPath(proposal: Proposal): string | null {
  if (proposal.kind === 'edit') return proposal.diff.path
  return proposal.kind === 'read' ? proposal.path : null
}

/** That no rule allows a command goes without saying where there is more to say about it. */
function isImplied({ reason, span }: Concern, all: Concern[]): boolean {
  return (
    reason === 'command' &&
    all.some(
      (other) =>
        other.reason !== reason && other.span?.start === span?.start && other.span?.end === span?.end,
    )
  )
}

/** Gathers concerns by their reason, and leaves out what the proposal above them already shows. */
export function reasonsOf({ concerns: all, proposal }: PermissionQuestion, root: string): Reason[] {
  const concerns = all.filter((concern) => !isImplied(concern, all))
  const command = proposal.kind === 'command' ? proposal.command : ''
  const shown = ['', command.trim(), relativeTo(root, shownPath(proposal) ?? '')]
  const kinds = [...new Set(concerns.map((concern) => concern.reason))].sort(
    (one, other) => Number(one === 'command') - Number(other === 'command'),
  )
  // With one reason, the marks in the command already say which parts it is about.
  const namesParts = new Set(concerns.filter(({ span }) => span).map(({ reason }) => reason)).size > 1

  return kinds.map((reason) => {
    const alike = concerns.filter((concern) => concern.reason === reason)
    const subjects = alike.map(({ path, span, rule, subject }) => {
      if (subject) return subject
      if (path) return relativeTo(root, path)
      return span && namesParts && !rule && reason !== 'command'
        ? command.slice(span.start, span.end).trim()
        : ''
    })
    const rules = new Map(alike.flatMap(({ rule }) => (rule ? [[rule.text, rule] as const] : [])))
    return {
      reason,
      subjects: [...new Set(subjects)].filter((subject) => !shown.includes(subject)),
      rules: [...rules.values()],
    }
  })
}
