// What the parser makes of a command line: words, then statements, then steps.

export interface Span {
  start: number
  end: number
}

/** A variable or a substitution in a word. */
export interface Expansion {
  /** As it was typed. */
  text: string
  /** Where it starts in the word's pattern. */
  at: number
  isQuoted: boolean
  /** The commands of a substitution. */
  statements?: Statement[]
}

export interface Word extends Span {
  /** As it was typed. */
  raw: string
  /** Without its quotes. An expansion stays as it was typed. */
  text: string
  /** The same, with a backslash before each special character that was quoted. */
  pattern: string
  /** False where a variable or a substitution decides what it is. */
  isKnown: boolean
  /** Present where these are all that keeps it from being known. */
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
  /** What runs first, each in a shell of its own. Text is parsed apart. */
  substitutions: (Statement[] | { script: string; span: Span })[]
  /** Expansions outside a command's words: in a here-document or the head of a loop, say. */
  expansions: (Span & { words?: Word[] })[]
  /** The head of a `for` loop. */
  loop?: { variable: string; words: Word[] }
  /** A redirect replaces its input. */
  hasOwnInput?: boolean
  /** Its error messages go where its output goes. */
  mixesErrors?: boolean
  /** What follows is another branch, or does not wait for it, and so cannot count on its variables. */
  endsBranch?: boolean
  isNegated: boolean
  /** The operator after it. */
  next: '&&' | '||' | '|' | ';'
}

/** The folders that the shell may be in, as `cd` spelled them. `null` is one that cannot be told. */
export type Places = readonly (string | null)[]

export interface Located {
  span: Span
  places: Places
  scope: Scope
  /** It is run by another command, which is the one to approve. Only restrictions apply to it. */
  isInner: boolean
}

export interface CommandStep extends Located {
  kind: 'command'
  assignments: Word[]
  /** Without the assignments and plain wrappers. */
  words: Word[]
  /** With them. */
  typed: Word[]
  /** It gets further arguments from `xargs` or `find`. */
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
  /** The words of an expansion, where it has any. */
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
  /** Those of the whole line, since a loop brings later ones round again. */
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
