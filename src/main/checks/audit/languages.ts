// How each language writes its tests. `heads` and the skip patterns see masked text: a comment is blank there, and
// every string looks like "___".

/** How a test, or a group of tests, begins. */
export interface Head {
  /** The group `title` has the title, except in a `call`, whose first argument is the title. */
  pattern: RegExp
  /** How to find the end: the closing bracket of a call or of a body, or the indentation. */
  extent: 'call' | 'braces' | 'indent'
  isGroup?: boolean
  /** Annotations stand before the pattern. */
  isAnnotated?: boolean
  /** The head and its annotations must match this. */
  marker?: RegExp
  /** Or else their comments must. */
  commentMarker?: RegExp
}

export interface Language {
  extensions: RegExp
  /** The file names that runners look for. */
  testName: RegExp
  /** Runners find no file with another name, even in a folder of tests. */
  needsName?: boolean
  /** Source files hold tests too. */
  isInline?: boolean
  comments: RegExp
  strings: RegExp
  heads: Head[]
  /** What turns a test off: in the head of a test or group, in a test's body, and outside any test. */
  headSkip?: RegExp
  bodySkip?: RegExp
  outerSkip?: RegExp
  /** What turns all other tests off. Deleting the match turns them on again. */
  only?: RegExp
}

const either = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'))

