import path from 'node:path'
import { WOULD_REPLACE } from '../git/sandbox-branch-check'
import { isUnder } from '../system/fs/probe'
import { SANDBOX_PREFIX } from './git/protocol'
import { findAccess } from './plan/access-rules'
import { formatPattern } from './plan/pattern-paths'
import type { SandboxPlan } from './plan/plan'
import { SLASH_TMP } from './scratch/scratch-view'

const MAX_LISTED = 5
const READ_ONLY = /read-only file system|\bEROFS\b/i
const BUSY = /resource busy|\bEBUSY\b/i
const DENIED =
  /permission denied|\bEACCES\b|no such file|\bENOENT\b|can only add regular|unsupported file type/i
const NOT_REPLACED =
  /unable to (?:unlink(?: old)?|create file|create symlink) '?(.+?)'?: (?:device or resource busy|read-only file system|permission denied|operation not permitted)/gi
const NOT_LOADED =
  /MODULE_NOT_FOUND|cannot find (module|package)|no module named|(failed to|could not|can't) resolve (import|entry|["'])|: (command )?not found$/im
const NOT_FOUND = /not found|cannot find|could not find|not exist|no such file|\bENOENT\b|\bEACCES\b/i
const NOT_PERMITTED = /operation not permitted|\bEPERM\b/i
const GIT_CONFIG = /could not (write|lock) config file|could not set '|unable to write upstream branch/i
const PROTECTED_BRANCH =
  /unable to append to '.*?logs\/refs\/heads\/(.+?)': (?:read-only|operation not permitted)/i
