import { createReadStream } from 'node:fs'
import { readFile, writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { PassThrough } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import type { BrokerRequest } from '../broker/request'
import { SANDBOX_PREFIX } from '../protocol'
import { askBroker, type RealGit, run } from './programs'

const SSH_SERVICE =
  /^git-(upload-pack|receive-pack|lfs-authenticate|lfs-transfer) '?(.+?)'?(?: (upload|download))?$/
const version = process.env.GIT_PROTOCOL

/** A request that the broker declines is tried in the sandbox, which is enough for public addresses and a test's own keys. */
async function orInside(answer: number | string, inside: () => Promise<number>): Promise<number> {
  if (typeof answer === 'number') return answer
  const code = await inside()
  if (code !== 0 && answer) process.stderr.write(`${SANDBOX_PREFIX}${answer}\n`)
  return code
}

async function relay(request: BrokerRequest | null, inside: () => Promise<number>): Promise<number> {
  return orInside(request ? await askBroker(request, { input: () => process.stdin }) : '', inside)
}

/** Replaces `git-upload-pack` and `git-receive-pack`, which git starts for a remote on this machine. */
export async function localTransport(git: RealGit, service: string, args: string[]): Promise<number> {
  const inside = (): Promise<number> => git.run([service, ...args])
  const [folder] = args
  if (!folder || args.length > 1) return inside()
  const isPush = service === 'receive-pack'
  const request: BrokerRequest = { kind: 'local', isPush, address: resolve(folder), version }
  const answer = await askBroker(request, { input: () => process.stdin })
  // A reason is given only for a repository that the command cannot write.
  return orInside(answer, isPush && answer ? async () => 1 : inside)
}

/** Replaces `git-remote-http` and `git-remote-https`. */
export async function httpTransport(git: RealGit, helper: string, args: string[]): Promise<number> {
  const [remote = '', address = remote] = args
  const directory = await git.directory('git-dir')
  return relay({ kind: 'http', remote, address, directory }, () => run(helper, args))
}

/** Replaces `ssh`, as git and Git LFS call it. */
export function sshTransport(git: RealGit, args: string[]): Promise<number> {
  const [, service, path, operation] = SSH_SERVICE.exec(args.at(-1) ?? '') ?? []
  const port = args.includes('-p') ? `:${args[args.indexOf('-p') + 1]}` : ''
  const address = `ssh://${args.at(-2)}${port}/${path}`
  const isPush = service === 'receive-pack' || operation === 'upload'
  return relay(service && path ? { kind: 'ssh', address, service, isPush, version } : null, async () => {
    const { COPPICE_GIT_SSH: own } = process.env
    const command = own || (await git.read('config', 'core.sshCommand')) || '"${GIT_SSH:-ssh}"'
    return run('/bin/sh', ['-c', `${command} "$@"`, 'sh', ...args])
  })
}

/** Replaces `gpg` and `gpgsm`, which sign their input. */
export function signWithGpg(program: string, args: string[]): Promise<number> {
  const key = args.at(-2) === '-bsau' && args.at(-1)
  const format = program === 'gpg' ? 'openpgp' : 'x509'
  return relay(key ? { kind: 'sign', format, key } : null, () => run(program, args))
}

/** Replaces `ssh-keygen`, which signs a file and writes the signature beside the file. */
export async function signWithSsh(args: string[]): Promise<number> {
  const inside = (): Promise<number> => run('ssh-keygen', args)
  const [keyFile, file] = [args[args.indexOf('-f') + 1], args.at(-1)]
  if (args[1] !== 'sign' || !keyFile || !file) return inside()
  // Git puts a key that the settings spell out into a temporary file.
  const key = keyFile.includes('.git_signing_key_tmp') ? await readFile(keyFile, 'utf8') : keyFile
  const output = new PassThrough()
  const signature = buffer(output)
  const answer = await askBroker(
    { kind: 'sign', format: 'ssh', key },
    { input: () => createReadStream(file), output },
  )
  output.end()
  if (answer === 0) await writeFile(`${file}.sig`, await signature)
  return orInside(answer, inside)
}
