import { readFile } from 'node:fs/promises'
import path from 'node:path'
import { app, protocol, session } from 'electron'
import { isInside } from '../system/paths'

const SCHEME = 'coppice'

const MEDIA_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
  '.woff2': 'font/woff2',
  '.ttf': 'font/ttf',
}

/** `npm run dev` serves the page from Vite. */
const devServer = app.isPackaged ? undefined : process.env.ELECTRON_RENDERER_URL

/** The only address that the window shows. With its own scheme, the CSP's `'self'` excludes local files. */
export const PAGE_URL = devServer ? new URL(devServer).href : `${SCHEME}://app/index.html`

/** Must be called before the app is ready. */
export function registerPageScheme(): void {
  protocol.registerSchemesAsPrivileged([
    { scheme: SCHEME, privileges: { standard: true, secure: true, codeCache: true } },
  ])
}

/** Serves the built page, and gives it no device, permission or spelling dictionary download. */
export function servePage(folder: string): void {
  protocol.handle(SCHEME, async ({ url }) => {
    const file = path.join(folder, new URL(url).pathname)
    const content = isInside(folder, file) ? await readFile(file).catch(() => null) : null
    if (!content) return new Response(null, { status: 404 })
    const headers = { 'content-type': MEDIA_TYPES[path.extname(file)] ?? 'application/octet-stream' }
    return new Response(new Uint8Array(content), { headers })
  })
  session.defaultSession.setPermissionRequestHandler((_contents, _permission, allow) => allow(false))
  session.defaultSession.setPermissionCheckHandler(() => false)
  session.defaultSession.setSpellCheckerLanguages([])
  session.defaultSession.setSpellCheckerEnabled(false)
}
