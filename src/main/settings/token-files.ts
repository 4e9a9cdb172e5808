import path from 'node:path'
import { logged } from '../system/log'
import { parseAssignments } from '../system/secrets/secret-variables'
import type { Secrets } from '../system/secrets/secrets'
import type { Environment } from '../system/shell/variables'
import { FileCache, readSettingsFile } from './settings-file'

const IN_PROJECT = ['.npmrc', '.yarnrc.yml']
const IN_HOME =
  `.npmrc .yarnrc .yarnrc.yml .bunfig.toml .netrc .pypirc .git-credentials .gitconfig .pip/pip.conf
  .config/pip/pip.conf .config/uv/uv.toml .config/gh/hosts.yml .config/composer/auth.json .composer/auth.json
  .cargo/credentials.toml .gem/credentials .bundle/config .m2/settings.xml .gradle/gradle.properties
  .aws/credentials .docker/config.json`.split(/\s+/)

/** Package managers keep tokens in files that commands have to read. Tool results hide the tokens that are found here. */
export class TokenFiles {
  readonly #cache = new FileCache<void>()

  constructor(
    private readonly secrets: Secrets,
    private readonly root: string,
    private readonly home: string,
  ) {}

  /** Reads the files that have changed. Never rejects. */
  async read(environment: Environment): Promise<void> {
    const files = [
      ...IN_PROJECT.map((name) => path.join(this.root, name)),
      ...IN_HOME.map((name) => path.join(this.home, name)),
      environment.NPM_CONFIG_USERCONFIG ?? environment.npm_config_userconfig ?? [],
    ].flat()
    await Promise.all(files.map((file) => this.#cache.get(file, () => this.#readFile(file))))
  }

  async #readFile(file: string): Promise<void> {
    const found = await readSettingsFile(file).catch(logged('read a package manager’s configuration'))
    // A short value is more likely a setting, as in `always-auth=false`.
    this.secrets.addVariables(parseAssignments(found?.text ?? '').filter(([, value]) => value.length >= 8))
  }
}
