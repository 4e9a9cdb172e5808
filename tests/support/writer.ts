import { setTimeout as delay } from 'node:timers/promises'
import { savingPlace } from '../../src/main/settings/places'
import { TrustStore } from '../../src/main/settings/trust'
import { editSettings } from '../../src/main/settings/write-settings'
import { SharedLocks } from '../../src/main/system/fs/shared-locks'
import { StoragePaths } from '../../src/main/system/storage/paths'

/** Another Coppice process. It says when it is ready, and begins when its input ends. */
const [task, name = ''] = process.argv.slice(2)
const storage = new StoragePaths(process.env)
const root = process.cwd()

if (task === 'hold') {
  await new SharedLocks(storage.own('locks')).hold([name], () => {
    process.stdout.write('ready')
    return delay(60_000)
  })
} else {
  process.stdout.write('ready')
  await process.stdin.toArray()
  const trust = new TrustStore(storage.own('trust.json'), () => process.exit(1))
  for (const key of [`${name}1`, `${name}2`, `${name}3`]) {
    await editSettings(savingPlace('user', root, storage), { root, storage }, (json) =>
      json.set(['env', key], 'x'),
    )
    await trust.approve(root, [key])
  }
}
