export const extensionsEn = {
  extensions: {
    title: 'Extensions',
    section: { skills: 'Skills', agents: 'Agents', mcp: 'MCP servers', hooks: 'Hooks', plugins: 'Plugins' },
    scope: {
      'built-in': 'Built in',
      managed: 'Organisation',
      flags: 'This launch',
      local: 'Only you',
      project: 'Project',
      user: 'All your projects',
      plugin: 'Plugin {{plugin}}',
    },
    problems: 'Not loaded',
    reviewTrust: 'Review',
    problem: {
      unreadable: 'It could not be read: {{detail}}.',
      syntax: 'It could not be understood: {{detail}}. It loads as soon as you mend it.',
      missing: 'It has no {{detail}}. Add that field.',
      value: '{{detail}} has a value that cannot be used. Correct it.',
      unsupported: 'Coppice does not support {{detail}}, so that is left out.',
      untrusted: 'Waits for your trust. {{detail}}',
    },
  },
}
