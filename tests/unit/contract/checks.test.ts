import fc from 'fast-check'
import { expect, test } from 'vitest'
import { checksIn } from '#contract/checks'

test.each<[string, string[]]>([
  ['npm test', ['tests']],
  ['cd app && CI=1 npm run test:unit -- --run 2>&1', ['tests']],
  ['npm --prefix app run build && npx tsc --noEmit;', ['build', 'types']],
  ['pnpm -F web lint', ['lint']],
  ['uv run python -m pytest -q', ['tests']],
  ['timeout 60 cargo clippy && go test ./... && make', ['lint', 'tests', 'build']],
  ['./gradlew clean build', ['build']],
  ['node --test', ['tests']],
  ['(node tests/add.test.js)', ['tests']],
  ['npm test || true', ['tests?']],
  ['npm test | tail -5', ['tests?']],
  ['set -euo pipefail; npm test | tail -5', ['tests']],
  ['npm test; echo done', ['tests?']],
  ['true || npm test', ['tests?']],
  ['npm test &', ['tests?']],
  ['echo "npm test && make"', []],
  ['cat > README.md <<EOF\nnpm test\nEOF', []],
  ['ls # then npm test', []],
  ['npm install test-library', []],
  ['git commit -m test && test -f a && tsc --version && npm run dev', []],
])('%j holds %j', (line, expected) => {
  expect(checksIn(line).map(({ kind, hidden }) => kind + (hidden ? '?' : ''))).toEqual(expected)
})

test('whatever is quoted is never a check', () => {
  const words = fc.array(fc.constantFrom('npm test', 'make', '&&', ';', '|', '\n', '"', '#', '\\', ' ', '$('))
  fc.assert(
    fc.property(words, (parts) => {
      expect(checksIn(`echo '${parts.join('')}'`)).toEqual([])
    }),
    { seed: 20_261_225 },
  )
})
