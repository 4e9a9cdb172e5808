export function relativeTo(root: string, path: string): string {
  const inside = path.startsWith(`${root}/`) || path.startsWith(`${root}\\`)
  return inside ? path.slice(root.length + 1) : path
}
