import { afterAll } from 'vitest'
import { cleanEnvironment, makeFolder, removeFolder } from './scratch'

const home = makeFolder('coppice-home-')
const environment = cleanEnvironment(home)
for (const name of Object.keys(process.env)) if (!name.startsWith('VITEST')) delete process.env[name]
Object.assign(process.env, environment)

afterAll(() => removeFolder(home))
