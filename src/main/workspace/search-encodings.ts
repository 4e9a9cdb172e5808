import path from 'node:path'
import { readStart } from './files'
import { detectFormatOfStart } from './text'

const ENCODING_SAMPLE_BYTES = 256 * 1024
/** Windows allows a command line of 32,767 characters. */
const MAX_BATCH_CHARACTERS = 16_000
const MAX_BATCH_FILES = 50

/** A lead byte with too few or too many bytes after it, or a byte that cannot start a character. */
export const NOT_UTF8 = [
  String.raw`(?-u)(?:[\xC2-\xF4]|[\xE0-\xF4][\x80-\xBF])(?:[^\x80-\xBF]|$)`,
  String.raw`(?:^|[\x00-\x7F]|[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2})[\x80-\xBF]`,
  String.raw`[\xC0\xC1\xF5-\xFF]`,
].join('|')

/** Runs of files that share an encoding, each with the arguments that search them. */
export async function* batchesByEncoding(
  folder: string,
  files: readonly string[],
): AsyncGenerator<{ files: string[]; args: string[] }> {
  let batch: string[] = []
  let encoding = ''
  // The prefix keeps a file named "-" from meaning standard input.
  const finished = (): { files: string[]; args: string[] } => ({
    files: batch,
    args: [`--encoding=${encoding}`, '--', ...batch.map((file) => `./${file}`)],
  })
  for (const file of files) {
    const own = await encodingLabel(path.join(folder, file))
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
async function encodingLabel(file: string): Promise<string> {
  const format = await readStart(file, ENCODING_SAMPLE_BYTES).then(detectFormatOfStart, () => null)
  if (!format || format.bom || format.encoding === 'utf-8') return 'auto'
  return format.encoding === 'cp950' ? 'big5' : format.encoding
}
