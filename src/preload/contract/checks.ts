export const CHECK_KINDS = ['tests', 'build', 'lint', 'types', 'check'] as const
type CheckKind = (typeof CHECK_KINDS)[number]

/** A part of a command line that checks the project. */
export interface Check {
  kind: CheckKind
  command: string
  /** A pipe, `;` or `||` means that the line's exit status need not be this part's. */
  hidden: boolean
  /** Where a `cd` earlier on the line went. */
  folder: string
  /** The line has other parts that can fail, so a failure need not be this one's. */
  isShared: boolean
  /** Something other than a check follows on the line, and may have changed files. */
  isFollowed: boolean
}

interface Segment {
  text: string
  /** The operators on either side. Empty at the ends of the line. */
  before: string
  after: string
}

const HERE_DOCUMENT = /<<-?\s*(['"]?)(\w+)\1([^\n]*)\n[\s\S]*?\n\t*\2(?=\n|$)/g
/** An operator, or else a quoted string, a comment, a redirect or any other character. */
const TOKEN =
  /(&&|\|\||\|&?|;|\n|&(?!>))|'[^']*'|"(?:[^"\\]|\\[\s\S])*"|\\[\s\S]|(?<!\S)#[^\n]*|[<>]&|[\s\S]/g
const WRAPPER =
  /^(?:[({!]\s*|\w+=\S*\s+|(?:env|time|nice|npx|bunx|xvfb-run)(?:\s+-\S+)*\s+|timeout\s+\S+\s+|(?:pnpm|npm|yarn|bundle)\s+exec\s+|(?:uv|poetry|pipenv|pdm)\s+run\s+|(?:python[\d.]*|py)\s+-m\s+)+/
const CD = /^\(?\s*cd\s+(.+)$/
const NOT_A_RUN = /\s--(help|version|init|list|collect-only|dry-run)\b/

const PROGRAMS: [CheckKind, RegExp][] = [
  ['tests', /^(vitest|jest|mocha|ava|pytest|unittest|tox|rspec|phpunit|ctest|prove|bats)$/],
  ['tests', /^(run[-_]?)?tests?\.(sh|py|js|mjs)$/],
  ['lint', /^(eslint|oxlint|stylelint|flake8|pylint|rubocop|shellcheck|golangci-lint)$/],
  ['types', /^(tsc|vue-tsc|mypy|pyright)$/],
]

/** Programs that take the name of a script, target or subcommand. */
const RUNNERS =
  /^(npm|pnpm|yarn|bun|deno|make|just|task|rake|cargo|go|dotnet|swift|mix|gradlew?|mvnw?|vite|next|playwright|ruff|biome)$/
/** Options of those programs that take a value, and words that come before the script's name. */
const BEFORE_THE_TASK =
  /(?:^|\s)(?:(?:-C|-F|-w|--prefix|--filter|--workspace|--cwd|--dir)\s+\S+|-\S*|run|run-script|task|clean)(?=\s|$)/g

const TASKS: [CheckKind, RegExp][] = [
  ['types', /(^|[:_-])(type-?check|types|tsc)($|[:_-])/],
  ['lint', /(^|[:_-])(lint|clippy|vet)($|[:_-])/],
  ['tests', /^t$|(^|[:_-])(tests?|nextest|spec|e2e)($|[:_-])/],
  ['build', /(^|[:_-])(build|compile|assemble)($|[:_-])/],
  ['check', /(^|[:_-])(check|verify|validate)($|[:_-])/],
]

function splitSegments(line: string): Segment[] {
  const segments: Segment[] = []
  let text = ''
  const end = (after: string): void => {
    if (text.trim()) segments.push({ text: text.trim(), before: segments.at(-1)?.after ?? '', after })
    text = ''
  }
  for (const [token, operator] of line.replace(HERE_DOCUMENT, '$3').matchAll(TOKEN)) {
    if (operator) end(operator)
    else if (!token.startsWith('#')) text += token
  }
  end('')
  // A last `;` or line break hides nothing.
  const last = segments.at(-1)
  if (last && last.after !== '&') last.after = ''
  return segments
}

function classifyCheck(text: string): CheckKind | undefined {
  if (NOT_A_RUN.test(text)) return undefined
  const [path = '', ...args] = text
    .replace(WRAPPER, '')
    .replace(/\s*[)}]+$/, '')
    .split(/\s+/)
  const program = path.replace(/^.*[\\/]/, '')
  const find = (table: [CheckKind, RegExp][], word: string): CheckKind | undefined =>
    table.find(([, pattern]) => pattern.test(word))?.[0]

  if (program === 'node' && args.includes('--test')) return 'tests'
  if (/^(node|python[\d.]*|sh|bash)$/.test(program)) {
    return /(^|[\\/._-])tests?([._-][^\\/]*)?\.(c?js|mjs|ts|py|sh)$/.test(args[0] ?? '') ? 'tests' : undefined
  }
  if (!RUNNERS.test(program)) return find(PROGRAMS, program)
  const [task = ''] = args.join(' ').replace(BEFORE_THE_TASK, '').trim().split(' ')
  return program === 'make' && !task ? 'build' : (find(PROGRAMS, task) ?? find(TASKS, task))
}

/** The checks in a command line, known by the names of common tools and scripts. */
export function checksIn(line: string): Check[] {
  const segments = splitSegments(line).map((segment) => ({ ...segment, kind: classifyCheck(segment.text) }))
  const passesStatus = /^(&&|)$/
  const isPipeSafe = /\bset\s+-\w*o\s+pipefail\b/.test(line)

  return segments.flatMap(({ kind, text, before }, position) => {
    if (!kind) return []
    const rest = segments.slice(position)
    const isHiding = ({ after }: Segment): boolean =>
      !passesStatus.test(after) && !(isPipeSafe && after === '|')
    return {
      kind,
      command: text,
      folder: segments
        .slice(0, position)
        .flatMap((earlier) => CD.exec(earlier.text)?.[1] ?? [])
        .join('/'),
      isShared: segments.filter((other) => !CD.test(other.text)).length > 1,
      hidden: before === '||' || rest.some(isHiding),
      isFollowed: rest.slice(1).some((later) => !later.kind && !later.before.startsWith('|')),
    }
  })
}
