import { z } from 'zod'

const MIN_QUOTA_BYTES = 10 * 1024 ** 2
const MAX_EXPIRY_DAYS = 3650

/** How much the copies that undo needs may take, and how long an unused one is kept. */
export const storeLimitsSchema = z.object({
  quotaBytes: z.number().int().min(MIN_QUOTA_BYTES),
  expiryDays: z.number().int().min(1).max(MAX_EXPIRY_DAYS),
})
export type StoreLimits = z.infer<typeof storeLimitsSchema>

export interface StoreStatus extends StoreLimits {
  usedBytes: number
}
