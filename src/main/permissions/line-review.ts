import { isInside, shownPath } from '../system/fs/paths'
import { commandEffects, type LineContext } from './command-effects'
import { isNullDevice } from './command-paths'
import { isGitWork } from './commands/git'
import { isPlainCommit, killsByName, outsideName } from './commands/programs'
import { isReader } from './commands/read-only'
import { expandedEffects, reviewUnknownNames } from './expanded-commands'
import { type Finding, type Part, restricted } from './findings'
import {
  allowingRules,
  type CommandRule,
  commandRules,
  couldMatch,
  isExcluded,
  restrictingLineRule,
  restrictingRule,
  suggestedRules,
} from './rules/command-rules'
import { escapePattern } from './rules/path-rules'
import { bareRule } from './rules/tool-rules'
import { matchesWords } from './rules/wildcards'
import { expandArguments } from './shell/arguments'
import { hasGlob } from './shell/patterns'
import type { CommandStep, RedirectStep, Span, Step, UnclearStep } from './shell/types'
import { programName } from './shell/wrappers'
import { foldersOfNames, Values } from './values'

const MAX_LINE_CHARACTERS = 10_000

interface Context extends LineContext {
  allow: CommandRule[]
  /** Deny rules first. */
  restrictions: CommandRule[]
}

const wordTexts = ({ words }: CommandStep): string[] => words.map(({ text }) => text)

function killsByNameIn(step: CommandStep, steps: readonly Step[]): boolean {
  const [first = '', ...args] = wordTexts(step)
  const program = programName(first)
  // For these programs, `pkill` in an argument is only text.
  if (isReader(program) || program === 'git' || program === 'gh') return false
  const searches = (other: Step): boolean =>
    other.kind === 'command' && /^(pgrep|pidof|ps)$/.test(programName(other.words[0]?.text ?? ''))
  const hasUnknownTarget = step.addsArguments || step.words.some(({ isKnown }) => !isKnown)
  return (
    (program === 'kill' && hasUnknownTarget && steps.some(searches)) ||
    killsByName([program, ...args].join(' '))
  )
}

async function commandPart(step: CommandStep, steps: readonly Step[], context: Context): Promise<Part> {
  const { policy, allow, restrictions } = context
  const asTyped = await commandEffects(step, context)
  const expanded = asTyped.kind === 'other' && !step.isInner ? await expandedEffects(step, context) : null
  const { kind, findings: ofPaths, origins } = expanded ?? asTyped
  const allowing = allowingRules(step, allow)
  const isExact = allowing.some((rule) => rule.isExact)
  const findings: Finding[] = []

  const restriction = restrictingRule(step, restrictions)
  if (restriction) findings.push(restricted(restriction))
  else if (couldMatch(step, restrictions)) findings.push({ reason: 'expansion', weight: 'doubt' })
  if (killsByNameIn(step, steps)) findings.push({ reason: 'kill-by-name', weight: 'firm' })

  const isAccepted = kind === 'read-only' || (kind === 'edit' && policy.mode === 'acceptEdits')
  // Approving a command also approves the files that it writes.
  findings.push(...ofPaths.filter(({ weight, isRead }) => isAccepted || isRead || weight !== 'ordinary'))
  if (!isAccepted) {
    const reason = step.typed.every(({ isKnown }) => isKnown) ? 'command' : 'expansion'
    findings.push({ reason, weight: 'ordinary' })
  }

  const needsExact = isAccepted || findings.some(({ weight }) => weight === 'doubt')
  const rules = suggestedRules(step, needsExact)
  const open = findings
    .filter(({ weight, reason }) => {
      // `Bash(cat *)` says nothing of secrets. A rule for a program covers the `.env` that it loads.
      const needsExactRule = weight === 'doubt' || (reason === 'secret-file' && kind === 'read-only')
      return weight === 'firm' || (needsExactRule ? !isExact : allowing.length === 0)
    })
    .map((finding) => ({ ...finding, rules: isAccepted && finding.isRead ? finding.rules : rules }))

  const name = kind === 'read-only' ? null : outsideName(wordTexts(step))
  const isAsTyped = step.assignments.length === 0 && step.words.every(({ isKnown }) => isKnown)
  const isSaved = allowing.some((found) => found.isExact || `${found.start} `.startsWith(`${name} `))
  return {
    span: step.span,
    kind,
    findings: open,
    // A rule that allows the command also allows its unknown file names.
    origins: allowing.length > 0 || kind !== 'read-only' ? undefined : origins,
    isApproved: kind !== 'read-only' && allowing.length > 0,
    isExcluded: isExcluded(step, policy.sandbox.excludedCommands),
    outside: name === null ? undefined : { rules, isSaved },
    isCommit: isAsTyped && isPlainCommit(wordTexts(step)),
    isGitWork: isAsTyped && isGitWork(wordTexts(step)),
  }
}

async function redirectPart({ access, target, places, span }: RedirectStep, context: Context): Promise<Part> {
  const { policy, disk, files } = context
  if (target.isKnown && isNullDevice(target.text))
    return { span, kind: 'read-only', findings: [], isGitWork: true }
  const acceptsEdits = policy.mode === 'acceptEdits' || policy.mode === 'auto'
  const isSure = target.isKnown && !(access === 'write' && hasGlob(target.pattern))
  const findings: Finding[] = []
  let isChange = false
  for (const place of places) {
    const cwd = await files.folder(place)
    const { args, isComplete } = await expandArguments([target], cwd, policy.userHome, disk)
    if (!isSure || !isComplete) findings.push(files.unknown(access))
    for (const file of args) {
      const use = { path: file, how: access }
      isChange ||= access === 'write' && !(await files.changesOnlyScratch([use], cwd))
      // Later in the line, a glob could pass such a name to a program as an option.
      const found = await files.used(use, cwd, acceptsEdits && !/(^|\/)-[^/]*$/.test(file))
      findings.push(...found.filter(({ weight }) => isSure || weight !== 'ordinary'))
    }
  }
  const asRedirect = (finding: Finding): Finding => {
    const { reason, path = '' } = finding
    if (reason !== 'edit') return finding
    const rules = isInside(policy.root, path)
      ? [`Edit(/${escapePattern(shownPath(policy.root, path))})`]
      : finding.rules
    return { ...finding, reason: 'redirect', rules }
  }
  const kind = !isSure ? 'other' : isChange ? 'edit' : 'read-only'
  return { span, kind, findings: findings.map(asRedirect), isRedirect: true }
}

