import { readdir } from 'node:fs/promises'

/** For each language, its lock files in the order that they are believed. */
const INSTALLERS: Record<string, string>[] = [
  {
    'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
    'bun.lock': 'bun install --frozen-lockfile',
    'bun.lockb': 'bun install --frozen-lockfile',
    'yarn.lock': 'yarn install',
    'package-lock.json': 'npm ci',
    'npm-shrinkwrap.json': 'npm ci',
    'deno.lock': 'deno install',
  },
  {
    'uv.lock': 'uv sync',
    'poetry.lock': 'poetry install',
    'pdm.lock': 'pdm sync',
    'Pipfile.lock': 'pipenv sync',
  },
  { 'Cargo.lock': 'cargo fetch' },
  { 'go.sum': 'go mod download' },
  { 'Gemfile.lock': 'bundle install' },
  { 'composer.lock': 'composer install' },
  { 'mix.lock': 'mix deps.get' },
]

/** From the lock files in the first of the folders that has any. Empty for none. */
export async function suggestSetup(folders: readonly string[], canChain: boolean): Promise<string> {
  for (const folder of folders) {
    const names = new Set(await readdir(folder))
    const commands = INSTALLERS.flatMap(
      (installers) => Object.entries(installers).find(([name]) => names.has(name))?.[1] ?? [],
    )
    if (commands.length === 0) continue
    // A package of a monorepo is installed from where the lock file is.
    const up = folders.indexOf(folder)
    return [...(up > 0 ? [`cd ${'../'.repeat(up).slice(0, -1)}`] : []), ...commands].join(
      canChain ? ' && ' : '; ',
    )
  }
  return ''
}
