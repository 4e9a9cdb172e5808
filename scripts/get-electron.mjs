import { installElectron } from './setup/electron.mjs'

// An installed `coppice` runs this before its first window.
installElectron()
