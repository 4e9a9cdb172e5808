// What the parser makes of a command line: words, then statements, then steps.

export interface Span {
  start: number
  end: number
}

/** A variable or a substitution in a word. */
export interface Expansion {
  /** The expansion as it was typed. */
  text: string
  /** Where the expansion starts in the word's pattern. */
  at: number
  isQuoted: boolean
  statements?: Statement[]
}

export interface Word extends Span {
  /** The word as it was typed. */
  raw: string
  /** The word without its quotes. An expansion stays as it was typed. */
  text: string
  /** Like `text`, with a backslash before each special character that was quoted. */
  pattern: string
  /** False if a variable or a substitution decides the word's value. */
  isKnown: boolean
  /** Present if only these expansions make the word unknown. */
  expansions?: Expansion[]
}

export interface Redirect extends Span {
  access: 'read' | 'write'
  target: Word
}

/** One link of a chain such as `a && b | c; d`. */
export interface Statement extends Span {
  kind: 'command' | 'group' | 'subshell' | 'loop' | 'function'
  /** A command's words, its leading assignments among them. */
  words: Word[]
  body: Statement[]
  redirects: Redirect[]
  /** The substitutions, which run first, each in its own shell. A `script` is parsed separately. */
  substitutions: (Statement[] | { script: string; span: Span })[]
  /** Expansions outside a command's words: in a here-document or the head of a loop, say. */
  expansions: (Span & { words?: Word[] })[]
  loop?: { variable: string; words: Word[] }
  hasOwnInput?: boolean
  /** The statement's standard error goes to its standard output. */
  mixesErrors?: boolean
  /** The next statement is another branch, or does not wait for this one, so it cannot rely on its variables. */
  endsBranch?: boolean
  /** A `&` follows the statement. */
  isBackground?: boolean
  /** Where the last redirect ends. For a here-document, that is on its opening line. */
  redirectEnd?: number
  isNegated: boolean
  next: '&&' | '||' | '|' | ';'
}

/** The folders that the shell may be in, as `cd` spelled them. `null` is an unknown folder. */
export type Places = readonly (string | null)[]

export interface Located {
  span: Span
  places: Places
  scope: Scope
  /** Another command runs this step, and that command is the one to approve. Only restrictions apply here. */
  isInner: boolean
}

export interface CommandStep extends Located {
  kind: 'command'
  assignments: Word[]
  /** Without the assignments and plain wrappers. */
  words: Word[]
  /** With the assignments and wrappers. */
  typed: Word[]
  addsArguments: boolean
}

export interface RedirectStep extends Located {
  kind: 'redirect'
  access: 'read' | 'write'
  target: Word
}

/** `hidden` and `unparsed` could run anything. */
export interface UnclearStep extends Located {
  kind: 'expansion' | 'function' | 'hidden' | 'unparsed'
  text: string
  words?: Word[]
}

export type Step = CommandStep | RedirectStep | UnclearStep

/** One place in a line that gives a variable a value. */
export type Binding =
  | { kind: 'assignment'; word: Word; at: Position }
  | { kind: 'loop'; words: readonly Word[]; at: Position }
  /** `isWholeLine`: the variable gets a line of the input, and not a field of one. */
  | { kind: 'read'; isWholeLine: boolean; at: Position }
  | { kind: 'unknown' }

/** `maybe`: the assignment comes earlier, but need not have run. */
export type Assigned = ReadonlyMap<string, 'sure' | 'maybe'>

/** Where the values that a step uses come from. */
export interface Scope {
  /** The bindings of the whole line, since a loop can run a later one first. */
  bindings: Map<string, Binding[]>
  commands: Map<Statement, CommandStep>
  assigned: Assigned
  /** The statements whose output is the step's input, or `null` for any other input. */
  input: readonly Statement[] | null
}

export interface Position {
  places: Places
  scope: Scope
}
