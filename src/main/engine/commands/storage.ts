import type { EngineCommandName, Handlers } from '#contract/commands'
import { CommandError } from '#contract/errors'
import { bytesUnder, dataFolder, imageFolder, listData } from '../../history/stored-data'
import { clearStorage } from '../../projects/clear-storage'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import { admitImageFile, storeImage } from '../../system/images/images'

export function storageCommands(
  projects: Projects,
  services: Services,
): Handlers<Extract<EngineCommandName, `${'storage' | 'store' | 'image'}.${string}`>> {
  const { storage, store, blobs } = services
  return {
    async 'storage.measure'({ kind }) {
      const images = kind === 'sessions' ? [imageFolder(storage)] : []
      const bytes = await bytesUnder([...(await listData(kind, storage)), ...images])
      return { folder: dataFolder(kind, storage), bytes }
    },
    'storage.clear': (what) => clearStorage(projects, services, what),
    'store.status': () => store.status(),
    'store.configure': (limits) => store.configure(limits),

    'image.add': ({ bytes, name }) => storeImage(Buffer.from(bytes), blobs, name),
    'image.addFile': ({ path }) => admitImageFile(path, blobs),
    async 'image.read'({ blob, mediaType }) {
      const bytes = await blobs.get(blob)
      if (!bytes) throw new CommandError('bad-request', `no image ${blob}`)
      return `data:${mediaType};base64,${bytes.toString('base64')}`
    },
  }
}
