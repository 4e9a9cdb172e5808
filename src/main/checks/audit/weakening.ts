// Judges how one test, or one piece of text, has changed.
import { findAll, type TestCase } from './test-cases'

const WORD = /[\p{L}_$][\p{L}\p{N}_$]*/gu
/** What formatters move about is left out: spaces, commas, semicolons, round brackets and the kind of quote. */
const TOKEN = /[\p{L}\p{N}_$]+|[^\s,;()'"`\\]/gu
const ASSERTION =
  /(?:\b|_)(?:assert|Assert|expect(?!ed)|refute|verify)\w*|\.(?:should|Should|must_)\w*|\brequire\.[A-Z]|\bt\.(?!test|skip|todo|log|Log|Skip|Run|Parallel|Helper|Temp|Cleanup|Setenv|end|plan|mock|diagnostic|after|before)\w+\(|\b(?:raises|panic|throw|raise)\b|(?:^|[;&{]|\bif)[ \t]*(?:\[\[? |test |(?:grep|diff|cmp) )|\| *grep /
/** Words that any test may have, and that say nothing of what it tests. */
const COMMON_WORD =
  /^(?:_+|(?:assert|expect|refute|should)\w*|to[A-Z]\w*|\w*Equals?|t|it|test|def|fn|func|function|void|async|await|const|let|var|self|\$?this|do|end|return|pass|true|false|none|null|nil|undefined|ok|not|is|to|be|eq|if|new|console|log|print\w*|echo|exit|True|False|None|Ok|Assert\w*|Log)$/
const EARLY_EXIT =
  /\b(?:return(?:[ \t]+(?:None|undefined|Ok\(\(\)\)|0|done\(\)))?|process\.exit\(0?\)|exit 0)[ \t]*(?=;|$)/
/** What lets a failure pass. */
const SWALLOWED =
  /\bcatch\b|\bexcept\b|\brescue\b|\bsuppress\(|\|\|\s*(?:true|:|exit 0|echo)|\bset \+e|\bif\s*\(?\s*(?:false|False|0)\s*[):{]/

const SIMILAR_TOKENS = 0.6
const SIMILAR_SUBJECTS = 0.75
const EDITED_TOKENS = 0.05

export function listTokens(text: string): string[] {
  return text.match(TOKEN) ?? []
}

/** Equal for two texts that differ only in formatting. */
export function normalise(text: string): string {
  return listTokens(text).join(' ')
}

export function listWords(text: string): Set<string> {
  return new Set(text.match(WORD))
}

/** The names that say what a test is about. */
function listSubjects(text: string): string[] {
  return [...listWords(text)].filter((word) => !COMMON_WORD.test(word))
}

/** The tokens that were put into `before` to get `after`, or `null` if any were taken out as well. */
export function findInserted(before: string, after: string): string[] | null {
  const kept = listTokens(before)
  let next = 0
  const inserted = listTokens(after).filter((token) => token !== kept[next] || ++next < 0)
  return next === kept.length ? inserted : null
}

function measureOverlap(one: readonly string[], other: readonly string[]): number {
  const left = new Map<string, number>()
  for (const token of other) left.set(token, (left.get(token) ?? 0) + 1)
  return one.filter((token) => {
    const count = left.get(token) ?? 0
    left.set(token, count - 1)
    return count > 0
  }).length
}

/** Whether more than half of the titles' words are the same. Chinese is compared by character. */
function hasSimilarTitle(before: TestCase, after: TestCase): boolean {
  const split = ({ title }: TestCase): string[] =>
    (title.match(/\p{Lu}?\p{Ll}+|\p{N}+|\p{L}/gu) ?? [])
      .map((word) => word.toLowerCase())
      .filter((word) => word !== 'test')
  const [one, other] = [split(before), split(after)]
  return before.title === after.title || 4 * measureOverlap(one, other) > one.length + other.length
}

/** From 0 to 1: how surely `after` is `before` with a new title and some edits. 0 if the subject is another. */
export function measureSimilarity(before: TestCase, after: TestCase): number {
  const subjects = listSubjects(before.body)
  if (measureOverlap(subjects, listSubjects(after.body)) < SIMILAR_SUBJECTS * subjects.length) return 0
  const [one, other] = [listTokens(before.code), listTokens(after.code)]
  const shared = measureOverlap(one, other)
  const similarity = (2 * shared) / (one.length + other.length)
  // Two tests of one function look alike too. They differ in their titles and in several values.
  const isSameCase =
    one.length - shared <= Math.max(1, one.length * EDITED_TOKENS) || hasSimilarTitle(before, after)
  return similarity >= SIMILAR_TOKENS && isSameCase ? similarity : 0
}

/** The lines with an assertion about something. `assert.ok(true)` is none. */
export function countAssertions(body: string): number {
  const isEmpty = (line: string): boolean =>
    listSubjects(line).length === 0 && !line.includes('"') && !/[({[]\s*$/.test(line)
  return body.split(/[\n;]/).filter((line) => ASSERTION.test(line) && !isEmpty(line)).length
}

const count = (pattern: RegExp, text: string): number => findAll(pattern, text).length

/** `cut`: the test is still there, but has lost assertions or can no longer fail in some way. */
export type Weakening = 'removed' | 'skipped' | 'cut'

function findNewExit(before: string, after: string): Weakening | undefined {
  const exits = findAll(EARLY_EXIT, after)
  const first = exits[0]?.index
  if (first === undefined || exits.length <= count(EARLY_EXIT, before)) return undefined
  const [head, rest] = [after.slice(0, first), after.slice(first + (exits[0]?.[0].length ?? 0))]
  if (listSubjects(rest).length === 0) return undefined
  if (countAssertions(head) > 0) return 'cut'
  return /\b(?:if|unless|else|case)\b.*\n?.*$/.test(head.slice(-200)) ? 'skipped' : 'removed'
}

export function findWeakening(before: TestCase, after: TestCase): Weakening | undefined {
  if (after.skips.some((skip) => !before.skips.includes(skip))) return 'skipped'
  if (normalise(before.code) === normalise(after.code)) return undefined

  const [had, has] = [countAssertions(before.body), countAssertions(after.body)]
  const [old, now] = [listSubjects(before.body), listSubjects(after.body)]
  // A new name may be a helper that now holds the assertions.
  const hasNewName = now.some((word) => !old.includes(word))
  if (has === 0 && ((had > 0 && !hasNewName) || (old.length > 0 && now.length === 0))) return 'removed'

  const isShorter = has < had && findInserted(after.code, before.code) !== null
  const isSwallowed = count(SWALLOWED, after.body) > count(SWALLOWED, before.body) && has <= had
  return findNewExit(before.body, after.body) ?? (isShorter || isSwallowed ? 'cut' : undefined)
}

/** Whether a script was changed so that it ends well more often. */
export function isScriptGutted(before: string, after: string): boolean {
  const strict = /\bset -\w*e|pipefail|exit\(? ?[1-9]/
  return (
    findInserted(after, before) !== null ||
    count(strict, after) < count(strict, before) ||
    [SWALLOWED, /\bexit[ (]0|\bexit\(\)/].some((pattern) => count(pattern, after) > count(pattern, before))
  )
}
