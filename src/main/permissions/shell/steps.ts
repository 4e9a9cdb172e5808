import path from 'node:path'
import type { Parser } from 'web-tree-sitter'
import { spelledPath } from './arguments'
import { bind, bindVariables } from './scope'
import type { Assigned, Binding, Located, Places, Scope, Span, Statement, Step, Word } from './types'
import { parseScript } from './syntax'
import { filledIn, isLiteral, plainWord } from './words'
import { ASSIGNMENT, wrappedBy } from './wrappers'

export const KEYWORD = /^([{}!]|if|then|elif|else|fi|for|while|until|do|done|case|esac)$/
const MAX_DEPTH = 8
const MAX_PLACES = 16
const MAX_STEPS = 5000

interface Context {
  isInner: boolean
  depth: number
  scope: Scope
  /** Replaces every span within text that was parsed separately. */
  span?: Span
}

function union(...sets: Places[]): Places {
  const all = [...new Set(sets.flat())]
  return all.length > MAX_PLACES ? [...new Set([...all.slice(0, MAX_PLACES), null])] : all
}

function marked(assigned: Assigned, names: readonly string[], state: 'sure' | 'maybe'): Assigned {
  return names.length > 0 ? new Map([...assigned, ...names.map((name) => [name, state] as const)]) : assigned
}

/** The commands of `< <(…)`. */
function ownInput({ redirects, expansions }: Statement): Statement[] | null {
  const [only, other] = redirects.filter(({ access }) => access === 'read')
  const [expansion] = only?.target.expansions ?? []
  const isPipe = !other && expansions.length === 0 && only?.target.raw.startsWith('<(')
  return (isPipe && expansion?.statements) || null
}

/** Lists all that a line would do, and follows `cd` through it. */
class Walk {
  readonly steps: Step[] = []
  private readonly sets = new Map<Statement, string[]>()

  constructor(
    private readonly parser: Parser | null,
    private readonly home: string,
    private readonly constants: ReadonlyMap<string, string>,
  ) {}

  /** Like `chain` and `statement`, gives the places that the shell may be in afterwards. */
  script(text: string, places: Places, context: Context): Places {
    const span = context.span ?? { start: 0, end: text.length }
    const script = this.parser && context.depth < MAX_DEPTH ? parseScript(this.parser, text) : null
    const after = this.chain(script?.statements ?? [], places, context)
    if (script && !script.isDoubtful) return after
    this.steps.push({ kind: 'unparsed', text, span, places, isInner: context.isInner, scope: context.scope })
    if (context.depth < MAX_DEPTH) this.fragments(text, after, { ...context, span })
    return after
  }

