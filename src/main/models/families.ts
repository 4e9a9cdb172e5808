import { type Effort, effortSchema } from '#contract/messages'

/** What differs between families of models. A field that is left out means the usual behaviour. */
export interface Family {
  /** The maker's id in the catalogue of prices and windows. */
  maker?: string
  /** The window of a hosted model that neither its server nor the catalogue describes. */
  contextWindow?: number
  maxOutputTokens?: number
  /** `patch`: the model gets `apply_patch` in place of `Edit` and `Write`. */
  editTool?: 'patch'
  /** Added to the end of the system prompt. */
  prompt?: string
  /** The levels that the model takes. Absent: a level is sent as it is, until the server refuses it. */
  efforts?: readonly Effort[]
  /** The level for work with tools when the user has chosen none. Absent: the server's default. */
  defaultEffort?: Effort
  /** The field of a Chat Completions request that turns reasoning on or off. */
  thinkingSwitch?: 'enable_thinking' | 'thinking'
  /** The kind of thinking that a Claude model takes on the Messages protocol. */
  claudeThinking?: 'adaptive' | 'budget' | 'none'
  /** Reasoning goes back as it came. With this, the maker's server also wants the field on calls that had none. */
  demandsReasoning?: true
  /** `marks`: only what a request marks is cached. `key`: requests with one key share a cache. */
  cache?: 'marks' | 'key'
  /** The form that the ids of calls must have: `functions.Read:0`, or nine letters and digits. */
  callIds?: 'numbered' | 'short'
  /** The valid JSON Schema that the family cannot take: objects with unnamed fields, or a type beside `anyOf`. */
  refusesSchema?: 'open-objects' | 'typed-unions'
}

const CALL_PROPERLY = 'Make each tool call through the tool-calling interface. Never write one as text.'

const OPENAI: Family = { maker: 'openai', cache: 'key' }
const GPT: Family = {
  ...OPENAI,
  editTool: 'patch',
  prompt: 'Edit files with apply_patch. When asked for a change, make it: do not stop at a plan or an offer.',
}
const GPT_5: Family = { ...GPT, contextWindow: 400_000, defaultEffort: 'medium' }
const CLAUDE: Family = { maker: 'anthropic', cache: 'marks', contextWindow: 200_000 }
const OLDER_CLAUDE: Family = { ...CLAUDE, claudeThinking: 'budget', maxOutputTokens: 64_000 }
const NEWER_CLAUDE: Family = { ...CLAUDE, claudeThinking: 'adaptive', maxOutputTokens: 128_000 }
const DEEPSEEK: Family = { maker: 'deepseek', thinkingSwitch: 'thinking', demandsReasoning: true }
const GLM: Family = { maker: 'zhipuai', contextWindow: 200_000, thinkingSwitch: 'thinking' }
const QWEN: Family = { contextWindow: 131_072, prompt: CALL_PROPERLY }

/**
 * The first row whose pattern matches counts. A pattern is tried on the id in lower case, from the start of each
 * word, since gateways put a prefix before the name.
 */
