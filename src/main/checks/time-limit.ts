import type { Environment } from '../system/shell/variables'

const DEFAULT_TIME_LIMIT_MS = 600_000

/** How long one run of a check may take, wherever it runs. */
export function readTimeLimit(environment: Environment): number {
  const limit = environment.BASH_MAX_TIMEOUT_MS?.trim() ?? ''
  return /^[1-9]\d*$/.test(limit) ? Number(limit) : DEFAULT_TIME_LIMIT_MS
}
