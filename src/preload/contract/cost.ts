import { command, session } from './command'
import type { Usage } from './messages'

/** The sum of some requests. `usage.cost` covers those that had a price, and is absent when none had. */
export interface Spending {
  usage: Usage
  requests: number
  /** How many of the requests had no price. */
  unpriced: number
}

export interface ModelSpending extends Spending {
  /** Both are empty for the side requests of sessions from before the usage files. */
  model: string
  host: string
}

export interface CostTable {
  total: Spending
  /** The dearest first. */
  models: ModelSpending[]
}

export const COST_SCOPES = ['session', 'project', 'today'] as const
export type CostView = Record<(typeof COST_SCOPES)[number], CostTable>

/** The English catalogue and `coppice -p` share these. */
export const COST_TEXT = {
  scope: { session: 'This session', project: 'This project', today: 'Today' },
  column: {
    model: 'Model',
    requests: 'Requests',
    input: 'Input',
    cached: 'Cache reads',
    written: 'Cache writes',
    output: 'Output',
    cost: 'Cost',
  },
  total: 'Total',
  none: 'No requests yet.',
  otherModels: 'Earlier side requests',
  noPrice: 'Price unknown',
  unpricedNote:
    'Requests without a price are left out of the sums (+). For later ones, enter the price in Settings.',
  estimatedNote: '~ marks an estimate: a reply was stopped, or the server did not count its tokens.',
}

/** `+` marks a sum that lacks some prices. `null` where no price is known. */
export function formatSpending({ usage: { cost, estimated }, unpriced }: Spending): string | null {
  if (cost === undefined || (cost === 0 && unpriced > 0)) return null
  const amount = cost > 0 && cost < 0.0001 ? '<$0.0001' : `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`
  return `${estimated ? '~' : ''}${amount}${unpriced > 0 ? '+' : ''}`
}

/** The host is named only where one model came from several. */
export function nameModel({ model, host }: ModelSpending, { models }: CostTable): string {
  return models.some((other) => other.model === model && other.host !== host) ? `${model} (${host})` : model
}

export const costCommands = {
  /** The session, its project with all worktrees, and all projects since local midnight. */
  'cost.view': command(session).returns<CostView>(),
  'cost.session': command(session).returns<Spending>(),
}
