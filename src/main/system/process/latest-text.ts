import type { Readable } from 'node:stream'

/** Reads a stream to its end and keeps only the last of it. */
export function latestText(stream: Readable | undefined, characters: number): () => string {
  let text = ''
  stream?.setEncoding('utf8').on('data', (chunk: string) => (text = (text + chunk).slice(-characters)))
  stream?.on('error', () => undefined)
  return () => text
}
