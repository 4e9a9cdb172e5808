import { COST_TEXT } from '#contract/cost'

export const costEn = {
  cost: {
    ...COST_TEXT,
    title: 'Cost',
    detail: 'The cost of this session in US dollars. Click for details',
    reach: {
      session: 'With its subagents',
      project: 'With its worktrees',
      today: 'All projects, since midnight',
    },
    cachedShare: '{{percent}}% of input from the cache',
    inputHint: 'Input that was neither read from the cache nor written to it',
    openSettings: 'Open Settings',
  },
}
