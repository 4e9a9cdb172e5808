import { type Git, type ProgramResult, type StartProgram, withVariables } from './git'
import { readLine, runGit, runWithHooks, withSettings } from './runner'

/** Where git itself would push the branch, or else `origin`, or else the first remote. */
export async function findPushRemote(git: Git, branch: string | null): Promise<string | undefined> {
  const remotes = (await readLine(git, ['remote'])).split('\n').filter(Boolean)
  if (remotes.length < 2) return remotes[0]
  const keys = branch ? [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`] : []
  const named = await Promise.all(keys.map((key) => readLine(git, ['config', '--default=', key])))
  return [...named, 'origin', ...remotes].find((name) => remotes.includes(name))
}

/** The remote branch that a branch is set to follow. It need not exist. */
export async function findUpstream(
  git: Git,
  branch: string,
): Promise<{ ref: string; remote: string } | null> {
  const format = '--format=%(upstream) %(upstream:remotename)'
  const [ref = '', remote = ''] = (
    await readLine(git, ['for-each-ref', format, `refs/heads/${branch}`])
  ).split(' ')
  return ref.startsWith('refs/remotes/') ? { ref, remote } : null
}

/** Whether the branch follows another one, or any remote is known to have a branch of its name. */
export async function wasPushed(git: Git, branch: string): Promise<boolean> {
  const found = await Promise.all([
    readLine(git, ['config', '--default=', `branch.${branch}.merge`]),
    readLine(git, ['for-each-ref', '--count=1', `refs/remotes/**/${branch}`]),
  ])
  return found.some(Boolean)
}

/** Nobody can answer a prompt, and `explainTransferFailure` reads git's English. */
function talkToRemote(git: Git, args: string[], start: StartProgram): Promise<ProgramResult> {
  return runWithHooks(git, args, async (program) => {
    const { SSH_ASKPASS = 'false' } = await git.environment()
    const quiet = { SSH_ASKPASS, SSH_ASKPASS_REQUIRE: 'force', GIT_TERMINAL_PROMPT: '0', LANGUAGE: 'en' }
    return start({ ...program, variables: { ...program.variables, ...quiet } })
  })
}

export function fetchRemote(git: Git, remote: string, start: StartProgram): Promise<ProgramResult> {
  return talkToRemote(git, ['fetch', '--progress', '--', remote], start)
}

/** Pushes to the branch of the same name, with the user's hooks, and never by force. */
export async function pushBranch(
  git: Git,
  remote: string,
  branch: string,
  start: StartProgram,
): Promise<ProgramResult> {
  const ref = `refs/heads/${branch}`
  // A branch that is pulled from one remote and pushed to a fork keeps its upstream.
  const isFork = ((await findUpstream(git, branch))?.remote ?? remote) !== remote
  const options = ['--progress', ...(isFork ? [] : ['--set-upstream'])]
  return talkToRemote(git, ['push', ...options, '--', remote, `${ref}:${ref}`], start)
}

/** The first that matches counts. Git ends with 128 for all trouble with the connection, so only its text tells. */
const TRANSFER_FAILURES = [
  ['rejected', /^ ! \[rejected\].*\((fetch first|non-fast-forward)\)/m],
  ['remote-refused', /^ ! \[remote rejected\]/m],
  // With no line about a ref, the push ended before anything was sent.
  [
    'hook-refused',
    /^(?![^]*\n(?: ! \[|fatal: the remote end|send-pack: ))[^]*error: failed to push some refs/,
  ],
  ['host-key', /Host key verification failed/],
  [
    'sign-in',
    /Authentication failed|could not read (Username|Password)|Permission denied[ ,]+(\(|please)|Permission to .* denied|returned error: 40[13]/,
  ],
  ['unreachable', /unable to access|Could not read from remote|repository .* not found|Could not resolve/],
] as const

export function explainTransferFailure(output: string): (typeof TRANSFER_FAILURES)[number][0] | 'failed' {
  return TRANSFER_FAILURES.find(([, pattern]) => pattern.test(output))?.[0] ?? 'failed'
}

/** Takes the user name, the password and the query out of each address, also one that is cut off at the end. */
export function withoutCredentials(text: string, { isComplete = true } = {}): string {
  const whole = isComplete ? text : text.replace(/:\/\/\S*$/, '://')
  return whole.replace(/:\/\/\S+/g, (address) =>
    address.replace(/^:\/\/.*@/, '://').replace(/\?.*(token|key|password|secret)=[^'"]*/i, ''),
  )
}

/** Copies a commit from the repository in another folder, and keeps it under `ref`. */
export async function fetchCommit(git: Git, folder: string, commit: string, ref: string): Promise<void> {
  const options = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc', '--no-write-fetch-head']
  // Older protocols give only the tips of branches.
  const args = [...withSettings('protocol.version=2'), 'fetch', ...options, '--', folder, `+${commit}:${ref}`]
  await runGit(withVariables(git, { GIT_ALLOW_PROTOCOL: 'file' }), args)
}