const SUBMODULE_FILES = /could not set 'core\.worktree'|could not open '.*\/\.git' for writing/i
const NO_NETWORK =
  /could not resolve|\bEAI_AGAIN\b|\bENOTFOUND\b|\bENETUNREACH\b|network is unreachable|name resolution|\bECONNREFUSED\b|connection refused|(couldn't|could not|failed to) connect|fetch failed/i
const NO_SERVICE =
  /permission denied \(publickey|host key verification failed|gpg failed to sign|could not read username|authentication agent|docker daemon|docker\.sock|connect to (the )?bus|open display|missing x server|no new privileges/i

export interface BlockContext extends Pick<SandboxPlan, 'fileAccess' | 'denied' | 'masked'> {
  command: string
  cwd: string
  home: string
  network: 'shared' | 'none' | 'no-socat' | 'filtered'
  /** What the inspection renamed or restored. */
  findings: readonly string[]
  /** Protected files that were replaced from outside, and could not be protected again. */
  uncovered: readonly string[]
  /** Each host with the reason. */
  refusedHosts: readonly [string, string][]
  takenPorts: readonly number[]
}

function formatList(items: readonly (string | number)[], separator = ', '): string {
  const more = items.length > MAX_LISTED ? ` and ${items.length - MAX_LISTED} more` : ''
  return items.slice(0, MAX_LISTED).join(separator) + more
}

/** Explains what the sandbox is known to have stopped, and adds at most one guess from the output. */
export function explainBlock(output: string, failed: boolean, context: BlockContext): string | null {
  const { findings, uncovered, refusedHosts, takenPorts, command } = context
  const { edited } = context.masked
  const sentences = [
    findings.length > 0 &&
      `Commands in the sandbox may not add git hooks, configuration, pointers or other protected files, or move the base branch or a branch of another checkout: ${formatList(findings, '; ')}.`,
    uncovered.length > 0 &&
      `The command was ended, because ${formatList(uncovered)} was replaced from outside and the sandbox could no longer protect it. Start the command again.`,
    refusedHosts.length > 0 &&
      `The sandbox refused connections to ${formatList(refusedHosts.map(([host, reason]) => `${host} (${reason.replace(/\.$/, '')})`))}.`,
    takenPorts.length > 0 &&
      `Port ${formatList(takenPorts)} is in use outside the sandbox, so this command's server cannot be reached on it. Use another port.`,
    edited.length > 0 &&
      /\bgit\s+(status|diff|add|commit|stash|reset|restore|checkout)\b/.test(command) &&
      `The sandbox hides ${formatList(edited)}, so git neither shows, commits nor undoes the user's edits there.`,
    explainGitBlock(output) ??
      explainFileBlock(output, failed, context) ??
      explainOtherBlock(output, failed, context) ??
      (failed && explainDenyRules(output, context)),
  ]
  return sentences.filter(Boolean).join(' ') || null
}

function explainGitBlock(output: string): string | null {
  const advice =
    'Run the git command in a call of its own: such a line may replace protected files, but not hidden files with edits.'
  if (output.includes(`\n${SANDBOX_PREFIX}`) || output.startsWith(SANDBOX_PREFIX))
    return 'The sandbox stopped this, as its line in the output says.'
  const branch = PROTECTED_BRANCH.exec(output)?.[1]
  if (branch) {
    return `The sandbox keeps ${branch} where it is, because it is the base branch or is checked out elsewhere. Work on your own branch: the user merges it.`
  }
  if (SUBMODULE_FILES.test(output)) {
    return "The sandbox protects a submodule's configuration. Run git submodule directly, and not from a script."
  }
  if (output.includes(WOULD_REPLACE)) {
    return `The sandbox keeps git from replacing those files, which would have left the working tree half updated. ${advice}`
  }
  const files = new Set([...output.matchAll(NOT_REPLACED)].map(([, file = '']) => file))
  return files.size > 0
    ? `The sandbox kept git from replacing ${formatList([...files])}, so the working tree may be half updated, whatever the exit code. Commit nothing until git has restored those files. ${advice}`
    : null
}

/** A program seldom says that access was denied: a module in a hidden folder is just "not found". */
function explainDenyRules(output: string, { denied, fileAccess }: BlockContext): string | null {
  const isNotLoaded = NOT_LOADED.test(output)
  if (!isNotLoaded && !NOT_FOUND.test(output)) return null
  const words = new Set(output.split(/[^\p{L}\d_.@-]+/u))
  const folders = new Set(fileAccess.rules.filter((rule) => rule.isFolder).map((rule) => rule.path))
  const likely = denied.filter(({ path: target }) => {
    const { base, name } = path.parse(target)
    const isNamed = words.has(base) || (isNotLoaded && (words.has(name) || folders.has(target)))
    return isNamed && findAccess(fileAccess.rules, target) === 'hidden'
  })
  if (likely.length === 0) return null
  const rules = [...new Set(likely.map(({ rule }) => formatPattern(rule)))]
  return `The sandbox hides ${formatList(likely.map((match) => match.path))} from every program, because of the deny rule for ${formatList(rules)}. If that is what was not found, tell the user: installing or building again will not help.`
}

/** Whether a write failed on something that shows through from the machine's `/tmp`. */
function isAboutSlashTmp(output: string, { fileAccess, command }: BlockContext): boolean {
  const lines = output.split('\n').filter((line) => BUSY.test(line) || READ_ONLY.test(line))
  if (lines.length === 0 || process.platform !== 'linux') return false
  if (/\bcd \/tmp\/?(\s|;|&|$)/.test(command)) return true
  const paths = lines.flatMap((line) => line.match(/(?<![\w./-])\/tmp\/[^\s'"`‘’:]+/g) ?? [])
  const ruled = fileAccess.rules.map((rule) => rule.path).filter((one) => one !== SLASH_TMP)
  return paths.some((one) => !isUnder(ruled, one))
}

/** A pipe or a later command often hides the failure, so the plainer signs count even with exit code 0. */
function explainFileBlock(output: string, failed: boolean, context: BlockContext): string | null {
  if (failed && /^(bwrap|sandbox-exec): /.test(output)) {
    return 'The sandbox could not start the shell, so nothing was run.'
  }
  if (GIT_CONFIG.test(output)) {
    return "Git's configuration is read-only in the sandbox, so that setting was not saved, whatever the exit code."
  }
  const hidden = findHiddenPath(output, failed, context)
  if (hidden) {
    const advice = /unable to index|(adding|updating) files failed|cannot hash/.test(output)
      ? " Git cannot read it either, so leave it out, as in git add -A -- ':!PATH'."
      : ''
    return `The sandbox hides ${hidden}, which holds credentials or is under a deny rule.${advice}`
  }
  if (isAboutSlashTmp(output, context)) {
    return 'The sandbox stopped a write. What was put in /tmp from outside it is not part of your scratch space, and cannot be changed or removed. Leave it there, and use another name or $TMPDIR.'
  }
  if (READ_ONLY.test(output) || (process.platform === 'darwin' && failed && NOT_PERMITTED.test(output))) {
    return "The sandbox stopped a write. Commands may write only to the workspace, added folders, $TMPDIR and package caches, and never to git's hooks or configuration, or to other protected files."
  }
  return BUSY.test(output)
    ? "The sandbox keeps git's hooks and configuration, denied paths and the folders that hold them from being replaced, moved or removed."
    : null
}

function findHiddenPath(
  output: string,
  failed: boolean,
  { fileAccess, cwd, home }: BlockContext,
): string | undefined {
  const lines = output.split('\n').filter((line) => DENIED.test(line) || NOT_PERMITTED.test(line))
  // Git and grep warn about every hidden folder that they meet.
  const complaints = lines.filter((line) => failed || !line.startsWith('warning: '))
  const names = complaints.slice(0, 200).flatMap((line) => line.match(/[^\s'"`‘’:(),]+/g) ?? [])
  const paths = names
    .map((name) => name.replace(/^~(?=\/)/, () => home))
    .map((name) => path.resolve(cwd, name))
  return fileAccess.rules.find(
    ({ path: target, access }) =>
      access === 'hidden' &&
      paths.some((one) => one === target || one.startsWith(target + path.sep)) &&
      !cwd.startsWith(target + path.sep),
  )?.path
}

function explainOtherBlock(output: string, failed: boolean, context: BlockContext): string | null {
  const { command, network, refusedHosts } = context
  const isKillRefused = /\bkill\b.*(no such process|not permitted)/i.test(output)
  if (isKillRefused || (failed && /^\s*(pkill|killall)\b/.test(command))) {
    return 'A command in the sandbox cannot see or signal the processes of other commands. Stop an earlier job with TaskStop.'
  }
  // A pipe often hides the failure.
  if (!failed && !/[|;]/.test(command)) return null
  if (NO_SERVICE.test(output)) {
    return "The sandbox keeps credentials, agents, sudo, Docker and the desktop's services out of reach."
  }
  if (network === 'shared' || refusedHosts.length > 0 || !NO_NETWORK.test(output)) return null
  return {
    none: "This command ran in the sandbox with no network, not even to this machine's servers.",
    'no-socat':
      'This command had no network at all, because the sandbox needs socat to reach allowed hosts. Ask the user to install socat.',
    filtered:
      "This command has a network of its own in the sandbox. It reaches other hosts only through the proxy in HTTP_PROXY, and a server that runs on the user's machine only if the line names it as localhost:PORT.",
  }[network]
}
