import { z } from 'zod'
import type { Problem } from '#contract/results'

const MAX_MESSAGE_CHARACTERS = 600
const WARNING = 2

export const positionSchema = z.object({ line: z.number(), character: z.number() })

export const diagnosticsSchema = z.array(
  z.object({
    range: z.object({ start: positionSchema }),
    severity: z.number().nullish(),
    code: z.union([z.string(), z.number()]).nullish(),
    message: z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)]),
  }),
)

/** Errors and warnings, without hints. */
export function problemsOf(path: string, diagnostics: z.infer<typeof diagnosticsSchema>): Problem[] {
  return diagnostics
    .filter(({ severity }) => (severity ?? 1) <= WARNING)
    .map(({ range: { start }, severity, code, message }) => ({
      path,
      line: start.line + 1,
      column: start.character + 1,
      severity: severity === WARNING ? 'warning' : 'error',
      message: message.slice(0, MAX_MESSAGE_CHARACTERS) + (code ? ` (${code})` : ''),
    }))
}

/** What is new in `after`. An old problem may have moved, so it is known by its words and the text of its line. */
export function introduced(
  before: readonly Problem[],
  after: readonly Problem[],
  texts: [before: string, after: string],
): Problem[] {
  const [linesBefore, linesAfter] = texts.map((text) => text.split('\n'))
  const old = new Set(before)
  const claim = (problem: Problem, fits: (earlier: Problem) => boolean): boolean => {
    const twin = [...old].find((earlier) => earlier.message === problem.message && fits(earlier))
    return twin !== undefined && old.delete(twin)
  }
  const lineOf = (lines: string[] | undefined, { line }: Problem): string | undefined =>
    lines?.[line - 1]?.trim()
  return after
    .filter(
      (problem) => !claim(problem, (earlier) => lineOf(linesBefore, earlier) === lineOf(linesAfter, problem)),
    )
    .filter((problem) => !claim(problem, () => true))
}
