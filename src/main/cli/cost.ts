import {
  COST_SCOPES,
  COST_TEXT,
  type CostTable,
  type CostView,
  formatSpending,
  nameModel,
  type Spending,
} from '#contract/cost'
import { splitInput } from '#contract/messages'
import { formatNumber } from './listings'

const REACH = { session: '', project: ', with its worktrees', today: ', in all projects' }

function toCells(name: string, spending: Spending): string[] {
  const { usage, requests } = spending
  const { uncached, cached, written } = splitInput(usage)
  const counts = [uncached, cached, written, usage.output].map(
    (count) => `${usage.estimated && count > 0 ? '~' : ''}${formatNumber(count)}`,
  )
  return [
    name.replace(/\p{Cc}+/gu, ' '),
    formatNumber(requests),
    ...counts,
    formatSpending(spending) ?? COST_TEXT.noPrice,
  ]
}

function formatTable(table: CostTable): string[] {
  if (table.models.length === 0) return [COST_TEXT.none]
  const rows = [
    Object.values(COST_TEXT.column),
    ...table.models.map((row) => toCells(nameModel(row, table) || COST_TEXT.otherModels, row)),
    ...(table.models.length > 1 ? [toCells(COST_TEXT.total, table.total)] : []),
  ]
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0))
  return rows.map((row) =>
    row
      .map((cell, column) => (column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column))))
      .join('  '),
  )
}

export function formatCosts(view: CostView): string {
  const totals = COST_SCOPES.map((scope) => view[scope].total)
  return [
    ...COST_SCOPES.map((scope) =>
      [COST_TEXT.scope[scope] + REACH[scope], ...formatTable(view[scope])].join('\n  '),
    ),
    ...(totals.some(({ unpriced }) => unpriced > 0) ? [COST_TEXT.unpricedNote] : []),
    ...(totals.some(({ usage }) => usage.estimated) ? [COST_TEXT.estimatedNote] : []),
  ].join('\n\n')
}
