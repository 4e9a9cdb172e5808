export const mcpEn = {
  mcp: {
    intro: 'Only tool names fill the context. The rest loads when the agent needs it.',
    empty: 'No server is set up. Add one here, or in .mcp.json.',
    add: 'Add server',
    nameHint: 'Letters, digits, dashes and underscores',
    type: 'Type',
    program: { target: 'Command', values: 'Variables' },
    remote: { target: 'Address', values: 'Headers' },
    valuesHint:
      'One NAME=value per line. Values are saved as plain text, so for a secret refer to a variable of your shell.',
    chrome: 'Use my Chrome',
    chromeHint:
      'Adds Chrome’s own MCP server, which reaches the tabs that you are signed in to. It needs Node.js.',
    chromeNext: 'In Chrome 144 or newer, turn on remote debugging at chrome://inspect/#remote-debugging.',
    state: {
      connecting: 'Connecting…',
      connected: 'Connected',
      'needs-login': 'Sign-in needed',
      failed: 'Not connected',
    },
    cost_one: '{{count}} tool · {{names}} tokens in each request, {{definitions}} on demand',
    cost_other: '{{count}} tools · {{names}} tokens in each request, {{definitions}} on demand',
    log: 'Log',
    noLog: 'The log is empty.',
    reconnect: 'Reconnect',
    signIn: 'Sign in',
    signOut: 'Sign out',
  },
}
