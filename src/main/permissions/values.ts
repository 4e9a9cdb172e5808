import path from 'node:path'
import type { LineContext } from './command-effects'
import { type Output, predictOutput } from './commands/outputs'
import { type Run, xargsRun } from './commands/runners'
import { expandArguments, spelledPath } from './shell/arguments'
import { isOwnVariable } from './shell/scope'
import type { Binding, CommandStep, Expansion, Position, Statement, Word } from './shell/types'
import { filledIn } from './shell/words'

/**
 * What a variable or a substitution may hold. A command is judged once with each example, so the examples
 * have to be as dangerous as any real value of their kind.
 */
export interface Value {
  examples: string[]
  isText?: boolean
  isNumber?: boolean
  /**
   * Set if the value holds names that somebody else chose, which may look like options or be links. These are the
   * real folders that the names come from, with `null` for names that are not on the disk.
   */
  origins: (string | null)[]
}

interface Variants extends Pick<Value, 'isText' | 'origins'> {
  forms: Word[][]
}

/** Stands for a file or a branch. Neither `sed` nor `awk` passes as read-only with it in a script. */
const ANY_NAME = 'getline'
export const ANY_TEXT = '§'
/** To `sed`, `e` is the command that runs a program. */
const ANY_COMMIT = 'e0e0'
const MAX_FORMS = 2000
const MAX_DEPTH = 6

