import type { Author, ChangedFile } from '#contract/review'

/** A change that may have begun as the user's own is committed only when they choose it. */
const AGENTS: Author['kind'][] = ['agent', 'command', 'session', 'agent-and-session', 'agent-then-you']

/** The agent's uncommitted files that are in the panel, or all the agent's where the panel has none of them. */
export function defaultTicks(uncommitted: ChangedFile[], reviewed: ChangedFile[]): Set<string> {
  const inPanel = new Set(reviewed.map(({ path }) => path))
  const shown = uncommitted.filter(({ path }) => inPanel.has(path))
  return new Set(
    (shown.length > 0 ? shown : uncommitted)
      .filter(({ author, isPartlyStaged }) => AGENTS.includes(author.kind) && !isPartlyStaged)
      .map(({ path }) => path),
  )
}
