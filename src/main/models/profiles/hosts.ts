const AZURE = /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/
const LOCAL =
  /^([^.]+|.+\.(local|localhost|lan|internal)|(0|10|127|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+)$/

export type Provider = 'openai' | 'azure' | 'openrouter' | 'anthropic' | 'other'

/** The providers whose requests differ from the start. All others are learnt from their refusals. */
export function providerAt(address: string): Provider {
  const { hostname } = new URL(address)
  if (/(^|\.)api\.openai\.com$/.test(hostname)) return 'openai'
  if (AZURE.test(hostname)) return 'azure'
  if (/(^|\.)openrouter\.ai$/.test(hostname)) return 'openrouter'
  return hostname === 'api.anthropic.com' ? 'anthropic' : 'other'
}

/** On this machine or its own network. */
export function isLocalHost(hostname: string): boolean {
  return LOCAL.test(hostname)
}

/** Azure's older kind of address, which names one deployment and has no Responses route. */
export function isAzureDeployment(address: string): boolean {
  return providerAt(address) === 'azure' && new URL(address).pathname.startsWith('/openai/deployments/')
}
