const QUOTED_FOLDER = String.raw`'([^'\n]+)'|"([^"$\x60\n]+)"|([^\s;&|<>()'"$\x60\\*?]+)`
const OPENING = new RegExp(
  String.raw`^\s*(?:cd[ \t]+(?:${QUOTED_FOLDER})[ \t]*(?:&&|;|\n)\s*)?apply_?patch[ \t]*<<[ \t]*\\?(['"]?)([\w-]+)\4(.*)\r?\n`,
)

interface PatchCommand {
  patch: string
  /** Where a `cd` before the patch leads. */
  folder: string | undefined
  hasMore: boolean
}

/** Reads `apply_patch <<'EOF'`. As in Codex, the text is taken as written even if `EOF` has no quotes. */
export function parsePatchCommand(command: string): PatchCommand | null {
  const opening = OPENING.exec(command)
  if (!opening) return null
  const [head, single, double, bare, , delimiter, sameLine = ''] = opening
  const lines = command.slice(head.length).split(/\r?\n/)
  const found = lines.findIndex((line) => line.trimEnd() === delimiter)
  const end = found < 0 ? lines.length : found
  return {
    patch: lines.slice(0, end).join('\n'),
    folder: single ?? double ?? bare,
    hasMore: [sameLine, ...lines.slice(end + 1)].some((line) => line.trim() !== ''),
  }
}

export function patchedPaths(patch: string): string[] {
  const headers = patch.matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/gm)
  return [...new Set(Array.from(headers, ([, path = '']) => path.trim()))]
}
