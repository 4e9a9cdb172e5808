import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'

export function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
}

export function filesHolding(folder: string, text: string): string[] {
  return filesUnder(folder).filter((file) => readFileSync(file).includes(text))
}

export function logFiles(home: string): string[] {
  return filesUnder(home).filter((file) => file.endsWith('.coppice.jsonl'))
}

/** A log's lines after the header. */
export function loggedEntries(file: string) {
  return readFileSync(file, 'utf8')
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line))
}
