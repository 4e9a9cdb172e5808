/** Fields that only describe an extension. Claude Code does not act on them either. */
export const DESCRIPTIVE_FIELDS = new Set(
  '$schema name displayName description version author license compatibility metadata homepage repository category tags keywords'.split(
    ' ',
  ),
)

/** Fills in `${NAME}` where there is such a variable, and leaves the rest. */
export function fillVariables(text: string, variables: Readonly<Record<string, string>>): string {
  return text.replace(
    /\$\{([\w.]+)\}/g,
    (whole, name: string) => (Object.hasOwn(variables, name) ? variables[name] : null) ?? whole,
  )
}

/** Splits as a shell would, without expanding anything. A backslash is kept, as in a Windows path. */
export function splitWords(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\\ |\S)+/g) ?? []
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\( )/g, '$1$2$3'))
}