const TEXT: Value = { examples: ['', ANY_TEXT], isText: true, origins: [] }
const NUMBERS: Value = { examples: ['', '1', '1\n1'], isNumber: true, origins: [] }
const NOT_SECRET = /^(PATH|SHELL|USER|LANG|TERM|OSTYPE|CI|NODE_ENV|VIRTUAL_ENV|CONDA_DEFAULT_ENV|PYTHONPATH)$/
const VARIABLE = /^\$(?:(\w+)|\{(\w+)(?:(%%?|##?)([\w./*-]+))?\})$/

const exactly = (...examples: string[]): Value => ({
  examples,
  isNumber: examples.every((example) => /^\d*$/.test(example)),
  origins: [],
})
const several = (examples: string[]): string[] => ['', ...examples, `${examples[0]}\n${examples[0]}`]
const lines = ({ examples }: Value): string[] => [...new Set(examples.flatMap((one) => one.split('\n')))]

function either(values: readonly Value[]): Value {
  if (values.some(({ isText }) => isText)) return TEXT
  return {
    examples: [...new Set(values.flatMap(({ examples }) => examples))],
    isNumber: values.every(({ isNumber }) => isNumber),
    origins: [...new Set(values.flatMap(({ origins }) => origins))],
  }
}

/** `${name%.ts}` and the like. */
function trimmed(value: Value, operator: string, glob: string): Value {
  if (value.isText || glob.split('*').length > 2) return TEXT
  const matcher = new RegExp(`^${glob.replaceAll('.', '\\.').replace('*', '[^]*')}$`)
  const trim = (text: string): string => {
    const lengths = Array.from({ length: text.length + 1 }, (_, length) => length)
    const split = (length: number): string[] =>
      operator.startsWith('#')
        ? [text.slice(0, length), text.slice(length)]
        : [text.slice(text.length - length), text.slice(0, text.length - length)]
    const cuts = (operator.length === 2 ? lengths.toReversed() : lengths).map(split)
    return cuts.find(([removed = '']) => matcher.test(removed))?.[1] ?? text
  }
  // What is left of an unknown name after a cut at its start could be an absolute path.
  if (value.origins.length > 0 && operator.startsWith('#') && !glob.endsWith('/')) return TEXT
  return { examples: value.examples.map(trim), origins: value.origins.length > 0 ? [null] : [] }
}

/** The commands that `xargs` or `find -exec` may run. */
export function runCommands({ command, placeholder }: Run, names: Value): string[][] {
  if (placeholder === undefined)
    return names.examples.map((example) => [...command, ...example.split(/\s+/).filter(Boolean)])
  const filled = (name: string): string[] => command.map((arg) => arg.replaceAll(placeholder, () => name))
  const each = lines(names).filter(Boolean)
  // `-exec … {} +` passes several names at once.
  const twice = command.at(-1) === placeholder ? each.slice(0, 1).map((name) => [...filled(name), name]) : []
  return [...each.map(filled), ...twice]
}

/** Works out what the expansions of one line may hold. `null` is a value that may be a secret, or is not understood. */
export class Values {
  constructor(
    private readonly context: LineContext,
    private readonly depth = 0,
  ) {}

  /** `isSplit` is false where the shell does not split words, as in an assignment. */
  async variants(words: readonly Word[], at: Position, isSplit = true): Promise<Variants | null> {
    if (words.some(({ isKnown, expansions }) => !isKnown && !expansions)) return null
    const values = new Map<string, Value>()
    for (const expansion of words.flatMap(({ expansions }) => expansions ?? [])) {
      const value = values.get(expansion.text) ?? (await this.#expansion(expansion, at))
      if (!value) return null
      values.set(expansion.text, value)
    }
    let choices = [new Map<string, string>()]
    for (const [text, { examples }] of values) {
      if (choices.length * examples.length > MAX_FORMS) return null
      choices = choices.flatMap((choice) => examples.map((example) => new Map(choice).set(text, example)))
    }
    const all = [...values.values()]
    return {
      forms: choices.map((choice) => words.flatMap((word) => filledIn(word, choice, isSplit) ?? word)),
      isText: all.some(({ isText }) => isText),
      origins: all.flatMap(({ origins }) => origins),
    }
  }

  /** The arguments that words may expand to in one folder, with globs expanded. */
  async argumentLists(forms: readonly Word[][], cwd: string | null): Promise<string[][] | null> {
    const { policy, disk } = this.context
    const lists = await Promise.all(forms.map((form) => expandArguments(form, cwd, policy.userHome, disk)))
    return lists.every(({ isComplete }) => isComplete) ? lists.map(({ args }) => args) : null
  }

  input({ scope }: Position): Promise<Value> {
    return scope.input ? this.#deeper().#output(scope.input, scope) : Promise.resolve(TEXT)
  }

  /** The paths that a command lists, where all of them lie in the workspace. */
  async paths(output: Extract<Output, { kind: 'paths' }>, cwd: string | null): Promise<Value> {
    const { files } = this.context
    const targets = await Promise.all(output.folders.map((folder) => files.target(folder, cwd)))
    const origins = targets.flatMap((target) =>
      target && files.paths.isInWorkspace(target.path) ? target.path : [],
    )
    if (origins.length < targets.length) return TEXT
    const under = output.isOnDisk ? output.folders.flatMap((folder) => [`${folder}/${ANY_NAME}`, folder]) : []
    return {
      examples: several([...(output.isBare ? [ANY_NAME] : []), ...under]),
      origins: output.isOnDisk ? origins : [null],
    }
  }

  #deeper(): Values {
    return new Values(this.context, this.depth + 1)
  }

  async #expansion({ text, statements }: Expansion, at: Position): Promise<Value | null> {
    if (this.depth > MAX_DEPTH) return null
    if (text === '$(pwd)' || /^\$(PWD|\{PWD\})$/.test(text))
      return at.places.every((place) => place !== null) ? exactly(...at.places) : TEXT
    // The command gets a pipe, and what feeds the pipe is a step of its own.
    if (text.startsWith('<(')) return exactly('/dev/null')
    if (text.startsWith('`')) return TEXT
    if (text.startsWith('$((')) return this.#arithmetic(text.slice(3, -2), at)
    if (statements) return text.startsWith('$(') ? this.#deeper().#output(statements, at.scope) : null
    const [, bare, braced, operator, glob] = VARIABLE.exec(text) ?? []
    const value = await this.#variable(bare ?? braced ?? '', at)
    return value && operator && glob ? trimmed(value, operator, glob) : value
  }

  /** The shell evaluates a variable's text as more arithmetic, which can run a command. */
  async #arithmetic(expression: string, at: Position): Promise<Value | null> {
    if (!/^([\w\s+*/%()-]|\$(?=[a-zA-Z]))*$/.test(expression) || /\+\+|--/.test(expression)) return null
    for (const name of expression.match(/[A-Za-z_]\w*/g) ?? []) {
      if (!(await this.#variable(name, at))?.isNumber) return null
    }
    return exactly('1')
  }

  async #variable(name: string, { scope }: Position): Promise<Value | null> {
    const bindings = scope.bindings.get(name)
    if (!bindings)
      return name === 'HOME' ? exactly(this.context.policy.userHome) : NOT_SECRET.test(name) ? TEXT : null
    const state = scope.assigned.get(name)
    // A variable that was not assigned comes from the environment, where names have capitals.
    if (!state || !isOwnVariable(name) || (state === 'maybe' && /[A-Z]/.test(name))) return null
    if (this.depth > MAX_DEPTH || bindings.length > MAX_DEPTH) return null
    const values: Value[] = state === 'maybe' ? [{ examples: [''], origins: [] }] : []
    for (const binding of bindings) {
      const value = await this.#deeper().#bound(binding)
      if (!value) return null
      values.push(value)
    }
    return either(values)
  }

  async #bound(binding: Binding): Promise<Value | null> {
    if (binding.kind === 'unknown') return null
    const { at } = binding
    if (binding.kind === 'read') {
      const input = await this.input(at)
      return binding.isWholeLine ? { ...input, examples: lines(input) } : TEXT
    }
    const isLoop = binding.kind === 'loop'
    const variants = await this.variants(isLoop ? binding.words : [binding.word], at, isLoop)
    if (!variants || variants.isText) return variants && TEXT
    const { forms, origins } = variants
    const examples: string[] = []
    if (isLoop) {
      for (const place of at.places) {
        const lists = await this.argumentLists(forms, await this.context.files.folder(place))
        if (!lists) return TEXT
        examples.push(...lists.flat())
      }
    } else {
      for (const word of forms.flat()) {
        if (word.pattern.includes(':~') || /^\w+=~[^/]/.test(word.raw)) return TEXT
        const [text = '', pattern = ''] = [word.text, word.pattern].map((one) => one.replace(/^\w+=/, ''))
        examples.push(spelledPath({ ...word, text, pattern }, this.context.policy.userHome))
      }
    }
    const isNumber = origins.length === 0 && examples.every((example) => /^[\d\n]*$/.test(example))
    return { examples: examples.length > 0 ? [...new Set(examples)] : [ANY_NAME], origins, isNumber }
  }

  /** What a pipeline prints, or one of several that `||` joins. */
  async #output(statements: readonly Statement[], scope: Position['scope']): Promise<Value> {
    const results: Value[] = []
    let piped: Piped | null = null
    for (const [index, statement] of statements.entries()) {
      const step = scope.commands.get(statement)
      const isLast = index === statements.length - 1
      if (!step || statement.mixesErrors || (!isLast && statement.next !== '|' && statement.next !== '||'))
        return TEXT
      piped = await this.#printed(step, statement.hasOwnInput ? null : piped)
      if (statement.next === '|' && !isLast) continue
      results.push(piped === 'numbered' ? TEXT : piped)
      piped = null
    }
    return results.length > 0 ? either(results) : TEXT
  }

  async #printed(step: CommandStep, input: Piped | null): Promise<Piped> {
    const variants = step.assignments.length === 0 ? await this.variants(step.typed, step) : null
    if (!variants) return TEXT
    const results: Piped[] = []
    for (const place of step.places) {
      const cwd = await this.context.files.folder(place)
      for (const args of (await this.argumentLists(variants.forms, cwd)) ?? [[]]) {
        const result = await this.#printedBy(args, input, cwd)
        // Unknown arguments may be options, which change what is printed. A count is still a count.
        results.push(variants.isText && step.words[0]?.text !== 'wc' ? TEXT : result)
      }
    }
    if (results.every((result) => result === 'numbered')) return 'numbered'
    const value = either(results.map((result) => (result === 'numbered' ? TEXT : result)))
    return value.isText ? value : { ...value, origins: [...value.origins, ...variants.origins] }
  }

  async #printedBy(args: readonly string[], input: Piped | null, cwd: string | null): Promise<Piped> {
    const [program, ...rest] = args
    if (program === 'xargs') {
      const run = xargsRun(rest)
      // `xargs grep -l` prints some of the names that it is given.
      const output = run?.placeholder === undefined && run && predictOutput([...run.command, ANY_NAME], false)
      const isFilter =
        output && output.kind === 'paths' && output.folders.join() === ANY_NAME && !output.isBare
      return isFilter && input && input !== 'numbered' ? input : TEXT
    }
    const output = predictOutput(args, input !== null)
    switch (output.kind) {
      case 'numbers':
        return NUMBERS
      case 'commits':
        return { examples: several([ANY_COMMIT]), origins: [] }
      case 'refs':
        return { examples: several([ANY_NAME]), origins: [null] }
      case 'paths':
        return this.paths(output, cwd)
      case 'exactly':
        return exactly(output.text)
      case 'numbered':
        return 'numbered'
      case 'filter':
        return input ?? TEXT
      case 'first-field':
        return input === 'numbered' ? NUMBERS : TEXT
      case 'text':
        return TEXT
    }
  }
}

/** `numbered` is what `grep -n` prints, which is of use only to a later `cut`. */
type Piped = Value | 'numbered'

/** The folders in which a command would look for the unknown names among its arguments. */
export function foldersOfNames(args: readonly string[]): string[] {
  return args.flatMap((arg) =>
    arg.includes(ANY_NAME) ? path.dirname(arg.slice(0, arg.indexOf(ANY_NAME) + 1)) : [],
  )
}
