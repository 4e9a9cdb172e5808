/** How a server wants its requests to differ from the usual, as learnt from its refusals. */
export interface Quirks {
  /** What to send as `reasoning_content` for a reply that has none. DeepSeek and Kimi demand the field. */
  reasoningFiller?: string
  noReasoning?: boolean
  /** Gemini demands a signature even on calls that another model made. */
  signsCalls?: boolean
  noStreamOptions?: boolean
  noImages?: boolean
}

const UNWANTED = /unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected/i
/** Not any mention of an image: one damaged picture must not blind the model to all others. */
const NO_VISION =
  /unknown variant .image_url|image_url is only supported|(not|n't) support.{0,40}(images|image input|vision|multimodal)|support image input|image input is not|not a multimodal/i

/** The quirks to try after a refusal, or `null` when it names nothing that is left to change. */
export function adapt(quirks: Quirks, refusal: string): Quirks | null {
  if (refusal.includes('reasoning_content') && !quirks.noReasoning) {
    if (UNWANTED.test(refusal)) return { ...quirks, noReasoning: true }
    // Some servers take an empty string and some do not.
    if (quirks.reasoningFiller === undefined) return { ...quirks, reasoningFiller: '' }
    if (quirks.reasoningFiller === '') return { ...quirks, reasoningFiller: '(none)' }
  }
  if (/thought.signature/i.test(refusal) && !quirks.signsCalls) return { ...quirks, signsCalls: true }
  if (refusal.includes('stream_options') && !quirks.noStreamOptions)
    return { ...quirks, noStreamOptions: true }
  if (NO_VISION.test(refusal) && !quirks.noImages) return { ...quirks, noImages: true }
  return null
}
