import { matchesWildcards } from '../rules/wildcards'
import { awkUses, sedUses } from './sed-awk'
import { type Arguments, type FileUse, hasOption, orHere, readArguments, uses, optionValues } from './options'

/** Gives the files that a command reads, or `null` where these arguments could make it do more. */
type Reader = (args: readonly string[]) => FileUse[] | null

function withOptions(safe: string, files: (read: Arguments) => FileUse[] | null): Reader {
  return (args) => {
    const read = readArguments(args, safe)
    return read && files(read)
  }
}

const reads = (safe: string): Reader => withOptions(safe, ({ operands }) => uses('read', operands))
const lists = (safe: string): Reader => withOptions(safe, ({ operands }) => uses('list', orHere(operands)))
const noFiles = (safe: string): Reader => withOptions(safe, () => [])
const noOperands = (safe: string): Reader =>
  withOptions(safe, ({ operands }) => (operands.length > 0 ? null : []))
/** A second file would be written. */
const readsOne = (safe: string): Reader =>
  withOptions(safe, ({ operands }) => (operands.length > 1 ? null : uses('read', operands)))
const anything: Reader = () => []

const SEARCH_OPTIONS = `regexp: file: after-context: before-context: max-count: fixed-strings ignore-case invert-match
  word-regexp line-regexp count files-with-matches files-without-match only-matching quiet line-number with-filename
  no-filename no-messages text null byte-offset line-buffered`

const GREP_OPTIONS = `#EFGPiyvwxcLloqsbHhnTZzaIUrRe:f:m:A:B:C: ${SEARCH_OPTIONS} extended-regexp perl-regexp recursive
  color colour context include: exclude: exclude-dir: binary-files: null-data`

const RG_OPTIONS = `0FPSUHINabcilnopqsuvwx.e:f:g:t:T:m:M:A:B:C:d:j:r: ${SEARCH_OPTIONS} context: glob: iglob: type:
  type-not: color: max-depth: max-columns: max-columns-preview max-filesize: replace: sort: sortr: files hidden no-ignore
  no-ignore-vcs no-heading heading smart-case case-sensitive multiline multiline-dotall pcre2 json vimgrep column
  no-line-number count-matches stats trim pretty type-list passthru no-config context-separator: type-add:`

export function searchArguments(
  program: string,
  args: readonly string[],
): { read: Arguments; files: string[]; isRecursive: boolean } | null {
  const read = readArguments(args, program === 'rg' ? RG_OPTIONS : GREP_OPTIONS)
  if (!read) return null
  const files = read.operands.slice(hasOption(read, 'e', 'regexp', 'f', 'file', 'files') ? 0 : 1)
  return { read, files, isRecursive: program === 'rg' || hasOption(read, 'r', 'R', 'recursive') }
}

