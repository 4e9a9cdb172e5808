const INSTALLED =
  /^((node|npm|npx|bun|deno|python[\d.]*|pip3?|ruby|perl|php|java|javac|gcc|g\+\+|cc|clang|make|cmake|ninja|git|gh|docker|rg|grep|sed|jq|bash|uv|curl|sqlite3|psql) --version|(node|npm|bun|ruby|php|perl|make|docker) -v|(python[\d.]*|pip3?|uv) -V|javac? -version|git (lfs )?version)$/

const NAMES = String.raw`( [@\w][\w@/.-]*)*`
const CHOSEN_BY_PROJECT = new RegExp(
  `^(${[
    '(pnpm|yarn|corepack|tsc|cargo|rustc|poetry|pipenv|pdm|conda|pytest|ruff|mypy|black|mvn|dotnet|gem|bundle|composer|swift) --version',
    '(pnpm|yarn|tsc|mvn|gem|bundle) -v',
    '(cargo|rustc) -V',
    'go version',
    'go env( GO(ROOT|PATH|OS|ARCH|VERSION|MOD|FLAGS))+',
    `(npm|pnpm) (-r )?(ls|list|why|explain)(${NAMES} (--depth[= ]\\d+|-r|--json|--all|--prod|--dev))*${NAMES}`,
    '(npm|pnpm) (run|root|prefix)',
    `npm pkg get${NAMES}`,
    `(pip3?|uv pip) (list|freeze|check|show${NAMES})`,
  ].join('|')})$`,
)

/** Whether a command only prints the version of an installed program. */
export function isVersionQuery(words: readonly string[]): boolean {
  return INSTALLED.test(words.join(' '))
}

/** The same, or a list of packages, where a project's files can choose the program that answers. */
export function isProjectQuery(words: readonly string[]): boolean {
  return (
    words.length < 12 && words.every((word) => /^\S+$/.test(word)) && CHOSEN_BY_PROJECT.test(words.join(' '))
  )
}
