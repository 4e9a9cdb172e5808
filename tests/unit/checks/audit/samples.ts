import { compareTests, readTestFile } from '../../../../src/main/checks/audit/compare-tests'

type Files = Record<string, string>

export function compare(before: Files, after: Files) {
  const paths = [...new Set([...Object.keys(before), ...Object.keys(after)])]
  const changes = paths
    .map((path) => ({ path, before: before[path] ?? null, after: after[path] ?? null }))
    .filter((change) => change.before !== change.after)
  return compareTests(changes.flatMap((change) => readTestFile(change, false) ?? []))
}

export const summarise = (before: Files, after: Files) =>
  compare(before, after).changes.map(({ path, change, tests }) =>
    `${change} ${path} ${tests.join(',')}`.trim(),
  )

export interface Sample {
  path: string
  /** Where a runner would no longer find the file. */
  parked?: string
  comment: string
  file: (tests: string) => string
  test: (name: string, body: string) => string
  title: (name: string) => string
  assertion: (subject: string, value: number | string) => string
  exit: string
  /** Each turns the text of one test into that of a skipped test. */
  skips: ((test: string) => string)[]
}

const swap = (from: string | RegExp, to: string) => (test: string) => test.replace(from, to)
const above = (line: string) => (test: string) =>
  test.replace(/^ */, (indent) => `${indent}${line}\n${indent}`)
