import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'
import { assets } from './tests/support/assets.ts'
import { nodeWorkers } from './tests/support/node-workers.ts'

/** These depend on the state of their whole process: its keyring connection, log, watchers, memory or scratch folder. */
const NEED_OWN_PROCESS = [
  'tests/unit/**/*.test.ts',
  'tests/integration/engine/connections.test.ts',
  'tests/integration/extensions/mcp.test.ts',
  'tests/integration/git/runner.test.ts',
  'tests/integration/models/{log,profiles,providers}.test.ts',
  'tests/integration/review/watch.test.ts',
  'tests/integration/system/log.test.ts',
  'tests/integration/tools/shell/output.test.ts',
]

export default defineConfig({
  plugins: [assets(), nodeWorkers()],
  test: {
    projects: [
      { extends: true, test: { name: 'isolated', include: NEED_OWN_PROCESS } },
      // Loading the engine again for each file would add minutes.
      {
        extends: true,
        test: {
          name: 'shared',
          include: ['tests/integration/**/*.test.ts'],
          exclude: NEED_OWN_PROCESS,
          isolate: false,
        },
      },
    ],
    restoreMocks: true,
    unstubEnvs: true,
    setupFiles: ['tests/support/clean-environment.ts'],
    // These tests mostly wait for processes, so even two cores are worth two workers.
    maxWorkers: Math.min(8, Math.max(2, availableParallelism())),
    // Only a guard against hangs: no test measures speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
})
