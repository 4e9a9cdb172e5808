import type { BlobStore } from '../system/storage/blobs'
import type { WorkspaceFiles } from './files/files'
import type { Jobs } from './jobs/jobs'
import type { WorkspaceSearch } from './search/search'

/** A session's only way to files and processes. */
export interface Workspace {
  /** The real path of the folder that the session works in. */
  root: string
  files: WorkspaceFiles
  search: WorkspaceSearch
  jobs: Jobs
  blobs: BlobStore
}
