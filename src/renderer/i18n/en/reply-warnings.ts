import type { ReplyWarning } from '#contract/messages'

export const replyWarningsEn = {
  'prompt-cut':
    'The server counted only {{detail}} tokens, far fewer than were sent, so it may have cut the prompt. Give the model a larger context: for Ollama, set OLLAMA_CONTEXT_LENGTH to 64000 or more.',
  'effort-refused':
    'The server refused the reasoning effort “{{detail}}”, so the model reasons at another level.',
  'images-unseen': 'This model cannot see images, so it got a note in their place.',
  'image-refused':
    'The server refused an image, so the model got a note in its place. Try a smaller one, or another model.',
  'no-cache':
    'Anthropic’s OpenAI-compatible endpoint does not cache prompts, so long sessions cost more. Claude through OpenRouter is cached.',
  'tool-refused': 'The server refused the schema of the tool {{detail}}, so the model works without it.',
  'tool-markup':
    'The model wrote a tool call as plain text twice, so nothing was run. The server’s chat template or tool parser does not fit this model: see --jinja for llama.cpp, or --tool-call-parser for vLLM.',
} satisfies Record<ReplyWarning['kind'], string>
