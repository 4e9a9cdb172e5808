import { access, appendFile, constants, lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import { errorMessage, CommandError } from '#contract/errors'
import { unlessMissing } from '../system/errors'
import { Locks } from '../system/fs/locks'
import { makeFolders } from '../system/fs/folders'
import { isInside } from '../system/fs/paths'
import { writePrivateFile } from '../system/fs/private-files'
import { SharedLocks } from '../system/fs/shared-locks'
import type { StoragePaths } from '../system/storage/paths'
import { listLineEndings } from '../workspace/text/line-endings'
import { realPath } from '../system/fs/real-path'
import { encodeText } from '../workspace/text/encode-text'
import { createFile, FileChanged, replaceFile } from '../workspace/files/replace-file'
import { whileMarked } from '../journal/markers'
import { JsonText, WrongShapeError } from './json-edits'
import { mayHideRestriction } from './entries'
import { parseFile } from './layer'
import { isFromProject, LOCAL_FILE, savingPlace, type Place } from './places'
import { MAX_SETTINGS_BYTES, readSettingsFile } from './settings-file'

/** Every open project writes the same user file, and their changes keep their order. */
const writers = new Locks()
/** An editor takes no lock, so its save can come between the read and the write. */
const ATTEMPTS = 5

/** Changes one file and leaves the rest of it as it was. Fails only with a `CommandError`. */
export async function editSettings(
  place: Place,
  { root, storage }: { root: string; storage: StoragePaths },
  edit: (json: JsonText) => void,
): Promise<void> {
  try {
    const target = await realPath(place.file)
    // In the home folder, a link to the user's dotfiles is the user's own.
    if (isFromProject(place) && root !== storage.userHome && !staysInProject(root, target)) {
      throw new Error('it is a link that leads out of the project’s settings')
    }
    const isPersonal = place.file === savingPlace('local', root, storage).file
    const save = (attempt = 1): Promise<void> =>
      rewrite(place, target, isPersonal, edit).catch((error: unknown) => {
        if (!(error instanceof FileChanged) || attempt === ATTEMPTS) throw error
        return save(attempt + 1)
      })
    const locks = new SharedLocks(storage.own('locks'))
    await writers.hold([target], () => locks.hold([target], () => whileMarked(storage, [target], save)))
  } catch (error) {
    if (error instanceof CommandError) throw error
    if (error instanceof WrongShapeError) throw new CommandError('settings-broken', place.file)
    throw new CommandError('settings-not-saved', `${place.file}: ${errorMessage(error)}`)
  }
}

function staysInProject(root: string, target: string): boolean {
  const parts = path.relative(root, target).toLowerCase().split(path.sep)
  return isInside(root, target) && target.endsWith('.json') && !parts.includes('.git')
}

async function rewrite(
  place: Place,
  target: string,
  isPersonal: boolean,
  edit: (json: JsonText) => void,
): Promise<void> {
  const file = await readSettingsFile(target).catch(() => {
    throw new CommandError('settings-broken', place.file)
  })
  const before = file?.text ?? ''
  if (file && mayHideRestriction(parseFile(place, file)))
    throw new CommandError('settings-broken', place.file)

  const json = new JsonText(before, file !== null && !(file.lossless && file.encoding.startsWith('utf')))
  edit(json)
  if (json.text === before) return

  const bytes = file ? await encodeText(json.text, file) : Buffer.from(json.text)
  if (!Buffer.isBuffer(bytes)) throw new Error('it is not UTF-8: save it as UTF-8')
  if (bytes.length > MAX_SETTINGS_BYTES) throw new Error('it would be too large to read')
  // Replacing a file by rename would ignore its read-only mode.
  if (file) await access(target, constants.W_OK)
  if (isPersonal && path.basename(target) === LOCAL_FILE) await keepOutOfGit(path.dirname(target))
  await (file ? replaceFile(target, file.stats, file.bytes, bytes) : writePrivateFile(target, bytes))
}

async function keepOutOfGit(folder: string): Promise<void> {
  const file = path.join(folder, '.gitignore')
  await makeFolders(folder)
  const stats = await unlessMissing(lstat(file))
  if (!stats) return createFile(file, Buffer.from(`/${LOCAL_FILE}\n/.gitignore\n`))
  // Git does not follow a link here either.
  if (!stats.isFile()) return

  const text = await readFile(file, 'utf8')
  if (text.split('\n').some((line) => line.trim().replace(/^\//, '') === LOCAL_FILE)) return
  const ending = listLineEndings(text)[0] ?? '\n'
  await appendFile(file, `${/[^\n]$/.test(text) ? ending : ''}/${LOCAL_FILE}${ending}`)
}
