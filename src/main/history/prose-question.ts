/** Only the end of a reply is read, so that a long one costs no more than a short one. */
const END_CHARACTERS = 2000
/** A question may be followed by its options and by one closing remark. */
const MAX_REMARK_CHARACTERS = 160

const CODE = /```[\s\S]*?(?:```|$)|`[^`\n]*`|\bhttps?:\/\/\S+/g
const LIST_ITEM = /^\s*(?:[-*+•]\s|\**[\dA-Za-z]{1,2}[.)、）]|\||\s{2,}\S)/
const QUOTE_OR_HEADING = /^\s*[>#]/
const SENTENCE_END = /(?<=[。！？][*_）]*)(?![*_）”」])|(?<=[.!?][*_)]*)\s+/
const QUESTION_MARK = /[?？][*_)）\s\p{Extended_Pictographic}]*$/u

/** Requests for an answer that have no question mark. */
const REQUEST =
  /\bplease (?:confirm|choose|pick|clarify|specify|tell me)\b|\b(?:let me know|tell me) (?:which|whether|how you)\b|请你?(?:确认|选择|告诉我|告知|提供)|(?:吗|呢)[。\s]*$/i
/** What follows a question and still waits for its answer, unlike the answer to a rhetorical one. */
const WAITING =
  /\b(?:I|I'll|I'd|me|my|you|your|if so|if not|otherwise|either|once)\b|[我你您]|如果|否则|确认后/i
/** Polite endings, which wait for nothing. */
const COURTESY =
  /\banything else\b|\b(?:how|what) (?:else )?(?:can|may) I (?:help|do|assist)\b|\bany (?:other|more|further) questions\b|还有(?:什么|其他|其它|别的)|有什么(?:我)?(?:可以|能|需要)|^如(?:果?还?有|需)/i

function isQuestion(sentence: string): boolean {
  return (QUESTION_MARK.test(sentence) || REQUEST.test(sentence)) && !COURTESY.test(sentence)
}

/** Whether a reply, in English or Chinese, ends by asking the user something. */
export function endsOnQuestion(reply: string): boolean {
  const lines = reply
    .replace(CODE, 'code')
    .slice(-END_CHARACTERS)
    .split(/\r?\n/)
    .filter((line) => line.trim() && !QUOTE_OR_HEADING.test(line))
  let remark = ''
  for (const line of lines.reverse()) {
    const sentences = line.trim().split(SENTENCE_END).filter(Boolean)
    for (const sentence of sentences.reverse()) {
      if (isQuestion(sentence)) return !remark || WAITING.test(remark)
      if (LIST_ITEM.test(line)) break
      remark += ` ${sentence}`
      if (remark.length > MAX_REMARK_CHARACTERS) return false
    }
  }
  return false
}
