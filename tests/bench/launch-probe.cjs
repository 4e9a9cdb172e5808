// Loaded before an app's own code, in place of a debugger, whose start-up would hide the difference.
const { app } = require('electron')

process.argv.splice(process.argv.indexOf('-r'), 2)

async function untilUsable() {
  do await new Promise(requestAnimationFrame)
  while (!document.querySelector('textarea:enabled:focus'))
  await new Promise((resolve) => setTimeout(resolve))
  return Date.now()
}

app.on('web-contents-created', (_event, contents) => {
  // Before the page's script, so that the watch does not have to wait for a busy main process.
  contents.once('did-navigate', async () => {
    const time = await contents.mainFrame.executeJavaScript(`(${String(untilUsable)})()`)
    console.log(`usable at ${String(time)}`)
    // Chromium saves its code cache a little after a page has loaded.
    setTimeout(() => app.quit(), 1000)
  })
})