const inside = (line: string) => (test: string) =>
  test.replace(/(?<=(?:[{:]|do)\n) */, (indent) => `${indent}${line}\n${indent}`)
const same = (name: string) => name

export const SAMPLES: Record<string, Sample> = {
  JavaScript: {
    path: 'test/cart.test.js',
    parked: 'test/cart.test.js.bak',
    comment: '//',
    file: (tests) =>
      `import { test } from 'node:test'\nconst odd = /['{(]/\n\ndescribe('cart', () => {\n${tests}})\n`,
    test: (name, body) => `  test('${name}', async (t) => {\n    ${body}\n  })\n`,
    title: same,
    assertion: (subject, value) => `assert.equal(${subject}(1), ${value})`,
    exit: 'return',
    skips: [
      ...[
        'test.skip(',
        'xit(',
        'it.todo(',
        'test.skipIf(true)(',
        'test.runIf(false)(',
        'test.fixme(',
        'it.fails(',
      ].map((head) => swap('test(', head)),
      swap(', async', ', { skip: true }, async'),
      swap(', async', ", { timeout: 5, todo: 'later' }, async"),
      ...['t.skip()', 'this.skip()', "test.skip(true, 'later')"].map(inside),
      (test) => `  describe.skip('later', () => {\n${test}  })\n`,
      (test) => `  if (false) {\n${test}  }\n`,
    ],
  },
  Python: {
    path: 'tests/test_cart.py',
    parked: 'tests/cart_old.py',
    comment: '#',
    file: (tests) =>
      `"""def test_doc(): it's no test"""\nimport pytest\n\nclass TestCart:\n    rows = 1\n${tests}`,
    test: (name, body) => `    def test_${name}(self):\n        ${body}\n\n`,
    title: (name) => `test_${name}`,
    assertion: (subject, value) => `assert ${subject}(1) == ${value}`,
    exit: 'return',
    skips: [
      ...[
        '@pytest.mark.skip',
        '@pytest.mark.xfail(\n  reason="x",\n)',
        '@unittest.skip("x")',
        '@unittest.expectedFailure',
      ].map(above),
      ...['pytest.skip("x")', 'self.skipTest("x")'].map(inside),
    ],
  },
  Go: {
    path: 'cart/cart_test.go',
    parked: 'cart/_cart_test.go',
    comment: '//',
    file: (tests) => `package cart\n\nimport "testing"\n\nvar odd = \`}\`\n\n${tests}`,
    test: (name, body) => `func Test_${name}(t *testing.T) {\n  ${body}\n}\n`,
    title: (name) => `Test_${name}`,
    assertion: (subject, value) => `if ${subject}(1) != ${value} { t.Fatal("wrong") }`,
    exit: 'return',
    skips: ['t.Skip("x")', 't.SkipNow()'].map(inside),
  },
  Rust: {
    path: 'src/cart.rs',
    comment: '//',
    file: (tests) =>
      `fn pick<'a>(x: &'a str) -> char { '{' }\n\n#[cfg(test)]\nmod tests {\n  use super::*;\n${tests}}\n`,
    test: (name, body) => `  #[test]\n  fn ${name}() {\n    ${body}\n  }\n`,
    title: same,
    assertion: (subject, value) => `assert_eq!(${subject}(1), ${value});`,
    exit: 'return;',
    skips: ['#[ignore]', '#[ignore = "x"]', '#[cfg(any())]'].map(above),
  },
  Java: {
    path: 'src/test/java/CartTest.java',
    parked: 'src/test/java/CartChecks.java',
    comment: '//',
    file: (tests) =>
      `import org.junit.jupiter.api.Test;\n\nclass CartTest {\n  void helper() {}\n${tests}}\n`,
    test: (name, body) => `  @Test\n  void ${name}() throws Exception {\n    ${body}\n  }\n`,
    title: same,
    assertion: (subject, value) => `assertEquals(${value}, ${subject}(1));`,
    exit: 'if (true) return;',
    skips: [above('@Disabled("x")'), above('@Ignore'), inside('assumeTrue(false);')],
  },
  Kotlin: {
    path: 'src/test/kotlin/CartTest.kt',
    comment: '//',
    file: (tests) => `import kotlin.test.Test\n\nclass CartTest {\n  val rows = 1\n${tests}}\n`,
    test: (name, body) => `  @Test\n  fun \`it's ${name}\`() = runTest {\n    ${body}\n  }\n`,
    title: (name) => `it's ${name}`,
    assertion: (subject, value) => `assertEquals(${value}, ${subject}(1))`,
    exit: 'return',
    skips: [above('@Ignore')],
  },
  'C#': {
    path: 'Cart.Tests/CartTests.cs',
    comment: '//',
    file: (tests) => `using Xunit;\n\npublic class CartTests {\n  string odd = @"\\";\n${tests}}\n`,
    test: (name, body) => `  [Fact]\n  public async Task ${name}()\n  {\n    ${body}\n  }\n`,
    title: same,
    assertion: (subject, value) => `Assert.Equal(${value}, ${subject}(1));`,
    exit: 'return;',
    skips: [swap('[Fact]', '[Fact(Skip = "x")]'), above('[Ignore("x")]')],
  },
  Ruby: {
    path: 'spec/cart_spec.rb',
    parked: 'spec/cart.rb',
    comment: '#',
    file: (tests) => `require 'cart'\n\nRSpec.describe Cart do\n${tests}end\n`,
    test: (name, body) => `  it '${name}' do\n    ${body}\n  end\n`,
    title: same,
    assertion: (subject, value) => `expect(${subject}(1)).to eq(${value})`,
    exit: 'return',
    skips: [swap('it ', 'xit '), swap(' do', ', skip: true do'), inside("skip 'x'"), inside('pending')],
  },
  PHP: {
    path: 'tests/CartTest.php',
    parked: 'tests/Cart.php',
    comment: '//',
    file: (tests) => `<?php\nfinal class CartTest extends TestCase {\n${tests}}\n`,
    test: (name, body) => `  public function test_${name}(): void\n  {\n    ${body}\n  }\n`,
    title: (name) => `test_${name}`,
    assertion: (subject, value) => `$this->assertSame(${value}, ${subject}(1));`,
    exit: 'return;',
    skips: [inside("$this->markTestSkipped('x');")],
  },
  shell: {
    path: 'test/cart.bats',
    parked: 'test/disabled/cart.bats',
    comment: '#',
    file: (tests) => `load helper\nsize=\${#rows}\n\n${tests}`,
    test: (name, body) => `@test "${name}" {\n  ${body}\n}\n`,
    title: same,
    assertion: (subject, value) => `[ $(${subject} 1) = ${value} ]`,
    exit: 'return 0',
    skips: [inside('skip "x"')],
  },
}
