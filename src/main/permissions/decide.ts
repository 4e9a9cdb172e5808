import type { Concern, Rule } from '#contract/permissions'
import { reviewEffect } from './effect-review'
import type { DescribedCall } from './effects'
import { type Finding, OUTSIDE, restricted, type Review } from './findings'
import type { Decision, Disk, Placed, Policy } from './policy'
import { exactRule, isBroad } from './rules/command-rules'
import { restrictionOn } from './rules/tool-rules'

const MAX_SUGGESTIONS = 5

type Question = Finding & Concern

const isQuestion = (finding: Finding): finding is Question => finding.reason !== 'deny-rule'

function concernsOf<Reason>(found: readonly Concern<Reason>[]): Concern<Reason>[] {
  const concerns = found.map(({ reason, span, path, rule }) => ({
    reason,
    ...(span && { span }),
    ...(path !== undefined && { path }),
    ...(rule && { rule }),
  }))
  return [...new Map(concerns.map((concern) => [JSON.stringify(concern), concern])).values()]
}

/** The rules that apply in this mode. */
function inForce(policy: Policy): Policy {
  return policy.mode === 'auto' ? { ...policy, rules: policy.rules.filter((rule) => !isBroad(rule)) } : policy
}

function failedReview({ sandbox }: Policy, isCommand: boolean): Review {
  const placement = isCommand && sandbox.state === 'on' ? { ...OUTSIDE, ask: 'network' as const } : OUTSIDE
  return {
    findings: [{ reason: 'not-understood', weight: 'firm' }],
    changes: [{}],
    isReading: false,
    placement,
  }
}

/** The decision, with rules that are not checked yet. */
async function weigh(call: DescribedCall, policy: Policy, disk: Disk): Promise<Decision> {
  const { mode, rules, sandbox } = policy
  const reviews = await Promise.all(
    call.effects.map((effect) =>
      reviewEffect(effect, call, inForce(policy), disk).catch(() =>
        failedReview(policy, effect.kind === 'command'),
      ),
    ),
  )
  const restriction = restrictionOn(call, rules, 'deny') ?? restrictionOn(call, rules, 'ask')
  const findings = [
    ...(restriction ? [restricted(restriction)] : []),
    ...reviews.flatMap((review) => review.findings),
  ]

  const denials = findings.filter((finding) => !isQuestion(finding))
  if (denials.length > 0)
    return {
      verdict: 'deny',
      concerns: concernsOf(denials.map((denial) => ({ ...denial, reason: 'deny-rule' as const }))),
    }
  const command = call.effects.findIndex(({ kind }) => kind === 'command')
  if (command >= 0 && sandbox.state === 'required')
    return { verdict: 'deny', concerns: [{ reason: 'sandbox-required' }] }
  const changes = reviews.flatMap((review) => review.changes)
  if (mode === 'plan' && changes.length > 0) {
    return {
      verdict: 'deny',
      concerns: concernsOf(changes.map((change) => ({ ...change, reason: 'plan-mode' as const }))),
    }
  }

  const questions = findings
    .filter(isQuestion)
    .filter(({ weight }) => mode !== 'bypassPermissions' || weight !== 'ordinary')
  if (policy.isBroken && reviews.some(({ isReading }) => !isReading)) {
    questions.unshift({ reason: 'settings-broken', weight: 'firm' })
  }
  const placed = (by: keyof Review['placement']): Placed => {
    const placement = (reviews[command]?.placement ?? OUTSIDE)[by]
    const { onlyGit, git } = reviews[command] ?? {}
    const isVouchedFor = placement === 'network' || by === 'judge'
    return { placement, ...(isVouchedFor && onlyGit && { onlyGit }), ...(git && { git }) }
  }
  if (questions.length === 0) {
    const { isSealed, isUnapproved, hidesSecretFiles } = reviews[command] ?? {}
    return {
      verdict: 'allow',
      ...placed('allow'),
      ...(isSealed && { isSealed }),
      ...(isUnapproved && { isUnapproved }),
      ...(hidesSecretFiles && { hidesSecretFiles }),
    }
  }
  const concerns = concernsOf(questions)
  if (mode === 'dontAsk') return { verdict: 'deny', concerns }
  const verdict = mode === 'auto' && questions.every(({ weight }) => weight === 'ordinary') ? 'judge' : 'ask'
  const suggested = [...new Set(questions.flatMap((question) => question.rules ?? []))]
  return { verdict, ...placed(verdict), concerns, rules: suggested }
}

/** The first set of rules that is seen to let the call through. */
async function workingRules(
  suggested: string[],
  call: DescribedCall,
  policy: Policy,
  disk: Disk,
): Promise<string[]> {
  const wholeLines = call.effects.flatMap((effect) =>
    effect.kind === 'command' ? exactRule(effect.command) : [],
  )
  for (const texts of [suggested, wholeLines]) {
    if (texts.length === 0 || texts.length > MAX_SUGGESTIONS) continue
    const added = texts.map((text): Rule => ({ list: 'allow', text, scope: 'session', file: null }))
    const { verdict } = await weigh(call, { ...policy, rules: [...policy.rules, ...added] }, disk)
    if (verdict === 'allow') return texts
  }
  return []
}

/** Whether a call may run, and where. It never rejects: what cannot be judged asks. */
export async function decide(call: DescribedCall, policy: Policy, disk: Disk): Promise<Decision> {
  const decision = await weigh(call, policy, disk)
  if (decision.verdict === 'allow' || decision.verdict === 'deny') return decision
  return { ...decision, rules: await workingRules(decision.rules, call, policy, disk) }
}
