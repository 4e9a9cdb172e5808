import { cutAt } from '../files/line-window'

const FAILURE =
  /\b(fail(s|ed|ures?|ing)?|errors?|fatal|panic(ked)?|traceback|not ok|assert(ion)?|segmentation fault|undefined reference)\b|[a-z](Error|Exception)\b|^E {2,}|\bERR[!_]|[✗✕✘×●]|错误|失败/i
/** A test that passes may have any word in its name. */
const SUCCESS =
  /^\W*(ok|pass(ed)?)\b|^\s*[✓✔√]|^=== (RUN|CONT|PAUSE)|^\s*# Subtest|\b(ok|passed)\W*(\[ *\d+%\]|\(?[\d.]+ ?m?s\)?)?$|\b(0|no) (errors?|fail\w*)|-Werror/i
const LINES_BEFORE = 2
const LINES_AFTER = 8
const MAX_LINE_CHARACTERS = 400

/** The lines of a log that tell of a failure, with some around each, numbered from `firstLine`. */
export function failureLines(text: string, firstLine: number, maxCharacters: number): string {
  if (!FAILURE.test(text) && !/^E {2,}/m.test(text)) return ''
  const lines = text.split('\n').map((line) => cutAt(line, MAX_LINE_CHARACTERS))
  const shown: string[] = []
  let [room, next, omitted] = [maxCharacters, 0, 0]
  for (const [index, line] of lines.entries()) {
    if (!FAILURE.test(line) || SUCCESS.test(line)) continue
    if (room <= 0) {
      if (index >= next) omitted++
      continue
    }
    // Once half of the room is used, more failures matter more than their surroundings.
    const [before, after] = room > maxCharacters / 2 ? [LINES_BEFORE, LINES_AFTER] : [0, 1]
    const start = Math.max(next, index - before)
    if (start > next || shown.length === 0) shown.push(`[from line ${firstLine + start}]`)
    next = Math.max(next, index + after + 1)
    const around = lines.slice(start, next)
    shown.push(...around)
    room -= around.join('\n').length + 20
  }
  return [...shown, ...(omitted > 0 ? [`[${omitted} more such lines]`] : [])].join('\n')
}
