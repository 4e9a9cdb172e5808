export interface WirePart {
  type: string
  text?: string
  image_url?: { url: string }
}

export interface WireCall {
  id: string
  type: string
  function: { name: string; arguments: string }
  [field: string]: unknown
}

export interface WireMessage {
  role: string
  content?: string | WirePart[] | null
  tool_calls?: WireCall[]
  tool_call_id?: string
  [field: string]: unknown
}

export interface ChatBody {
  model: string
  messages: WireMessage[]
  tools?: { type: string; function: { name: string; description: string; parameters: any } }[]
  [field: string]: unknown
}

const TOOL_NAME = /^[a-zA-Z0-9_-]{1,64}$/

/** Everything in a request that at least one real provider answers with a 400. */
export function faultsIn(body: ChatBody): string[] {
  if (!Array.isArray(body?.messages) || body.messages.length === 0) return ['messages is empty']
  const faults = [
    ...toolFaults(body),
    ...familyFaults(body),
    ...body.messages.flatMap((message, index) =>
      messageFaults(message, index, body.model).map((fault) => `messages[${index}] ${fault}`),
    ),
    ...pairingFaults(body.messages),
  ]
  if (!body.model) faults.push('model is missing')
  if (body.stream !== true) faults.push('this server only streams')
  if (hasLoneSurrogate(body)) faults.push('a string holds a lone surrogate')
  return faults
}

function toolFaults({ tools }: ChatBody): string[] {
  if (!tools) return []
  if (tools.length === 0) return ['tools is an empty array']
  const names = tools.map((tool) => tool.function?.name ?? '')
  return names.flatMap((name, index) => {
    if (!TOOL_NAME.test(name)) return [`tools[${index}] has the bad name "${name}"`]
    if (names.indexOf(name) !== index) return [`tools[${index}] repeats the name "${name}"`]
    return tools[index]?.function.parameters?.type === 'object' ? [] : [`${name} takes no object schema`]
  })
}

/** The paths of the objects without named fields, below the top of a schema. */
export function openObjectsIn(schema: any, path = ''): string[] {
  const fields = Object.entries(schema?.properties ?? {})
  if (path && schema?.type === 'object' && fields.length === 0) return [path]
  const others = [schema?.items ?? [], schema?.anyOf ?? [], schema?.oneOf ?? []].flat()
  return [
    ...fields.flatMap(([name, field]) => openObjectsIn(field, `${path}.${name}`)),
    ...others.flatMap((other) => openObjectsIn(other, path)),
  ]
}

/** What only one maker's server refuses. */
function familyFaults({ model, tools = [], messages }: ChatBody): string[] {
  if (/gemini/.test(model)) {
    return tools
      .flatMap(({ function: tool }) => openObjectsIn(tool.parameters).map((path) => tool.name + path))
      .map((path) => `${path}.properties: should be non-empty for OBJECT type`)
  }
  const ids = /mistral/.test(model) ? messages.flatMap(({ tool_calls = [] }) => tool_calls) : []
  return ids.flatMap(({ id }) => (/^[a-zA-Z0-9]{9}$/.test(id) ? [] : `call id ${id} must have a length of 9`))
}

function messageFaults(
  { role, content, tool_calls: calls }: WireMessage,
  index: number,
  model: string,
): string[] {
  const faults: string[] = []
  if (!['system', 'user', 'assistant', 'tool'].includes(role)) faults.push(`has the role "${role}"`)
  if (role === 'system' && index > 0) faults.push('is a second or late system message')
  if (calls?.length === 0) faults.push('has an empty tool_calls array')

  if (Array.isArray(content)) {
    if (content.length === 0) faults.push('is empty')
    if (role === 'assistant' && !/mistral/.test(model))
      faults.push('has assistant text that is not a plain string')
    for (const part of content) {
      if (part.type === 'text' && !part.text?.trim()) faults.push('has an empty text part')
      if (part.type === 'image_url' && role !== 'user') faults.push(`has an image in a ${role} message`)
    }
  } else if (!content?.trim() && !calls?.length) faults.push('is empty')

  for (const { id, function: called } of calls ?? []) {
    if (!id || id.length > 40) faults.push(`has the call id "${id}", which is empty or over 40 characters`)
    if (!TOOL_NAME.test(called?.name ?? '')) faults.push(`calls the bad name "${called?.name}"`)
    if (!isJsonObjectText(called?.arguments)) faults.push('has arguments that are not a JSON string')
  }
  return faults
}

function pairingFaults(messages: WireMessage[]): string[] {
  const faults: string[] = []
  const seen = new Set<string>()
  const open = new Set<string>()
  const closeBatch = () => {
    for (const id of open) faults.push(`call ${id} has no result straight after it`)
    open.clear()
  }
  for (const message of messages) {
    if (message.role === 'tool') {
      if (!open.delete(message.tool_call_id ?? '')) faults.push(`result ${message.tool_call_id} has no call`)
      continue
    }
    closeBatch()
    for (const { id } of message.tool_calls ?? []) {
      if (seen.has(id)) faults.push(`call id ${id} is a duplicate`)
      seen.add(id)
      open.add(id)
    }
  }
  closeBatch()
  return faults
}

function isJsonObjectText(text: unknown): boolean {
  try {
    const value = typeof text === 'string' ? JSON.parse(text) : null
    return typeof value === 'object' && value !== null && !Array.isArray(value)
  } catch {
    return false
  }
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === 'string') return !value.isWellFormed()
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(hasLoneSurrogate)
}
