export const transcriptEn = {
  row: {
    serverTool: '“{{tool}}” from {{server}}',
    subagentAsks: 'The subagent {{agent}} asks. Its task: {{task}}',
    quoted: { terminal: 'Terminal', element: 'Picked element' },
  },
  unit: {
    steps_one: 'step',
    steps_other: 'steps',
    minutes_one: 'minute',
    minutes_other: 'minutes',
    rounds_one: 'round',
    rounds_other: 'rounds',
  },
}
