import type { Candidate, Folder } from './folder'

const CONFIGS = ['pyproject.toml', 'setup.cfg', 'tox.ini']
const REQUIREMENTS = /^(.*requirements.*\.txt|Pipfile|setup\.py)$/
const TEST_FILE = /^(test_.*|.*_test|tests?)\.py$/

/** What comes before a module's name, so that it runs with the project's own packages. */
async function findEnvironment(folder: Folder, pyproject: string): Promise<string | undefined> {
  if (folder.find('uv.lock')) return 'uv run'
  if (folder.find('poetry.lock') || /^\s*\[tool\.poetry[\].]/m.test(pyproject)) return 'poetry run'
  if (folder.find('pdm.lock')) return 'pdm run'
  if (folder.find('Pipfile')) return 'pipenv run'
  if (/^\s*\[tool\.uv[\].]/m.test(pyproject)) return 'uv run'
  for (const name of ['.venv', 'venv'].filter((one) => folder.find(one))) {
    const programs = (await folder.child(name)).find('bin', 'Scripts')
    if (programs) return `${name}/${programs}/python -m`
  }
  return undefined
}

/** The first test file at the top or in the tests' folder. */
async function findTest(folder: Folder): Promise<{ within: string; file: string; text: string } | undefined> {
  for (const within of ['tests', 'test', '.'].filter((name) => name === '.' || folder.find(name))) {
    const tests = await folder.child(within)
    const file = tests.find(TEST_FILE)
    if (file)
      return { within, file: within === '.' ? file : `${within}/${file}`, text: await tests.read(file) }
  }
  return undefined
}

export async function suggestPython(folder: Folder): Promise<Candidate[]> {
  const names = folder.names.filter((name) => CONFIGS.includes(name) || REQUIREMENTS.test(name))
  const texts = new Map<string, string>()
  for (const name of names) texts.set(name, await folder.readWithoutComments(name))
  const findIn = (pattern: RegExp): string | undefined =>
    names.find((name) => pattern.test(texts.get(name) ?? ''))
  /** The tool's own file, or the shared one that has a section for it. */
  const findConfig = (tool: string): string | undefined =>
    folder.find(new RegExp(`^\\.?${tool}(\\.(ini|toml)|config\\.json)?$`)) ??
    findIn(new RegExp(`^\\s*\\[(tool[.:])?${tool}[\\].]`, 'm'))

  const environment = await findEnvironment(folder, texts.get('pyproject.toml') ?? '')
  const system = process.platform === 'win32' ? 'python' : 'python3'
  const python = environment ? `${environment} python`.replace(' -m python', '') : system
  const run = (tool: string): string => (environment ? `${environment} ${tool}` : tool)
  const found: Candidate[] = []
  const add = (kind: Candidate['kind'], file: string | undefined, command: string): void => {
    if (file) found.push({ kind, file, command, isCovered: found.some((other) => other.kind === kind) })
  }

  const test = await findTest(folder)
  const usesUnittest = test && /^\s*(import|from) unittest\b(?!\.mock| import mock)/m.test(test.text)
  const pytest = findConfig('pytest') ?? folder.find('conftest.py') ?? findIn(/\bpytest\b/)
  const django = folder.find('manage.py')
  if (django && !pytest) add('tests', django, `${python} manage.py test`)
  else if (usesUnittest && !pytest) {
    const start = test.within === '.' ? '' : ` discover -s ${test.within}`
    add('tests', test.file, `${python} -m unittest${start}`)
  } else add('tests', pytest ?? test?.file, `${environment ?? `${system} -m`} pytest`)
  add('tests', findConfig('tox'), run('tox'))

  const mypy = findConfig('mypy')
  const namesFiles = /^\s*(files|packages|modules)\s*=/m.test(
    /^\s*\[(tool\.)?mypy\]((?!^\s*\[).|\n)*/m.exec(await folder.readWithoutComments(mypy))?.[0] ?? '',
  )
  add('types', mypy, run(namesFiles ? 'mypy' : 'mypy .'))
  add('types', findConfig('pyright'), run('pyright'))
  const ruff = findConfig('ruff')
  const fixes = /^\s*fix\s*=\s*true/m.test(await folder.readWithoutComments(ruff))
  add('lint', ruff, run(fixes ? 'ruff check --no-fix' : 'ruff check'))
  add('lint', findConfig('flake8'), run('flake8'))
  return found
}
