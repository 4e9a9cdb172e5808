export const MAX_RULE_CHARACTERS = 10_000

export interface ParsedRule {
  /** May hold `*`. */
  tool: string
  /** `null` for a bare name, and for `Tool()` and `Tool(*)`, which mean the same. */
  specifier: string | null
}

/** Reads `Tool` or `Tool(specifier)`. Gives `null` for anything else. */
export function parseRule(text: string): ParsedRule | null {
  const [, tool, inside] = /^([\w*.:-]+)\s*(?:\((.*)\))?$/s.exec(text.trim()) ?? []
  if (!tool || text.length > MAX_RULE_CHARACTERS) return null
  const specifier = inside?.trim()
  return { tool, specifier: specifier && specifier !== '*' ? specifier : null }
}

/** Splits a list of rules at the commas and spaces that lie outside parentheses. */
export function splitRules(list: string): string[] {
  const rules: string[] = []
  let rule = ''
  let depth = 0
  for (const character of list) {
    if (character === '(') depth++
    if (character === ')') depth = Math.max(0, depth - 1)
    if (depth > 0 || !/[\s,]/.test(character)) rule += character
    else if (rule) {
      rules.push(rule)
      rule = ''
    }
  }
  return rule ? [...rules, rule] : rules
}