  /** Lists whatever looks like a command in text that was not parsed, so that deny rules can still match. */
  private fragments(text: string, places: Places, context: Context & { span: Span }): void {
    for (const fragment of text.split(/[;&|\n(){}`]/).slice(0, MAX_STEPS / 10)) {
      const texts = fragment.replace(/['"]/g, '').match(/[^\s<>]+/g) ?? []
      const start = texts.findIndex((word) => !KEYWORD.test(word))
      if (start < 0) continue
      const words = texts
        .slice(start)
        .map((word) => ({ ...plainWord(word, context.span), pattern: word.replaceAll('\\', '\\\\') }))
      this.command(words, context.span, places, { ...context, isInner: true, depth: MAX_DEPTH - 1 })
    }
  }

  private chain(statements: readonly Statement[], start: Places, context: Context): Places {
    let possible = start
    let current = start
    let previous: Statement | undefined
    let { assigned } = context.scope
    /** The variables that are certainly set only while a chain of `&&` continues. */
    let conditional: string[] = []
    let pipeline: Statement[] = []
    for (const statement of statements) {
      const input = pipeline.length > 0 ? pipeline : previous ? null : context.scope.input
      const scope = { ...context.scope, assigned, input: statement.hasOwnInput ? ownInput(statement) : input }
      const after = this.statement(statement, current, { ...context, scope })
      const names = pipeline.length > 0 || statement.next === '|' ? [] : (this.sets.get(statement) ?? [])
      const fresh = names.filter((name) => assigned.get(name) !== 'sure')
      assigned = marked(assigned, fresh, previous?.next === '||' ? 'maybe' : 'sure')
      if (previous?.next === '&&') conditional.push(...fresh)
      if (statement.next === ';' || statement.next === '||') {
        assigned = marked(assigned, conditional, 'maybe')
        conditional = []
      }
      if (statement.endsBranch) assigned = context.scope.assigned
      pipeline = statement.next === '|' ? [...pipeline, statement] : []
      if (previous?.next !== '|' && statement.next !== '|') {
        possible = union(possible, after)
        // Only after `cd x &&` is it sure that the shell has moved.
        const isSure = statement.words[0]?.raw === 'cd' && !statement.isNegated && previous?.next !== '||'
        current = isSure ? after : union(current, after)
      }
      if (statement.next === ';' || statement.next === '||') current = possible
      previous = statement
    }
    return possible
  }

  private statement(statement: Statement, places: Places, context: Context): Places {
    const at = ({ start, end }: Span): Located => ({
      span: context.span ?? { start, end },
      places,
      isInner: context.isInner,
      scope: context.scope,
    })
    const depth = context.depth + 1
    for (const nested of statement.substitutions) {
      if (Array.isArray(nested)) this.chain(nested, places, context)
      else this.script(nested.script, places, { ...context, span: at(nested.span).span, depth })
    }
    for (const { words, ...span } of statement.expansions)
      this.steps.push({ kind: 'expansion', text: '', words, ...at(span) })
    const after = this.body(statement, at(statement), context)
    for (const { access, target, ...span } of statement.redirects) {
      this.steps.push({ kind: 'redirect', access, target: this.withConstants(target), ...at(span) })
    }
    return after
  }

  /** A word whose expansions are all known beforehand is as good as plain text. */
  private withConstants(word: Word): Word {
    const [only, other] = filledIn(word, this.constants) ?? []
    return only && !other ? only : word
  }

  private body(statement: Statement, located: Located, outer: Context): Places {
    const { kind, words, body, loop } = statement
    const { places, span, scope } = located
    if (kind === 'command') {
      const first = this.steps.length
      const typed = words.map((word) => this.withConstants(word))
      const after = this.command(typed, span, places, outer)
      const step = this.steps[first]
      if (step?.kind === 'command') {
        scope.commands.set(statement, step)
        this.sets.set(statement, bindVariables(step))
      }
      return after
    }
    if (loop) {
      const values = loop.words.map((word) => this.withConstants(word))
      const binding: Binding =
        values.length > 0 ? { kind: 'loop', words: values, at: located } : { kind: 'unknown' }
      bind(scope, loop.variable, binding)
    }
    const assigned = marked(scope.assigned, loop ? [loop.variable] : [], 'sure')
    const context = { ...outer, scope: { ...scope, assigned } }
    if (kind === 'function') this.steps.push({ kind, text: '', ...located })
    const after = this.chain(body, places, context)
    if (kind === 'subshell') return places
    // A `cd` that is repeated could lead anywhere.
    return kind === 'group' || after.length === places.length
      ? after
      : this.chain(body, union(after, [null]), context)
  }

  private command(
    typed: Word[],
    span: Span,
    places: Places,
    context: Context,
    addsArguments = false,
  ): Places {
    if (this.steps.length > MAX_STEPS) throw new RangeError('The line has too many parts.')
    if (typed.length === 0) return places
    const count = typed.findIndex(({ raw, text }) => !ASSIGNMENT.test(context.isInner ? text : raw))
    const assignments = count < 0 ? typed : typed.slice(0, count)
    let words = typed.slice(assignments.length)
    let wrapped = wrappedBy(words)
    for (let [inner] = wrapped; inner?.kind === 'command' && inner.isPlain; [inner] = wrapped) {
      words = inner.words
      addsArguments ||= inner.addsArguments
      wrapped = wrappedBy(words)
    }
    const located = { span, places, isInner: context.isInner, scope: context.scope }
    this.steps.push({ kind: 'command', assignments, words, typed, addsArguments, ...located })

    const [name] = words
    const hide = (): number =>
      this.steps.push({ kind: 'hidden', text: typed.map(({ text }) => text).join(' '), ...located })
    if (name && !isLiteral(name)) hide()
    // The grammar takes the keywords in `time { a; }` for programs.
    if (name && KEYWORD.test(name.raw)) {
      hide()
      wrapped = [{ kind: 'command', words: words.slice(1), isPlain: false, addsArguments }]
    }
    const inside = { isInner: true, depth: context.depth + 1, span, scope: context.scope }
    for (const inner of wrapped) {
      if (inner.kind === 'hidden' || context.depth > MAX_DEPTH) hide()
      else if (inner.kind === 'command') {
        const from = inner.folder ? this.moved(places, inner.folder) : places
        this.command(inner.words, span, from, inside, addsArguments || inner.addsArguments)
      } else {
        if (addsArguments || !inner.words.every(({ isKnown }) => isKnown)) hide()
        const after = this.script(inner.words.map(({ text }) => text).join(' '), places, inside)
        if (name?.text === 'eval') return after
      }
    }
    return this.afterCd(words, places)
  }

  private afterCd([name, ...args]: readonly Word[], places: Places): Places {
    if (!name || !/^(cd|pushd|popd)$/.test(name.text)) return places
    const [target, ...others] = args.filter(({ text }) => text !== '--')
    if (!target) return name.text === 'cd' ? [this.home] : [null]
    return others.length > 0 || /^[-+]/.test(target.text) ? [null] : this.moved(places, target)
  }

  private moved(places: Places, target: Word): Places {
    if (!isLiteral(target)) return [null]
    const folder = spelledPath(target, this.home)
    if (path.isAbsolute(folder)) return [path.resolve(folder)]
    return union(places.map((place) => place && path.resolve(place, folder)))
  }
}

/** Without a parser, the whole line counts as unparsed. `constants` are the values of some expansions, by their text. */
export function parseSteps(
  parser: Parser | null,
  line: string,
  cwd: string,
  home: string,
  constants: ReadonlyMap<string, string> = new Map(),
): Step[] {
  const walk = new Walk(parser, home, constants)
  const scope: Scope = { bindings: new Map(), commands: new Map(), assigned: new Map(), input: null }
  walk.script(line, [cwd], { isInner: false, depth: 0, scope })
  return walk.steps
}
