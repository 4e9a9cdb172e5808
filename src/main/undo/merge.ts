import { mergeThreeWay } from '#contract/three-way-merge'
import { MAX_EDIT_BYTES } from '../workspace/files/files'

const UTF16_MARK = /^(fffe|feff)/

export function isMergeable(bytes: Buffer): boolean {
  return (
    bytes.length <= MAX_EDIT_BYTES && (UTF16_MARK.test(bytes.toString('hex', 0, 2)) || !bytes.includes(0))
  )
}

/** Latin-1 maps each byte to one character and back, so no encoding or line ending is ever converted. */
export function splitLines(bytes: Buffer): string[] {
  return bytes.toString('latin1').split('\n')
}

/** Both sides' changes to `base`, with theirs winning at a conflict. `null` for a binary or a large file. */
export async function mergeFavouringTheirs(
  base: Buffer,
  ours: Buffer,
  theirs: Buffer,
): Promise<{ content: Buffer; hasConflict: boolean } | null> {
  if (![base, ours, theirs].every(isMergeable)) return null
  const regions = await mergeThreeWay(splitLines(base), splitLines(ours), splitLines(theirs), {
    yields: true,
  })
  const lines = regions.flatMap((region) => ('lines' in region ? region.lines : region.theirs))
  return {
    content: Buffer.from(lines.join('\n'), 'latin1'),
    hasConflict: regions.some((region) => 'ours' in region),
  }
}
