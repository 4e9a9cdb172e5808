import { expandBraces, hasGlob, quoted, unquoted } from './patterns'
import type { Expansion, Span, Statement, Word } from './types'

/** What the word reader needs from the grammar, and what it reports back. */
export interface Surroundings {
  source: string
  /** Where the expansion or substitution that starts here ends. */
  findEnd(start: number): number | undefined
  /** Records the commands of the `$(…)` or `<(…)` that starts here. */
  substitute(start: number): Statement[] | undefined
  /** Records the commands between a pair of backticks. */
  run(script: string, span: Span): void
  doubt(): void
}

const ANSI_ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '\\': '\\', '"': '"' }
const QUOTED_HEREDOC = /^\$\(\s*cat +<< *(['"])(\w+)\1\n/

export function plainWord(text: string, span: Span): Word {
  return { start: span.start, end: span.end, raw: text, text, pattern: quoted(text), isKnown: true }
}

/** Whether the program gets exactly this text, as one argument. */
export function isLiteral(word: Word): boolean {
  return word.isKnown && !hasGlob(word.pattern)
}

/** The words that result when a word's expansions have these values. `null` if an expansion has no value. */
export function filledIn(word: Word, values: ReadonlyMap<string, string>, isSplit = true): Word[] | null {
  if (!word.expansions) return null
  const patterns: string[] = []
  let pattern = ''
  let at = 0
  for (const { text, at: start, isQuoted } of word.expansions) {
    const value = values.get(text)
    if (value === undefined) return null
    // Without quotes, the shell splits a value at blanks and expands the globs in it.
    const [first = '', ...rest] =
      isQuoted || !isSplit ? [quoted(value)] : value.replace(/[\\{},~]/g, '\\$&').split(/[ \t\n]+/)
    pattern += word.pattern.slice(at, start) + first
    for (const field of rest) {
      patterns.push(pattern)
      pattern = field
    }
    at = start + quoted(text).length
  }
  patterns.push(pattern + word.pattern.slice(at))
  const hasQuotes = word.expansions.some(({ isQuoted }) => isQuoted) || /^["']|["']$/.test(word.raw)
  return patterns
    .filter((one) => one !== '' || hasQuotes || !isSplit)
    .map((one) => ({ ...word, pattern: one, text: unquoted(one), isKnown: true, expansions: undefined }))
}

/** The text of `$(cat <<'EOF' … EOF)`, the usual way to pass a long message. */
function heredocText(substitution: string): string | null {
  const [opening, , delimiter] = QUOTED_HEREDOC.exec(substitution) ?? []
  if (!opening || !delimiter) return null
  const end = substitution.indexOf(`\n${delimiter}`, opening.length - 1)
  if (end < 0 || !/^\n\s*\)$/.test(substitution.slice(end + 1 + delimiter.length))) return null
  const body = substitution.slice(opening.length, end)
  // The bash of macOS ends a substitution at a stray parenthesis, and would expand the rest.
  let depth = 0
  for (let index = 0; index < body.length; index++) {
    if (body[index] === '(') depth++
    if (body[index] === ')' && --depth < 0 && /[`"$]/.test(body.slice(index))) return null
    if (depth < 0) break
  }
  return body.replace(/\n+$/, '')
}

/** Splits and unquotes as bash does. The grammar's own word boundaries are wrong too often to rely on. */
class WordReader {
  private pattern = ''
  private isKnown = true
  private expansions: Expansion[] = []

  constructor(
    private readonly around: Surroundings,
    private at: number,
    private readonly end: number,
  ) {}

  words(separators: RegExp): Word[] {
    const { source } = this.around
    const words: Word[] = []
    while (this.at < this.end) {
      if (this.next(2) === '\\\n') this.at += 2
      else if (separators.test(this.next())) this.at++
      else {
        const start = this.at
        if (this.next() === '#') this.around.doubt()
        this.pattern = ''
        this.isKnown = true
        this.expansions = []
        while (this.at < this.end && !separators.test(this.next())) this.unquotedPart()
        const { pattern, at: end } = this
        const raw = source.slice(start, end)
        // Only a bare `~` is the home. `~name` is someone else's, and `~+` the current folder.
        const isPlain = this.isKnown && (!pattern.startsWith('~') || /^~(\/|$)/.test(raw))
        const isKnown = isPlain && this.expansions.length === 0
        const expansions = isPlain && !isKnown ? this.expansions : undefined
        words.push({ start, end, raw, text: unquoted(pattern), pattern, isKnown, expansions })
      }
    }
    return words
  }

  /** Reads as between double quotes, up to `closing` or the end. Gives whether nothing was expanded. */
  text(closing: string | null): boolean {
    while (this.at < this.end && this.next() !== closing) {
      if (/^\\[$`"\\\n]/.test(this.next(2))) this.escape()
      else if (this.next() === '$') this.dollar(true)
      else if (this.next() === '`') this.backticks()
      else this.pattern += quoted(this.take(1))
    }
    if (closing && this.take(1) !== closing) this.around.doubt()
    return this.isKnown && this.expansions.length === 0
  }

  private next(length = 1): string {
    return this.around.source.slice(this.at, Math.min(this.at + length, this.end))
  }

  private take(length: number): string {
    const text = this.next(length)
    this.at += text.length
    return text
  }

  private unquotedPart(): void {
    const character = this.next()
    if (character === '\\') this.escape()
    else if (character === '$') this.dollar(false)
    else if (character === '`') this.backticks()
    else if (/^[<>]\(/.test(this.next(2))) this.nested(false)
    else if (character === "'") this.pattern += quoted(this.enclosed(/^'([^']*)'/))
    else if (character === '"') {
      this.at++
      this.text('"')
    } else {
      if (/[;&|<>()\n]/.test(character)) this.around.doubt()
      this.pattern += this.take(1)
    }
  }

  private escape(): void {
    const escaped = this.take(2).slice(1)
    if (!escaped) this.around.doubt()
    if (escaped !== '\n') this.pattern += quoted(escaped)
  }

  private enclosed(form: RegExp): string {
    const [whole, inside] = form.exec(this.next(Infinity)) ?? []
    if (whole === undefined) this.around.doubt()
    this.take(whole?.length ?? 1)
    return inside ?? ''
  }

  private unknown(text: string, isQuoted = false, statements?: Statement[]): void {
    this.expansions.push({ text, at: this.pattern.length, isQuoted, statements })
    this.pattern += quoted(text)
  }

  private dollar(isQuoted: boolean): void {
    const opening = this.next(2)
    if (this.next(3) === '$\\\n') this.around.doubt()
    if (/^\$[({[]/.test(opening)) this.nested(isQuoted)
    // `echo "exit $?"` only prints a number. Within a name, that number could pick a file.
    else if (opening === '$?' && /^$|[ =:]/.test(this.pattern.slice(-1))) this.pattern += quoted(this.take(2))
    else if (/^\$[\w@*!?$#-]/.test(opening)) this.unknown(this.enclosed(/^(\$(?:\w+|.))/), isQuoted)
    else if (opening === "$'" && !isQuoted) this.ansiString()
    else if (opening === '$"' && !isQuoted) this.unknown(this.take(1).slice(1))
    else this.pattern += this.take(1)
  }

  private ansiString(): void {
    const inside = this.enclosed(/^\$'((?:[^'\\]|\\[^])*)'/)
    const text = inside.replace(/\\([^])/g, (escape, letter: string) => {
      // A plain `sh` has no such strings, and would end this one here.
      if (letter === "'") this.around.doubt()
      if (!ANSI_ESCAPES[letter]) this.isKnown = false
      return ANSI_ESCAPES[letter] ?? escape
    })
    this.pattern += quoted(text)
  }

  private backticks(): void {
    const start = this.at
    const script = this.enclosed(/^`((?:[^`\\]|\\[^])*)`/)
    this.around.run(script.replace(/\\([$`\\])/g, '$1'), { start, end: this.at })
    this.unknown(this.around.source.slice(start, this.at))
  }

  private nested(isQuoted: boolean): void {
    const start = this.at
    const end = this.around.findEnd(start)
    if (end === undefined || end > this.end) {
      this.around.doubt()
      return this.unknown(this.take(2))
    }
    const text = this.take(end - start)
    const literal = isQuoted ? heredocText(text) : null
    if (literal !== null) {
      this.pattern += quoted(literal)
      return
    }
    let statements: Statement[] | undefined
    if (/^.\((?!\()/.test(text)) statements = this.around.substitute(start)
    else {
      if (/[<>]\(/.test(text)) this.around.doubt()
      readText(this.around, { start: start + 2, end })
    }
    this.unknown(text, isQuoted, statements)
  }
}

export function readWords(around: Surroundings, { start, end }: Span, separators = /[ \t]/): Word[] {
  return new WordReader(around, start, end).words(separators)
}

/** Reads the body of a here-document or the like. Gives whether it is free of expansions. */
export function readText(around: Surroundings, { start, end }: Span): boolean {
  return new WordReader(around, start, end).text(null)
}

/** The words that `a{b,c}` stands for. */
export function withBraces(word: Word): Word[] {
  const patterns = expandBraces(word.pattern)
  if (!patterns) return [{ ...word, isKnown: false, expansions: undefined }]
  if (patterns.length === 1) return [word]
  return patterns.map((pattern) => ({
    ...word,
    pattern,
    expansions: undefined,
    raw: unquoted(pattern),
    text: unquoted(pattern),
    // Bash drops an empty result unless it was quoted.
    isKnown: word.isKnown && pattern !== '' && !/^~[^/]/.test(pattern),
  }))
}
