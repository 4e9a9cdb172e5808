import { readdirSync } from 'node:fs'
import { call, type ChatRequest, results, type ScriptStep } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { PASSWORD, startWebApp, TOKEN } from '../../support/web-app'
import { expect, test } from '../app'

const browse = (action: string, more = {}) => ({ calls: [call('Browser', { action, ...more })] })

/** The ref in the latest tree, as a model finds it. */
function findRef(request: ChatRequest, line: string) {
  const tree = results(request).findLast((text) => text.includes('heading "'))!
  return new RegExp(`${line}.*?\\[((?:f\\d+)?e\\d+)\\]`).exec(tree)?.[1]
}
const atRef =
  (action: string, line: string, more = {}) =>
  (request: ChatRequest) =>
    browse(action, { target: findRef(request, line), ...more })

test(
  'the agent signs in through a pop-up, uploads and confirms a deletion, also while hidden',
  { tag: '@slow' },
  async ({ launch, model, project }) => {
    const site = await startWebApp()
    const picture = Buffer.from([0x89, 0x50, 0, 0xff, 0xfe])
    writeFiles(project, {
      '图 1.png': picture,
      'a.txt': 'A',
      'b.txt': 'B',
      'c.txt': 'C',
      'report.csv': 'Mine',
    })
    const app = await launch({ args: [project, '--trust', '--allowedTools', 'WebFetch(domain:127.0.0.1)'] })
    const { page } = app

    /** Runs one turn, and matches each result. */
    async function drive(steps: [ScriptStep, (string | RegExp)?][], meanwhile = async () => {}) {
      // As a model does, it makes in one reply the calls that need no earlier result.
      const replies: ScriptStep[] = []
      for (const [step] of steps) {
        const reply = replies.at(-1)
        if (typeof step === 'function') replies.push(step)
        else if (typeof reply === 'object') reply.calls!.push(...step.calls!)
        else replies.push(step)
      }
      const last = model.requests.length + replies.length + 1
      model.script(...replies, { text: `Finished ${last}.` })
      await app.send('Try the app')
      await meanwhile()
      await expect.poll(() => model.requests.length, { timeout: 100_000, intervals: [100] }).toBe(last)
      const texts = results(model.requests.at(-1)!).slice(-steps.length)
      for (const [index, [, wanted = '']] of steps.entries())
        expect.soft(texts[index], `After: ${texts[index - 1]}`).toMatch(wanted)
    }
    const see = (text: string): [ScriptStep, string] => [browse('wait', { text, ms: 5000 }), 'It is there.']

    await test.step('a frame that only the user has loaded is neither read nor pictured', async () => {
      await page.getByRole('tab', { name: 'Preview' }).click()
      await page.getByRole('combobox', { name: 'Address' }).fill(`${site.url}/nested`)
      await page.keyboard.press('Enter')
      await expect.poll(() => site.requests.map(({ url }) => url)).toContain(`${site.url}/frame`)
      await drive([
        [browse('tree'), /^(?![^]*Save)[^]*Iframe/],
        [browse('click', { target: 'text=Save' }), 'Nothing on the page matches'],
        [browse('screenshot'), `a frame from ${site.accounts}, which is not approved`],
      ])
    })

    await test.step('a pop-up on another site needs approval, and tells its opener', async () => {
      await drive(
        [
          [browse('navigate', { url: site.url }), `${site.accounts}/frame was blocked`],
          [browse('upload', { target: '#file', files: ['a.txt'] }), 'Gave a.txt to #file'],
          see('Sign in first'),
          [browse('click', { target: '#sign-in' }), /at \S+ "Documents"[^]*sign-in was blocked.*use allow/],
          [browse('allow', { url: site.accounts }), 'is allowed'],
          [browse('click', { target: '#sign-in' }), /sign-in "Sign in" \(current\)/],
          [browse('tree')],
          [atRef('type', 'textbox "Name"', { text: 'Ada' })],
          [atRef('type', 'textbox "Password"', { text: PASSWORD, key: 'Enter' })],
          see('Signed in as Ada'),
          [atRef('click', 'button "Continue"'), 'Nothing on the page matches'],

          [browse('navigate', { url: `${site.url}/nested` })],
          [browse('type', { target: '#outer >> iframe >> select', text: 'Large' })],
          [browse('click', { target: 'text=Save' })],
          see('Saved Large from 127.0.0.1'),
          [browse('navigate', { url: `${site.url}/staging` }), 'asks for a sign-in: "Staging"'],
          [browse('dialog', { accept: true, text: `ada:${PASSWORD}` }), 'staging: "Staging"'],
          [browse('navigate', { url: site.url })],
        ],
        () => app.allow(site.accounts),
      )
    })

    await test.step('a hidden session uploads, answers dialogs, drags and works in frames and tabs', async () => {
      let onHidden = () => {}
      const hidden = new Promise<void>((resolve) => (onHidden = resolve))
      await drive(
        [
          [() => hidden.then(() => browse('navigate', { url: 'reload' }))],
          [browse('upload', { target: 'text=Upload', files: ['图 1.png', 'a.txt'] })],
          see('Uploaded a.txt'),
          [browse('upload', { target: '#attach', files: ['b.txt'] }), 'the file chooser'],
          see('Uploaded b.txt'),
          [browse('upload', { to: 'text=Drop files here', files: ['c.txt'] }), 'the drop zone #drop'],
          see('Uploaded c.txt'),
          [browse('click', { target: '#attach' }), 'A file chooser is open'],
          [browse('upload', { files: ['a.txt', 'b.txt'] }), 'one file at a time'],
          [browse('upload', { to: 'h1', files: ['a.txt'] }), 'takes no dropped files'],

          [browse('click', { target: '.delete' }), /^Clicked [^]*asks to confirm: "Delete old.txt\?"/],
          [browse('tree'), /Nothing was done, since a dialog is open[^]*Delete old.txt/],
          [browse('dialog', { accept: false })],
          see('Kept old.txt'),
          [browse('click', { target: '.delete' })],
          [browse('dialog', { accept: true })],
          see('Deleted old.txt'),
          [browse('click', { target: '#rename' }), 'asks for text: "New name", by default "Untitled"'],
          [browse('dialog', { accept: true, text: '季度' })],
          see('Named 季度'),
          [browse('click', { target: '#about' }), 'shows an alert: "Documents 1.0"'],
          [browse('dialog')],
          see('Read the notice'),

          [browse('click', { target: '#profile' }), 'was not clicked'],
          [browse('hover', { target: '#menu' })],
          [browse('click', { target: '#profile' })],
          see('Opened the profile'),
          [browse('drag', { target: 'text=Card', to: 'text=Done column' })],
          see('Dropped the card'),
          [browse('drag', { target: '#handle', x: 40, y: -30 })],
          see('Moved by 40,-30'),

          [browse('resize', { width: 700, height: 400 })],
          [
            browse('tree'),
            /Iframe "Size"[^]* button "Save" \[f\d[^]*Iframe "Payment"[^]* button "Save" \[f\d/,
          ],
          [atRef('type', 'Iframe "Payment"[^]*?combobox', { text: 'Large' })],
          [atRef('type', 'Iframe "Payment"[^]*?textbox', { text: 'far' })],
          [atRef('click', 'Iframe "Payment"[^]*?button')],
          see('Saved Large far from localhost'),
          [browse('screenshot', { target: '#far >> button' }), /\d\d×\d\d CSS pixels/],
          [browse('type', { target: '#near >> input', text: 'near' })],
          [browse('click', { target: '#near >> text=Save' })],
          see('Saved Small near from 127.0.0.1'),

          [browse('click', { target: '#print' }), '"Receipt" (current)'],
          see('Receipt for order 42'),
          [browse('tabs', { id: 1 }), '"Documents" (current)'],
          [browse('click', { target: '#help' }), /"Receipt"\n.*"Help" \(current\)/],
          [browse('close_tab'), /"Documents" \(current\)\n.*"Receipt"$/],

          [browse('click', { target: '#report' }), 'is at $TMPDIR/download-1-report.csv'],
          [{ calls: [call('Read', { file_path: '$TMPDIR/download-1-report.csv' })] }, '报告.txt,12'],
          [browse('network'), /PUT \S+a\.txt: 401 application\/json[^]*DELETE \S+old\.txt: 200/],
          [
            (request) =>
              browse('network', { id: Number(/(\d+)\. DELETE/.exec(results(request).at(-1)!)?.[1]) }),
            'Received:\n{"files":["图 1.png","a.txt","b.txt","c.txt"]}',
          ],
        ],
        async () => {
          await app.button('New session').click()
          await expect(page.getByText('Try the app', { exact: true })).toHaveCount(1)
          onHidden()
        },
      )
      expect(site.files.get('图 1.png')).toEqual(picture)
      expect(JSON.stringify(model.requests.at(-1))).not.toContain(TOKEN)
      expect(readdirSync(project).filter((name) => name.includes('report'))).toEqual(['report.csv'])
    })

    await test.step('the rows use the page’s words', async () => {
      await app.sessions.getByRole('link', { name: 'Try the app' }).click()
      for (const row of ['Clicked “Download the report”', 'downloaded report.csv', 'Closed the tab “Help”'])
        await expect(app.conversation).toContainText(row)
    })
    site.close()
  },
)
