// Permissions and trust in English, for the window's catalogue and for editors.
import type { AskReason, Mode, TrustItem } from './permissions'

export const ASK_REASONS = {
  edit: 'Changing files needs your approval.',
  command: 'No rule allows this command.',
  undo: 'Undoing changes your files.',
  tool: 'No rule allows this call.',
  redirect: 'It writes its output to a file.',
  outside: 'It uses a path outside the project folder.',
  'main-checkout': 'It writes to the project folder, outside this worktree.',
  protected: 'It touches a protected path, which can contain secrets or control what runs.',
  'kill-by-name': 'It stops processes by name, which could include your own.',
  'wide-removal': 'It removes the whole project, your home or a top-level folder.',
  'cannot-undo':
    'This cannot be undone. It deletes or overwrites something that is too large to keep or cannot be read.',
  expansion: 'A variable or substitution hides what it would run or touch.',
  'not-understood': 'Coppice cannot determine what this does.',
  'may-read-denied': 'It may read a path that a rule denies, and no sandbox would stop it.',
  'secret-file': 'It reads a file that may contain passwords or keys, which would go to the model.',
  'ask-rule': 'A rule says to ask:',
  'settings-broken': 'A settings file is broken, so everything except reading needs approval.',
  'leaves-sandbox': 'The agent asks to leave the sandbox.',
  'needs-outside': 'This kind of command does not work in the sandbox.',
  host: 'The command is waiting to connect, and stays in the sandbox. Allowing the host lasts for this session.',
  hook: 'A hook asks for your approval.',
  'shell-state': 'Earlier commands set these values, which can change what this command runs:',
  'job-input': 'The text is typed into this running job, which may run it as code:',
  'auto-paused': 'Auto mode has blocked several actions, and asks until you approve one.',
} satisfies Record<AskReason, string>

export const MODE_NAMES = {
  default: 'Ask first',
  acceptEdits: 'Accept edits',
  plan: 'Plan',
  auto: 'Auto',
  dontAsk: 'Don’t ask',
  bypassPermissions: 'Bypassing permissions',
} satisfies Record<Mode, string>

export const MODE_MEANINGS = {
  default: 'Edits and commands need approval unless a rule allows them.',
  acceptEdits: 'Files in the project change without asking. Other commands need approval.',
  plan: 'The agent only reads, then proposes a plan for you to approve.',
  auto: 'A second model request judges each action. It can be wrong.',
  dontAsk: 'Anything that needs approval is denied.',
  bypassPermissions: 'Nearly everything runs without asking. Deny rules still apply.',
} satisfies Record<Mode, string>

export const TRUST_MEANING =
  'Coppice will run git here, follow the folder’s instruction files, and let the agent read its files and send them to your model. A repository’s own configuration can make git run programs.'

export const TRUST_KINDS = {
  allow: 'Allowed without asking',
  folder: 'Added folders',
  mode: 'Starting mode',
  sandbox: 'Sandbox settings',
  env: 'Environment variables',
  hook: 'Hooks, which run commands',
  server: 'MCP and language servers',
  check: 'Checks, which Coppice runs without asking',
  provider: 'Models at a named provider, which gets the work',
  setting: 'Other settings',
} satisfies Record<TrustItem['kind'], string>
