import path from 'node:path'
import { readCheckout } from '../../git/find-repositories'
import { repositoryTop } from '../../git/repository'
import { tryReaddir, tryReadText } from '../../system/fs/probe'
import type { Environment } from '../../system/shell/variables'
import { readRepository } from '../git/access'
import { parseAddress } from '../git/addresses'
import { configHome } from '../plan/hidden-paths'
import { hostName } from './host-gate'

interface PackageManager {
  /** A file at the top of the project, or a word of the command, that shows it is used. */
  usedBy: RegExp
  /** The hosts of its public registry, which count unless a setting replaces it. */
  defaults: string[]
  /** Settings that replace the public registry, and settings that add another. They match a name before `=` or `:`. */
  replacing?: RegExp
  adding?: RegExp
  /** Only files that the agent cannot change unasked. `~` is the home folder, and `@` the folder of its configuration. */
  files?: string[]
}

const MANAGERS: PackageManager[] = [
  {
    usedBy: /^(package\.json|deno\.jsonc?|p?np[mx]|yarn|bunx?|deno|corepack)$/,
    defaults: ['registry.npmjs.org', 'registry.yarnpkg.com', 'repo.yarnpkg.com'],
    replacing: /^((p?npm_config_|yarn_)?registry|(yarn_)?npm_?registry_?server)$/i,
    adding: /^(.*@.+:registry|corepack_npm_registry)$/i,
    files: [
      '.npmrc',
      '.yarnrc',
      '.yarnrc.yml',
      'bunfig.toml',
      '~/.npmrc',
      '~/.yarnrc',
      '~/.yarnrc.yml',
      '@/pnpm/rc',
    ],
  },
  {
    usedBy: /^(pyproject\.toml|requirements.*\.txt|setup\.(py|cfg)|Pipfile|pip[3x]?|uvx?|poetry|tox)$/,
    defaults: ['pypi.org', 'files.pythonhosted.org'],
    replacing: /^((pip_|uv_)?index[-_]url|uv_default_index)$/i,
    adding: /^((pip_|uv_)?extra[-_]index[-_]url|uv_index|url)$/i,
    files: [
      '/etc/pip.conf',
      '~/.pip/pip.conf',
      '@/pip/pip.conf',
      '~/Library/Application Support/pip/pip.conf',
      '@/uv/uv.toml',
    ],
  },
  {
    usedBy: /^(Cargo\.toml|cargo)$/,
    defaults: ['index.crates.io', 'static.crates.io'],
    replacing: /^registry$/,
    adding: /^(index|cargo_registries_\w+_index)$/i,
    files: ['.cargo/config.toml', '~/.cargo/config.toml'],
  },
  {
    usedBy: /^(go\.mod|go\.work|go)$/,
    defaults: ['proxy.golang.org', 'sum.golang.org'],
    replacing: /^GOPROXY$/,
    files: ['@/go/env', '~/Library/Application Support/go/env'],
  },
  {
    usedBy: /^(pom\.xml|(build|settings)\.gradle(\.kts)?|mvnw?|gradlew?)$/,
    defaults: ['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'services.gradle.org'],
    adding: /^url$/,
    files: ['~/.m2/settings.xml'],
  },
  { usedBy: /^(Gemfile|bundle|gem)$/, defaults: ['rubygems.org', 'index.rubygems.org'] },
  { usedBy: /^composer(\.json)?$/, defaults: ['repo.packagist.org'] },
  { usedBy: /^(.+\.(sln|[cf]sproj)|dotnet)$/, defaults: ['api.nuget.org'] },
]

const SETTING = /^[\s\uFEFF]*["<]?((?:@[\w.-]+:)?[\w.-]+)"?\s*[=:> ]\s*(\S.*)$/gm
const WEB_ADDRESS = /https?:\/\/[^\s"',|<]+/g

interface HostSources {
  root: string
  home: string
  environment: Environment
  /** An untrusted project's own files open nothing. */
  isTrusted: boolean
}

function listHosts(addresses: readonly string[]): string[] {
  return addresses
    .flatMap((text) => parseAddress(text, '/') ?? [])
    .flatMap((address) => (address.kind === 'local' ? [] : hostName(address.host, address.port ?? 22)))
}

async function registries(
  manager: PackageManager,
  { root, home, environment, isTrusted }: HostSources,
): Promise<string[]> {
  const places: Record<string, string> = { '~': home, '@': configHome(home, environment) }
  const files = (manager.files ?? [])
    .filter((file) => isTrusted || /^[~@/]/.test(file))
    .map((file) => file.replace(/^[~@]/, (mark) => places[mark] ?? mark))
    .map((file) => path.resolve(root, file))
  const text = (await Promise.all(files.map(tryReadText)))
    .join('\n')
    .replace(/\$\{(\w+)\}/g, (_, name: string) => environment[name] ?? '')
  const settings = [
    ...Object.entries(environment),
    ...[...text.matchAll(SETTING)].map(([, name = '', value = '']) => [name, value]),
  ]
  const named = (key: RegExp | undefined): string[] =>
    settings.flatMap(([name = '', value = '']) =>
      key?.test(name) ? listHosts(value.match(WEB_ADDRESS) ?? []) : [],
    )
  const own = named(manager.replacing)
  // A public registry serves its files from a second host.
  const isPublic = own.length === 0 || own.some((host) => manager.defaults.includes(host))
  return [...own, ...(isPublic ? manager.defaults : []), ...named(manager.adding)]
}

async function remoteHosts({ root, home, environment, isTrusted }: HostSources): Promise<string[]> {
  const top = isTrusted ? await repositoryTop(root) : undefined
  const repository = top && (await readRepository(await readCheckout(top), home, environment))
  if (!repository) return []
  const keys = ['remote.url', 'remote.pushurl', 'submodule.url']
  return listHosts(keys.flatMap((key) => repository.settings.getAll(key)))
}

/** The hosts that auto mode lets a project's commands reach: its package registries and its git remotes. */
export async function projectHosts(
  sources: HostSources,
  command = '',
): Promise<{ registries: string[]; remotes: string[] }> {
  const words = [...(await tryReaddir(sources.root)).map(({ name }) => name), ...command.split(/[^\w.-]+/)]
  const used = MANAGERS.filter(({ usedBy }) => words.some((word) => usedBy.test(word)))
  const [remotes, ...found] = await Promise.all([
    remoteHosts(sources),
    ...used.map((manager) => registries(manager, sources)),
  ])
  return { registries: [...new Set(found.flat())], remotes: [...new Set(remotes)] }
}
