import type { ReplyWarning } from '#contract/messages'

export const replyWarningsZh = {
  'prompt-cut':
    '服务器只统计到 {{detail}} 个 token，远少于实际发送的数量，提示词可能已被截断。请加大模型的上下文：如果用的是 Ollama，请把 OLLAMA_CONTEXT_LENGTH 设为 64000 或更大。',
  'effort-refused': '服务器不接受推理强度“{{detail}}”，模型已改用其他强度。',
  'images-unseen': '此模型无法查看图片，已用一段说明代替。',
  'image-refused': '服务器拒绝了一张图片，已用一段说明代替。请换一张更小的图片，或换一个模型。',
  'no-cache':
    'Anthropic 的 OpenAI 兼容接口不缓存提示词，长会话的费用会更高。通过 OpenRouter 使用 Claude 则有缓存。',
  'tool-refused': '服务器不接受工具 {{detail}} 的参数定义，模型将不使用该工具。',
  'tool-markup':
    '模型两次把工具调用写成了普通文本，因此没有执行任何操作。服务器的对话模板或工具解析器与此模型不匹配：llama.cpp 请查看 --jinja，vLLM 请查看 --tool-call-parser。',
} satisfies Record<ReplyWarning['kind'], string>
