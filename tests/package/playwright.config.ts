import { defineConfig } from '@playwright/test'
import windowTests from '../../playwright.config'

export default defineConfig({ ...windowTests, testDir: '.', workers: 1, timeout: 900_000 })
