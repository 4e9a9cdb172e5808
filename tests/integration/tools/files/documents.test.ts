import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { editTool } from '../../../../src/main/tools/edit'
import { notebookEditTool } from '../../../../src/main/tools/notebook-edit'
import {
  deleteCell,
  insertCell,
  parseNotebook,
  replaceCell,
} from '../../../../src/main/workspace/text/notebook'
import { fileTools } from '../../../support/file-tools'
import { pdf } from '../../../support/pdf'

describe('PDFs', () => {
  test('are read by page, and a long one says which pages come next', async () => {
    const filler = `${'word '.repeat(20)}\n`.repeat(80)
    const tools = fileTools({
      '说明.PDF': pdf(['One\nand more', 'Two', 'Three']),
      long: pdf(Array(6).fill(filler)),
    })
    expect(await tools.read('说明.PDF', { pages: '1,3-' })).toBe(
      '--- Page 1 ---\nOne\nand more\n--- Page 3 ---\nThree\n\n[The PDF has 3 pages.]',
    )
    expect(await tools.read('long')).toMatch(/Page 2 ---[^-]*use pages "3-6"/)
    expect(await tools.read('说明.PDF', { pages: '9' })).toContain('has only 3 pages')
    await expect(tools.read('long', { pages: '3-1' })).rejects.toThrow('Count from 1')
  })

  test.each([
    ['a scan', pdf(['']), 'scanned'],
    ['an encrypted one', pdf(['Secret'], true), 'needs a password'],
    ['one that is cut off', pdf(['One']).subarray(0, 60), 'damaged'],
  ])('%s gets a message with the cause', async (_, bytes, cause) => {
    expect(await fileTools({ 'a.pdf': bytes }).read('a.pdf')).toContain(cause)
  })
})

describe('notebooks', () => {
  const plot = {
    output_type: 'display_data',
    data: { 'image/png': 'QUJD'.repeat(20_000), 'text/plain': ['<Figure>'] },
  }
  const cell = (index: number) => ({
    cell_type: 'code',
    execution_count: 1,
    id: `c${index}`,
    metadata: {},
    outputs: [plot],
    source: ['import os\n', `print("图 ${index}")`],
  })
  const saved = (cells: object[], indent = 1) =>
    `${JSON.stringify({ cells, metadata: { scale: 'FLOAT' }, nbformat: 4, nbformat_minor: 5 }, null, indent)}\n`.replace(
      '"FLOAT"',
      '1.0',
    )
  const cleared = { execution_count: null, outputs: [] }

  test('are read as cells, without image data, and say how to edit them', async () => {
    const text = await fileTools({
      'a.ipynb': saved(Array.from({ length: 20 }, (_, index) => cell(index))),
    }).read('a.ipynb')
    expect(text).toContain(
      '<cell id="c19" type="code">\nimport os\nprint("图 19")\n<output>\n<Figure>\n[image/png',
    )
    expect(text).toContain('NotebookEdit')
    expect(text.length).toBeLessThan(3000)
  })

  test('Edit adds a line to a cell, and keeps the mark, the endings and all other bytes', async () => {
    const windows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`
    const tools = fileTools({ 'a.ipynb': windows(saved([cell(0), cell(1)])) })
    await tools.call(editTool, {
      file_path: 'a.ipynb',
      old_string: 'print("图 1")',
      new_string: 'x = "\\n"\nprint(x)',
    })
    const edited = { ...cell(1), ...cleared, source: ['import os\n', 'x = "\\n"\n', 'print(x)'] }
    expect(tools.text('a.ipynb')).toBe(windows(saved([cell(0), edited])))
    await expect(tools.edit('a.ipynb', 'import os', 'import re')).rejects.toThrow(
      'several cells of a.ipynb (c0, c1)',
    )
    await expect(tools.edit('a.ipynb', '"nbformat": 4,', '"nbformat": 4')).rejects.toThrow(
      'not be a valid notebook',
    )
    await expect(tools.overwrite('a.ipynb', 'print(1)')).rejects.toThrow('not be a valid notebook')
  })

  test('NotebookEdit replaces, inserts and deletes cells of a notebook that was read', async () => {
    const tools = fileTools({ 'a.ipynb': saved([cell(0), cell(1)]) })
    const edit = (input: object) => tools.call(notebookEditTool, { notebook_path: 'a.ipynb', ...input })
    await expect(edit({ cell_id: 'c0', new_source: '' })).rejects.toThrow('not read it')
    await tools.read('a.ipynb')
    await edit({ cell_id: 'c0', new_source: '# Title', cell_type: 'markdown' })
    await edit({ cell_id: 'c0', new_source: 'a\nb', edit_mode: 'insert' })
    await edit({ cell_id: 'cell-2', edit_mode: 'delete' })
    await expect(edit({ cell_id: 'c9', new_source: '' })).rejects.toThrow('Use one of: c0')
    expect(JSON.parse(tools.text('a.ipynb')).cells).toEqual([
      { cell_type: 'markdown', id: 'c0', metadata: {}, source: ['# Title'] },
      {
        cell_type: 'code',
        id: expect.stringMatching(/^\w{8}$/),
        metadata: {},
        ...cleared,
        source: ['a\n', 'b'],
      },
    ])
  })

  test('the NaN that Python writes into a plot is read, and kept', async () => {
    const chart = { ...cell(0), outputs: [{ data: { 'application/json': ['NAN', 1] } }] }
    const tools = fileTools({ 'a.ipynb': saved([chart, cell(1)]).replace('"NAN"', 'NaN') })
    expect((await tools.edit('a.ipynb', 'print("图 1")', 'pass')).text).toContain('cell c1')
    expect(tools.text('a.ipynb')).toMatch(/ NaN,\n[^]*"pass"/)
  })

  test('a damaged notebook is read and repaired as text', async () => {
    const tools = fileTools({ 'a.ipynb': '{"cells": [,]}' })
    expect(await tools.read('a.ipynb')).toBe('1\t{"cells": [,]}')
    await tools.edit('a.ipynb', '[,]', '[]')
    expect(await tools.read('a.ipynb')).toContain('0 cells')
  })

  test('any series of cell edits leaves a notebook with just those cells', () => {
    const steps = fc.array(
      fc.tuple(fc.nat(2), fc.nat(), fc.string({ unit: fc.constantFrom('a', '\n', '\r', '"', '\\', '中') })),
    )
    const property = fc.property(steps, fc.nat(2), (edits, indent) => {
      let json = saved([], indent)
      const sources: string[] = []
      for (const [kind, place, source] of edits) {
        const isInsert = kind === 0 || sources.length === 0
        const index = place % (sources.length + Number(isInsert))
        const content = { type: 'code', source }
        if (isInsert) json = insertCell(json, index, content, undefined)
        else json = kind === 1 ? replaceCell(json, index, content) : deleteCell(json, index)
        sources.splice(index, Number(!isInsert), ...(isInsert || kind === 1 ? [source] : []))
      }
      expect(parseNotebook(json)?.cells.map(({ source }) => source)).toEqual(sources)
      expect(json).toBe(saved(JSON.parse(json).cells, indent))
    })
    fc.assert(property, { seed: 1 })
  })
})
