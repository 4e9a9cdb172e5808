/** One conflict in a text, by the lines of its markers, counted from 0. */
export interface Block {
  start: number
  /** Where the first side ends: at the divider, or at the common ancestor's lines if git shows them. */
  firstEnd: number
  divider: number
  end: number
}

export type Kept = 'first' | 'second' | 'both'

export function findConflictBlocks(text: string): Block[] {
  const blocks: Block[] = []
  let open: { size: number; start: number; firstEnd?: number; divider?: number } | undefined
  for (const [index, line] of text.split('\n').entries()) {
    const marker = /^([<|>])\1{6,}(?= |$)|^={7,}$/.exec(line)?.[0]
    if (marker?.startsWith('<')) open = { size: marker.length, start: index }
    else if (!open || marker?.length !== open.size) continue
    else if (marker.startsWith('|')) open.firstEnd ??= index
    else if (marker.startsWith('=')) open.divider ??= index
    else if (open.divider !== undefined) {
      const { start, divider, firstEnd = divider } = open
      blocks.push({ start, firstEnd: Math.min(firstEnd, divider), divider, end: index })
      open = undefined
    }
  }
  return blocks
}

export function resolveBlock(text: string, { start, firstEnd, divider, end }: Block, kept: Kept): string {
  const lines = text.split('\n')
  return [
    ...lines.slice(0, start),
    ...(kept === 'second' ? [] : lines.slice(start + 1, firstEnd)),
    ...(kept === 'first' ? [] : lines.slice(divider + 1, end)),
    ...lines.slice(end + 1),
  ].join('\n')
}
