import path from 'node:path'
import { errorMessage } from '#contract/errors'
import { type Download, MAX_TRANSFER_BYTES } from '#contract/preview'
import type { BrowserPage, UploadedFile } from '../browser/page'
import type { Effect } from '../permissions/effects'
import type { Workspace } from '../workspace/workspace'
import { formatSize, requireExisting, requireFile } from './shared/file-messages'

/** An upload is a read of each file, so the `Read` rules decide on it. */
export async function prepareUploads(
  names: readonly string[],
  workspace: Workspace,
): Promise<{ effects: Effect[]; read(): Promise<UploadedFile[]> }> {
  const { files } = workspace
  const wanted = await Promise.all(
    names.map(async (name) => ({ name, real: await files.resolve(name), link: files.spelling(name) })),
  )
  return {
    effects: wanted.map(({ real, link }) => ({ kind: 'read', path: real, link })),
    async read() {
      const uploads: UploadedFile[] = []
      let room = MAX_TRANSFER_BYTES
      for (const { name, real, link } of wanted) {
        await files.confirm(name, real)
        requireFile(name, await requireExisting(workspace, real))
        const bytes = await files.read(real, room + 1)
        if ((room -= bytes.length) < 0)
          throw new Error(`An upload may be ${formatSize(MAX_TRANSFER_BYTES)} at most. Use smaller files.`)
        uploads.push({ name: path.basename(link), data: bytes.toString('base64') })
      }
      return uploads
    },
  }
}

/** A download is a new file in the session's scratch space. In a subfolder, a command could swap in a link. */
async function saveDownload(
  page: BrowserPage,
  { id, name }: Download,
  { files }: Workspace,
): Promise<string> {
  const bytes = await page.readDownload(id)
  // The model will put the name in commands.
  const plainName = name.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, '_').slice(-60)
  const folder = await files.resolve('$TMPDIR')
  const taken = new Set((await files.list(folder)).map((entry) => entry.name))
  let number = 1
  while (taken.has(`download-${number}-${plainName}`)) number++
  await files.write(path.join(folder, `download-${number}-${plainName}`), null, bytes)
  return `$TMPDIR/download-${number}-${plainName}`
}

/** Saves what the agent has downloaded since its last call, and says how each download stands. */
export async function collectDownloads(
  page: BrowserPage,
  workspace: Workspace,
): Promise<{ saved: string[]; remarks: string[] }> {
  const saved: string[] = []
  const remarks: string[] = []
  for (const download of page.takeDownloads()) {
    const { name, status, bytes } = download
    const subject = `The download ${JSON.stringify(name)}`
    if (status === 'running') remarks.push(`${subject} is still running. Use wait with ms to get it.`)
    else if (status === 'failed') remarks.push(`${subject} failed. Look at its request with network.`)
    else
      try {
        remarks.push(
          `${subject} (${formatSize(bytes)}) is at ${await saveDownload(page, download, workspace)}`,
        )
        saved.push(name)
      } catch (error) {
        remarks.push(`${subject} was not saved: ${errorMessage(error)}`)
      }
  }
  return { saved, remarks }
}
