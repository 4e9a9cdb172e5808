import type { Model } from '../agent/model'
import { type Payer, recordRequest } from '../history/cost'
import { logged } from '../system/log'
import type { SessionServices, WorkFolder } from './dependencies'
import type { Role } from './role'

export interface BillingOptions {
  role: Role
  project: Pick<WorkFolder, 'family'>
  services: Pick<SessionServices, 'storage'>
}

export function findPayer({ role, project }: Omit<BillingOptions, 'services'>): Payer {
  return { id: role.main.id, logFile: role.main.logFile, project: project.family.origin }
}

/** The same model, whose requests count in the session's cost. Every request of a session goes through one. */
export function billed(model: Model, options: BillingOptions): Model {
  return {
    id: model.id,
    limits: model.limits,
    async reply(...request) {
      const reply = await model.reply(...request)
      await recordRequest(options.services.storage, findPayer(options), reply).catch(
        logged('record the cost of a request'),
      )
      return reply
    },
  }
}
