import { readFileSync } from 'node:fs'
import path from 'node:path'
import iconv from 'iconv-lite'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

const gbk = (text: string) => iconv.encode(text, 'gbk')

test('an encoding is picked in the editor, kept by a save, and used for the project', async ({
  launch,
  project,
}) => {
  writeFiles(project, { 'a.c': gbk('// 初始化连接\r\nint retries;\r\n'), 'b.c': gbk('// 另一个文件\n') })
  const app = await launch()
  await app.trust()
  const { page } = app
  const panel = page.getByRole('tabpanel')
  const picker = panel.getByRole('combobox', { name: 'Encoding' })
  await page.getByRole('tab', { name: 'Files' }).click()
  await panel.getByText('a.c').click()
  await expect(panel).toContainText('This file is not valid UTF-8')
  await panel.getByText('retries').click()
  await page.keyboard.type('x')
  await expect(app.button('Discard edits')).toBeHidden()

  await picker.selectOption('gbk')
  await panel.getByText('初始化连接').click()
  await page.keyboard.press('End')
  await page.keyboard.insertText('池')
  await expect(picker).toBeDisabled()
  await page.keyboard.press('ControlOrMeta+S')
  await expect(picker).toBeEnabled()
  expect(readFileSync(path.join(project, 'a.c'))).toEqual(gbk('// 初始化连接池\r\nint retries;\r\n'))

  await app.button('Use for this project').click()
  await expect(panel).toContainText('are now read as GBK')
  const saved = readFileSync(path.join(project, '.costrict/settings.local.json'), 'utf8')
  expect(JSON.parse(saved)).toEqual({ files: { encoding: 'gbk' } })
  await panel.getByText('b.c').click()
  await expect(panel).toContainText('另一个文件')
  await expect(picker).toHaveValue('gbk')
})
