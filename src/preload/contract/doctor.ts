export const DOCTOR_TOPICS = {
  model: 'Model',
  keychain: 'Keychain',
  git: 'Git',
  shell: 'Shell',
  path: 'PATH',
  ripgrep: 'ripgrep',
  sandbox: 'Sandbox',
  settings: 'Settings files',
  extensions: 'Skills, agents, hooks and plugins',
  mcp: 'MCP servers',
  languageServers: 'Language servers',
  disk: 'Disk',
}
export type DoctorTopic = keyof typeof DOCTOR_TOPICS

export const DOCTOR_FIXES: Record<DoctorTopic, string> = {
  model:
    'Check the endpoint, key and model in Settings or in the OPENAI_ variables. The model has to call tools.',
  keychain:
    'Unlock the system keychain. On Linux, install and start gnome-keyring or KWallet. Until then, keys last only until you quit.',
  git: 'Install git 2.38 or newer. Worktrees and merges need it.',
  shell: 'Install bash, or Git for Windows, and check that your profile files run without errors.',
  path: 'Add the folders of your tools to PATH in your shell’s profile, then restart Coppice.',
  ripgrep: 'Install Coppice again, with npm’s optional packages.',
  sandbox:
    'On Linux, install bubblewrap and socat and allow user namespaces. Until then, commands run with your own permissions.',
  settings:
    'Fix the listed files. They load again as soon as you save them. Keys that Coppice ignores can stay for other programs.',
  extensions: 'Fix, trust or install the listed items. What Coppice does not support needs no change.',
  mcp: 'Open /mcp for the server’s log, and to sign in or connect again.',
  languageServers: 'Install the server that is named, or correct its entry in .lsp.json.',
  disk: 'Free some space, and check that you may write to the folder that is named.',
}

/** `warning`: Coppice works without it. `detail` is in the words of the system or program. */
export interface Finding {
  topic: DoctorTopic
  status: 'ok' | 'warning' | 'failed'
  detail: string
}
