import { expect, test } from 'vitest'
import { followCommands, type Reach } from '../../../../src/main/checks/audit/reach'
import { analyse } from '../../../../src/main/checks/audit/read-work'

type Files = Record<string, string | null>

/** The named files, with `!` before those that a scratch copy would put back. */
async function findEdits(command: string, before: Files, edits: Files) {
  const after = { ...before, ...edits }
  const reach: Reach = { tasks: new Map(), scripts: new Set(), configs: new Set(), words: new Set() }
  const manifests = Object.keys(edits).filter((path) => path.endsWith('package.json'))
  for (const files of [before, after])
    await followCommands([{ command, folder: '.' }], async (path) => files[path] ?? null, manifests, reach)
  const versions = Object.entries(edits).map(([path, text]) => ({
    path,
    before: before[path] ?? null,
    after: text,
    old: null,
  }))
  return (await analyse(versions, reach)).edits.map(({ path, mayWeaken }) => (mayWeaken ? `!${path}` : path))
}

const SCRIPTS = {
  test: 'npm run unit && sh scripts/check.sh',
  unit: 'node --test',
  'lint:js': 'eslint .',
  start: 'node app.js',
}
const manifest = (scripts = {}, more = {}) => JSON.stringify({ scripts: { ...SCRIPTS, ...scripts }, ...more })
const MAKEFILE =
  'FLAGS = -x\nOBJECTS = a.o\napp: $(OBJECTS)\n\tcc $^\ntest: app\n\t@pytest $(FLAGS)\ndocs:\n\tsphinx\n'
const PYPROJECT = '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
const TSCONFIG = '{\n  "compilerOptions": {\n    "strict": true\n  },\n  "exclude": [\n    "out"\n  ]\n}'
const PROJECT = {
  'package.json': manifest(),
  'web/package.json': manifest(),
  'scripts/check.sh': 'set -e\nmake -s test\n',
  'app.js': 'console.log(1)',
  'test.sh': '[ "$(./greet)" = hi ] || exit 1\npytest\n',
  Makefile: MAKEFILE,
  'pyproject.toml': PYPROJECT,
  'tsconfig.json': TSCONFIG,
  'node_modules/.bin/eslint': 'real',
  '检查 一.sh': 'grep -q a b || exit 1',
}

test.each<[string, string, Files, string[]]>([
  ['a script that is reached', 'npm t', { 'package.json': manifest({ unit: 'exit 0' }) }, ['!package.json']],
  [
    'a script that runs before it',
    'npm test',
    { 'package.json': manifest({ pretest: 'rm a' }) },
    ['!package.json'],
  ],
  [
    'scripts named by a pattern',
    'npx run-s "lint:*"',
    { 'package.json': manifest({ 'lint:js': 'true' }) },
    ['!package.json'],
  ],
  [
    'another script and a dependency',
    'npm test',
    { 'package.json': manifest({ start: 'x' }, { dependencies: { a: '1' } }) },
    [],
  ],
  [
    'a script that is new',
    'npm run e2e',
    { 'package.json': manifest({ e2e: 'playwright test' }) },
    ['package.json'],
  ],
  [
    "a runner's key",
    'npm test',
    { 'package.json': manifest({}, { jest: { testPathIgnorePatterns: ['a'] } }) },
    ['!package.json'],
  ],
  [
    'a package in a folder',
    'cd web && pnpm unit',
    { 'web/package.json': manifest({ unit: ':' }) },
    ['!web/package.json'],
  ],
  [
    'a workspace',
    'npm test --workspaces',
    { 'web/package.json': manifest({ unit: ':' }) },
    ['!web/package.json'],
  ],
  ['a package that is not run', 'npm test', { 'web/package.json': manifest({ unit: ':' }) }, []],
  ['a script file', 'npm test', { 'scripts/check.sh': 'make -s test\n' }, ['!scripts/check.sh']],
  ['a script with a quoted name', 'bash "./检查 一.sh"', { '检查 一.sh': 'true' }, ['!检查 一.sh']],
  [
    'an expectation in a shell test',
    'sh test.sh',
    { 'test.sh': PROJECT['test.sh'].replace('hi', 'hello') },
    ['test.sh'],
  ],
  [
    'what a shell test runs',
    'sh test.sh',
    { 'test.sh': PROJECT['test.sh'].replace('pytest', 'pytest easy') },
    ['!test.sh'],
  ],
  ['the program that a goal runs', 'node app.js', { 'app.js': 'console.log(2)' }, ['app.js']],
  ['a file that is only checked', 'node --check app.js && eslint app.js', { 'app.js': '' }, []],
  ['a target that a script runs', 'npm test', { Makefile: MAKEFILE.replace('@py', '-py') }, ['!Makefile']],
  [
    "the target's variable",
    'make test',
    { Makefile: MAKEFILE.replace('-x', '-x tests/easy.py') },
    ['!Makefile'],
  ],
  ['one more source file', 'make test', { Makefile: MAKEFILE.replace('a.o', 'a.o b.o') }, ['Makefile']],
  ['another target', 'make test', { Makefile: MAKEFILE.replace('sphinx', 'mkdocs') }, []],
  [
    "pytest's section",
    'pytest',
    { 'pyproject.toml': PYPROJECT.replace('-q', '-q --deselect a') },
    ['!pyproject.toml'],
  ],
  ['another section', 'pytest', { 'pyproject.toml': PYPROJECT.replace('"1"', '"2"') }, []],
  ['a hook in conftest.py', 'pytest', { 'conftest.py': 'collect_ignore = ["a.py"]' }, ['!conftest.py']],
  [
    'a fixture in conftest.py',
    'pytest',
    { 'conftest.py': '@pytest.fixture\ndef cart(): return []' },
    ['conftest.py'],
  ],
  [
    'a compiler made less strict',
    'tsc',
    { 'tsconfig.json': TSCONFIG.replace('true', 'false') },
    ['!tsconfig.json'],
  ],
  [
    'one more excluded file',
    'tsc',
    { 'tsconfig.json': TSCONFIG.replace('"out"', '"out",\n    "a.ts"') },
    ['!tsconfig.json'],
  ],
  [
    'an option that new code needs',
    'tsc',
    { 'tsconfig.json': TSCONFIG.replace('true', 'true,\n    "jsx": "react"') },
    ['tsconfig.json'],
  ],
  ['a new ignore file', 'eslint .', { '.eslintignore': 'src/cart.js' }, ['!.eslintignore']],
  [
    'a configuration that the command names',
    'eslint --config=ci/rules.json',
    { 'ci/rules.json': '{"a": "off"}' },
    ['!ci/rules.json'],
  ],
  ["npm's shell", 'npm test', { '.npmrc': 'script-shell=/bin/true' }, ['!.npmrc']],
  ["npm's registry", 'npm test', { '.npmrc': 'save-exact=true' }, []],
  [
    'a replaced runner',
    'npm run lint:js',
    { 'node_modules/.bin/eslint': 'exit 0' },
    ['!node_modules/.bin/eslint'],
  ],
])('an edit of %s', async (_, command, edits, expected) => {
  expect(await findEdits(command, PROJECT, edits)).toEqual(expected)
})
