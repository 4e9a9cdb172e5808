// The git programs that carry a sandboxed command's fetch or push. They run outside the sandbox.
import type { Git } from './git'
import { readLine, runGit } from './runner'

const NO_SUCH_REF = 2

/**
 * The user's credential helpers are asked, and never told to store or erase. The `store` helper would replace
 * its file, and that lifts the mount which hides the file from every running command.
 */
const ONLY_READ_CREDENTIALS = [
  '',
  '!f() { test "$1" != get || GIT_CONFIG_PARAMETERS= git credential fill; }; f',
].flatMap((helper) => ['-c', `credential.helper=${helper}`])

/** The folder of git's helper programs. There is no time limit, or a slow git would stay unwrapped. */
export function findExecPath(git: Git): Promise<string> {
  return readLine({ ...git, timeLimitMs: 0 }, ['--exec-path'])
}

export async function remoteLacksRef(git: Git, address: string, ref: string): Promise<boolean> {
  const args = [...ONLY_READ_CREDENTIALS, 'ls-remote', '--exit-code', address, ref]
  const { exitCode } = await runGit({ ...git, timeLimitMs: 60_000 }, args, { expected: [NO_SUCH_REF] })
  return exitCode === NO_SUCH_REF
}

export function httpHelperArguments(remote: string, address: string): string[] {
  return [...ONLY_READ_CREDENTIALS, `remote-${new URL(address).protocol.slice(0, -1)}`, remote, address]
}

/** For the other end of a remote on this machine. */
export function localServiceArguments(folder: string, isPush: boolean): string[] {
  return [isPush ? 'receive-pack' : 'upload-pack', folder]
}

export const isLfsService = (service: string): boolean => /^lfs-(authenticate|transfer)$/.test(service)

/** What `ssh` asks the server to run. The path is always quoted, because `git-shell` accepts nothing else. */
export function sshServiceCommand(service: string, remotePath: string, isPush: boolean): string {
  const quoted = `'${remotePath.replaceAll("'", "'\\''")}'`
  return isLfsService(service)
    ? `git-${service} ${quoted} ${isPush ? 'upload' : 'download'}`
    : `git-${isPush ? 'receive' : 'upload'}-pack ${quoted}`
}
