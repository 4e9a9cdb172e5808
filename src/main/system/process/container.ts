/**
 * The engine of the container that this process runs in, or `null`. Podman sets the variable by convention, and
 * Coppice sets it in each container that it opens.
 */
export function findOwnContainer(): 'docker' | 'podman' | null {
  const { container, DISTROBOX_ENTER_PATH } = process.env
  // Distrobox shares the whole home at its usual path, so it is no boundary and hides no worktree.
  if (DISTROBOX_ENTER_PATH) return null
  return container === 'docker' || container === 'podman' ? container : null
}
