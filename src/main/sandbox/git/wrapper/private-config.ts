import {
  access,
  constants,
  lstat,
  mkdtemp,
  readdir,
  readFile,
  realpath,
  rm,
  symlink,
  writeFile,
} from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { diffConfigs, type GitConfig, parseConfigList } from '../../../git/config-file'
import { COPY_VARIABLE, SANDBOX_PREFIX, SOCKET_VARIABLE } from '../protocol'
import { askBroker, type RealGit } from './programs'

/** Git follows a link to create these files where they do not exist yet. */
const MADE_ON_DEMAND = ['packed-refs', 'shallow']

export async function mayWriteConfig(
  git: RealGit,
  [subcommand = '', ...args]: readonly string[],
): Promise<boolean> {
  const has = (pattern: RegExp): boolean => args.some((arg) => pattern.test(arg))
  if (subcommand === 'config') return !has(/^(--get.*|--list|-l|get|list|--global|--system|--file.*|-f)$/)
  if (subcommand === 'remote') return has(/^(add|remove|rm|rename|set-url|set-branches)$/)
  if (subcommand === 'branch')
    return has(/^([^-]|-u|--(un)?set-upstream)/) && !has(/^--(list|contains|(no-)?merged)/)
  if (subcommand === 'fetch') return has(/^--set-upstream$/)
  if (subcommand !== 'checkout' && subcommand !== 'switch')
    return /^(push|submodule--helper)$/.test(subcommand)
  // Only a new branch gets an upstream, and git makes one for a name that only a remote has.
  if (has(/^(-\w*[bBcCt]|--(create|force-create|track))/)) return true
  const name = args.find((arg) => !arg.startsWith('-'))
  return name !== undefined && !(await git.read('rev-parse', '--verify', '--quiet', name))
}

/** False outside the sandbox, and in a repository that the command has made. */
export async function isProtected(git: RealGit): Promise<boolean> {
  const common = process.env[SOCKET_VARIABLE] && (await git.directory('git-common-dir'))
  if (!common) return false
  return access(path.join(common, 'config'), constants.W_OK).then(
    () => false,
    () => true,
  )
}

/** Fills `copy` with links to all in the git directory, and with a configuration file of its own. */
async function fillCopy(git: RealGit, common: string, copy: string): Promise<void> {
  const names = new Set([...(await readdir(common)), ...MADE_ON_DEMAND])
  for (const name of ['config', 'config.lock']) names.delete(name)
  await Promise.all([...names].map((name) => symlink(path.join(common, name), path.join(copy, name))))
  const config = path.join(copy, 'config')
  await writeFile(config, await readFile(path.join(common, 'config')))
  for (const [key, values] of await listConfig(git, copy)) {
    if (!/^include(if\..*)?\.path$/.test(key)) continue
    for (const file of values.filter((value) => !/^[~/]/.test(value))) {
      await git.read('config', '--file', config, '--add', key, path.resolve(common, file))
    }
  }
}

async function listConfig(git: RealGit, directory: string): Promise<GitConfig> {
  return parseConfigList(await git.read('config', '--file', path.join(directory, 'config'), '--list', '-z'))
}

/**
 * The repository's configuration is read-only in the sandbox. So git runs with a private copy, and Coppice
 * saves the changes to that copy if none of them could run a program.
 */
export async function runWithPrivateConfig(git: RealGit, args: readonly string[]): Promise<number> {
  if (!(await isProtected(git))) return git.run(args)
  const common = await git.directory('git-common-dir')
  const copy = await realpath(await mkdtemp(path.join(os.tmpdir(), 'git-')))
  try {
    await fillCopy(git, common, copy)
    const before = await listConfig(git, copy)
    const code = await git.run(args, {
      variables: { GIT_COMMON_DIR: copy, [COPY_VARIABLE]: copy },
      // Git takes the copy for the main checkout, and names it where a branch is in use there.
      errors: (text) => text.replaceAll(copy, () => common.replace(/\/\.git$/, '')),
    })
    // Renaming the main checkout's branch replaces the link to its HEAD.
    const head = path.join(copy, 'HEAD')
    if ((await lstat(head)).isFile()) await writeFile(path.join(common, 'HEAD'), await readFile(head))

    const changes = diffConfigs(before, await listConfig(git, copy))
    const answer = changes.length > 0 ? await askBroker({ kind: 'config', directory: common, changes }) : 0
    if (typeof answer === 'number') return code || answer
    process.stderr.write(`${SANDBOX_PREFIX}${answer}\n`)
    return code || 1
  } finally {
    await rm(copy, { recursive: true, force: true })
  }
}
