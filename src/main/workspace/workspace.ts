import type { BlobStore } from '../system/blobs'
import type { WorkspaceFiles } from './files'
import type { Jobs } from './jobs'
import type { WorkspaceSearch } from './search'

/** A session's only way to files and processes. */
export interface Workspace {
  /** The real path of the folder that the session works in. */
  root: string
  files: WorkspaceFiles
  search: WorkspaceSearch
  jobs: Jobs
  blobs: BlobStore
}
