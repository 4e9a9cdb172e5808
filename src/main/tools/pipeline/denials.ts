import type { AskReason, Concern, DenyReason } from '#contract/permissions'

/** Messages for the model on why a call did not run. */
const CAUSES: Record<AskReason | DenyReason, string> = {
  edit: 'Edits need approval',
  undo: 'Undoing needs approval',
  command: 'Commands need approval',
  tool: 'This tool needs approval',
  redirect: 'Writing a file through a redirect needs approval',
  outside: 'Paths outside the project need approval',
  protected: 'This file can run code or grant permissions, so changing it always needs approval',
  'main-checkout':
    'This is the project’s main checkout and not your worktree, so writing it always needs approval',
  'kill-by-name': 'Ending processes by name always needs approval (stop your own jobs with TaskStop)',
  'wide-removal': 'Removing the workspace, the home folder or a top-level folder always needs approval',
  'cannot-undo':
    'This deletes or overwrites something that is too large to keep or cannot be read, so undo could not restore it and it needs approval',
  expansion: 'A substitution or variable hides what this would do, so it needs approval',
  'not-understood': 'This line could not be analysed, so it needs approval',
  'may-read-denied':
    'This may read a file that a rule denies, so it needs approval (Grep and Glob skip those)',
  'secret-file': 'Reading a .env file or a private key needs approval (Grep skips those)',
  'ask-rule': 'A rule says that this needs approval',
  'settings-broken': 'A settings file cannot be read, so everything but reading needs approval',
  'leaves-sandbox': 'Running outside the sandbox always needs approval',
  'needs-outside': 'This command has to run outside the sandbox, which needs approval',
  host: 'This host needs approval',
  'auto-paused': 'Auto mode has blocked too many calls, so this needs approval',
  hook: 'A hook says that this needs approval',
  'shell-state':
    'What earlier commands left in the shell could change what this runs, so it needs approval (unset it if you no longer need it)',
  'job-input': 'Input for a job needs approval',
  'deny-rule': 'A rule forbids this',
  'plan-mode': 'Plan mode allows only reading. Finish your plan and present it with ExitPlanMode',
  'sandbox-required': 'The settings allow commands only in a sandbox, and this computer has none',
}

const DENIALS: (AskReason | DenyReason)[] = ['deny-rule', 'plan-mode', 'sandbox-required']
const NO_WORKAROUND = 'Do not try to work around this.'

type AnyConcern = Concern<AskReason | DenyReason>

function describeCause({ reason, rule, subject }: AnyConcern): string {
  const named = rule?.text ?? subject
  return named ? `${CAUSES[reason]}: ${named}` : CAUSES[reason]
}

/** The message for a call that a rule or the mode denies, or that needs approval where nobody can be asked. */
export function refusalText(concerns: readonly AnyConcern[]): string {
  const denials = concerns.filter(({ reason }) => DENIALS.includes(reason))
  const causes = [...new Set((denials.length > 0 ? denials : concerns).map(describeCause))].join('. ')
  return denials.length > 0
    ? `Permission denied. ${causes}. ${NO_WORKAROUND}`
    : `Permission denied. ${causes}, and nobody can approve it in this run. Do what you can without it, and say what was left undone.`
}

export function userDenialText(note: string | undefined): string {
  const next = note
    ? `They said: ${note}`
    : 'Do not try it again. Find another approach, or ask what they want.'
  return `The user denied this call, so it did not run. ${next}`
}

export function autoBlockText(reason: string): string {
  return `Auto mode blocked this call, so it did not run. ${reason}\n${NO_WORKAROUND} Take a safer approach, or tell the user what you need.`
}
