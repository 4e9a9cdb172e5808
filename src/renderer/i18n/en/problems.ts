import type { Notice } from '#contract/app-state'
import { COMMAND_ERROR_TEXT } from '#contract/command-error-text'
import type { TurnFailure } from '#contract/errors'

/** Each entry gives the cause and the next step. */
export const problemsEn = {
  end: {
    continue: 'Continue',
    modelSettings: 'Model settings',
    stopped: { title: 'Stopped', next: 'Continue from where it stopped, or say what to do instead.' },
    'step-limit': {
      title: 'Paused at the step limit',
      next: 'The agent has taken many steps in one turn. Check its progress, then continue.',
    },
    'time-limit': { title: 'Paused at the time limit', next: 'Check the progress so far, then continue.' },
    'cost-limit': { title: 'Paused at the cost limit', next: 'Check the progress so far, then continue.' },
    'unknown-price': {
      title: 'Paused: the model’s price is unknown',
      next: 'The cost limit cannot be enforced. Enter the price in the model settings, or work without that limit.',
    },
    blocked: {
      title: 'Stopped by a hook or a skill',
      next: 'Fix the cause above, then send your message again. Press Up to get it back.',
    },
    repeating: {
      title: 'Paused: the agent is repeating itself',
      next: 'It kept making the same calls with the same results, even after a warning. Give it a hint, or continue.',
    },
    interrupted: {
      title: 'This turn was interrupted',
      next: 'Coppice closed before the turn ended. Nothing was run again, and a call that was running may not have finished.',
    },
  },
  outage: { until: 'Coppice keeps trying until {{time}}. The work continues when the endpoint answers.' },
  failure: {
    'no-provider': {
      title: 'The model’s provider is missing',
      next: 'Choose another model, or add the provider in the settings, then continue.',
    },
    'no-model': {
      title: 'No model is set up',
      next: 'Enter an endpoint and a model in the settings, then continue.',
    },
    auth: {
      title: 'The server did not accept the API key',
      next: 'Enter a valid key in the settings, then continue.',
    },
    quota: {
      title: 'The account has no credit or quota left',
      next: 'Add credit with your provider or switch to another endpoint, then continue.',
    },
    'rate-limit': { title: 'The server is limiting requests', next: 'Wait a minute, then continue.' },
    'not-found': {
      title: 'The model or endpoint was not found',
      next: 'Check the model’s name and the endpoint, which often ends in /v1, then continue.',
    },
    overflow: {
      title: 'The conversation is too long for this model',
      next: 'See what fills it with /context. You can also use /compact, a larger /model, or /clear.',
    },
    rejected: {
      title: 'The server rejected the request',
      next: 'Its reason is below. If continuing does not help, choose another model with /model.',
    },
    unreachable: {
      title: 'The endpoint could not be reached',
      next: 'Check that the server is running, and check the address, your network and any proxy. Then continue.',
    },
    away: {
      title: 'The host is waiting for your computer',
      next: 'Its model requests pass through your computer. Connect to the host again.',
    },
    server: { title: 'The server had an error', next: 'This is usually temporary. Continue to try again.' },
    incomplete: {
      title: 'The reply was incomplete',
      next: 'The connection ended before the model had finished. Continue to ask again.',
    },
    empty: {
      title: 'The model gave no answer',
      next: 'It was asked several times. Continue to ask again, or choose another model with /model.',
    },
    endless: {
      title: 'The model’s reply did not end',
      next: 'The model may have been stuck in a loop. Continue to ask again, or choose another model with /model.',
    },
    'not-a-model': {
      title: 'The endpoint did not answer like a model',
      next: 'It may be a web page or a sign-in screen. Check the endpoint, which often ends in /v1, then continue.',
    },
    storage: {
      title: 'The session could not be saved',
      next: 'Free some disk space or fix the folder’s permissions, then continue.',
    },
    settings: { title: 'A settings file is broken', next: 'Fix the file named below, then continue.' },
    internal: {
      title: 'Something went wrong in Coppice',
      next: 'Continue to try again. If it happens again, please report it with the text below.',
    },
  } satisfies Record<TurnFailure['kind'], { title: string; next: string }>,
  refusal: {
    ...COMMAND_ERROR_TEXT,
    'file-set-aside':
      'One of Coppice’s files could not be read, so it was renamed and defaults are in use. Check your settings. The old file is kept here:',
  } satisfies Record<Notice['code'], string>,
}
