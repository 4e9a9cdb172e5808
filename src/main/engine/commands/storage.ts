import { countInOutputs } from '#contract/finding'
import { CommandError } from '#contract/errors'
import { toMarkdown } from '../../history/markdown'
import { bytesUnder, dataFolder, imageFolder, listData } from '../../history/stored-data'
import { clearStorage } from '../../projects/clear-storage'
import { History } from '../../projects/history'
import { admitImageFile, storeImage } from '../../system/images/images'
import type { DomainHandlers, EngineParts } from './parts'

export function storageCommands({
  projects,
  services,
  launchEnvironment,
}: EngineParts): DomainHandlers<'storage' | 'store' | 'image' | 'history'> {
  const { storage, store, blobs } = services
  const history = new History(projects, services, launchEnvironment)
  return {
    async 'storage.measure'({ kind }) {
      const images = kind === 'sessions' ? [imageFolder(storage)] : []
      const bytes = await bytesUnder([...(await listData(kind, storage)), ...images])
      return { folder: dataFolder(kind, storage), bytes }
    },
    'storage.clear': (what) => clearStorage(projects, services, what),
    'store.status': () => store.status(),
    'store.configure': (limits) => store.configure(limits),

    'image.add': async ({ bytes, name }) => ({
      ...(await storeImage(Buffer.from(bytes), blobs, name)),
      name,
    }),
    'image.addFile': ({ path }) => admitImageFile(path, blobs),
    async 'image.read'({ blob, mediaType }) {
      const bytes = await blobs.get(blob)
      if (!bytes) throw new CommandError('bad-request', `no image ${blob}`)
      return `data:${mediaType};base64,${bytes.toString('base64')}`
    },

    'history.search': ({ roots, query }) => history.search(roots, query),
    'history.countInOutputs': (at) => projects.inSession(at, ({ path }) => countInOutputs(path, at.query)),
    'history.markdown': (at) =>
      projects.inSession(at, ({ summary: { title }, path }) => ({ title, text: toMarkdown(title, path) })),
    'history.foreign': ({ root }) => history.listForeign(root),
    'history.copy': ({ root, file }) => history.copyForeign(root, file),
  }
}
