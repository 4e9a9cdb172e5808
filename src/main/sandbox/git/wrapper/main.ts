import { httpTransport, localTransport, signWithGpg, signWithSsh, sshTransport } from './credentials'
import { withoutHiddenFiles } from './printing'
import { isProtected, mayWriteConfig, runWithPrivateConfig } from './private-config'
import { RealGit } from './programs'
import { OwnStash } from './stash'
import { scratchWorktree } from './scratch-worktree'

const TAKES_VALUE = /^(-[Cc]|--(git-dir|work-tree|namespace|config-env))$/

async function wrapGit(file: string, all: string[]): Promise<number> {
  let start = 0
  while (all[start]?.startsWith('-')) start += TAKES_VALUE.test(all[start] ?? '') ? 2 : 1
  const git = new RealGit(file, all.slice(0, start))
  let args = all.slice(start)
  if (args[0] === 'stash') return (await OwnStash.open(git)).run(args.slice(1))
  if (args.some((arg) => arg.includes('stash@{'))) args = await (await OwnStash.open(git)).withIds(args)
  if (args[0] === 'worktree' && /^(add|remove)$/.test(args[1] ?? '') && (await isProtected(git))) {
    return scratchWorktree(git, args.slice(1))
  }
  return (await mayWriteConfig(git, args))
    ? runWithPrivateConfig(git, args)
    : git.run(await withoutHiddenFiles(git, args))
}

/** The program behind the scripts of `install.ts`. It runs as part of the agent's command, with no more rights. */
function main([file = '', role = '', ...args]: string[]): Promise<number> {
  const git = new RealGit(file, [])
  switch (role) {
    case 'git':
      return wrapGit(file, args)
    case 'upload-pack':
    case 'receive-pack':
      return localTransport(git, role, args)
    case 'http':
      return httpTransport(git, args[0] ?? '', args.slice(1))
    case 'ssh':
      return sshTransport(git, args)
    case 'ssh-keygen':
      return signWithSsh(args)
    default:
      return signWithGpg(role, args)
  }
}

// Hooks must get the command's own variables, and not those that started this program.
process.env.NODE_OPTIONS = process.env.COPPICE_NODE_OPTIONS
if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS
delete process.env.COPPICE_NODE_OPTIONS
delete process.env.ELECTRON_RUN_AS_NODE
// The reader of a pipe may leave early, as `head` does.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

process.exitCode = await main(process.argv.slice(2)).catch((error: unknown) => {
  process.stderr.write(`${error instanceof Error ? error.message : String(error)}\n`)
  return 1
})
