export const transcriptEn = {
  row: {
    serverTool: '“{{tool}}” from {{server}}',
    subagentAsks: 'The subagent {{agent}} asks. Its task: {{task}}',
    quoted: { terminal: 'Terminal', element: 'Picked element' },
  },
  comparison: {
    differs: '{{percent}}% differs',
    matches: 'matches',
    regions_one: '{{count}} region differs',
    regions_other: '{{count}} regions differ',
    outdated: 'files have changed since',
    image: 'image {{number}}',
    pageChanged: 'Changed the page',
    design: 'Design',
    result: 'Result',
    difference: 'Difference',
    slider: 'Slide between the design and the result',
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
