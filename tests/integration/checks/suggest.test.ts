import fc from 'fast-check'
import { expect, test } from 'vitest'
import { suggestChecks } from '../../../src/main/checks/suggest/suggest'
import { scratchFolder } from '../../support/folder'
import { writeFiles } from '../../support/scratch'

type Files = Record<string, string | Buffer>

const scripts = (all: Record<string, string>, more = {}) => ({
  'package.json': JSON.stringify({ ...more, scripts: all }, null, 2),
})

/** The commands, with those that are not recommended in brackets. */
async function suggest(files: Files, within = '') {
  const found = await suggestChecks(`${scratchFolder(files)}/${within}`)
  return found.map(({ command, isRecommended }) => (isRecommended ? command : `(${command})`))
}

const PYTHON = process.platform === 'win32' ? 'python' : 'python3'
const PROJECTS: [string, Files, string[]][] = [
  ['an empty folder', {}, []],
  [
    'npm scripts',
    scripts({ build: 'vite build', lint: 'eslint .', 'type-check': 'tsc', test: 'vitest', dev: 'vite' }),
    ['npm test', 'npm run type-check', 'npm run lint', '(npm run build)'],
  ],
  ['only a build', scripts({ build: 'tsc' }), ['npm run build']],
  ['the script that npm init writes', scripts({ test: 'echo "Error: no test specified" && exit 1' }), []],
  [
    'scripts that watch or rewrite',
    scripts({
      test: 'jest --watchAll',
      'test:ci': 'jest --watchAll=false',
      lint: 'npm run eslint -- --cache',
      eslint: 'eslint --fix .',
      'format:check': 'prettier --write .',
      typecheck: 'tsc -w',
    }),
    ['npm run test:ci'],
  ],
  [
    'a script that runs the others',
    scripts({ check: 'run-s lint test:*', lint: 'eslint .', 'test:unit': 'jest' }),
    ['npm run check', '(npm run test:unit)', '(npm run lint)'],
  ],
  ['Bun', { ...scripts({ test: 'vitest' }), 'bun.lock': '' }, ['bun run test']],
  [
    'a named package manager',
    { ...scripts({ test: 'jest' }, { packageManager: 'yarn@4.1.0' }), 'package-lock.json': '' },
    ['yarn test'],
  ],
  [
    'a Makefile beside go.mod',
    {
      Makefile:
        'check := 1\n.PHONY: test lint\n# lint:\nall test: \\\n  deps # all\n\t@go test ./...\n\nfmt:\n\tgofmt -w .\n',
      'go.mod': 'module a\n',
    },
    ['make test', 'go vet ./...', '(go test ./...)'],
  ],
  [
    'a justfile',
    {
      Justfile:
        'lint file:\n  ruff {{file}}\n\n@test *args:\n  pytest {{args}}\ncheck:\n  cargo watch -x check\n',
    },
    ['just test'],
  ],
  [
    'uv',
    {
      'uv.lock': '',
      'pyproject.toml':
        '[tool.pytest.ini_options]\n[tool.mypy]\nfiles = ["src"]\n[tool.ruff]\nfix = true\n# [tool.pyright]\n',
      'tox.ini': '[tox]\n',
    },
    ['uv run pytest', 'uv run mypy', 'uv run ruff check --no-fix', '(uv run tox)'],
  ],
  [
    'Poetry',
    { 'pyproject.toml': '[tool.poetry.group.dev.dependencies]\npytest = "8"\n', 'mypy.ini': '[mypy]\n' },
    ['poetry run pytest', 'poetry run mypy .'],
  ],
  ['a virtual environment', { '.venv/bin/python': '', 'pytest.ini': '' }, ['.venv/bin/python -m pytest']],
  ['Django', { 'venv/Scripts/python.exe': '', 'manage.py': '' }, ['venv/Scripts/python manage.py test']],
  ['unittest', { 'tests/test_a.py': 'import unittest\n' }, [`${PYTHON} -m unittest discover -s tests`]],
  [
    'a Cargo workspace',
    { 'Cargo.toml': '[workspace]\n' },
    ['cargo test --workspace', 'cargo clippy --workspace'],
  ],
  ['Gradle', { 'build.gradle.kts': '', gradlew: '' }, ['./gradlew test']],
  ['Maven', { 'pom.xml': '' }, ['mvn -B test']],
  [
    '.NET',
    { '商店 App.sln': '', 'a.csproj': '' },
    ['dotnet test "商店 App.sln"', '(dotnet build "商店 App.sln")'],
  ],
  [
    'Deno',
    { 'deno.jsonc': '{\n// tasks\n"tasks": {"test": {"command": "deno test -A"},}}' },
    ['deno task test', 'deno lint'],
  ],
  [
    'Composer',
    { 'composer.json': '{"scripts": {"lint": ["phpcs"]}}', 'phpunit.xml.dist': '' },
    ['vendor/bin/phpunit', 'composer run lint'],
  ],
  [
    'Ruby',
    { Gemfile: "gem 'rspec-rails'\n", '.rubocop.yml': '' },
    ['bundle exec rspec', 'bundle exec rubocop'],
  ],
]

test.each(PROJECTS)(
  'checks are suggested for %s, also with a byte order mark and CRLF',
  async (_, files, expected) => {
    expect(await suggest(files)).toEqual(expected)
    for (const encoding of ['utf8', 'utf16le'] as const) {
      const saved = Object.entries(files).map(([name, text]) => [
        name,
        Buffer.from(`\ufeff${String(text).replaceAll('\n', '\r\n')}`, encoding),
      ])
      expect(await suggest(Object.fromEntries(saved))).toEqual(expected)
    }
  },
)

test('a package in a monorepo uses the package manager of the repository', async () => {
  const files = { '.git/HEAD': '', 'pnpm-lock.yaml': '', '应用/package.json': '{"scripts":{"test":"jest"}}' }
  expect(await suggest(files, '应用')).toEqual(['pnpm test'])
})

test('the command that merges were checked with comes first, and once', async () => {
  const root = scratchFolder(scripts({ test: 'jest', lint: 'eslint' }))
  expect(await suggestChecks(root, 'npm run lint')).toEqual([
    { command: 'npm run lint', file: null, isRecommended: true },
    { command: 'npm test', file: 'package.json', isRecommended: true },
  ])
})

test('no text of a damaged or hostile file gets into a command', async () => {
  const root = scratchFolder()
  const pieces = [
    'test',
    'lint',
    ':',
    '\n',
    '\t',
    ' ',
    '"',
    '{',
    '}',
    '"scripts":',
    '$(rm)',
    ';',
    '[tool.mypy]',
    '\0',
    '=',
  ]
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 30 }).map((parts) => parts.join(''))
  const property = fc.asyncProperty(texts, async (text) => {
    writeFiles(root, { 'package.json': text, Makefile: text, justfile: text, 'pyproject.toml': text })
    for (const { command } of await suggestChecks(root)) expect(command).toMatch(/^[\w .:-]+$/)
  })
  await fc.assert(property, { seed: 17, numRuns: 60 })
})
