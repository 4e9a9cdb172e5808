import path from 'node:path'

/** A folder's old and new path. */
export interface Move {
  from: string
  to: string
}

/** Applies the first move whose folder contains the path. Any other text is unchanged. */
export function afterMoves(moves: readonly Move[], text: string): string {
  const move = moves.find(({ from }) => text === from || text.startsWith(from + path.sep))
  return move ? move.to + text.slice(move.from.length) : text
}

export function withMovedKeys<Value>(
  moves: readonly Move[],
  byPath: Record<string, Value>,
): Record<string, Value> {
  const entries = Object.entries(byPath)
  const stays = ([key]: [string, Value]): boolean => afterMoves(moves, key) === key
  const moved = entries.filter((entry) => !stays(entry))
  return Object.fromEntries([
    ...entries.filter(stays),
    ...moved.map(([key, value]): [string, Value] => [afterMoves(moves, key), value]),
  ])
}
