import { chmod, open, readdir, readFile, rm, stat } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import type { Archive } from '#contract/worktrees'
import { unlessGitFails } from '../git/git'
import { deleteRef } from '../git/refs'
import { unlessMissing } from '../system/errors'
import { PRIVATE_FILE_MODE, writePrivateFile } from '../system/fs/private-files'
import { loggedUnlessMissing } from '../system/log'
import { hashFile, sha256 } from '../system/storage/blobs'
import { cloneFile, type FileEntry } from './file-set'
import { exists, removeFolder } from './files'
import { worktreeRecordSchema } from './records'
import type { WorktreeServices } from './repository'

const MANIFEST = 'archive.json'

const objectId = z.string().regex(/^[0-9a-f]{40,64}$/)
const inner = z.string().refine((file) => !file.split('/').some((name) => ['', '.', '..'].includes(name)))
/** `content` names the copy in the archive's `files` folder. */
const content = { content: z.string().regex(/^\w+$/), hash: z.string(), size: z.number() }

const savedSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('file'), path: inner, mode: z.number(), ...content }),
  z.object({ kind: z.literal('link'), path: inner, target: z.string() }),
  z.object({ kind: z.literal('folder'), path: inner, mode: z.number() }),
])
export type SavedFile = z.infer<typeof savedSchema>

const manifestSchema = z.object({
  version: z.literal(1),
  id: z.uuid(),
  archivedAt: z.number(),
  top: z.string(),
  root: z.string(),
  head: objectId,
  branch: z.string().nullable(),
  record: worktreeRecordSchema,
  /** What a checkout of `head` needs taken out, and then put in. */
  cleared: z.array(inner),
  saved: z.array(savedSchema),
  staged: z.array(z.object({ path: inner, mode: z.string(), id: objectId })),
  /** Git's pack of the staged contents, then its index. */
  packs: z.array(z.object({ name: z.string().regex(/^pack-\w+\.\w+$/), ...content })),
  intended: z.array(inner),
  assumedUnchanged: z.array(inner),
  skipped: z.array(inner),
  /** The submodules that were initialised. */
  submodules: z.array(inner),
})
export type Manifest = z.infer<typeof manifestSchema>

type Content = z.infer<z.ZodObject<typeof content>>

type ArchiveLocation = Pick<WorktreeServices, 'origin' | 'storage'>

/** Not `projectFolderName`, which `my app` and `my-app` share. */
export function archiveFolder({ origin, storage }: ArchiveLocation, id = ''): string {
  return storage.own('archives', sha256(origin).slice(0, 16), id)
}

/** Keeps an archive's commits from `git gc`, whatever becomes of its branch. */
export function archiveRef(id: string): string {
  return `refs/coppice/archives/${id}`
}

/** Where a worktree lies between leaving its path and being deleted. */
export function trashFolder({ top, id }: Manifest): string {
  return path.join(path.dirname(top), `.coppice-archived-${id}`)
}

/** Newest first. A folder without a manifest that we can read is skipped and left alone. */
export async function readArchives(place: ArchiveLocation): Promise<Manifest[]> {
  const manifests: Manifest[] = []
  for (const id of (await unlessMissing(readdir(archiveFolder(place)))) ?? []) {
    const manifest = await readFile(path.join(archiveFolder(place, id), MANIFEST), 'utf8')
      .then((text) => manifestSchema.parse(JSON.parse(text)))
      .catch(loggedUnlessMissing('read an archive'))
    if (manifest?.id === id) manifests.push(manifest)
  }
  return manifests.toSorted((one, other) => other.archivedAt - one.archivedAt)
}

export function summarise({ id, top, root, branch, archivedAt, saved, packs }: Manifest): Archive {
  const files = saved.filter((one) => one.kind !== 'folder')
  const bytes = [...files, ...packs].reduce((sum, one) => sum + ('size' in one ? one.size : 0), 0)
  return { id, name: path.basename(top), root, branch, archivedAt, files: files.length, bytes }
}

async function flush(target: string, flags: string): Promise<void> {
  const handle = await open(target, flags)
  await handle.sync().finally(() => handle.close())
}

/** Copies to a new file, waits for the disk, and reads the copy back. */
async function copyChecked(source: string, target: string, hash: string): Promise<void> {
  await cloneFile(source, target)
  await chmod(target, PRIVATE_FILE_MODE)
  await flush(target, 'r+')
  if ((await hashFile(target)) !== hash) throw new ContentMismatch(source)
}

export class ContentMismatch extends Error {
  constructor(readonly file: string) {
    super(`${file} does not hold what was saved.`)
  }
}

export async function saveContent(folder: string, name: string, source: string): Promise<Content> {
  const [hash, copy] = [await hashFile(source), path.join(folder, 'files', name)]
  await copyChecked(source, copy, hash)
  return { content: name, hash, size: (await stat(copy)).size }
}

/** The entry that restores saved content, and checks it against its hash. */
export function toFileEntry(folder: string, saved: Content, name: string, mode: number): FileEntry {
  const copyTo = (target: string): Promise<void> =>
    copyChecked(path.join(folder, 'files', saved.content), target, saved.hash)
  return { path: name, kind: 'file', mode, copyTo }
}

/** The last step of saving: an archive exists once it has a manifest. */
export async function writeManifest(folder: string, manifest: Manifest): Promise<void> {
  await writePrivateFile(path.join(folder, MANIFEST), JSON.stringify(manifestSchema.parse(manifest)))
  const folders = [path.join(folder, 'files'), folder, path.dirname(folder), path.join(folder, '../..')]
  // Windows and some network drives cannot flush a folder.
  await Promise.allSettled(folders.map((one) => flush(one, 'r')))
}

export async function removeArchive(place: WorktreeServices, id: string): Promise<void> {
  const folder = archiveFolder(place, id)
  await rm(path.join(folder, MANIFEST), { force: true })
  await removeFolder(folder)
  // A ref that stays costs nothing, and the repository may be gone.
  await unlessGitFails(deleteRef(place.git, archiveRef(id)))
}

/** Removes what a crash left half saved or half deleted. The caller holds the repository's lock, so none is being written. */
export async function removeUnfinished(place: WorktreeServices): Promise<void> {
  for (const id of (await unlessMissing(readdir(archiveFolder(place)))) ?? []) {
    const isOurs = z.uuid().safeParse(id).success
    if (isOurs && !(await exists(path.join(archiveFolder(place, id), MANIFEST))))
      await removeArchive(place, id)
  }
}
