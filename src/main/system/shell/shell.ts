import path from 'node:path'
import { canRun, probeProgram } from '../process/programs'
import { readUserFunctions, type UserFunctions } from './profile'
import { parseSearchPath, findVariableName, type Environment } from './variables'

type ShellKind = 'bash' | 'sh' | 'git-bash' | 'pwsh' | 'windows-powershell'

export interface ShellCandidate {
  kind: ShellKind
  file: string
}

export interface Shell extends ShellCandidate {
  /** Name and version, as the model is told them. */
  label: string
  /** The Windows console's code page, such as `cp936`, for programs that do not write UTF-8. */
  codePage: string | null
  /** Reads the user's profile files the first time. Only set for bash. */
  userFunctions?: () => Promise<UserFunctions>
}

export const isBash = (kind: ShellKind): boolean => kind === 'bash' || kind === 'git-bash'

/** Where to look, best first. */
export function shellCandidates(platform: NodeJS.Platform, environment: Environment): ShellCandidate[] {
  const paths = platform === 'win32' ? path.win32 : path.posix
  const within = (kind: ShellKind, folders: string[], name: string): ShellCandidate[] =>
    // A relative entry would find a program in whatever project is open.
    folders
      .filter((folder) => paths.isAbsolute(folder))
      .map((folder) => ({ kind, file: paths.join(folder, name) }))
  const searchPath = parseSearchPath(environment, paths.delimiter)
  if (platform !== 'win32') {
    return [...within('bash', [...searchPath, '/bin', '/usr/bin'], 'bash'), { kind: 'sh', file: '/bin/sh' }]
  }

  const under = (variable: string, folder: string): string =>
    paths.join(environment[findVariableName(environment, variable)] ?? '', folder)
  // The `bash.exe` on PATH is usually WSL's, which runs in another system. Git's lies beside its `cmd` folder.
  const gitFolders = [
    ...searchPath.flatMap(
      (folder) => /^(.*git[^\\]*(?:\\current)?)\\(?:cmd|bin)\\?$/i.exec(folder)?.[1] ?? [],
    ),
    under('ProgramFiles', 'Git'),
    under('ProgramFiles(x86)', 'Git'),
    under('LOCALAPPDATA', 'Programs\\Git'),
    under('USERPROFILE', 'scoop\\apps\\git\\current'),
  ]
  return [
    ...within('git-bash', gitFolders, 'bin\\bash.exe'),
    ...within('pwsh', [...searchPath, under('ProgramFiles', 'PowerShell\\7')], 'pwsh.exe'),
    ...within(
      'windows-powershell',
      [under('SystemRoot', 'System32\\WindowsPowerShell\\v1.0')],
      'powershell.exe',
    ),
  ]
}

/** `versionOutput` is what `--version` printed, or an empty string. */
export function shellLabel(kind: ShellKind, versionOutput: string): string {
  const version = /\d+\.\d+(\.\d+)?/.exec(versionOutput)?.[0]
  const suffix = version ? ` ${version}` : ''
  switch (kind) {
    case 'bash':
      return `bash${suffix}`
    case 'sh':
      return 'POSIX sh (no bash syntax)'
    case 'git-bash':
      return `Git Bash${suffix} (bash syntax, with / in paths)`
    case 'pwsh':
      return `PowerShell${suffix} (PowerShell syntax, not bash)`
    case 'windows-powershell':
      return 'Windows PowerShell 5.1 (not bash, and no && or ||: write `a; if ($?) { b }`)'
  }
}

/** Reads what `chcp` prints, in any language. UTF-8 needs no fallback. */
export function parseCodePage(chcpOutput: string): string | null {
  const number = /\d{3,5}/.exec(chcpOutput)?.[0]
  return number && number !== '65001' ? `cp${number}` : null
}

export async function findShell(environment: Environment): Promise<Shell> {
  for (const { kind, file } of shellCandidates(process.platform, environment)) {
    if (!(await canRun(file))) continue
    const hasVersionFlag = kind !== 'sh' && kind !== 'windows-powershell'
    const chcp = path.join(
      environment[findVariableName(environment, 'SystemRoot')] ?? 'C:\\Windows',
      'System32/chcp.com',
    )
    const [version, codePage] = await Promise.all([
      hasVersionFlag ? probeProgram(file, ['--version'], environment) : '',
      process.platform === 'win32' ? probeProgram(chcp, [], environment) : '',
    ])
    let functions: Promise<UserFunctions> | undefined
    return {
      kind,
      file,
      label: shellLabel(kind, version),
      codePage: parseCodePage(codePage),
      ...(isBash(kind) && { userFunctions: () => (functions ??= readUserFunctions(file, environment)) }),
    }
  }
  throw new Error('No shell was found to run commands in. Install bash (on Windows, Git for Windows).')
}
