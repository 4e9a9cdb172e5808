/** What each kind of program is known to write, by the path from the project's top. */

const LOCK_FILES = /(^|\/)([^/]*[.-]lock(b|\.json|\.yaml)?|go\.sum|npm-shrinkwrap\.json)$/
const BUILD_OUTPUT =
  /(^|\/)(dist|build|out|target|obj|coverage|htmlcov|test-results|playwright-report|[^/]+\.egg-info|\.(next|nuxt|svelte-kit|turbo|cache|nyc_output|gradle|\w+_cache))(\/|$)/
const BY_PRODUCTS = /\.(o|a|so|pyc|class|map|log|tsbuildinfo|eslintcache|coverage)$/

export function isCheckOutput(file: string, isNew: boolean): boolean {
  // The first run of a test writes its snapshot.
  const isSnapshot = isNew && /(^|\/)__snapshots__(\/|$)|\.snap$/.test(file)
  return isSnapshot || [LOCK_FILES, BUILD_OUTPUT, BY_PRODUCTS].some((pattern) => pattern.test(file))
}

export const INSTALLED =
  /(^|\/)(package\.json|pnpm-workspace\.yaml|pyproject\.toml|requirements[^/]*\.txt|Pipfile|Gemfile|Cargo\.toml|go\.mod|composer\.json|pubspec\.yaml|[^/]+\.csproj|\.pnp\.\w+)$|(^|\/)(node_modules|vendor|Pods|\.yarn|\.?venv|\.husky)(\/|$)/

export const SNAPSHOTS = /snap|golden|baseline|expected|testdata/i

/** They may hold inline snapshots. */
export const TEST_FILES = /(^|[/._-])(tests?|specs?|fixtures)([/._-]|$)/i

export const GENERATED = /(^|[/._-])(gen|generated|pb|pb2)([/._-]|$)/i
