import v8 from 'node:v8'

const DEFAULT_GROWTH = 2
/** Each new thread puts the default back, for the whole process. */
const RENEW_MS = 100
let holders = 0
let renewal: NodeJS.Timeout | undefined

function setGrowth(factor: number): void {
  v8.setFlagsFromString(`--semi-space-growth-factor=${factor}`)
}

/**
 * V8 answers a steady flow of short-lived strings by growing its young heap to some 60 MB, and dead
 * buffers then wait longer too. This keeps it at its size until the returned function is called.
 */
export function holdYoungHeap(): () => void {
  if (holders++ === 0) {
    setGrowth(1)
    renewal = setInterval(setGrowth, RENEW_MS, 1).unref()
  }
  return () => {
    if (--holders > 0) return
    clearInterval(renewal)
    setGrowth(DEFAULT_GROWTH)
  }
}
