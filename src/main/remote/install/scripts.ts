// The scripts that run on a host. They are POSIX sh, and use only what both GNU and BusyBox have.
import { quoteForShell as quote } from '../../system/shell/quote'
import { MANIFEST } from './bundle'

export const MIN_NODE = '20.19'

const NODE_TEST = `
var have = process.versions.node.split(".").map(Number), want = [${MIN_NODE.replace('.', ', ')}];
if ((have[0] - want[0] || have[1] - want[1]) < 0) process.exit(1);
console.log("node=" + process.execPath + "\\nnodeArch=" + process.arch)`

/** Prints lines of `name=value`. The first folder from which programs may run gets the engines. */
export const PROBE = `
printf '%s\\n' "system=$(uname -s)" "machine=$(uname -m)" "home=$HOME" "folder=$(pwd)"
[ "$(uname -s)" = Linux ] || exit 0
echo "missing=$(for tool in head tar gzip sha256sum mktemp; do command -v $tool >/dev/null || printf '%s ' $tool; done)"
getconf GNU_LIBC_VERSION >/dev/null 2>&1 || ! ls /lib/ld-musl-* >/dev/null 2>&1 || echo musl=yes
umask 077
[ -n "$COSTRICT_CONFIG_DIR" ] || [ -w "$HOME/.costrict" ] || [ -w "$HOME" ] || echo readOnlyHome=yes
for folder in "\${XDG_DATA_HOME:-$HOME/.local/share}/coppice/engines" "/var/tmp/coppice-engines-$(id -u)"; do
  test=$folder/.can-run
  if mkdir -p "$folder" && [ ! -L "$folder" ] && [ -O "$folder" ] && touch "$test" && chmod 700 "$test" && "$test"; then
    printf '%s\\n' "engines=$(cd -P "$folder" && pwd)"
    break
  fi
done 2>/dev/null
# A version manager is usually loaded only by an interactive shell.
for node in node nodejs /usr/local/bin/node "$HOME"/.local/bin/node "$HOME"/.volta/tools/image/node/*/bin/node \\
  "\${NVM_DIR:-$HOME/.nvm}"/versions/node/*/bin/node "$HOME"/.asdf/installs/nodejs/*/bin/node \\
  "$HOME"/.local/share/mise/installs/node/*/bin/node "$HOME"/.local/share/fnm/node-versions/*/installation/bin/node; do
  command -v "$node" >/dev/null && "$node" -e ${quote(NODE_TEST)} 2>/dev/null && break
done
true`

/** Succeeds if the folder `$1` holds the files whose list has the hash in its name. */
const VERIFY = `verify() (
  cd "$1" && [ "$(sha256sum <${MANIFEST})" = "\${1##*-}  -" ] && sha256sum -c ${MANIFEST} >/dev/null
)`

/** Each host that shares this home leaves a mark of its own. */
const MARK = '.used-$(uname -n)'

/** Takes the folder `$1` out of use in one step, before its files go. */
const REMOVE = 'remove() { mv "$1" ".part-$$-$1" && rm -rf ".part-$$-$1"; }'

/** Removes cut uploads, and the other versions that no process runs and that were not used lately. */
function pruneScript(wanted: string): string {
  // A runtime is checked first, when the wanted engine has no mark yet.
  const candidates = wanted.startsWith('engine-') ? 'engine-* runtime-*' : 'runtime-*'
  return `find . -maxdepth 1 -name '.part-*' -mmin +1440 -exec rm -rf {} +
for name in ${candidates}; do
  [ -d "$name" ] && [ "$name" != ${wanted} ] || continue
  # The processes of another host cannot be seen from here, so its mark counts for longer.
  used=$(find "$name" -maxdepth 1 -name '.used-*' \\( -mmin -60 -o ! -name "${MARK}" -mtime -30 \\)) || continue
  [ -z "$used" ] || continue
  case $(cat /proc/[0-9]*/cmdline 2>/dev/null | tr -d '\\0') in '' | *"/$name/"*) ;; *) remove "$name" ;; esac
done`
}

/** Succeeds if a bundle is installed and whole. A damaged one is removed. */
export function checkScript(engines: string, name: string): string {
  return `${VERIFY}
${REMOVE}
cd ${quote(engines)} || exit 1
${pruneScript(name)}
[ -d ${name} ] || exit 1
touch "${name}/${MARK}"
verify ${name} || { remove ${name}; exit 1; }`
}

/** Unpacks `size` bytes of input beside the other versions. The folder gets its name only once it is verified. */
export function installScript(engines: string, name: string, size: number): string {
  return `${VERIFY}
export LC_ALL=C
umask 077
cd ${quote(engines)} && part=$(mktemp -d "$PWD/.part-XXXXXX") || exit 1
trap 'rm -rf "$part"' EXIT
trap 'exit 1' HUP PIPE TERM
mkdir "$part/${name}" && cd "$part" || exit 1
head -c ${size} | { tar -xzmof - -C ${name} && cat >/dev/null; } || exit 1
verify ${name} || { echo 'The files do not match their hashes.'; exit 1; }
touch "${name}/${MARK}"
# If another install came first, its folder holds the same files.
mv ${name} .. || [ -d ../${name} ]`
}

/** Succeeds if an uploaded runtime works with the host's libraries. */
export function runtimeTestScript(runtime: string): string {
  const test = 'require("zlib").gzipSync(require("crypto").randomBytes(1)); new Intl.Segmenter()'
  return `ELECTRON_RUN_AS_NODE=1 ${quote(runtime)} -e ${quote(test)}`
}
