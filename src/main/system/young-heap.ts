import v8 from 'node:v8'

const DEFAULT_GROWTH = 2
let holders = 0

/**
 * V8 answers a steady flow of short-lived strings by growing its young heap to some 60 MB, and dead
 * buffers then wait longer too. This keeps it at its size until the returned function is called.
 */
export function holdYoungHeap(): () => void {
  if (holders++ === 0) v8.setFlagsFromString('--semi-space-growth-factor=1')
  return () => {
    if (--holders === 0) v8.setFlagsFromString(`--semi-space-growth-factor=${DEFAULT_GROWTH}`)
  }
}
