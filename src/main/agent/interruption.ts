/** Why a turn's signal was aborted. Steering lets a running command live on; stopping ends it. */
export type Interruption = 'stop' | 'steer'

export function readInterruption(signal: AbortSignal): Interruption {
  return signal.reason === 'steer' ? 'steer' : 'stop'
}
