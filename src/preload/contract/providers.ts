export interface Preset {
  id: string
  name: string
  /** The first is the usual one. The others serve another region or plan, with keys of their own. */
  addresses: readonly [string, ...string[]]
  isLocal?: true
}

/** Stands for the part of an address that only the user knows. */
export const ADDRESS_BLANK = 'YOUR-RESOURCE'

export const PRESETS: readonly Preset[] = [
  { id: 'openai', name: 'OpenAI', addresses: ['https://api.openai.com/v1'] },
  { id: 'azure', name: 'Azure OpenAI', addresses: [`https://${ADDRESS_BLANK}.openai.azure.com/openai/v1`] },
  { id: 'openrouter', name: 'OpenRouter', addresses: ['https://openrouter.ai/api/v1'] },
  { id: 'deepseek', name: 'DeepSeek', addresses: ['https://api.deepseek.com'] },
  {
    id: 'qwen',
    name: 'Qwen',
    addresses: [
      'https://dashscope.aliyuncs.com/compatible-mode/v1',
      'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
    ],
  },
  {
    id: 'glm',
    name: 'GLM',
    addresses: [
      'https://open.bigmodel.cn/api/paas/v4',
      'https://open.bigmodel.cn/api/coding/paas/v4',
      'https://api.z.ai/api/paas/v4',
      'https://api.z.ai/api/coding/paas/v4',
    ],
  },
  { id: 'kimi', name: 'Kimi', addresses: ['https://api.moonshot.cn/v1', 'https://api.moonshot.ai/v1'] },
  { id: 'gemini', name: 'Gemini', addresses: ['https://generativelanguage.googleapis.com/v1beta/openai'] },
  { id: 'anthropic', name: 'Anthropic', addresses: ['https://api.anthropic.com/v1'] },
  { id: 'ollama', name: 'Ollama', addresses: ['http://127.0.0.1:11434/v1'], isLocal: true },
  { id: 'lmstudio', name: 'LM Studio', addresses: ['http://127.0.0.1:1234/v1'], isLocal: true },
  { id: 'llamacpp', name: 'llama.cpp', addresses: ['http://127.0.0.1:8080/v1'], isLocal: true },
  { id: 'vllm', name: 'vLLM', addresses: ['http://127.0.0.1:8000/v1'], isLocal: true },
]

function parseSite(address: string): string | undefined {
  return URL.parse(address.trim())
    ?.host.replace(/^localhost:/, '127.0.0.1:')
    .replace(/^[^.]+(?=\.openai\.azure\.com$)/, '')
}

/** The preset that an address belongs to. */
export function presetAt(address: string): Preset | undefined {
  const site = parseSite(address)
  return PRESETS.find(({ addresses }) => addresses.some((one) => parseSite(one) === site))
}
