// Toolchains whose commands are the same in every project.
import type { Candidate, Folder } from './folder'

type Commands = Partial<Record<Candidate['kind'], string>>

function toCandidates(file: string | undefined, commands: Commands): Candidate[] {
  if (!file) return []
  return Object.entries(commands).map(([kind, command]) => ({
    kind: kind as Candidate['kind'],
    command,
    file,
  }))
}

async function suggestCargo(folder: Folder): Promise<Candidate[]> {
  const file = folder.find('Cargo.toml')
  const scope = /^\s*\[workspace\]/m.test(await folder.readWithoutComments(file)) ? ' --workspace' : ''
  return toCandidates(file, { tests: `cargo test${scope}`, lint: `cargo clippy${scope}` })
}

async function suggestRuby(folder: Folder): Promise<Candidate[]> {
  const file = folder.find('Gemfile')
  if (!file) return []
  const gems = await folder.readWithoutComments(file)
  const hasRake = folder.find('Rakefile') && folder.find('test')
  const rake = /\bgem\s*\(?["']rails["']/.test(gems) ? 'bundle exec rails test' : 'bundle exec rake test'
  const tests = folder.find('.rspec') || /["']rspec\b/.test(gems) ? 'bundle exec rspec' : hasRake && rake
  return toCandidates(file, {
    ...(tests && { tests }),
    ...(folder.find('.rubocop.yml') && { lint: 'bundle exec rubocop' }),
  })
}

function suggestDotnet(folder: Folder): Candidate[] {
  const files = folder.names.filter((name) => /\.(slnx?|[cf]sproj|vbproj)$/i.test(name))
  const file = folder.find(/\.slnx?$/i) ?? files[0]
  // Among several, dotnet has to be told which. A name that the shell would expand is left to the user.
  const target = files.length > 1 && /^[\p{L}\p{N}_][\p{L}\p{N}_. -]*$/u.test(file ?? '') ? ` "${file}"` : ''
  return toCandidates(file, { tests: `dotnet test${target}`, build: `dotnet build${target}` })
}

export async function suggestToolchains(folder: Folder): Promise<Candidate[]> {
  const gradle = folder.find('gradlew') ? './gradlew' : 'gradle'
  const maven = folder.find('mvnw') ? './mvnw' : 'mvn'
  return [
    ...(await suggestCargo(folder)),
    ...toCandidates(folder.find('go.mod'), { tests: 'go test ./...', lint: 'go vet ./...' }),
    ...toCandidates(folder.find(/^(build|settings)\.gradle(\.kts)?$/), { tests: `${gradle} test` }),
    ...toCandidates(folder.find('pom.xml'), { tests: `${maven} -B test` }),
    ...suggestDotnet(folder),
    ...(await suggestRuby(folder)),
  ]
}
