// What each kind of program is known to write, by the path from the project's top.

const LOCK_FILES = /(^|\/)([^/]*[.-]lock(b|\.json|\.yaml)?|go\.sum|npm-shrinkwrap\.json)$/
/** The tools that keep these update them on any build or test. */
const AUTOMATIC_LOCK_FILES = /(^|\/)(Cargo\.lock|go\.sum|uv\.lock)$/
const OUTPUT_FOLDER =
  /^(dist|coverage|htmlcov|test-results|playwright-report|.+\.egg-info|\.(next|nuxt|svelte-kit|turbo|cache|nyc_output|gradle|\w+_cache))$/
/** Some projects keep sources in these. */
const POSSIBLE_OUTPUT_FOLDER = /^(build|out|target|obj|bin|lib|tmp)$/
const BY_PRODUCTS = /\.(o|a|so|pyc|class|(js|css|ts)\.map|log|tsbuildinfo|eslintcache|coverage)$/
const INSTALLED =
  /(^|\/)(package\.json|pnpm-workspace\.yaml|pyproject\.toml|requirements[^/]*\.txt|Pipfile|Gemfile|Cargo\.toml|go\.mod|composer\.json|pubspec\.yaml|[^/]+\.csproj|\.pnp\.\w+)$|(^|\/)(node_modules|vendor|Pods|\.yarn|\.?venv|\.husky)(\/|$)/
const SNAPSHOTS = /[_/-]snapshots_*(\/|$)|\.(snap|golden|ambr)$|(^|\/)(snapshots|golden|baselines|testdata)\//
/** They may hold inline snapshots. */
const TEST_FILES = /(^|[/._-])(tests?|specs?|fixtures)([/._-]|$)/i

/** `ignoreRules` is the text of the project's `.gitignore`. */
export function isCheckOutput(file: string, isNew: boolean, ignoreRules: string): boolean {
  const isOutputFolder = (name: string): boolean =>
    OUTPUT_FOLDER.test(name) ||
    (POSSIBLE_OUTPUT_FOLDER.test(name) && new RegExp(`^(\\*\\*)?/?${name}/?\\**$`, 'm').test(ignoreRules))
  if (file.split('/').some(isOutputFolder)) return true
  if (isNew && (LOCK_FILES.test(file) || SNAPSHOTS.test(file))) return true
  return AUTOMATIC_LOCK_FILES.test(file) || BY_PRODUCTS.test(file)
}

export function isInstalled(file: string): boolean {
  return INSTALLED.test(file) || LOCK_FILES.test(file)
}

export function isUpdatedByTests(file: string, isNew: boolean): boolean {
  return SNAPSHOTS.test(file) || (!isNew && TEST_FILES.test(file))
}

export function isGenerated(file: string): boolean {
  return /(^|[/._-])(gen|generated|pb|pb2)([/._-]|$)/i.test(file)
}
