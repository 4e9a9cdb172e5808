import { cutToTokens, tokensIn } from './tokens'

const MAX_DESCRIPTION_CHARACTERS = 250
const LISTING = { share: 0.01, least: 500, usual: 2000 }
const TOOL_NAMES = { share: 0.05, most: 1800 }
const USED_SKILLS = { each: 5000, all: 25_000, share: 0.1 }

interface Described {
  name: string
  description: string
}

/** Descriptions are shortened until the list fits. Names always stay. */
function listed(heading: string, items: readonly Described[], window: number | null): string[] {
  const room = window ? Math.max(LISTING.least, window * LISTING.share) : LISTING.usual
  const lines = (characters: number): string =>
    items
      .map(
        ({ name, description }) =>
          `- ${name}${characters > 0 ? `: ${description.slice(0, characters).toWellFormed()}` : ''}`,
      )
      .join('\n')
  const fitting = [MAX_DESCRIPTION_CHARACTERS, 150, 80, 40].find(
    (characters) => tokensIn(lines(characters)) <= room,
  )
  return items.length > 0 ? [`${heading}\n${lines(fitting ?? 0)}`] : []
}

export function skillsText(
  skills: readonly Described[],
  agents: readonly Described[],
  window: number | null,
): string {
  const lists = [
    ...listed('Skills, for the Skill tool:', skills, window),
    ...listed('More subagents, for the Agent tool:', agents, window),
  ]
  return lists.join('\n\n') || 'There are no skills now, and only the built-in subagents.'
}

/** An MCP server's prefix is written once. Names that do not fit are counted. */
export function toolsText(names: readonly string[], window: number | null = null): string {
  if (names.length === 0) return "The only deferred tools are now those in ToolSearch's description."
  const groups = new Map<string, string[]>()
  for (const name of names) {
    const prefix = /^mcp__.+?__/.exec(name)?.[0] ?? ''
    groups.set(prefix, [...(groups.get(prefix) ?? []), name.slice(prefix.length)])
  }
  const lines = (most: number): string =>
    [...groups]
      .map(([prefix, own]) => {
        const shown = [
          ...own.slice(0, most),
          ...(own.length > most ? [`and ${own.length - most} more`] : []),
        ].join(', ')
        return prefix ? `${prefix}{${shown}}` : shown
      })
      .join('\n')
  const room = Math.min(TOOL_NAMES.most, (window ?? Infinity) * TOOL_NAMES.share)
  let most = names.length
  while (most > 1 && tokensIn(lines(most)) > room) most = Math.floor(most * 0.9)
  return `More deferred tools, for ToolSearch and CallTool:\n${lines(most)}`
}

/** `texts` are newest first. */
export function usedSkillsText(texts: readonly string[], window: number | null): string {
  let room = Math.min(USED_SKILLS.all, (window ?? Infinity) * USED_SKILLS.share)
  const kept = texts
    .map((text) => cutToTokens(text, Math.min(USED_SKILLS.each, room)))
    .filter((text, index) => (room -= tokensIn(text)) >= 0 || index === 0)
  return ['You used these skills before the summary. They still apply.', ...kept].join('\n\n')
}