/** A redirect to or from a variable's file is harmless if every possible value is harmless. */
async function expandedRedirectPart(step: RedirectStep, context: Context): Promise<Part> {
  const variants = step.target.isKnown ? null : await new Values(context).variants([step.target], step)
  if (!variants || variants.isText) return redirectPart(step, context)
  const targets = variants.forms.flat().filter(({ text }) => text !== '')
  const origins = [...variants.origins]
  const findings: Finding[] = []
  for (const target of targets) {
    const part = await redirectPart({ ...step, target }, context)
    if (part.kind !== 'read-only') return redirectPart(step, context)
    findings.push(...part.findings)
    for (const folder of origins.length > 0 ? foldersOfNames([target.text]) : []) {
      for (const place of step.places) origins.push((await context.files.target(folder, place))?.path ?? null)
    }
  }
  return { span: step.span, kind: 'read-only', findings, isRedirect: true, origins }
}

/** A loop's head only passes its values on. The commands that use them are reviewed with those values. */
async function isKnownExpansion(step: UnclearStep, context: Context): Promise<boolean> {
  return step.words !== undefined && (await new Values(context).variants(step.words, step)) !== null
}

function unclearPart({ kind, text, span }: UnclearStep, { policy, restrictions, files }: Context): Part {
  // PowerShell is never parsed, so only syntax that builds or runs text counts as hiding a command.
  const hides =
    kind === 'hidden' ||
    (kind === 'unparsed' &&
      (policy.isPosixShell || /[$`(]|\b(iex|invoke-\w+|cmd|pwsh|powershell)\b/i.test(text)))
  const isRestricted =
    restrictions.length > 0 || files.paths.isRestricted('write') || files.paths.isRestricted('read')
  const unparsed = policy.isPosixShell ? 'not-understood' : 'command'
  const reason = kind === 'expansion' || kind === 'hidden' ? 'expansion' : unparsed
  const findings: Finding[] = [{ reason, weight: hides && isRestricted ? 'doubt' : 'ordinary' }]
  if (killsByName(text)) findings.push({ reason: 'kill-by-name', weight: 'firm' })
  return { span, kind: 'other', findings }
}

/** The sandbox hides secret files from a line that only reads. Any other line may need them, so it must ask. */
async function reviewSearches(parts: Part[], span: Span, { files, policy }: Context): Promise<Part[]> {
  const searches = files.searches.length > 0 || parts.some(({ isSealed }) => isSealed)
  if (!searches || policy.mode === 'bypassPermissions') return parts
  if (files.isSandboxed && !files.needsSecretFiles && parts.every(({ kind }) => kind === 'read-only'))
    return parts.map((part) => ({ ...part, hidesSecretFiles: true }))
  // No rule is offered: it would open the file to every later read.
  const findings = (await files.searchedSecret()).map((finding) => ({ ...finding, span, rules: [] }))
  return findings.length > 0 ? [...parts, { span, kind: 'read-only', findings }] : parts
}

/** Reviews each step of a line, and drops the findings that allow rules cover. */
export async function reviewLine(
  line: string,
  steps: readonly Step[],
  lineContext: LineContext,
): Promise<Part[]> {
  const { rules } = lineContext.policy
  const restrictions = [...commandRules(rules, 'deny'), ...commandRules(rules, 'ask')]
  const context = { ...lineContext, allow: commandRules(rules, 'allow'), restrictions }
  const span = { start: 0, end: line.length }
  let parts: Part[] = []
  for (const step of steps) {
    let part: Part
    if (step.kind === 'command') part = await commandPart(step, steps, context)
    else if (step.kind === 'redirect') part = await expandedRedirectPart(step, context)
    else if (await isKnownExpansion(step, context)) continue
    else part = unclearPart(step, context)
    const findings = part.findings.map((finding) => ({ ...finding, span: step.span }))
    const restricting = findings.filter(({ weight }) => weight !== 'ordinary')
    parts.push(
      step.isInner ? { span: step.span, kind: 'read-only', findings: restricting } : { ...part, findings },
    )
  }

  const lineRule = restrictingLineRule(line, restrictions)
  if (lineRule) parts.push({ span, kind: 'read-only', findings: [restricted(lineRule, { span })] })
  if (line.length > MAX_LINE_CHARACTERS) {
    parts.push({ span, kind: 'other', findings: [{ reason: 'not-understood', weight: 'ordinary', span }] })
  }

  parts = await reviewSearches(await reviewUnknownNames(parts, context), span, context)
  const isExact = context.allow.some((rule) => rule.isExact && matchesWords(rule.specifier, line.trim()))
  if (!isExact && !bareRule(rules, 'allow', 'Bash')) return parts
  return parts.map((part) => ({
    ...part,
    isApproved: part.kind !== 'read-only',
    findings: part.findings.filter(({ weight }) => weight === 'firm' || (weight === 'doubt' && !isExact)),
  }))
}
