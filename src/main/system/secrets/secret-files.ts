import path from 'node:path'

/** Every name that `isSecretFile` accepts matches one of these, in some letter case. */
export const SECRET_FILE_GLOBS = [
  '.env*',
  '*.env',
  '.dev.vars',
  'id_*',
  '*.pem',
  '*.key',
  '*.p8',
  '*.p12',
  '*.pfx',
  '*.ppk',
  '*.jks',
  '*.keystore',
]

const VARIABLES = /^\.env(rc)?([._-].*)?$|\.env$|^\.dev\.vars$/
const KEY = /^id_(rsa|dsa|ecdsa|ed25519)[^.]*$|\.(pem|key|p8|p12|pfx|ppk|jks|keystore)$/
const TEMPLATE =
  /(^|[._-])(examples?|samples?|templates?|tmpl|tpl|dist|defaults?|schema)([._-]|$)|\.(md|[cm]?[jt]s)$/
const CERTIFICATE = /(^|[._-])(ca|cacerts?|certs?|certificate|crt|csr|(full)?chain|bundle)([._-]|$)/

/** Whether a file's name says that it holds secret variables or a private key. */
export function isSecretFile(file: string): boolean {
  const name = path.basename(file).toLowerCase()
  if (VARIABLES.test(name)) return !TEMPLATE.test(name)
  if (!KEY.test(name) || /example|sample|template/.test(name)) return false
  if (/(^|[._-])pub(lic)?(key)?[._-]/.test(name)) return false
  return !name.endsWith('.pem') || /key|priv/.test(name) || !CERTIFICATE.test(name)
}

/** Whether a file with this start is a private key, or a cloud account's file that holds one. */
export function holdsPrivateKey(start: string): boolean {
  return /^\s*(\{[^]*"private_key":\s*")?-----BEGIN [A-Z ]*PRIVATE KEY/.test(start)
}
