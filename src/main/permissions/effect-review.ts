import type { Rule, RuleList } from '#contract/permissions'
import { reviewCommand } from './command-review'
import type { DescribedCall, Effect } from './effects'
import { type Finding, OUTSIDE, restricted, type Review } from './findings'
import { isMemoryAccess } from './memory-access'
import { PathPolicy } from './path-policy'
import type { Disk, Policy } from './policy'
import { allowsDomain, domainPatterns } from './rules/domains'
import { bareRule, specifiers } from './rules/tool-rules'
import { matchesWildcards, matchesWords } from './rules/wildcards'

type Named = Exclude<Effect, { kind: 'read' | 'write' | 'command' | 'page-input' }>

/** The tool whose rules speak of an effect, and the specifier that names just this one. */
function namingOf(effect: Named, tool: string): { tool: string; specifier?: string } {
  switch (effect.kind) {
    case 'undo':
      return { tool: 'Undo' }
    case 'domain':
      return { tool: 'WebFetch', specifier: `domain:${effect.host}` }
    case 'skill':
      return { tool: 'Skill', specifier: effect.args.trim() ? `${effect.name} *` : effect.name }
    case 'agent':
      return { tool: 'Agent', specifier: effect.type }
    case 'search':
    case 'opaque':
      return { tool }
  }
}

function isNamedBy(effect: Named, specifier: string, rule: Rule): boolean {
  const fold = (text: string): string => (rule.list === 'allow' ? text : text.toLowerCase())
  if (effect.kind === 'domain') return allowsDomain(effect.host, domainPatterns([rule], rule.list))
  if (effect.kind === 'agent') return matchesWildcards(fold(specifier), fold(effect.type))
  if (effect.kind !== 'skill') return false
  // Arguments are no way round a restriction.
  const texts = [`${effect.name} ${effect.args}`.trim(), ...(rule.list === 'allow' ? [] : [effect.name])]
  return texts.some((text) => matchesWords(fold(specifier), fold(text)))
}

function namedFindings(effect: Named, call: DescribedCall, { rules, mode }: Policy): Finding[] {
  const { tool, specifier } = namingOf(effect, call.tool)
  const ruleIn = (list: RuleList): Rule | undefined =>
    bareRule(rules, list, tool) ??
    specifiers(rules, list, tool).find((found) => isNamedBy(effect, found.specifier, found.rule))?.rule
  const restriction = ruleIn('deny') ?? ruleIn('ask')
  if (restriction) return [restricted(restriction)]
  // Each of a subagent's own calls is decided, so only auto mode looks at its start.
  if (effect.kind === 'skill' && effect.isHarmless) return []
  if (ruleIn('allow') || bareRule(rules, 'allow', call.tool) || (effect.kind === 'agent' && mode !== 'auto'))
    return []
  const reason = effect.kind === 'undo' ? 'undo' : 'tool'
  return [{ reason, weight: 'ordinary', rules: [specifier ? `${tool}(${specifier})` : tool] }]
}

export async function reviewEffect(
  effect: Effect,
  call: DescribedCall,
  policy: Policy,
  disk: Disk,
): Promise<Review> {
  if (effect.kind === 'command') return reviewCommand(effect, policy, disk, await PathPolicy.of(policy, disk))
  if (effect.kind === 'page-input')
    return { findings: [], changes: [{}], isReading: false, placement: OUTSIDE }
  if (effect.kind !== 'read' && effect.kind !== 'write') {
    const changes =
      effect.kind === 'undo' || effect.kind === 'opaque' || (effect.kind === 'agent' && effect.isIsolated)
        ? [{}]
        : []
    return { findings: namedFindings(effect, call, policy), changes, isReading: false, placement: OUTSIDE }
  }

  const paths = await PathPolicy.of(policy, disk)
  const target = await paths.target(effect.path, effect.link ?? effect.path)
  const isReading = effect.kind === 'read'
  const family = isReading ? 'Read' : 'Edit'
  const restriction = bareRule(policy.rules, 'deny', family) ?? bareRule(policy.rules, 'ask', family)
  const isScratch = await policy.scratch?.disk('', true).isScratch?.(target.path)
  if (isScratch || isMemoryAccess(effect.kind, target, policy)) {
    const findings = [
      paths.restriction(effect.kind, target) ?? [],
      restriction ? restricted(restriction) : [],
    ]
    return { findings: findings.flat(), changes: [], isReading, placement: OUTSIDE }
  }
  const isAllowed = bareRule(policy.rules, 'allow', call.tool) !== undefined
  const findings = paths
    .findings(effect.kind, target, policy.mode === 'acceptEdits' || policy.mode === 'auto')
    .filter(({ weight }) => !isAllowed || weight !== 'ordinary')
  if (restriction) findings.push(restricted(restriction))
  if (isReading) findings.push(...(await paths.secretFile(target)))
  return { findings, changes: isReading ? [] : [{ path: effect.path }], isReading, placement: OUTSIDE }
}