const SLASH_COMMENTS = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/
const HASH_COMMENTS = /#.*/
const QUOTED = /"(?:[^"\\\n]|\\[\s\S])*"|'(?:[^'\\\n]|\\[\s\S])*'/
const QUOTED_LINES = /"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*'/
const TRIPLE_QUOTED = /"""(?:[^\\]|\\[\s\S])*?"""|'''(?:[^\\]|\\[\s\S])*?'''/
const BACKTICKED = /`[^`]*`/
const TEMPLATE =
  /`(?:[^`\\$]|\\[\s\S]|\$\{(?:[^{}`]|\{[^{}`]*\}|`[^`]*`)*\}|\$(?!\{))*`|`(?:[^`\\]|\\[\s\S])*`/
const REGEX_LITERAL = /\/(?<=(?:[(,=:[!&|?~]|=>|return)\s{0,40}\/)(?:[^/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\//
const HERE_DOCUMENT = /<<[-~<]?['"]?(?<delimiter>[A-Z_]{2,})\b[\s\S]*?\n[ \t]*\k<delimiter>\b/
const CLASS: Head = {
  pattern: /\b(?:class|mod)\s+(?<title>\w+)/,
  extent: 'braces',
  isGroup: true,
  isAnnotated: true,
}

const MODIFIERS =
  '(?:\\s*\\.(?:skip|only|todo|each|for|concurrent|sequential|serial|parallel|fails?|failing|fixme|skipIf|runIf|todoIf|if))*'

const JAVASCRIPT: Language = {
  extensions: /\.[cm]?[jt]sx?$/i,
  testName: /(?:^|[._-])(?:tests?|spec|cy|e2e)\.\w+$|^test[-_]|\.test-d\.ts$/i,
  comments: SLASH_COMMENTS,
  strings: either(QUOTED, TEMPLATE, REGEX_LITERAL),
  heads: [
    {
      pattern: new RegExp(
        `(?<![.\\w$])(?:(?:t|tap|Deno|QUnit)\\.test|[xf]?(?:it|test|specify))${MODIFIERS}(?=\\s*[("])`,
      ),
      extent: 'call',
    },
    {
      pattern: new RegExp(
        `(?<![.\\w$])(?:test\\.describe|[xf]?(?:describe|context|suite))${MODIFIERS}(?=\\s*[("])`,
      ),
      extent: 'call',
      isGroup: true,
    },
    { pattern: /\bif\s*\(\s*(?:false|0)\s*\)(?=\s*\{)/, extent: 'braces', isGroup: true },
  ],
  headSkip:
    /^x|^if\b|\.(?:skip|todo|fixme|fails?|failing)\b|\.(?:skipIf|runIf|todoIf|if)\b|[{,]\s*(?:skip|todo|fails|expectFailure)\s*(?::(?!\s*false\b)[^,}]*|(?=[,}]))/,
  bodySkip:
    /\b(?:t|this|ctx|context|test|testInfo)\.(?:skip|todo|fixme)(?=\()|\btest\.fail(?=\()|(?<![.\w])(?:skip|pending)(?=\((?:"_*")?\))/,
  outerSkip:
    /\b(?:this|test)\.(?:skip|fixme)(?=\((?!\s*"))|^process\.exit\(0?\)|^return\b|\b(?:it|test|describe)\s*=\s*(?:\w+\.skip\b|\(\)\s*=>)/,
  only: /\.only\b|^f(?=it\b|describe\b|test\b)/,
}

const PYTHON: Language = {
  extensions: /\.py$/i,
  testName: /^test.*\.py$|_tests?\.py$/i,
  needsName: true,
  comments: HASH_COMMENTS,
  strings: either(TRIPLE_QUOTED, QUOTED),
  heads: [
    { pattern: /^[ \t]*(?:async\s+)?def\s+(?<title>test[\p{L}\w]*)/u, extent: 'indent', isAnnotated: true },
    { pattern: /^[ \t]*class\s+(?<title>\w+)/, extent: 'indent', isGroup: true, isAnnotated: true },
  ],
  headSkip: /[@.](?:skip|skipif|skipIf|skipUnless|xfail|expectedFailure)\b|^class (?!Test)\w+:/,
  bodySkip: /\bpytest\.(?:skip|xfail|importorskip)\b|\.skipTest\b|\bSkipTest\b/,
  outerSkip:
    /\bpytestmark\b.*\b(?:skip|skipif|xfail)\b|^pytest\.(?:skip|importorskip)\b|^raise .*SkipTest|\b__test__\s*=\s*False|^(?:sys\.|os\._)?exit\(0?\)/,
}

const GO: Language = {
  extensions: /\.go$/i,
  testName: /^[^_.].*_test\.go$/,
  needsName: true,
  comments: /\/\/(?!go:build).*|\/\*[\s\S]*?\*\//,
  strings: either(QUOTED, BACKTICKED),
  heads: [
    {
      pattern: /^func\s+(?:\([^()\n]*\)\s*)?(?<title>(?:Test(?!Main\b)|Example|Fuzz)(?![a-z])\w*)/,
      extent: 'braces',
    },
  ],
  bodySkip: /\.Skip(?:f|Now)?(?=\((?!\d))/,
  outerSkip: /^\/\/go:build.*|\bos\.Exit\(0\)/,
}

const RUST: Language = {
  extensions: /\.rs$/i,
  testName: /(?:^|_)tests?\.rs$/,
  isInline: true,
  comments: SLASH_COMMENTS,
  strings: /\bb?r(?<hashes>#*)"[\s\S]*?"\k<hashes>|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\\n]|\\.[^'\n]{0,8})'/,
  heads: [
    {
      pattern: /\bfn\s+(?<title>\w+)/,
      extent: 'braces',
      isAnnotated: true,
      marker: /#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b/,
    },
    CLASS,
  ],
  headSkip: /#\[(?:ignore|should_panic)\b|#\[cfg(?=\((?!test\)))|#\[cfg_attr(?=\(.*\bignore\b)/,
  outerSkip: /^#!\[cfg(?=\((?!test\)))/,
}

const JAVA: Language = {
  extensions: /\.(?:java|kt)$/i,
  testName: /^Test[A-Z]|(?:Tests?|TestCase|IT|Spec)\.\w+$/,
  needsName: true,
  comments: SLASH_COMMENTS,
  strings: either(TRIPLE_QUOTED, QUOTED, /`[^`\n]*`/),
  heads: [
    {
      pattern: /\b(?:void|fun)\s+(?<title>\w+|"_*")/,
      extent: 'braces',
      isAnnotated: true,
      marker:
        /@(?:[\w.]+\.)?(?:Parameterized|Repeated)?Test\b|\bpublic void test[A-Z]\w*\(\)(?=\s*(?:throws|\{))/,
    },
    CLASS,
  ],
  headSkip: /@(?:[\w.]+\.)?(?:Disabled\w*|Enabled\w+|Ignore)\b|\benabled\s*=\s*false/,
  bodySkip: /\bassume(?:True|False|That)\b|\bSkipException\b|\bAssumptions\.abort\b/,
}

const C_SHARP: Language = {
  extensions: /\.cs$/i,
  testName: /(?:Tests?|Specs?|Facts)\.cs$/,
  comments: either(SLASH_COMMENTS, /#if false\b[\s\S]*?#endif/),
  strings: either(/"""[\s\S]*?"""|@\$?"(?:[^"]|"")*"/, QUOTED),
  heads: [
    {
      pattern: /\b(?:void|Task|ValueTask)\s+(?<title>\w+)(?=\s*[(<])/,
      extent: 'braces',
      isAnnotated: true,
      marker: /[[,]\s*(?:\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|TestMethod|DataTestMethod)\b/,
    },
    CLASS,
  ],
  headSkip: /\bSkip\s*=|[[,]\s*(?:Ignore|Explicit)\b/,
  bodySkip: /\bAssert\.(?:Ignore|Inconclusive|Pass|Skip\w*)\b|\bSkip\.If\w*/,
}

const RUBY: Language = {
  extensions: /\.rb$/i,
  testName: /^test_|_(?:test|spec)\.rb$/i,
  needsName: true,
  comments: /#.*|^=begin[\s\S]*?^=end/,
  strings: either(HERE_DOCUMENT, QUOTED, REGEX_LITERAL),
  heads: [
    { pattern: /^[ \t]*def\s+(?<title>test_\w*)/, extent: 'indent' },
    {
      pattern: /^[ \t]*[xf]?(?:it|specify|scenario|test)\b(?:[ (]+(?<title>"_*")|(?= do\b| \{))/,
      extent: 'indent',
    },
    {
      pattern: /^[ \t]*(?:RSpec\.)?(?:[xf]?(?:describe|context|feature)|class)[ (]+(?<title>"_*"|[\w:]+)/,
      extent: 'indent',
      isGroup: true,
    },
  ],
  headSkip: /^[ \t]*(?:RSpec\.)?x|,\s*(?::(?:skip|pending)\b|(?:skip|pending):(?!\s*false))/,
  bodySkip: /(?:^|\bdo|[;{])[ \t]*(?:skip|pending|omit)\b(?!\s*=).*/,
  outerSkip: /\bbefore\b.*\bskip\b|^exit\b/,
  only: /(?<=^[ \t]*)f(?=it\b|describe\b|context\b)|,\s*(?::focus\b|focus: true)/,
}

const PHP: Language = {
  extensions: /\.php$/i,
  testName: /(?:Test|Cest|Spec)\.php$/,
  needsName: true,
  comments: either(SLASH_COMMENTS, /#(?!\[).*/),
  strings: either(HERE_DOCUMENT, QUOTED_LINES),
  heads: [
    {
      pattern: /\bfunction\s+(?<title>\w+)/,
      extent: 'braces',
      isAnnotated: true,
      marker: /(?<!(?:private|protected)\s+)\bfunction\s+test|#\[[\w\\]*Test\b/,
      commentMarker: /\*\s*@test\b/,
    },
    { pattern: /(?<![\w$>:])(?:it|test)(?=\()/, extent: 'call' },
    CLASS,
  ],
  headSkip: /#\[Requires\w+|\babstract\b/,
  bodySkip: /\bmarkTest(?:Skipped|Incomplete)\b|\)\s*->(?:skip|todo)(?=\((?!\d))/,
}

const SHELL: Language = {
  extensions: /\.(?:sh|bash|zsh|bats)$/i,
  testName: /\.bats$|^tests?[._-]|[._-](?:tests?|spec)\.\w+$/i,
  comments: /(?<!\S)#.*/,
  strings: either(HERE_DOCUMENT, /\\.|"(?:[^"\\]|\\[\s\S])*"|'[^']*'/),
  heads: [
    { pattern: /^[ \t]*@test\s+(?<title>"_*")/, extent: 'braces' },
    { pattern: /^[ \t]*(?:function\s+)?(?<title>test\w+)(?=\s*(?:\(\)\s*)?\{)/, extent: 'braces' },
  ],
  bodySkip: /(?:^|[;{]|&&|\|\|)[ \t]*(?:skip|startSkipping)\b/,
  outerSkip: /^exit(?: 0)?[ \t]*$(?=\s+\S)/,
}

/** Here a file is one test, known by its name. */
const OTHER: Language = {
  extensions: /\.(?:c|cc|cpp|swift|dart|scala|groovy|exs|lua|zig|pl|hs|clj|r|jl|ps1)$/i,
  testName: /^test[-_]|[._-](?:[Tt]ests?|spec)\.\w+$|[a-z](?:Tests?|Spec)\.\w+$/,
  needsName: true,
  comments: SLASH_COMMENTS,
  strings: QUOTED,
  heads: [],
}

const LANGUAGES = [JAVASCRIPT, PYTHON, GO, RUST, JAVA, C_SHARP, RUBY, PHP, SHELL, OTHER]

const TEST_FOLDER =
  /(?:^|\/)(?:tests?|specs?|__tests__|e2e|cypress|testdata|__snapshots__|__mocks__|__fixtures__|[^/]+\.(?:unit|integration)?tests?|(?:android|integration|common|jvm)Test)\//i
const TEST_DATA =
  /\.(?:snap|ambr|golden)$|(?:^|\/)conftest\.py$|(?:^|[/._-])test[-_]?(?:helpers?|utils?|setup)\.\w+$/i
/** What looks like a test in these places is none. */
const FIXTURE = /(?:^|\/)(?:(?:fixtures?|__fixtures__|testdata|__mocks__)\/|conftest\.py$)/i
const HELPER = /(?:^|[/._-])(?:helpers?|support|utils?|setup|common)(?:\/|\.\w+$)/i

export function findLanguage(file: string): Language | undefined {
  return LANGUAGES.find(({ extensions }) => extensions.test(file))
}

export function hasTestName(file: string): boolean {
  return findLanguage(file)?.testName.test(file.slice(file.lastIndexOf('/') + 1)) === true
}

/** Whether a file is a test, or a snapshot, fixture or helper of one. Paths are relative, with `/`. */
export function belongsToTests(file: string): boolean {
  const isProse = /\.(?:md|mdx|rst)$/i.test(file) && !FIXTURE.test(file)
  return !isProse && (hasTestName(file) || TEST_FOLDER.test(file) || TEST_DATA.test(file))
}

export function isFixture(file: string): boolean {
  return FIXTURE.test(file) && !hasTestName(file)
}

/** A file with such a name is a test only if it declares some, as `test_utils.py` may. */
export function mayBeHelper(file: string): boolean {
  return HELPER.test(file)
}
