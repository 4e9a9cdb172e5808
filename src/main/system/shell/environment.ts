import path from 'node:path'
import { withoutLaunchVariables } from './launch-variables'
import { readLoginEnvironment } from './login-environment'
import type { Secrets } from '../secrets/secrets'
import { keepVariables, searchPathOf, type Environment } from './variables'

export type { Environment }

/** Nobody can answer a pager, an editor or a prompt, so these replace the user's own values. */
const UNATTENDED: Environment = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  MANPAGER: 'cat',
  SYSTEMD_PAGER: 'cat',
  AWS_PAGER: '',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  GH_PROMPT_DISABLED: '1',
  DEBIAN_FRONTEND: 'noninteractive',
  TERM: 'dumb',
  // Python holds back what it writes to a pipe, so a server would seem to print nothing.
  PYTHONUNBUFFERED: '1',
}

/** These describe the shell or terminal that the app came from, not the one that a child runs in. */
const OF_ANOTHER_SHELL = new Set(['PWD', 'OLDPWD', 'SHLVL', '_', 'GPG_TTY'])

export interface EnvironmentOptions {
  inherited: NodeJS.ProcessEnv
  /** An app started from the Dock or a launcher has not been through the user's profile files. */
  loginShell: boolean
  secrets: Secrets
}

/** Gives the user's own environment, with no keys and nothing of the app's. */
export function ownEnvironment(options: EnvironmentOptions): () => Promise<Environment> {
  let users: Promise<Environment> | undefined
  return async () => {
    users ??= usersEnvironment(options).then((found) => {
      options.secrets.addVariables(Object.entries(found))
      return found
    })
    const environment = keepVariables(await users, (name) => !OF_ANOTHER_SHELL.has(name))
    return withoutKeys(environment, options.secrets)
  }
}

/** Gives the environment for every child process that nobody sits in front of. */
export function childEnvironment(options: EnvironmentOptions): () => Promise<Environment> {
  const own = ownEnvironment(options)
  return async () => ({ ...(await own()), ...UNATTENDED })
}

async function usersEnvironment({
  inherited,
  loginShell,
  secrets,
}: EnvironmentOptions): Promise<Environment> {
  const own = withoutLaunchVariables(inherited)
  // The login shell may give a variable another value.
  secrets.addVariables(Object.entries(own))
  if (!loginShell || process.platform === 'win32') return own

  const login = await readLoginEnvironment(withoutKeys(own, secrets)).catch(() => null)
  if (!login) return own
  // Some profiles replace PATH outright, which would lose what the launching terminal had added.
  const folders = new Set([...searchPathOf(login, path.delimiter), ...searchPathOf(own, path.delimiter)])
  return { ...own, ...login, PATH: [...folders].join(path.delimiter) }
}

function withoutKeys(environment: Environment, secrets: Secrets): Environment {
  const keys = [...secrets.keys]
  return keepVariables(
    environment,
    (name, value) => name.toUpperCase() !== 'OPENAI_API_KEY' && !keys.some((key) => value.includes(key)),
  )
}
