import { defineConfig } from '@playwright/test'
import windowTests from '../../playwright.config'

export default defineConfig({ ...windowTests, testDir: '.', timeout: 360_000 })
