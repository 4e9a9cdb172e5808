import { call } from './model-server'

export const done = { text: 'Done.' }
export const bash = (command: string, more = {}) => ({ calls: [call('Bash', { command, ...more })] })
export const write = (file_path: string) => ({ calls: [call('Write', { file_path, content: 'x' })] })
export const settingsFile = (settings: object, name = '.costrict/settings.json') => ({
  [name]: JSON.stringify(settings),
})
