import type { EngineClient } from '#contract/engine-client'
import { CommandError } from '#contract/errors'
import type { RunOptions } from '#contract/launch'
import type { ImagePart } from '#contract/messages'
import type { PrintRequest } from './arguments'
import { UsageError } from './messages'

/** Where a `-p` run works: on this computer or on a host. */
export interface Place {
  engine: EngineClient
  /** The host's name. */
  label?: string
  /** An absolute path, as are those in `options`. */
  folder: string
  options: RunOptions
  /** Takes a file of this computer. */
  addImage(file: string): Promise<ImagePart>
  /** Rejects if the engine can no longer be reached. */
  lost?: Promise<never>
}

export async function findPlace(request: PrintRequest, local: EngineClient): Promise<Place> {
  if (request.host) return (await import('./on-host')).openHost(request.host, request, local)
  return {
    engine: local,
    folder: request.cwd ?? process.cwd(),
    options: request.launch.options,
    addImage: (path) => local.invoke('image.addFile', { path }),
  }
}

/** Gives the project's root. */
export async function openProject({ engine, label, folder, options }: Place): Promise<string> {
  try {
    return (await engine.invoke('project.open', { path: folder, options })).root
  } catch (error) {
    if (!label || !(error instanceof CommandError)) throw error
    if (error.code !== 'folder-missing' && error.code !== 'not-a-folder') throw error
    throw new UsageError(
      `There is no folder ${folder} on ${label}. Check --cwd, and quote a path that starts with ~.`,
    )
  }
}
