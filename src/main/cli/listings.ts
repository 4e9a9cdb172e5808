// What the user commands print. Tables have one line for each item, with tabs between the fields.
import path from 'node:path'
import { CATEGORY_NAMES, type ContextView } from '#contract/context'
import { DOCTOR_FIXES, DOCTOR_TOPICS, type Finding } from '#contract/doctor'
import type { Listing } from '#contract/extensions'
import type { InstructionFile, MemoryView } from '#contract/memory'
import type { PermissionsView } from '#contract/permissions'
import {
  describeExtensionProblem,
  describeSettingsProblem,
  INSTRUCTION_PROBLEMS,
} from '#contract/problem-text'

const CATEGORY_WIDTH = Math.max(...Object.values(CATEGORY_NAMES).map(({ length }) => length))
const BAR_WIDTH = 20
const MAX_SUBJECT_CHARACTERS = 80
const STATUS_WIDTH = 8

function formatTable(rows: string[][]): string {
  return rows.map((fields) => fields.map((field) => field.replace(/\p{Cc}+/gu, ' ')).join('\t')).join('\n')
}

export function formatSource({ file, scope }: { file: string | null; scope: string }): string {
  return file ?? scope
}

export function formatNumber(value: number): string {
  return value.toLocaleString('en-US')
}

export function formatExtensions<Item>(listing: Listing<Item>, toFields: (item: Item) => string[]): string {
  const problems = listing.problems.map((problem) => ['problem', describeExtensionProblem(problem)])
  return formatTable([...listing.items.map(toFields), ...problems]) || 'There are none.'
}

export function formatPermissions({ rules, folders, problems, sandbox }: PermissionsView): string {
  return formatTable([
    ...rules.map((rule) => [
      rule.list,
      rule.text,
      `${formatSource(rule)}${rule.ignored ? ` (ignored: ${rule.ignored})` : ''}`,
    ]),
    ...folders.map((folder) => ['folder', folder.path, formatSource(folder)]),
    ...problems.map((problem) => ['problem', describeSettingsProblem(problem)]),
    ['sandbox', sandbox.kind === 'none' ? `none (${sandbox.why}) ${sandbox.detail}`.trim() : sandbox.kind],
  ])
}

function toInstructionRow({ file, scope, waitsFor, problem }: InstructionFile): string[] {
  if (problem) return ['left out', file, INSTRUCTION_PROBLEMS[problem]]
  return waitsFor ? ['rule', file, waitsFor.join(', ')] : ['instructions', file, scope]
}

export function formatMemory({ isOn, folder, files, inherited, instructions }: MemoryView): string {
  return formatTable([
    ['memory', isOn ? 'on' : 'off', folder],
    ...files.map(({ name, bytes }) => ['file', path.join(folder, name), `${bytes} bytes`]),
    ...(inherited ? [['inherited', inherited]] : []),
    ...instructions.map(toInstructionRow),
  ])
}

export function formatContext({
  used,
  window,
  compactsAt,
  categories,
  results,
  summary,
}: ContextView): string {
  const bar = (tokens: number): string =>
    '#'.repeat(Math.ceil((BAR_WIDTH * tokens) / Math.max(used, window ?? 0)))
  return [
    window === null
      ? `${formatNumber(used)} tokens of context. The size of the model’s window is unknown.`
      : `${formatNumber(used)} of ${formatNumber(window)} tokens (${Math.round((100 * used) / window)}% of context).`,
    ...(compactsAt === null ? [] : [`Compaction starts at ${formatNumber(compactsAt)}.`]),
    '',
    ...categories.map(
      ({ name, tokens }) =>
        `${CATEGORY_NAMES[name].padEnd(CATEGORY_WIDTH)}${formatNumber(tokens).padStart(9)}  ${bar(tokens)}`,
    ),
    ...(results.length > 0 ? ['', 'Largest results'] : []),
    ...results.map(
      ({ tool, subject, tokens }) =>
        `${formatNumber(tokens).padStart(9)}  ${tool} ${subject.replace(/\s+/g, ' ').slice(0, MAX_SUBJECT_CHARACTERS)}`,
    ),
    ...(summary ? ['', 'Summary', summary.text] : []),
  ].join('\n')
}

export function formatFinding({ topic, status, detail }: Finding): string {
  const heading = `${status.padEnd(STATUS_WIDTH)}${DOCTOR_TOPICS[topic]}${detail && ': '}${detail}`
  const fix = status === 'ok' ? '' : `\nFix: ${DOCTOR_FIXES[topic]}`
  return `${heading}${fix}`.replaceAll('\n', `\n${' '.repeat(STATUS_WIDTH)}`)
}
