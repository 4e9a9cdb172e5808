const { app, BrowserWindow, Menu } = require('electron')

Menu.setApplicationMenu(null)
void app
  .whenReady()
  .then(() =>
    new BrowserWindow({ width: 1440, height: 900 }).loadURL('data:text/html,<textarea autofocus></textarea>'),
  )
