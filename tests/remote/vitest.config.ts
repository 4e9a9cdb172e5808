import { defineConfig } from 'vitest/config'
import { assets } from '../support/assets.ts'
import { nodeWorkers } from '../support/node-workers.ts'

export default defineConfig({
  plugins: [assets(), nodeWorkers()],
  test: {
    include: ['tests/remote/**/*.test.ts'],
    setupFiles: ['tests/support/clean-environment.ts'],
    provide: { downloadEnvironment: { ...process.env } },
    maxWorkers: 2,
    testTimeout: 300_000,
    hookTimeout: 900_000,
  },
})
