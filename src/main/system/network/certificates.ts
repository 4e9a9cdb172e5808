import { readFile } from 'node:fs/promises'
import tls from 'node:tls'
import { errorCode } from '../errors'
import { logError, loggedUnlessMissing } from '../log'
import type { Environment } from '../shell/variables'

/** Debian, Fedora, openSUSE, and Alpine or macOS. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
]
const VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE']
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g

export interface Certificates {
  context: tls.SecureContext
  /** Why a variable's file could not be used. Shown only when a certificate is refused. */
  problems: string[]
}

/** Trusts Node's own authorities, the system's, and those in the files that the variables name. */
export async function loadCertificates(
  environment: Environment,
  bundles = SYSTEM_BUNDLES,
): Promise<Certificates> {
  const problems: string[] = []
  const named = VARIABLES.map(async (name) => {
    const file = environment[name]
    if (!file) return []
    try {
      const found = await readCertificates(file)
      if (found.length === 0) problems.push(`${name} names ${file}, which holds no PEM certificate.`)
      return found
    } catch (error) {
      problems.push(`${name} names ${file}, which cannot be read (${errorCode(error)}).`)
      return []
    }
  })
  const fromFiles = await Promise.all([
    ...named,
    ...bundles.map((file) =>
      readCertificates(file).catch(loggedUnlessMissing('read the system’s certificates')),
    ),
  ])
  // Most are in several lists, wrapped differently, and each takes time to parse.
  const all = [...tls.rootCertificates, ...readSystemStore(), ...fromFiles.flatMap((found) => found ?? [])]
  const distinct = new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem]))
  return { context: tls.createSecureContext({ ca: [...distinct.values()] }), problems }
}

async function readCertificates(file: string): Promise<string[]> {
  return (await readFile(file, 'latin1')).match(CERTIFICATE) ?? []
}

/** The macOS keychain and the Windows store. Electron's Node can read them, and Node 20 cannot. */
function readSystemStore(): string[] {
  if (process.platform === 'linux') return []
  const newer: typeof tls & { getCACertificates?: (type: 'system') => string[] } = tls
  try {
    return newer.getCACertificates?.('system') ?? []
  } catch (error) {
    logError('read the system’s certificates', error)
    return []
  }
}
