import { open } from 'node:fs/promises'
import type { Entry } from '#contract/entries'
import { readAt } from './listing'
import { parseEntry } from './log-format'

/** A shorter log is read whole as quickly as its end is drawn. */
const LONG_LOG_BYTES = 1024 * 1024
const END_BYTES = 256 * 1024
/** They fill a tall window. */
const TURNS = 20

/** The whole turns at the end of a long log, since its last rewind. Reads nothing else of it. */
export async function latestTurns(file: string): Promise<Entry[]> {
  const handle = await open(file)
  try {
    const { size } = await handle.stat()
    if (size < LONG_LOG_BYTES) return []
    const lines = (await readAt(handle, size - END_BYTES, END_BYTES)).toString().trimEnd().split('\n')
    const turns: Entry[][] = []
    let turn: Entry[] = []
    let later: Entry | undefined
    for (const line of lines.slice(1).reverse()) {
      const entry = parseEntry(line)
      if (!entry || (later && later.parent !== entry.id) || turns.length === TURNS) break
      turn.unshift((later = entry))
      if (entry.type !== 'user') continue
      turns.unshift(turn)
      turn = []
    }
    return turns.flat()
  } finally {
    await handle.close()
  }
}
