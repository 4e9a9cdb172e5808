import { foldName, realToolName, RULE_TOOLS } from './tools'

const MAX_RULE_CHARACTERS = 10_000

export interface ParsedRule {
  /** May hold `*`. */
  tool: string
  /** `null` for a bare name, and for `Tool()` and `Tool(*)`, which mean the same. */
  specifier: string | null
}

const RULE = /^([\w*.:-]+)\s*(?:\((.*)\))?$/s
const TOOLS = new Map(RULE_TOOLS.map((tool) => [foldName(tool), tool]))

/** The tool that a rule means by a name, in any letter case or by an alias. A wildcard has to fit some tool. */
function findTool(name: string): string | undefined {
  if (/^mcp__./i.test(name)) return `mcp${name.slice(3)}`
  if (!name.includes('*')) return TOOLS.get(foldName(realToolName(name)))
  const [start = '', ...rest] = name.toLowerCase().split('*')
  const fits = (tool: string): boolean => tool.startsWith(start) && rest.every((part) => tool.includes(part))
  return 'mcp__'.startsWith(start) || [...TOOLS.keys()].some(fits) ? name : undefined
}

/** Reads `Tool` or `Tool(specifier)`. Gives `null` for anything else, and for a name that is no tool's. */
export function parseRule(text: string): ParsedRule | null {
  const [, name, inside] = RULE.exec(text.trim()) ?? []
  const tool = name && text.length <= MAX_RULE_CHARACTERS && findTool(name)
  if (!tool) return null
  const specifier = inside?.trim()
  return { tool, specifier: specifier && specifier !== '*' ? specifier : null }
}

/** Whether the text has the form of a rule, but starts with something else than a tool, as `rm` does. */
export function namesNoTool(text: string): boolean {
  const [, name] = RULE.exec(text.trim()) ?? []
  return name !== undefined && findTool(name) === undefined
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
