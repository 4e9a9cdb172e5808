const RULE_FLAG = /^--(dis)?allowed(Tools|-tools)$/
const TOOL_NAMES =
  'Bash|Read|Edit|MultiEdit|NotebookEdit|Write|LS|Glob|Grep|WebFetch|WebSearch|Agent|Task|Skill|TodoWrite|Undo'
const RULE = new RegExp(String.raw`^((${TOOL_NAMES})(\(.*\))?|mcp__\S+),?$`, 's')

/**
 * CSC takes a flag's rules as separate words, which here would become part of the task. They are joined to the
 * flag's value, unless they are followed by more words than a quoted task: `Read the file` is a task.
 */
export function withRulesJoined(args: readonly string[]): string[] {
  const joined = [...args]
  for (let at = 0; at < joined.length && joined[at] !== '--'; at++) {
    if (!RULE_FLAG.test(joined[at] ?? '')) continue
    const after = joined.slice(at + 2)
    const words = after.slice(
      0,
      [...after, '-'].findIndex((arg) => arg.startsWith('-')),
    )
    const rules = words.slice(
      0,
      [...words, ''].findIndex((word) => !RULE.test(word)),
    )
    const task = words.slice(rules.length)
    const isSentence =
      rules.length === 1 &&
      /^\w+$/.test(rules[0] ?? '') &&
      task.length > 0 &&
      !/[\s\P{ASCII}]/u.test(task[0] ?? '')
    if (rules.length > 0 && !isSentence)
      joined.splice(at + 1, rules.length + 1, [joined[at + 1], ...rules].join(','))
  }
  return joined
}