const FAMILIES: [name: RegExp, family: Family][] = [
  [/gpt-?oss/, { maker: 'openai', editTool: 'patch', efforts: levels('low', 'high') }],
  [/gpt-?[5-9][\d.]*-chat/, { ...GPT, contextWindow: 128_000 }],
  [/gpt-?5-pro/, { ...GPT_5, efforts: ['high'], defaultEffort: 'high' }],
  [/gpt-?5\.\d+-pro/, { ...GPT_5, efforts: levels('medium', 'xhigh'), defaultEffort: undefined }],
  [/gpt-?5\.(1-codex-max|[2-5]-codex)/, { ...GPT_5, efforts: levels('low', 'xhigh') }],
  [/gpt-?5(\.1)?-codex/, { ...GPT_5, efforts: levels('low', 'high') }],
  [/gpt-?5\.1(?!\d)/, { ...GPT_5, efforts: ['none', ...levels('low', 'high')] }],
  [/gpt-?5\.[2-5]/, { ...GPT_5, efforts: ['none', ...levels('low', 'xhigh')] }],
  [/gpt-?(5\.\d|6-(sol|luna))/, { ...GPT_5, efforts: ['none', ...levels('low', 'max')] }],
  [/gpt-?5/, { ...GPT_5, efforts: levels('minimal', 'high'), defaultEffort: undefined }],
  [/gpt-?[6-9]/, { ...GPT_5, efforts: levels('low', 'max') }],
  [/gpt-?4\.1|codex/, GPT],
  [/o[134](-|$)/, { ...OPENAI, efforts: levels('low', 'high') }],
  [/gpt-\d/, OPENAI],

  [/claude-3[.-]7/, OLDER_CLAUDE],
  [/claude-3[.-]5/, { ...CLAUDE, claudeThinking: 'none', maxOutputTokens: 8192 }],
  [/claude-3/, { ...CLAUDE, claudeThinking: 'none', maxOutputTokens: 4096 }],
  [/claude-opus-4([.-][01])?(?![.-]?\d\b)/, { ...OLDER_CLAUDE, maxOutputTokens: 32_000 }],
  [/claude-(\w+-)?4([.-][015])?(?![.-]?\d\b)/, OLDER_CLAUDE],
  [/claude-sonnet-4[.-]6/, { ...NEWER_CLAUDE, maxOutputTokens: 64_000 }],
  [/claude/, NEWER_CLAUDE],

  [
    /gemini/,
    {
      maker: 'google',
      contextWindow: 1_000_000,
      efforts: levels('none', 'high'),
      refusesSchema: 'open-objects',
      prompt: 'When you say that you will do something, make the call in the same reply.',
    },
  ],
  [/deepseek-(v[4-9]|flash|pro)/, { ...DEEPSEEK, contextWindow: 1_000_000 }],
  [/deepseek/, { ...DEEPSEEK, contextWindow: 128_000 }],
  [/glm-?5\.[3-9]/, { ...GLM, efforts: ['low', 'high', 'max'] }],
  [/glm/, GLM],
  [
    /kimi|moonshot/,
    {
      maker: 'moonshotai',
      contextWindow: 262_144,
      thinkingSwitch: 'thinking',
      demandsReasoning: true,
      callIds: 'numbered',
      refusesSchema: 'typed-unions',
    },
  ],
  [/qwen[\d.]*-coder/, { ...QWEN, contextWindow: 262_144 }],
  [/qwen3\.\d/, { ...QWEN, contextWindow: 262_144, thinkingSwitch: 'enable_thinking' }],
  [/qwen/, { ...QWEN, thinkingSwitch: 'enable_thinking' }],
  [/minimax/, { maker: 'minimax', contextWindow: 204_800 }],
  [/grok/, { maker: 'x-ai', contextWindow: 256_000 }],
  [/(mi|mini|magi|code|dev)stral|mixtral/, { maker: 'mistral', contextWindow: 128_000, callIds: 'short' }],
]

const ROWS = FAMILIES.map(([name, family]) => ({ name: new RegExp(`(?<![a-z\\d])(${name.source})`), family }))

/** Empty for a model of no known family. */
export function findFamily(model: string): Family {
  // An open model that was distilled from a closed one often has that one's name after its own.
  const id = model.toLowerCase().replace(/(claude|gemini|gpt-?\d).*distill.*/, '')
  return ROWS.find(({ name }) => name.test(id))?.family ?? {}
}

function rank(effort: Effort): number {
  return effortSchema.options.indexOf(effort)
}

function levels(lowest: Effort, highest: Effort): Effort[] {
  return effortSchema.options.slice(rank(lowest), rank(highest) + 1)
}

/** The level to send for each choice. `auto` stands for no choice, and `null` leaves the level to the server. */
export type EffortMap = Partial<Record<Effort | 'auto', Effort | null>>

/** A level that the model lacks becomes the nearest one, or the higher of two. Only `none` turns reasoning off. */
export function mapEfforts({ efforts = [], defaultEffort }: Family): EffortMap {
  const map: EffortMap = { auto: defaultEffort }
  for (const wanted of effortSchema.options) {
    const distance = (level: Effort): number => Math.abs(rank(level) - rank(wanted) - 0.1)
    const allowed = efforts.filter((level) => level !== 'none' || wanted === 'none')
    map[wanted] = allowed.toSorted((one, other) => distance(one) - distance(other))[0]
  }
  return map
}
