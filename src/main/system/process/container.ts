/**
 * The engine of the container that this process runs in, or `null`. Podman sets the variable by convention, and
 * Coppice sets it in each container that it opens.
 */
export function findOwnContainer(): 'docker' | 'podman' | null {
  const { container } = process.env
  return container === 'docker' || container === 'podman' ? container : null
}
