import { mkdtemp, writeFile } from 'node:fs/promises'
import path from 'node:path'
import {
  type BrokerContext,
  type Program,
  type RequestByKind,
  RequestDeclined,
  type RequestSource,
} from './request'

const MAX_OBJECT_BYTES = 4 * 1024 * 1024
const GIT_OBJECT = /^(tree|object) [0-9a-f]{40,64}\n/
/** Signers such as 1Password's take only a file. */
const SIGN_FILE = 'data=$1; shift; cat >"$data" && "$@" "$data" >&2 && cat "$data.sig"'

/** The user's key signs commits and tags, and nothing else. */
async function* onlyGitObjects(input: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let data = Buffer.alloc(0)
  for await (const chunk of input) {
    data = Buffer.concat([data, chunk])
    if (data.length > MAX_OBJECT_BYTES) throw new RequestDeclined('The commit is too large to sign.')
  }
  if (!GIT_OBJECT.test(data.toString('latin1', 0, 80)))
    throw new RequestDeclined('Only commits and tags are signed.')
  yield data
}

/** The user's own signing program, with the key that their settings name. */
export async function signingProgram(
  { confinement, environment, privateFolder }: BrokerContext,
  { config, trustedConfig }: RequestSource,
  { format, key }: RequestByKind<'sign'>,
): Promise<Program> {
  const { git } = confinement
  if (!git)
    throw new RequestDeclined(
      "Only a line that shows the git command can sign with the user's key. Run that command by itself.",
    )
  const expandHome = (value?: string): string | undefined =>
    value?.replace(/^~(?=\/)/, () => environment.HOME ?? '~')
  const named = expandHome(config.get('user.signingkey')?.at(-1)) ?? ''
  const literal = /^(?:key::|(?=ssh-))(.*)$/s.exec(named)?.[1]
  // With no key named, GnuPG picks one by the committer's address.
  const isUsers = named
    ? key.trim() === (literal ?? named).trim()
    : format !== 'ssh' && key.includes(`<${config.get('user.email')?.at(-1)}>`)
  if (!isUsers) throw new RequestDeclined('Only the key that user.signingKey names can sign in the sandbox.')

  const chosen = (name: string): string | undefined => expandHome(trustedConfig.get(name)?.at(-1))
  const program = chosen(`gpg.${format}.program`)
  if (format !== 'ssh') {
    const file = program ?? (format === 'x509' ? 'gpgsm' : (chosen('gpg.program') ?? 'gpg'))
    return { file, args: ['--status-fd=2', '-bsau', key], guard: onlyGitObjects }
  }
  const folder = await mkdtemp(path.join(privateFolder, 'sign-'))
  const keyFile = literal === undefined ? named : path.join(folder, 'key.pub')
  if (literal !== undefined) await writeFile(keyFile, literal)
  const signer = [program ?? 'ssh-keygen', '-Y', 'sign', '-n', 'git', '-f', keyFile]
  return {
    file: '/bin/sh',
    args: ['-c', SIGN_FILE, 'sh', path.join(folder, 'data'), ...signer],
    guard: onlyGitObjects,
  }
}
