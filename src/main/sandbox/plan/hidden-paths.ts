import path from 'node:path'
import type { Checkout } from '../../git/find-repositories'
import { type Environment, parseSearchPath } from '../../system/shell/variables'
import type { StoragePaths } from '../../system/storage/paths'
import { SLASH_TMP } from '../scratch/scratch-view'

const words = (text: string): string[] => text.trim().split(/\s+/)

const IN_HOME = words(`
  .ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .git-credential-cache .pgpass .my.cnf
  .pypirc .vault-token .password-store .pki .Xauthority .ICEauthority .dbus .bash_history .zsh_history
  .cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json
  .cache/huggingface/token .cache/git/credential .mozilla .thunderbird .var/app snap/firefox snap/chromium
  .claude .claude.json .claude.json.backup .costrict .costrict.json .codex .gemini
`)
const IN_CONFIG = words(`
  gh hub glab-cli gcloud doctl op rclone sops github-copilot git/credentials containers/auth.json
  google-chrome google-chrome-beta chromium microsoft-edge BraveSoftware vivaldi opera mozilla Code
`)
const IN_DATA = words('keyrings kwalletd pki')
const IN_LIBRARY = [
  ...words('Keychains Cookies Safari Mail Messages'),
  ...['Google/Chrome', 'Chromium', 'Firefox', 'BraveSoftware', 'Microsoft Edge', 'Arc', 'Code'].map(
    (name) => `Application Support/${name}`,
  ),
]
const IN_SYSTEM = words('/etc/shadow /etc/gshadow /etc/ssl/private /run/secrets /run/credentials')
const VARIABLES = words(`
  GNUPGHOME GH_CONFIG_DIR CLOUDSDK_CONFIG DOCKER_CONFIG KUBECONFIG AWS_SHARED_CREDENTIALS_FILE NETRC
  GOOGLE_APPLICATION_CREDENTIALS AZURE_CONFIG_DIR PASSWORD_STORE_DIR CLAUDE_CONFIG_DIR XAUTHORITY
`)

const START_UP = words(`
  .profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .zlogin .gitconfig .npmrc
  .config/git .config/fish .config/autostart .config/systemd .config/environment.d Library/LaunchAgents
`)

const under = (folder: string, names: string[]): string[] => names.map((name) => path.join(folder, name))

export function configHome(home: string, environment: Environment): string {
  return path.resolve(home, environment.XDG_CONFIG_HOME || '.config')
}

export function dataHome(home: string, environment: Environment): string {
  return path.resolve(home, environment.XDG_DATA_HOME || '.local/share')
}

/** Where keys, tokens and conversations are kept, whether or not they exist. */
export function credentialPaths(storage: StoragePaths, environment: Environment): string[] {
  const home = storage.userHome
  return [
    storage.home,
    storage.own(),
    ...under(home, IN_HOME),
    ...under(path.join(home, '.config'), IN_CONFIG),
    ...under(configHome(home, environment), IN_CONFIG),
    ...under(dataHome(home, environment), IN_DATA),
    ...(process.platform === 'darwin' ? under(path.join(home, 'Library'), IN_LIBRARY) : IN_SYSTEM),
    ...VARIABLES.flatMap((name) => environment[name]?.split(path.delimiter) ?? []).filter(
      (file) => path.isAbsolute(file) && !file.startsWith('/dev/') && path.resolve(file) !== home,
    ),
  ]
}

/** Skills hold scripts that the model is told to run. */
export function skillFolders({ home, userHome }: StoragePaths): string[] {
  return [path.join(home, 'skills'), path.join(userHome, '.claude', 'skills')]
}

/** Start-up files, which later run outside the sandbox. They need protection where the home folder is writable. */
export function startUpPaths({ userHome }: StoragePaths): string[] {
  return under(userHome, START_UP)
}

/** The folders in which people keep their files. */
const USER_AREAS = ['/home', '/Users', '/root', '/mnt', '/media', '/Volumes', '/srv']

/** For `isSealed`: the user's other files to hide, and the programs and git data that the command still needs there. */
export function listPrivateAreas(
  root: string,
  home: string,
  environment: Environment,
  git: { repositories: readonly (Checkout & { excludes: string })[]; guarded: readonly string[] },
): { hidden: string[]; exposed: string[] } {
  const beside = path.dirname(root)
  const isWide = (folder: string): boolean =>
    [home, path.join(home, '.local'), ...USER_AREAS].includes(folder)
  // A program's libraries lie beside its `bin` folder.
  const programs = parseSearchPath(environment, path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .flatMap((folder) => [folder, ...(path.basename(folder) === 'bin' ? [path.dirname(folder)] : [])])
  const repositories = git.repositories.flatMap(({ top, own, excludes }) => [
    top,
    excludes,
    // A linked worktree keeps its objects two folders up.
    ...(own ? [own.replace(/\/worktrees\/[^/]+$/, '')] : []),
  ])
  return {
    hidden: [home, ...USER_AREAS, ...(['/', SLASH_TMP, '/private/tmp'].includes(beside) ? [] : [beside])],
    exposed: [
      ...[...programs, ...repositories].filter((folder) => !isWide(folder)),
      ...git.guarded,
      path.join(home, '.gitconfig'),
      path.join(configHome(home, environment), 'git'),
    ],
  }
}