/** The files that are certainly skipped: `rg` skips hidden files, and both programs keep to their globs. */
function skippedBy(program: string, read: Arguments): FileUse['skips'] {
  const globs = optionValues(read, 'include', 'g', 'glob', 'iglob').filter((glob) => !glob.startsWith('!'))
  const wanted = globs.map((glob) =>
    glob
      .toLowerCase()
      .replace(/^.*\//, '')
      .replace(/[?[].*/, '*'),
  )
  const alternatives = wanted.flatMap((glob) => {
    const [, start = glob, choices = '', end = ''] = /^(.*?)\{(.*)\}(.*)$/.exec(glob) ?? []
    return choices.split(',').map((choice) => start + choice + end)
  })
  const skipsHidden = program === 'rg' && !hasOption(read, '.', 'hidden', 't', 'type')
  return (name) =>
    globs.length > 0 && !hasOption(read, 'exclude')
      ? !alternatives.some((glob) => matchesWildcards(glob, name.toLowerCase()))
      : skipsHidden && name.startsWith('.')
}

function searches(program: string): Reader {
  return (args) => {
    const search = searchArguments(program, args)
    if (!search) return null
    const { read, files, isRecursive } = search
    const how = hasOption(read, 'files') ? 'list' : 'search'
    const searched = isRecursive
      ? uses(how, orHere(files)).map((use) => ({ ...use, skips: skippedBy(program, read) }))
      : uses('read', files)
    return [...throughLinks(searched, hasOption(read, 'R')), ...uses('read', optionValues(read, 'f', 'file'))]
  }
}

function throughLinks(files: FileUse[], followsLinks: boolean): FileUse[] {
  return followsLinks ? files.map((use) => ({ ...use, followsLinks })) : files
}

const grep = searches('grep')

const FIND_FLAGS =
  /^([()!,]|-(a|and|o|or|not|print0?|ls|prune|quit|empty|depth|xdev|mount|true|false|readable|writable|executable))$/
const FIND_TESTS =
  /^-(i?(name|path|wholename|regex|lname)|regextype|x?type|(max|min)depth|size|[acm](time|min)|newer(mt)?|perm|user|group|links|printf)$/

function firstTest(args: readonly string[]): number {
  const index = args.findIndex((arg) => /^(-|[(!]$)/.test(arg))
  return index < 0 ? args.length : index
}

export function findFolders(args: readonly string[]): string[] {
  return orHere(args.slice(0, firstTest(args)))
}

const find: Reader = (args) => {
  for (let at = firstTest(args); at < args.length; at++) {
    if (FIND_TESTS.test(args[at] ?? '')) at++
    else if (!FIND_FLAGS.test(args[at] ?? '')) return null
  }
  return uses('list', findFolders(args))
}

const test: Reader = (args) => {
  // Bash runs substitutions within an array's index, quoted or not.
  if (args.some((arg) => /^-[vR]$|[`[]|\$\(/.test(arg))) return null
  const files = args.filter((_, index) => /^-[a-hkprsuwxGLNOS]$/.test(args[index - 1] ?? ''))
  return uses('list', files)
}

const plainJq = withOptions(
  'rjcnesSRaCM raw-output compact-output null-input exit-status slurp sort-keys raw-input join-output tab indent:',
  ({ operands: [filter = '', ...files] }) =>
    /(?<![.\w])(env|import|include)\b|\$ENV/.test(filter) ? null : uses('read', files),
)

/** `--arg` takes two values. */
const jq: Reader = (args) => {
  const at = args.findIndex((arg) => arg === '--arg' || arg === '--argjson')
  return at < 0 || args.slice(0, at).some((arg) => arg.startsWith('--') && arg !== '--raw-output')
    ? plainJq(args)
    : jq(args.toSpliced(at, 3))
}

const ends = reads('#qvzfFrn:c: lines: bytes: quiet verbose follow')
const checksum = reads('bt tag')

const READERS = new Map<string, Reader>(
  Object.entries({
    ls: lists(`1aAbBcCdfFgGhiklmnopqQrRsStuUvxX all almost-all color human-readable recursive reverse directory
      classify group-directories-first full-time sort: time-style: ignore:`),
    tree: lists('adfFhiCnpsugDrtJQL:I:P: dirsfirst noreport prune gitignore du charset: filelimit:'),
    du: lists('abchkmsxd: max-depth: summarize human-readable apparent-size total exclude:'),
    df: noFiles('hHkTiP'),
    stat: lists('Lftxc: format: printf:'),
    realpath: lists('emsq relative-to:'),
    readlink: lists('femn'),
    file: reads('bhiL brief mime mime-type mime-encoding'),
    cat: reads('AbeEnstTuv number show-all'),
    tac: reads(''),
    rev: reads(''),
    nl: reads('pb:w:s:n:v:'),
    head: ends,
    tail: ends,
    wc: reads('clmwL lines words bytes chars'),
    cut: reads('snzb:c:d:f: delimiter: fields: characters: complement output-delimiter:'),
    paste: reads('sd:'),
    comm: reads('123'),
    cmp: reads('bls'),
    column: reads('txs:'),
    od: reads('abcdoxvA:t:N:j:'),
    hexdump: reads('Ccvn:s:'),
    xxd: readsOne('pul:s:c:g:'),
    fold: reads('sbw:'),
    expand: reads('t:'),
    join: reads('it:a:v:1:2:j:'),
    cksum: reads(''),
    sha512sum: checksum,
    md5sum: checksum,
    sha1sum: checksum,
    sha256sum: checksum,
    shasum: reads('ba:'),
    sort: reads(
      'bdfghiMnrRsuVzck:t: reverse unique numeric-sort human-numeric-sort version-sort key: field-separator:',
    ),
    uniq: readsOne('cdDiuf:s:w: count repeated unique ignore-case'),
    diff: withOptions(
      '#abBciNpqrsuwyU:x:W: brief unified color side-by-side ignore-all-space strip-trailing-cr recursive exclude: label: suppress-common-lines',
      (read) => throughLinks(uses('search', read.operands), hasOption(read, 'r', 'recursive')),
    ),
    grep,
    egrep: grep,
    fgrep: grep,
    rg: searches('rg'),
    awk: awkUses,
    gawk: awkUses,
    mawk: awkUses,
    find,
    jq,
    sed: (args) => {
      const files = sedUses(args)
      return files?.every(({ how }) => how === 'read') ? files : null
    },
    test,
    '[': test,
    // Here a bare name beside `-eq` is a variable, whose value is evaluated.
    '[[': (args) =>
      args.some(
        (arg, at) => /^-(eq|ne|[lg][te])$/.test(arg) && !/^[\d\s]*$/.test(`${args[at - 1]}${args[at + 1]}`),
      )
        ? null
        : test(args),
    // `-v` and `%n` set a variable.
    printf: ([format = '']) => (/^-(?!-)|^--$|%[^a-zA-Z%]*[hjlLtz]*n/.test(format) ? null : []),
    // Any other operand sets the clock.
    date: withOptions('uRId: utc iso-8601 rfc-3339: date:', ({ operands }) =>
      operands.every((operand) => operand.startsWith('+')) ? [] : null,
    ),
    command: ([option]) => (option === '-v' || option === '-V' ? [] : null),
    set: (args) => (/^([-+][eux]*(o pipefail)?( |$))+$/.test(args.join(' ')) ? [] : null),
    tr: noFiles('cCdst'),
    which: noFiles('as'),
    type: noFiles('aptP'),
    basename: noFiles('as:'),
    dirname: noFiles(''),
    seq: noFiles('ws:f:'),
    sleep: noFiles(''),
    exit: noFiles(''),
    break: noOperands(''),
    continue: noOperands(''),
    mktemp: noOperands('d'),
    uptime: noOperands(''),
    free: noOperands('hmg'),
    arch: noOperands(''),
    id: noFiles('ugGnr'),
    pwd: noOperands('LP'),
    uname: noOperands('amnoprsv'),
    whoami: noOperands(''),
    hostname: noOperands(''),
    nproc: noOperands(''),
    echo: anything,
    true: anything,
    false: anything,
    ':': anything,
  } satisfies Record<string, Reader>),
)

export function isReader(program: string): boolean {
  return READERS.has(program)
}

export function readsFiles(program: string): boolean {
  return Boolean(READERS.get(program)?.(['p', 'file'])?.length) || /^(uniq|xxd)$/.test(program)
}

/** The files that a read-only command reads, or `null` if it is not one. Git and `cd` are judged apart. */
export function readOnlyUses(program: string, args: readonly string[]): FileUse[] | null {
  return isVersionQuery([program, ...args]) ? [] : (READERS.get(program)?.(args) ?? null)
}

const VERSION_QUERY =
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
  return VERSION_QUERY.test(words.join(' '))
}

/** Whether a command prints a version or a package list, where the project's files can choose the program. */
export function isProjectQuery(words: readonly string[]): boolean {
  return (
    words.length < 12 && words.every((word) => /^\S+$/.test(word)) && CHOSEN_BY_PROJECT.test(words.join(' '))
  )
}
