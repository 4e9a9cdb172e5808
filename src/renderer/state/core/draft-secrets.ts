import { HIDDEN_VALUE } from '#contract/mcp'

const NAME = String.raw`[\w-]*(?:key|token|secret|password|passwd)`
/** A draft is stored with each key, so a quote may still be open. `$NAME` only refers to a secret. */
const VALUE = String.raw`"[^"]*"?|'[^']*'?|[^\s$"'][^\s"']*`

const SECRET = new RegExp(
  [
    // The value of a variable before a command.
    String.raw`(?<=^\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"']*)\s+)*\w+=)(?:${VALUE})`,
    // A parameter of an address.
    String.raw`(?<=[?&]${NAME}=)[^\s$&"'][^\s&"']*`,
    // `--api-key VALUE`, `-e API_TOKEN=VALUE`, `X-Api-Key: VALUE` and `Bearer VALUE`.
    String.raw`(?<=\s-${NAME} |${NAME}(?:=|"?: ?)|\b(?:Bearer|Basic) )(?:${VALUE})`,
    // The password in an address. Until its `@` is typed, it is whatever cannot be a port.
    String.raw`(?<=://[^\s:/@[]*:)(?!\$)(?:[^\s/]+(?=@)|\d*[^\s\d/"'][^\s/]*$)`,
  ].join('|'),
  'gi',
)

/** A command line or an address as a draft may store it. */
export function hideSecrets(line: string): string {
  return line.replace(SECRET, HIDDEN_VALUE)
}
