export const DEPENDENCY_FOLDERS =
  'node_modules bower_components .venv venv site-packages .tox vendor target Pods'.split(' ')

/** `*token*` is not meant for a package named js-tokens. A rule that names such a folder is meant for it. */
export function listSkippedFolders(pattern: string): string[] {
  return DEPENDENCY_FOLDERS.filter((name) => !pattern.split('/').includes(name))
}
