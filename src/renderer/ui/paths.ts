export function relativeTo(root: string, path: string): string {
  const inside = path.startsWith(`${root}/`) || path.startsWith(`${root}\\`)
  return inside ? path.slice(root.length + 1) : path
}

export function formatMention(path: string): string {
  return `@${/[\s，。；：！？、（）]/.test(path) ? `"${path}"` : path}`
}
