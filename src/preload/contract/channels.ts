export const COMMAND_CHANNEL = 'coppice:command'
export const EVENT_CHANNEL = 'coppice:event'
