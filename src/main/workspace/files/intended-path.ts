import path from 'node:path'
import type { WorkspaceFiles } from './files'

const CJK = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\uff01-\uff60]`
const HAS_CJK = new RegExp(CJK, 'u')
const SPACE_BESIDE_CJK = new RegExp(String.raw`(?<=${CJK})\p{Zs}|\p{Zs}(?=${CJK})`, 'gu')

function withoutSpaces(name: string): string {
  return name.normalize('NFC').replace(SPACE_BESIDE_CJK, '')
}

async function correctSpacing(absolute: string, files: WorkspaceFiles): Promise<string> {
  if (!HAS_CJK.test(absolute) || (await files.info(await files.resolve(absolute)))) return absolute
  if (path.dirname(absolute) === absolute) return absolute
  const folder = await correctSpacing(path.dirname(absolute), files)
  const name = path.basename(absolute)
  // The tool's own access reports a folder that is missing or unreadable.
  const entries = await files.list(await files.resolve(folder)).catch(() => [])
  const alike = entries
    .map((entry) => entry.name)
    .filter((other) => withoutSpaces(other) === withoutSpaces(name))
  if (alike.length > 1 && !alike.includes(name))
    throw new Error(`${name} does not exist, and could mean ${alike.join(' or ')}. Use one of those names.`)
  return path.join(folder, alike.length === 1 ? (alike[0] ?? name) : name)
}

/**
 * Models put spaces between Chinese and Latin text, in paths too. Gives the path with the spacing of the
 * folders and the file that exist, or `spelled` itself if that needs no correction.
 */
export async function intendedPath(spelled: string, files: WorkspaceFiles): Promise<string> {
  if (!HAS_CJK.test(spelled)) return spelled
  const absolute = files.spelling(spelled)
  const corrected = await correctSpacing(absolute, files)
  return corrected === absolute ? spelled : corrected
}
