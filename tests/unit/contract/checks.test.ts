import fc from 'fast-check'
import { expect, test } from 'vitest'
import { type CheckKind, mayHoldCheck } from '#contract/checks'
import { classifyCheck, guessChecks, recogniseLine } from '#contract/checks-in-text'

const CHECKS: Record<CheckKind, string[]> = {
  tests: [
    'npm t',
    'CI=1 npm run test:unit -- --run 2>&1',
    'npm.cmd test',
    'npm -w web test -- --watchAll=false',
    'pnpm -w test',
    'pnpm -r --filter web exec vitest run',
    'yarn workspace web test',
    'yarn jest',
    'bun test',
    'npx -y vitest@3 run',
    './node_modules/.bin/jest --ci',
    'node node_modules/vitest/vitest.mjs run',
    'node --import tsx --test',
    'node --run test',
    'node tests/add.test.js',
    'venv/bin/python -m pytest',
    '.venv/Scripts/python.exe -X dev -m unittest discover',
    'py -3 -m pytest -v',
    '$PYTHON -m pytest',
    'go test -v -race -run Add ./...',
    'ctest -V',
    'uv run --with pytest python -m pytest -q',
    'poetry run coverage run -m pytest',
    'python manage.py test',
    'timeout -k 5 60 cargo +nightly test',
    'cargo nextest run',
    'go test ./...',
    './gradlew :app:testDebugUnitTest',
    'mvn -q clean test',
    'dotnet test',
    'make -j4 clean test',
    'just test',
    'turbo run test --filter=web',
    'pnpm turbo test',
    'nx run web:test',
    'npx nx run-many --target=test',
    'bundle exec rspec',
    'bash -e scripts/run_tests.sh',
    'npx playwright test',
  ],
  types: ['tsgo', 'npx tsc --noEmit', 'uvx ty check', 'python3.12 -m mypy .', 'deno check main.ts'],
  lint: [
    'ruff check .',
    'ruff format --check',
    'biome ci',
    'npx prettier --check .',
    'pnpm prettier -c .',
    'cargo fmt --check',
    'cargo clippy',
    'go vet ./...',
    'pnpm -F web lint',
  ],
  build: [
    'make',
    'make -j 8',
    'cargo test --no-run',
    'mvn package',
    './gradlew build -x test',
    'cmake --build out',
  ],
  check: ['make check', 'sh check.sh', './scripts/verify', 'cargo check', 'npm run lint && npm test'],
}

test.each(Object.entries(CHECKS))('recognises %s by any runner or path', (kind, lines) => {
  expect(lines.filter((line) => classifyCheck(line) !== kind || !mayHoldCheck(line))).toEqual([])
})

test('listing, help, watching and other work are not checks', () => {
  const lines = [
    'pytest --markers',
    'pytest --co -q',
    'pytest -h',
    'pytest -V',
    'jest --listTests',
    'vitest list',
    'go test -list .',
    'make -n test',
    'tsc -v',
    'tsc -w',
    'eslint --print-config a.js',
    'cargo test -- --list',
    'npm run test:watch',
    'ty --help',
    'prettier --write .',
    'ruff format',
    'npm install test-library',
    'npm ci',
    'npm run dev',
    'make clean',
    'git commit -m test',
    'test -f a',
    '/usr/bin/test -f a',
    'cat check.sh',
    'sh -n check.sh',
    'go run ./check',
    'python -m pip install pytest',
    'node --check a.test.js',
    'python -c "import pytest"',
    'which pytest',
  ]
  expect(lines.filter((line) => classifyCheck(line))).toEqual([])
})

test('spellings of one check share a key, and a filtered run does not', () => {
  const keys = (...lines: string[]): number => new Set(lines.map((line) => recogniseLine(line).key)).size
  expect(keys('npm test', 'CI=1 npm run test 2>&1', 'timeout 9 npm t --silent > "a log"')).toBe(1)
  expect(keys('pytest', 'venv/bin/python -m pytest -xq', 'uv run pytest --tb=short')).toBe(1)
  expect(keys('./check.sh', 'sh check.sh', 'bash ./check.sh')).toBe(1)
  expect(keys('npm test', 'npm test -- one.test.js', 'npm -w web test', 'a/check.sh', 'b/check.sh')).toBe(5)
})

test.each<[string, string[]]>([
  ['npm --prefix app run build && npx tsc --noEmit;', ['build', 'types']],
  ['(node tests/add.test.js)', ['tests']],
  ['npm test || true', ['tests?']],
  ['npm test | tail -5', ['tests?']],
  ['set -euo pipefail; npm test | tail -5', ['tests']],
  ['npm test; echo done', ['tests?']],
  ['true || npm test', ['tests?']],
  ['! npm test', ['tests?']],
  ['exit 0; npm test', ['tests?']],
  ['npm test &', ['tests?']],
  ['echo "npm test && make"', []],
  ['cat > README.md <<EOF\nnpm test\nEOF', []],
  ['ls # then npm test', []],
])('without a record, %j holds %j', (line, expected) => {
  expect(guessChecks(line).map(({ kind, isHidden }) => kind + (isHidden ? '?' : ''))).toEqual(expected)
})

test('whatever is quoted is never a check', () => {
  const words = fc.array(fc.constantFrom('npm test', 'make', '&&', ';', '|', '\n', '"', '#', '\\', ' ', '$('))
  fc.assert(
    fc.property(words, (parts) => {
      expect(guessChecks(`echo '${parts.join('')}'`)).toEqual([])
    }),
    { seed: 20_261_225 },
  )
})
