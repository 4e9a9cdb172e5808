import path from 'node:path'
import { chooseFormat, type Encodings, findWebEncoding } from '../text/text'
import { readStart } from '../../system/fs/read'
import { MAX_EDIT_BYTES } from '../files/files'

/** Windows allows a command line of 32,767 characters. */
const MAX_BATCH_CHARACTERS = 16_000
const MAX_BATCH_FILES = 50

/** A lead byte with too few or too many bytes after it, or a byte that cannot start a character. */
export const NOT_UTF8 = [
  String.raw`(?-u)(?:[\xC2-\xF4]|[\xE0-\xF4][\x80-\xBF])(?:[^\x80-\xBF]|$)`,
  String.raw`(?:^|[\x00-\x7F]|[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2})[\x80-\xBF]`,
  String.raw`[\xC0\xC1\xF5-\xFF]`,
].join('|')

interface Batch {
  files: string[]
  /** The arguments that search these files. */
  args: string[]
  /** The files are not UTF-8, and ripgrep cannot be told their encoding. */
  isUnknown: boolean
}

/** Runs of files that share an encoding. */
export async function* batchesByEncoding(
  { folder, encodings }: { folder: string; encodings?: (file: string) => Encodings },
  files: readonly string[],
): AsyncGenerator<Batch> {
  let batch: string[] = []
  let encoding: string | undefined
  // The prefix keeps a file named "-" from meaning standard input.
  const finished = (): Batch => ({
    files: batch,
    args: [`--encoding=${encoding ?? 'auto'}`, '--', ...batch.map((file) => `./${file}`)],
    isUnknown: encoding === undefined,
  })
  for (const file of files) {
    const real = path.join(folder, file)
    const own = await encodingLabel(real, encodings?.(real) ?? {})
    const full = batch.length >= MAX_BATCH_FILES || batch.join().length > MAX_BATCH_CHARACTERS
    if (batch.length > 0 && (full || own !== encoding)) {
      yield finished()
      batch = []
    }
    encoding = own
    batch.push(file)
  }
  if (batch.length > 0) yield finished()
}

/** The name that ripgrep has for a file's encoding. It handles byte order marks itself. */
async function encodingLabel(file: string, encodings: Encodings): Promise<string | undefined> {
  // Ripgrep itself reports a file that cannot be read.
  const bytes = await readStart(file, MAX_EDIT_BYTES).catch(() => null)
  const format = bytes && chooseFormat(bytes, encodings, bytes.length === MAX_EDIT_BYTES)
  if (!format || format.source === 'content') return 'auto'
  return format.source === 'unknown' ? undefined : findWebEncoding(format.encoding)
}
