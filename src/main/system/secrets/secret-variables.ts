/** The keys of the user's models, which no command gets. */
export const MODEL_KEY_VARIABLES = ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN']

const SECRET_NAME =
  /(TOKEN|SECRETS?|PASSW(OR)?D|PASSPHRASE|CREDENTIALS?|(API|ACCESS|SECRET|PRIVATE)KEY)(_|\d|$)|(^|_)(KEYS?|PASS|AUTH|AUTHORIZATION|PAT|DSN|COOKIE|WEBHOOK)(_|$)|_PWD$|^(BW|OP)_SESSION/i
/** Variables with these names describe a secret and do not hold one. */
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|HOME|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|HOST|DOMAIN|ENDPOINT|REGION|HELPER|STORE|COMMAND|PREFIX|ALGORITHM|HEADER|ID)$|(AUTH|TOKEN)_UR[LI]$|PUBLI(C|SHABLE)|^GIT_CONFIG_KEY_|^COPPICE_GIT_/i
const KNOWN_TOKEN =
  /^(sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|AKIA|AIza)[\w.-]{16,}$/
const SWITCH = /^(true|false|yes|no|on|off|none|null|\d{0,5})$/i
const PLACEHOLDER = /^\$|^(postgres|mysql|root|admin|test|secret|pass|password|changeme|example|dummy)$/i
const ADDRESS_PASSWORD = /:\/\/[^\s:/@]*:([^\s/@]+)@/g
const ASSIGNMENT =
  /([\w-]+)["']?(?:[ \t]*[=:][ \t]*|(?<=password)[ \t>]+)["']?(?:Bearer |Basic )?(?!\/\/)([^\s"'<]+)/gi

/** A key in base64 can start with a slash too. */
function isPath(value: string): boolean {
  return /^(~|\.{0,2}|[a-z]:)[/\\]/i.test(value) && !/^(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/=]{32,}$/.test(value)
}

function isWholeSecret(name: string, value: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_')
  const isNamed = SECRET_NAME.test(words) && !ABOUT_A_SECRET.test(words)
  return KNOWN_TOKEN.test(value) || (isNamed && !SWITCH.test(value) && !isPath(value))
}

function passwordsIn(text: string): string[] {
  return [...text.matchAll(ADDRESS_PASSWORD)].map(([, password = '']) => password)
}

/** Whether a variable seems to hold a secret. A proxy's address does not count, since commands need it. */
export function isSecretVariable(name: string, value: string): boolean {
  return isWholeSecret(name, value.trim()) || (!/proxy$/i.test(name) && passwordsIn(value).length > 0)
}

/** The secrets in a variable: its whole value, or the password in an address. */
export function findSecrets(name: string, value: string): string[] {
  const whole = isWholeSecret(name, value.trim()) ? [value.trim()] : []
  return [...whole, ...passwordsIn(value)].filter((secret) => !PLACEHOLDER.test(secret))
}

/** The names and values in a script or a configuration file of any common format. A line is a value too. */
export function parseAssignments(text: string): [name: string, value: string][] {
  return text
    .split('\n')
    .flatMap((line): [string, string][] => [
      ['', line],
      ...[...line.replace(/^\s*\/\/\S*?:(?=_)/, '').matchAll(ASSIGNMENT)].map(
        ([, name = '', value = '']): [string, string] => [name, value],
      ),
    ])
}
